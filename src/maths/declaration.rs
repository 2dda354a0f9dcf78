//! Cuts a source file into declarations, and makes the instances of generic ones.

use super::token::{Token, is_float, tokens};

/// One module-scope `fn`, `const` or `struct`, without comments.
#[derive(Clone)]
pub(super) struct Declaration {
    text: String,
    /// Whether it was marked `@ordinary`: its arithmetic need not cope with subnormals, infinities
    /// or NaN, nor break ties to even.
    pub ordinary: bool,
}

impl Declaration {
    /// The declarations of a file. Each starts with its keyword in the first column.
    pub fn split(source: &str) -> impl Iterator<Item = Self> {
        let mut declarations: Vec<Self> = Vec::new();
        let mut marked = false;
        for line in source.lines() {
            let code = line.split_once("//").map_or(line, |(code, _)| code);
            let code = code.trim_end();
            if code == "@ordinary" {
                marked = true;
            } else if let Some(("fn" | "const" | "struct", _)) = code.split_once(' ') {
                declarations
                    .push(Self { text: code.to_owned(), ordinary: std::mem::take(&mut marked) });
            } else if let Some(last) = declarations.last_mut()
                && !code.is_empty()
            {
                last.text.extend(["\n", code]);
            }
        }
        declarations.into_iter()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn with_text(&self, text: String) -> Self {
        Self { text, ..*self }
    }

    pub fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        tokens(&self.text)
    }

    pub fn name(&self) -> &str {
        self.tokens().nth(1).map_or("", |token| token.text)
    }

    /// The f32 and f64 instances of a generic declaration, or else the declaration itself.
    pub fn instances(self) -> Vec<Self> {
        if self.name().ends_with("_real") {
            vec![self.instance("f32", "f"), self.instance("f64", "lf")]
        } else {
            vec![self]
        }
    }

    /// Literals get a suffix because WGSL would make `select(0.1, 0.2, c)` an f32.
    fn instance(&self, real: &str, literal_suffix: &str) -> Self {
        self.replace_tokens(|token| match token.strip_suffix("real") {
            Some(stem) if stem.is_empty() || stem.ends_with('_') => Some([stem, real].concat()),
            _ => is_float(token).then(|| [token, literal_suffix].concat()),
        })
    }

    /// A copy in which each token that has a `replacement` is replaced.
    pub fn replace_tokens(&self, replacement: impl Fn(&str) -> Option<String>) -> Self {
        let mut text = String::with_capacity(self.text.len());
        for token in self.tokens() {
            text.push_str(token.space);
            text.push_str(replacement(token.text).as_deref().unwrap_or(token.text));
        }
        self.with_text(text)
    }
}
