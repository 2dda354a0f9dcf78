//! Source texts and places in them.

use std::sync::Arc;

use codespan_reporting::files::{Files, SimpleFile};
use index_vec::IndexVec;

index_vec::define_index_type! {
    /// One of the [`Sources`].
    pub(crate) struct FileId = u32;
    DEFAULT = FileId::new(0);
}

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

/// A column is counted from the nearest multiple of this many bytes, because lines can be huge.
const BLOCK_BYTES: usize = 256;

#[derive(Debug)]
struct Text {
    file: File,
    /// How many characters start before each block, and in all.
    characters: Vec<usize>,
}

fn count_characters(bytes: &[u8]) -> usize {
    let continues_one = |byte: u8| byte & 0xc0 == 0x80;
    bytes.iter().filter(|&&byte| !continues_one(byte)).count()
}

impl Text {
    fn new(name: String, text: String) -> Self {
        let mut characters = vec![0];
        for (index, block) in text.as_bytes().chunks(BLOCK_BYTES).enumerate() {
            characters.push(characters[index] + count_characters(block));
        }
        Self { file: SimpleFile::new(name, text), characters }
    }

    fn characters_before(&self, byte: usize) -> usize {
        let source = self.file.source().as_bytes();
        let byte = byte.min(source.len());
        let block = byte / BLOCK_BYTES;
        self.characters[block] + count_characters(&source[block * BLOCK_BYTES..byte])
    }
}

/// Every text that went into a stencil. Clones share the texts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources(IndexVec<FileId, Arc<Text>>);

impl Sources {
    pub fn add(&mut self, name: String, text: String) -> FileId {
        self.0.push(Arc::new(Text::new(name, text)))
    }

    pub(super) fn file(&self, file: FileId) -> &File {
        &self.0[file].file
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
        let (text, (line, _)) = (&self.0[span.file], self.line(span));
        let line_start = text.file.line_range((), line - 1).map_or(0, |bytes| bytes.start);
        let before =
            text.characters_before(span.start as usize) - text.characters_before(line_start);
        format!("{}:{line}:{}", self.name(span.file), before + 1)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_across_blocks() {
        let mut sources = Sources::default();
        let file = sources.add("f".into(), format!("é\n{}", "θ€x".repeat(200)));
        for repeats in 0..=200 {
            let start = 3 + 6 * repeats;
            let place = sources.place(Span { file, start, end: start });
            assert_eq!(place, format!("f:2:{}", 3 * repeats + 1));
        }
    }
}
