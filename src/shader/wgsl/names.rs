//! Identifiers that keep the user's names, and that no name can break.

use std::fmt::Write;

use naga::keywords::wgsl::{BUILTIN_IDENTIFIERS, RESERVED};
use rustc_hash::FxHashMap;

/// The library's names end with one of these.
const LIBRARY_SUFFIXES: [&str; 6] = ["_f32", "_f64", "_i32", "_i64", "_u32", "_u64"];
/// Namespaces that DXC declares, and that naga does not know to avoid.
const NAMESPACES: [&str; 2] = ["dx", "vk"];
const LONGEST_NAME: usize = 48;

#[derive(Clone)]
pub(super) struct Names<'a> {
    /// Each name that is taken, with the last number that was appended to it.
    taken: FxHashMap<String, usize>,
    outer: Option<&'a Self>,
}

impl Names<'_> {
    pub fn reserving(names: &[&str]) -> Self {
        Self { taken: names.iter().map(|&name| (name.to_owned(), 0)).collect(), outer: None }
    }

    /// A scope inside this one, whose names hide none of these.
    pub fn inner(&self) -> Names<'_> {
        Names { taken: FxHashMap::default(), outer: Some(self) }
    }

    fn last_number(&self, name: &str) -> Option<usize> {
        self.taken.get(name).copied().or_else(|| self.outer?.last_number(name))
    }

    /// A new identifier that is as close to `wish` as can be.
    pub fn fresh(&mut self, wish: &str) -> String {
        let mut stem = String::new();
        for c in wish.trim_start_matches('_').chars().take(LONGEST_NAME) {
            match c {
                '.' => stem.push('_'),
                _ if c.is_ascii_alphanumeric() || c == '_' => stem.push(c),
                _ => drop(write!(stem, "u{:04x}", u32::from(c))),
            }
        }
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'v');
        }
        let mut name = stem.clone();
        while self.last_number(&name).is_some() || is_reserved(&name) {
            let number = self.last_number(&stem).unwrap_or(0) + 1;
            self.taken.insert(stem.clone(), number);
            name = format!("{stem}_{number}");
        }
        self.taken.insert(name.clone(), 0);
        name
    }
}

fn is_reserved(name: &str) -> bool {
    let is_unnumbered =
        name.rsplit_once('_').is_none_or(|(_, count)| count.parse::<usize>().is_err());
    // The macros and built-in types of the other shader languages are too many to list.
    let may_be_macro = name.len() > 1 && name.starts_with(|c: char| c.is_ascii_uppercase());
    let is_listed =
        || [RESERVED, BUILTIN_IDENTIFIERS, &NAMESPACES].iter().any(|it| it.contains(&name));
    LIBRARY_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || is_unnumbered && (may_be_macro || is_listed())
}
