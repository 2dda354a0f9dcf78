//! A user's names and comments never break or alter the shader.

use std::collections::BTreeSet;

use gridwind::ndarray::Array3;
use gridwind::{Args, Device, Stencil, Target};

use super::{result_at_one, stencil_of};

const KEYWORDS: [&str; 11] =
    ["if", "else", "for", "while", "break", "continue", "return", "and", "or", "in", "is"];

/// WGSL's words, the maths library's, other shading languages', and names that collide once they
/// are shortened or made ASCII.
const AWKWARD: &str = "fn let var loop switch struct true false f32 f64 vec2 array select bitcast
    exp_f64 add_f64 keep_f32 _ __ __x _x x x_ x_1 x__1 gl_Position dx RAY_FLAG_NONE kernel half texture main
    θ u03b8 温度 é e";

#[test]
fn no_name_changes_the_result() -> gridwind::Result<()> {
    let work = ["count = 0", "while count < 2:", "    count += 1", "out = exp(a - 1.0) * count"];
    let plain = Stencil::from_source(&stencil_of(work), None)?;

    // Whatever the generated code calls its own things, the user calls theirs the same.
    let wgsl = plain.preview(Target::Vulkan, [8, 8, 8])?.wgsl;
    let code = wgsl.lines().filter_map(|line| line.split("//").next());
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let long = ["1", "2"].map(|end| "long".repeat(50) + end);
    let mut names: BTreeSet<_> = words.filter(|x| x.starts_with(char::is_alphabetic)).collect();
    names.extend(AWKWARD.split_whitespace().chain(long.iter().map(String::as_str)));
    names.retain(|name| !KEYWORDS.contains(name) && !["a", "out", "count"].contains(name));

    let uses = names.iter().flat_map(|name| [format!("{name} = out + a"), format!("out = {name}")]);
    let source = stencil_of(work.map(String::from).into_iter().chain(uses));
    let result = result_at_one(&Stencil::from_source(&source, None)?, &Device::gpu()?);
    assert_eq!(result, 2.0 + names.len() as f64);
    Ok(())
}

#[test]
fn names_that_other_compilers_keep_for_themselves_are_numbered() -> gridwind::Result<()> {
    let source = "
def f(dx: Field[np.float32], M_PI_F: Field[np.float32], dy: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        dy = dx * M_PI_F
";
    let wgsl = Stencil::from_source(source, None)?.preview(Target::Dx12, [8, 8, 8])?.wgsl;
    let bound = wgsl.split("read_write> ").skip(1).filter_map(|rest| rest.split(':').next());
    assert_eq!(Vec::from_iter(bound), ["dx_1", "M_PI_F_1", "dy"]);
    Ok(())
}

#[test]
fn parameters_and_comments_may_say_anything() -> gridwind::Result<()> {
    let source = "
def loop(params: Field[np.float32], θ: Field[np.float32], *, zero: np.float32, var: np.float32):
    with computation(PARALLEL), interval(...):
        if params > 0:  # */ } \u{2028} fn main() {} \u{85} /* \u{c} \u{202e}
            θ = (  # \u{2029} discard; \u{b} \\
                params * zero + var)
";
    let grid = Device::gpu()?.storage([2, 1, 1]);
    let (input, output) = (grid.full(2_f32)?, grid.zeros::<f32>()?);
    let args = Args::new().with("params", &input).with("θ", &output);
    Stencil::from_source(source, None)?.call(args.with("zero", 3).with("var", 1))?;
    let output: Array3<f32> = output.to_array()?;
    assert_eq!(output, Array3::from_elem((2, 1, 1), 7.0));
    Ok(())
}
