//! Writes a plan as WGSL. It decides nothing but spelling.

mod expression;
mod function;
mod library;
mod names;
mod usage;

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::ir::ScalarId;
use crate::plan::*;
use expression::Speller;
use names::Names;

/// The names of everything outside the kernels.
struct Globals {
    names: Names,
    bindings: Vec<String>,
    bases: FxHashMap<BufferId, String>,
    scalars: FxHashMap<ScalarId, String>,
}

/// The entry point of the dispatch with this index.
pub(crate) fn entry_point(dispatch: usize) -> String {
    format!("dispatch_{dispatch}")
}

/// One module with an entry point for each dispatch.
pub(crate) fn write(plan: &Plan) -> String {
    let entry_points: Vec<_> = (0..plan.dispatches.len()).map(entry_point).collect();
    let fixed = ["Params", "params", "fault", "invocation", "passes_left", "id"];
    let mut names =
        Names::reserving(&entry_points.iter().map(String::as_str).chain(fixed).collect::<Vec<_>>());
    let mut members = Names::reserving(&Header::NAMES);
    let Parameters { bases, scalars, .. } = &plan.parameters;
    let bindings = plan.bindings.iter().map(|binding| names.fresh(&binding.name)).collect();
    let functions: Vec<_> = plan.kernels.iter().map(|_| names.fresh(&plan.name)).collect();
    let globals = Globals {
        names,
        bindings,
        scalars: scalars.iter().map(|slot| (slot.id, members.fresh(&slot.name))).collect(),
        bases: bases
            .iter()
            .map(|&(id, _)| (id, members.fresh(&format!("{}_base", plan.buffers[id].name))))
            .collect(),
    };

    let mut speller = Speller { target: plan.target, linked: <_>::default(), mentions_f64: false };
    let mut text = declarations(plan, &globals, &mut speller);
    for (kernel, name) in plan.kernels.iter().zip(&functions) {
        text += "\n";
        text += &function::write(name, kernel, plan, &globals, &mut speller);
    }
    for (dispatch, name) in plan.dispatches.iter().zip(&entry_points) {
        text += &entry(name, dispatch, plan, &functions);
    }
    let native = library::Native { f64: plan.target.native_f64, i64: plan.target.native_i64 };
    let library = library::link(speller.linked.iter().map(String::as_str), native);
    let directive = if speller.mentions_f64 && native.f64 { "enable wgpu_f64;\n\n" } else { "" };
    format!("{directive}{text}{}{library}", if library.is_empty() { "" } else { "\n" })
}

fn declarations(plan: &Plan, globals: &Globals, speller: &mut Speller) -> String {
    let mut text = "struct Params {\n".to_owned();
    for name in Header::NAMES {
        let _ = writeln!(text, "    {name}: {},", if name == "level" { "i32" } else { "u32" });
    }
    for (buffer, _) in &plan.parameters.bases {
        let _ = writeln!(text, "    {}: i32,", globals.bases[buffer]);
    }
    for slot in &plan.parameters.scalars {
        let _ = writeln!(text, "    {}: {},", globals.scalars[&slot.id], speller.dtype(slot.dtype));
    }
    let _ = writeln!(
        text,
        "}}\n\n@group(0) @binding({PARAMETERS_BINDING}) var<uniform> params: Params;"
    );
    if plan.dispatches.iter().any(|dispatch| dispatch.can_fault) {
        let _ = writeln!(
            text,
            "@group(0) @binding({FAULT_BINDING}) var<storage, read_write> fault: atomic<u32>;"
        );
    }
    for ((binding, name), index) in
        plan.bindings.iter().zip(&globals.bindings).zip(FIRST_FIELD_BINDING..)
    {
        let scalar = speller.dtype(binding.dtype);
        let element =
            if binding.width == 1 { scalar.to_owned() } else { format!("vec4<{scalar}>") };
        let _ = writeln!(
            text,
            "@group(0) @binding({index}) var<storage, read_write> {name}: array<{element}>;"
        );
    }
    text
}

fn entry(name: &str, dispatch: &Dispatch, plan: &Plan, functions: &[String]) -> String {
    let size = dispatch.workgroup_size;
    let body = if dispatch.kernels.len() == 1 {
        format!(
            "    let invocation = params.first + id.y * params.width + id.x;\n    \
             if invocation < params.end {{\n        {}(i32(invocation));\n    }}\n",
            functions[dispatch.kernels.start]
        )
    } else {
        let run = |kernel: usize| {
            let (count, function) = (plan.kernels[kernel].invocations(), &functions[kernel]);
            format!(
                "    for (var invocation = i32(id.x); invocation < {count}; invocation += {size}) {{\n        \
                 {function}(invocation);\n    }}\n"
            )
        };
        dispatch.kernels.clone().map(run).collect::<Vec<_>>().join("    storageBarrier();\n")
    };
    format!(
        "\n@compute @workgroup_size({size})\nfn {name}(@builtin(global_invocation_id) id: vec3<u32>) {{\n{body}}}\n"
    )
}
