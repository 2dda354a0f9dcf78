use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::*;

const NATIVE: Native = Native { f64: true, i64: true, ieee: true, fma: true };
const UNFUSED: Native = Native { fma: false, ..NATIVE };
const MIXED: Native = Native { f64: false, i64: true, ieee: false, fma: true };
const SOFTWARE: Native = Native { f64: false, i64: false, ieee: false, fma: false };

/// The functions that generated shaders may call.
fn public_functions(native: Native) -> Vec<String> {
    let mut names = Vec::new();
    let mut add = |stems: &str, types: &[&str]| {
        for stem in stems.split_whitespace() {
            names.extend(types.iter().map(|ty| format!("{stem}_{ty}")));
        }
    };
    add(
        "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sqrt cbrt exp log log10
         gamma erf erfc floor ceil trunc round round_away abs keep pow powi mod min max div
         isnan isinf isfinite eq ne lt le from_bits hide hide_other sum difference product",
        &["f32", "f64"],
    );
    if native.fma {
        add("div_by", if native.f64 { &["f32", "f64"] } else { &["f32"] });
    }
    add("fast_pow fast_log10", &["f32"]);
    add("mod pow", &["i32", "i64"]);
    add("i32_to", &["i64", "f32", "f64"]);
    add("i64_to", &["i32", "f32", "f64"]);
    add("f32_to", &["i32", "i64", "f64"]);
    add("f64_to", &["i32", "i64", "f32"]);
    if !native.f64 {
        add("add sub mul mul_by scale_up scale_down neg", &["f64"]);
    }
    if !native.i64 {
        add("add sub mul neg abs min max eq ne lt le", &["i64"]);
    }
    names
}

/// Validates linked WGSL for a device that has nothing but the `native` types.
fn validate(wgsl: &str, native: Native) {
    let enable = if native.f64 { "enable wgpu_f64;" } else { "" };
    let source = format!(
        "{enable}
         struct Params {{ zero: u32 }}
         @group(0) @binding(0) var<uniform> params: Params;
         {wgsl}"
    );
    let mut capabilities = Capabilities::empty();
    capabilities.set(Capabilities::FLOAT64, native.f64);
    capabilities.set(Capabilities::SHADER_INT64, native.i64);

    let module = naga::front::wgsl::parse_str(&source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    if let Err(error) = Validator::new(ValidationFlags::all(), capabilities).validate(&module) {
        panic!("{}", error.emit_to_string(&source));
    }
}

#[test]
fn every_function_links_alone_and_validates() {
    for native in [NATIVE, UNFUSED, MIXED, SOFTWARE] {
        for name in public_functions(native) {
            validate(&link([name.as_str()], native), native);
        }
    }
}

#[test]
fn all_functions_link_together_in_one_order() {
    for native in [NATIVE, UNFUSED, MIXED, SOFTWARE] {
        let names = public_functions(native);
        let wgsl = link(names.iter().map(String::as_str), native);
        validate(&wgsl, native);
        let backwards_and_twice = names.iter().rev().chain(&names).map(String::as_str);
        assert_eq!(wgsl, link(backwards_and_twice, native));
    }
}

#[test]
fn only_what_is_used_is_linked() {
    assert_eq!(link([], NATIVE), "");
    assert_eq!(
        link(["floor_f64"], NATIVE),
        "fn floor_f64(x: f64) -> f64 {\n    return floor(x);\n}\n"
    );
}

#[test]
fn narrow_functions_mention_no_wide_type() {
    let names = public_functions(NATIVE);
    let narrow = names.iter().filter(|name| !name.contains("64"));
    let wgsl = link(narrow.map(String::as_str), NATIVE);
    for wide in ["f64", "i64", "u64"] {
        assert!(!wgsl.contains(wide), "found {wide}");
    }
}

#[test]
fn every_name_ends_in_a_type() {
    let suffixes = ["_f32", "_f64", "_i32", "_i64", "_u32", "_u64"];
    for native in [NATIVE, SOFTWARE] {
        for name in Library::get(native).by_name.keys() {
            assert!(suffixes.iter().any(|end| name.ends_with(end)), "{name}");
        }
    }
}

#[test]
fn only_remainders_and_integer_powers_loop() {
    for native in [NATIVE, SOFTWARE] {
        for name in public_functions(native) {
            let may_loop = ["mod_f32", "mod_f64", "pow_i32", "pow_i64"].contains(&name.as_str());
            let wgsl = link([name.as_str()], native);
            let loops = token::tokens(&wgsl).any(|t| matches!(t.text, "loop" | "for" | "while"));
            assert_eq!(loops, may_loop, "{name}");
        }
    }
}

/// The software f64 form of the last declaration of `source`.
fn softened(source: &str) -> String {
    let declarations = Vec::from_iter(Declaration::split(source));
    let signatures = soften::Signatures::of(&declarations);
    let last = declarations.last().unwrap();
    soften::soften(last, &signatures).text().to_owned()
}

#[test]
fn softening_follows_types_and_precedence() {
    let source = "struct S { v: f64, n: i32 }
fn f(s: S, x: f64) -> bool {
    let y = -x * (s.v - x) - f64(s.n * 2) / abs(x);
    return (y > 1.0lf) & (i32(y) > s.n + 1);
}";
    let expected = "fn f(s: S, x: f64) -> bool {
    let y = sub_f64(mul_f64(neg_f64(x), sub_f64(s.v, x)), div_f64(i32_to_f64(s.n * 2), abs_f64(x)));
    return (lt_f64(vec2(0x00000000u, 0x3ff00000u), y)) & (f64_to_i32(y) > s.n + 1);
}";
    assert_eq!(softened(source), expected);
}

#[test]
fn ordinary_functions_use_the_cheap_arithmetic() {
    assert_eq!(
        softened("@ordinary\nfn f(x: f64) -> f64 { return x * x / x; }"),
        "fn f(x: f64) -> f64 { return div_f64(ordinary_mul_f64(x, x), x); }"
    );
}

#[test]
#[should_panic(expected = "cannot have `x * 2`")]
fn softening_refuses_an_untyped_operand() {
    softened("fn f(x: f64) -> f64 { return x * 2; }");
}
