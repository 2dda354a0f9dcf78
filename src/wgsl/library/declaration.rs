//! Cuts a source file into declarations, and makes the instances of generic ones.

use super::token::{Token, is_float, tokens};

/// One module-scope `fn`, `const` or `struct`, without comments.
#[derive(Clone)]
pub(super) struct Declaration(String);

impl Declaration {
    pub fn new(text: String) -> Self {
        Self(text)
    }

    /// The declarations of a file. Each starts with its keyword in the first column.
    pub fn split(source: &str) -> impl Iterator<Item = Self> {
        let mut declarations: Vec<Self> = Vec::new();
        for line in source.lines() {
            let code = line.split_once("//").map_or(line, |(code, _)| code);
            let code = code.trim_end();
            if let Some(("fn" | "const" | "struct", _)) = code.split_once(' ') {
                declarations.push(Self(code.to_owned()));
            } else if let Some(Self(text)) = declarations.last_mut()
                && !code.is_empty()
            {
                text.extend(["\n", code]);
            }
        }
        declarations.into_iter()
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        tokens(&self.0)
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
        let mut text = String::with_capacity(self.0.len());
        for token in self.tokens() {
            text.push_str(token.space);
            text.push_str(replacement(token.text).as_deref().unwrap_or(token.text));
        }
        Self(text)
    }
}
