//! Splits the library's WGSL into tokens.

/// A word, number or operator, with the white space before it.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub space: &'a str,
    pub text: &'a str,
}

/// Whether a token is a decimal float literal, with or without a suffix.
pub(super) fn is_float(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit())
        && !token.starts_with("0x")
        && token.contains(['.', 'e'])
}

/// The value of an f64 literal such as `-1.5lf`.
pub(super) fn f64_value(literal: &str) -> Option<f64> {
    literal.strip_suffix("lf")?.parse().ok()
}

/// The WGSL for 64 bits as a pair of words, low word first.
pub(super) fn words_literal(bits: u64) -> String {
    format!("vec2({:#010x}u, {:#010x}u)", bits as u32, bits >> 32)
}

/// The tokens of text that has no comments.
pub(super) fn tokens(mut text: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let start = text.bytes().position(|byte| !byte.is_ascii_whitespace())?;
        let (space, rest) = text.split_at(start);
        let (token, rest) = rest.split_at(token_length(rest.as_bytes()));
        text = rest;
        Some(Token { space, text: token })
    })
}

fn token_length(text: &[u8]) -> usize {
    let in_word = |i: usize| text[i].is_ascii_alphanumeric() || text[i] == b'_';
    let in_number = |i: usize| match text[i] {
        b'.' => true,
        b'+' | b'-' => text[i - 1] == b'e',
        _ => in_word(i),
    };
    let end = text.len();
    match text {
        [b'0'..=b'9', ..] => (1..end).find(|&i| !in_number(i)).unwrap_or(end),
        _ if in_word(0) => (1..end).find(|&i| !in_word(i)).unwrap_or(end),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
        [b'<', b'<', ..] | [b'>' | b'-', b'>', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => 2,
        [operator, b'=', ..] if b"=!<>+-*/%&|^".contains(operator) => 2,
        _ => 1,
    }
}
