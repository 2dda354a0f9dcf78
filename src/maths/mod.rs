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

/// What the device does by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Native {
    /// This implies `i64`.
    pub f64: bool,
    pub i64: bool,
    /// Whether it computes and compares floats as they are written.
    pub ieee: bool,
    /// Whether its `fma` rounds only once.
    pub fma: bool,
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
        let native = Native { f64: true, i64: true, ieee: true, fma: false };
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

const FUSED: &str = shader!("types/fused");
const IEEE: &str = shader!("types/ieee");
const PROCESSOR: &str = shader!("types/processor");

/// The sources of the 64-bit types. A declaration here replaces a portable one of the same name.
fn type_sources(native: Native) -> Vec<&'static str> {
    let integers = match (native.i64, native.f64) {
        (true, true) => return vec![shader!("types/native_i64"), shader!("types/native_f64")],
        (true, false) => &[shader!("types/native_i64"), shader!("types/software_on_i64")][..],
        (false, _) => &[shader!("types/software_i64")],
    };
    let floats = [
        shader!("types/software_f64"),
        shader!("types/software_shortcuts"),
        shader!("types/software_exponentials"),
    ];
    [integers, &floats].concat()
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
        static LIBRARIES: [OnceLock<Library>; 16] = [const { OnceLock::new() }; 16];
        let Native { f64, i64, ieee, fma } = native;
        LIBRARIES[[f64, i64, ieee, fma].into_iter().fold(0, |n, bit| n << 1 | usize::from(bit))]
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
    // Software f64 has no use for these, and `real` would be a vector in them.
    let for_hardware =
        [native.fma.then_some(FUSED), native.ieee.then_some(IEEE)].into_iter().flatten();
    all.extend(for_hardware.flat_map(read).filter(|it| native.f64 || it.name().ends_with("_f32")));
    all.extend(type_sources(native).into_iter().chain(last).flat_map(read));

    let signatures = soften::Signatures::of(&all);
    let expand = |(index, declaration): (usize, &Declaration)| {
        let software = !native.f64 && declaration.name().ends_with("_f64");
        match polynomial::expand(declaration, software, native.fma) {
            Some(horner) => horner,
            None if software && index < portable => vec![soften::soften(declaration, &signatures)],
            None => vec![declaration.clone()],
        }
    };
    let retype = |declaration: Declaration| {
        declaration.replace_tokens(|token| match token {
            "f64" if !native.f64 => Some("vec2<u32>".into()),
            "i64" if !native.i64 => Some("vec2<u32>".into()),
            _ => None,
        })
    };
    all.iter().enumerate().flat_map(expand).map(retype).collect()
}
