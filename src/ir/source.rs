//! Source texts and places in them.

use std::sync::Arc;

use codespan_reporting::files::{Files, SimpleFile};

pub(crate) type FileId = u32;

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn contains(self, other: Self) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

pub(super) type File = SimpleFile<String, String>;

/// Every text that went into a stencil. Clones share the texts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources(Vec<Arc<File>>);

impl Sources {
    pub fn add(&mut self, name: String, text: String) -> FileId {
        self.0.push(Arc::new(SimpleFile::new(name, text)));
        self.0.len() as FileId - 1
    }

    pub(super) fn file(&self, file: FileId) -> &File {
        &self.0[file as usize]
    }

    pub fn name(&self, file: FileId) -> &str {
        self.file(file).name()
    }

    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).source()[span.start as usize..span.end as usize]
    }

    /// The number, from 1, and the text of the line on which `span` starts.
    pub fn line(&self, span: Span) -> (usize, &str) {
        let file = self.file(span.file);
        let index = file.line_index((), span.start as usize).unwrap_or(0);
        (index + 1, &file.source()[file.line_range((), index).unwrap_or(0..0)])
    }

    /// `FILE:LINE:COL`
    pub fn place(&self, span: Span) -> String {
        let at = self.file(span.file).location((), span.start as usize);
        let (line, column) = at.map_or((1, 1), |at| (at.line_number, at.column_number));
        format!("{}:{line}:{column}", self.name(span.file))
    }

    /// The start of the text of `span`: at most one short line, free of control characters.
    pub fn excerpt(&self, span: Span) -> String {
        const MOST_CHARACTERS: usize = 72;
        let text = self.text(span);
        let ends_line = |c: char| c.is_control() && c != '\t' || "\u{2028}\u{2029}".contains(c);
        let start: String =
            text.chars().take_while(|&c| !ends_line(c)).take(MOST_CHARACTERS).collect();
        if start.len() == text.len() || start.ends_with(':') { start } else { start + " ..." }
    }
}
