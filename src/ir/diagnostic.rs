//! Messages for the user: a cause, the places it concerns, and a remedy.

use std::fmt::Write;
use std::ops::Range;

use codespan_reporting::diagnostic::{self as codespan, Label, LabelStyle, Severity};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term;

use super::source::{FileId, Sources, Span};

/// Longer lines are generated code, and a snippet of them would bury the message.
const LONGEST_SNIPPET_LINE: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug, PartialEq)]
struct Parts {
    severity: Severity,
    message: String,
    /// The first is the place of the fault.
    labels: Vec<(Span, String)>,
    notes: Vec<String>,
}

impl Diagnostic {
    fn new(severity: Severity, message: String) -> Self {
        Self(Box::new(Parts { severity, message, labels: Vec::new(), notes: Vec::new() }))
    }

    pub fn unplaced(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message.into())
    }

    pub fn unplaced_warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message.into())
    }

    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self::unplaced(message).label(span, "")
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self::unplaced_warning(message).label(span, "")
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.0.labels.push((span, text.into()));
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.0.notes.push(text.into());
        self
    }

    pub fn notes(self, texts: impl IntoIterator<Item = String>) -> Self {
        texts.into_iter().fold(self, Self::note)
    }

    pub fn span(&self) -> Option<Span> {
        self.0.labels.first().map(|label| label.0)
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn render(&self, sources: &Sources) -> String {
        let Parts { severity, message, labels, notes } = &*self.0;
        let mut report = codespan::Diagnostic::new(*severity).with_message(message);
        for (index, (span, text)) in labels.iter().enumerate() {
            let (_, line) = sources.line(*span);
            if line.len() > LONGEST_SNIPPET_LINE || line.contains('\0') {
                report.notes.push(format!("at {} {text}", sources.place(*span)).trim_end().into());
                continue;
            }
            // Underline only the first line of a compound statement.
            let length = sources.text(*span).lines().next().map_or(0, str::len);
            let range = span.start as usize..span.start as usize + length;
            let style = if index == 0 { LabelStyle::Primary } else { LabelStyle::Secondary };
            report.labels.push(Label::new(style, span.file, range).with_message(text));
        }
        report.notes.extend(notes.iter().cloned());
        let rendered = term::emit_into_string(&term::Config::default(), sources, &report);
        rendered.unwrap_or_else(|_| message.clone()).trim_end().to_owned()
    }

    /// Renders each in turn, with a blank line between them.
    pub fn render_all(diagnostics: &[Self], sources: &Sources) -> String {
        let mut text = String::new();
        for diagnostic in diagnostics {
            let gap = if text.is_empty() { "" } else { "\n\n" };
            let _ = write!(text, "{gap}{}", diagnostic.render(sources));
        }
        text
    }
}

impl<'a> Files<'a> for Sources {
    type FileId = FileId;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, file: FileId) -> Result<&'a str, Error> {
        Ok(self.file(file).name())
    }

    fn source(&'a self, file: FileId) -> Result<&'a str, Error> {
        Ok(self.file(file).source())
    }

    fn line_index(&'a self, file: FileId, byte: usize) -> Result<usize, Error> {
        self.file(file).line_index((), byte)
    }

    fn line_range(&'a self, file: FileId, line: usize) -> Result<Range<usize>, Error> {
        self.file(file).line_range((), line)
    }
}

/// A note that offers the candidate most like `name`, if one is close.
pub(crate) fn did_you_mean<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    const LONGEST_NAME: usize = 100;
    let (wanted, allowed) = (name.to_lowercase(), name.chars().count().div_ceil(3));
    let (_, best) = candidates
        .into_iter()
        .filter(|&candidate| candidate != name && candidate.len().max(name.len()) <= LONGEST_NAME)
        .map(|candidate| (strsim::osa_distance(&wanted, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed && distance < name.chars().count())
        .min()?;
    Some(format!("did you mean `{best}`?"))
}
