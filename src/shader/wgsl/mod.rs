//! Writes shaders as WGSL.

mod entry;
mod expression;
mod function;
mod globals;
mod names;
mod usage;

use std::fmt::Write;

use super::{FAULT_BINDING, FIRST_FIELD_BINDING, Header, PARAMETERS_BINDING, Shader};
use crate::maths;
use crate::plan::{Buffer, Floats};
use expression::Speller;
use globals::Globals;
use names::Names;

/// The library reads `params.zero`, so in a module with several uniform blocks that is a copy.
const SHARED_PARAMS: &str = "struct Params {\n    zero: u32,\n}\n\nvar<private> params: Params;\n";

/// The entry point of the dispatch with this index.
pub(crate) fn entry_point(dispatch: usize) -> String {
    format!("dispatch_{dispatch}")
}

/// One module for some shaders of one device, with an entry point for each dispatch, numbered one
/// after the other. They use the same binding numbers, which is valid because no entry point
/// reaches two of them.
pub(crate) fn write(shaders: &[&Shader]) -> String {
    let dispatches = || shaders.iter().flat_map(|shader| &shader.dispatches);
    let entry_points: Vec<_> = (0..dispatches().count()).map(entry_point).collect();
    let fixed = ["Params", "params", "fault", "invocation", "failure", "passes_left"];
    let mut names =
        Names::reserving(&entry_points.iter().map(String::as_str).chain(fixed).collect::<Vec<_>>());
    let (target, shared) = (shaders[0].plan.target, shaders.len() > 1);
    let mut speller =
        Speller { target, fast_math: false, linked: <_>::default(), mentions_f64: false };

    let mut parts = Vec::from_iter(shared.then(|| SHARED_PARAMS.to_owned()));
    if dispatches().any(|dispatch| dispatch.can_fault) {
        parts.push(format!(
            "@group(0) @binding({FAULT_BINDING}) var<storage, read_write> fault: atomic<u32>;\n"
        ));
    }
    let mut entry_points = entry_points.iter();
    for shader @ Shader { plan, .. } in shaders {
        speller.fast_math = plan.options.floats == Floats::Fast;
        let globals = Globals::new(shader, &mut names, shared);
        let mut text = declarations(shader, &globals, &mut speller);
        for (kernel, name) in plan.kernels.iter().zip(&globals.functions) {
            text += "\n";
            text += &function::write(name, kernel, shader, &globals, &mut speller);
        }
        for (dispatch, name) in shader.dispatches.iter().zip(&mut entry_points) {
            text += &entry::write(name, dispatch, plan, &globals);
        }
        parts.push(text);
    }

    let is_strict = shaders.iter().all(|shader| shader.plan.options.floats == Floats::Strict);
    let ieee = is_strict && target.ieee_algebra && target.ieee_comparisons;
    let native =
        maths::Native { f64: target.native_f64, i64: target.native_i64, ieee, fma: target.fuses };
    let library = maths::link(speller.linked.iter().map(String::as_str), native);
    parts.extend(Some(library).filter(|library| !library.is_empty()));
    let directive = if speller.mentions_f64 && native.f64 { "enable wgpu_f64;\n\n" } else { "" };
    format!("{directive}{}", parts.join("\n"))
}

fn declarations(shader: &Shader, globals: &Globals, speller: &mut Speller) -> String {
    let Globals { params, params_type, .. } = globals;
    let mut text = format!("struct {params_type} {{\n");
    for name in Header::NAMES {
        let _ = writeln!(text, "    {name}: {},", if name == "level" { "i32" } else { "u32" });
    }
    for (buffer, _) in &shader.parameters.bases {
        let _ = writeln!(text, "    {}: i32,", globals.bases[buffer]);
    }
    for slot in &shader.parameters.scalars {
        let _ = writeln!(text, "    {}: {},", globals.scalars[&slot.id], speller.dtype(slot.dtype));
    }
    let _ = writeln!(
        text,
        "}}\n\n@group(0) @binding({PARAMETERS_BINDING}) var<uniform> {params}: {params_type};"
    );
    for ((binding, name), index) in
        shader.bindings.list.iter().zip(&globals.bindings).zip(FIRST_FIELD_BINDING..)
    {
        let element =
            binding.dtype.map_or("u32".to_owned(), |it| speller.access(it, binding.width));
        let _ = writeln!(
            text,
            "@group(0) @binding({index}) var<storage, read_write> {name}: array<{element}>;"
        );
    }
    for (&id, name) in &globals.workgroup_arrays {
        let Buffer { dtype, layout, .. } = shader.plan.buffers[id];
        let _ = writeln!(
            text,
            "var<workgroup> {name}: array<{}, {}>;",
            speller.dtype(dtype),
            layout.len
        );
    }
    text
}
