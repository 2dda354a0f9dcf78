//! The maths library: the WGSL under `shaders/`, and the linker that picks from it.
//!
//! The sources are WGSL with three additions, which are expanded here:
//!
//! - a declaration whose name ends in `_real` stands for an `_f32` and an `_f64` one;
//! - `polynomial(x, c0, c1, …)` stands for Horner's rule;
//! - `@ordinary` lets a function use cheaper software arithmetic.
//!
//! Without native f64 the same sources are rewritten to call software arithmetic.

mod declaration;
mod names;
mod polynomial;
mod soften;
#[cfg(test)]
mod tests;
mod token;

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use declaration::Declaration;
pub(crate) use names::{function, suffix};

/// Which 64-bit types the device has. Native f64 implies native i64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Native {
    pub f64: bool,
    pub i64: bool,
}

/// The WGSL of the named functions and of all that they use, each once, in a fixed order.
///
/// The shader must supply `params.zero`, a `u32` that is zero at run time, and enable f64 if it is
/// native and used.
///
/// # Panics
///
/// If the library has no function of one of the names.
pub(crate) fn link<'a>(functions: impl IntoIterator<Item = &'a str>, native: Native) -> String {
    Library::get(native).link(functions)
}

/// As [`link`], for the host's processor. Nothing has to be supplied.
pub(crate) fn link_for_processor(function: &str) -> String {
    static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
        let native = Native { f64: true, i64: true };
        Library::index(&declarations(native, Some(PROCESSOR)))
    });
    format!("enable wgpu_f64;\n{}", LIBRARY.link([function]))
}

macro_rules! shader {
    ($path:literal) => {
        include_str!(concat!("../../shaders/", $path, ".wgsl"))
    };
}

/// The sources that every device shares.
const PORTABLE: [&str; 14] = [
    shader!("types/wide"),
    shader!("types/float"),
    shader!("types/guarded"),
    shader!("types/native_32"),
    shader!("types/bits"),
    shader!("maths/division"),
    shader!("maths/coefficients"),
    shader!("maths/rounding"),
    shader!("maths/exponential"),
    shader!("maths/logarithm"),
    shader!("maths/power"),
    shader!("maths/angle"),
    shader!("maths/trigonometric"),
    shader!("maths/special"),
];

const PROCESSOR: &str = shader!("types/processor");

/// The sources of the 64-bit types. A declaration here replaces a portable one of the same name.
fn type_sources(native: Native) -> Vec<&'static str> {
    let integer = match native.i64 {
        true => shader!("types/native_i64"),
        false => shader!("types/software_i64"),
    };
    match native.f64 {
        true => vec![integer, shader!("types/native_f64")],
        false => vec![integer, shader!("types/software_f64"), shader!("types/software_shortcuts")],
    }
}

/// Every declaration, as plain WGSL for one kind of device.
struct Library {
    entries: Vec<Entry>,
    by_name: FxHashMap<String, usize>,
}

struct Entry {
    wgsl: String,
    uses: Vec<usize>,
}

impl Library {
    fn get(native: Native) -> &'static Self {
        static LIBRARIES: [[OnceLock<Library>; 2]; 2] =
            [const { [const { OnceLock::new() }; 2] }; 2];
        LIBRARIES[usize::from(native.f64)][usize::from(native.i64)]
            .get_or_init(|| Self::index(&declarations(native, None)))
    }

    fn index(declarations: &[Declaration]) -> Self {
        let by_name: FxHashMap<_, _> = declarations
            .iter()
            .enumerate()
            .map(|(index, declaration)| (declaration.name().to_owned(), index))
            .collect();
        let entries = declarations
            .iter()
            .map(|declaration| Entry {
                wgsl: format!("{}\n", declaration.text()),
                uses: declaration
                    .tokens()
                    .filter_map(|token| by_name.get(token.text).copied())
                    .collect(),
            })
            .collect();
        Self { entries, by_name }
    }

    fn link<'a>(&self, functions: impl IntoIterator<Item = &'a str>) -> String {
        let find = |name| match self.by_name.get(name) {
            Some(&index) => index,
            None => panic!("the maths library has no `{name}`"),
        };
        let mut pending: Vec<usize> = functions.into_iter().map(find).collect();
        let mut needed = vec![false; self.entries.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut needed[index], true) {
                pending.extend(&self.entries[index].uses);
            }
        }

        let entries = self.entries.iter().zip(needed);
        let parts: Vec<&str> =
            entries.filter_map(|(entry, needed)| needed.then_some(entry.wgsl.as_str())).collect();
        parts.join("\n")
    }
}

/// Expands the sources to plain WGSL. Of two declarations with one name, the later one counts.
fn declarations(native: Native, last: Option<&'static str>) -> Vec<Declaration> {
    let read = |source| Declaration::split(source).flat_map(Declaration::instances);
    let mut all: Vec<_> = PORTABLE.into_iter().flat_map(read).collect();
    let portable = all.len();
    all.extend(type_sources(native).into_iter().chain(last).flat_map(read));

    let signatures = soften::Signatures::of(&all);
    let expand = |(index, declaration): (usize, &Declaration)| {
        let software = !native.f64 && declaration.name().ends_with("_f64");
        let expanded = match polynomial::expand(declaration, software) {
            Some(horner) => horner,
            None if software && index < portable => soften::soften(declaration, &signatures),
            None => declaration.clone(),
        };
        expanded.replace_tokens(|token| match token {
            "f64" if !native.f64 => Some("vec2<u32>".into()),
            "i64" if !native.i64 => Some("vec2<u32>".into()),
            _ => None,
        })
    };
    all.iter().enumerate().map(expand).collect()
}
