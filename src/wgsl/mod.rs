//! Writes a plan as WGSL. It decides nothing but spelling.

mod expression;
mod function;
mod library;
mod names;
pub(crate) mod routines;
mod usage;

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::ir::ScalarId;
use crate::plan::*;
use expression::Speller;
use names::Names;

/// The names of everything outside the kernels.
struct Globals {
    names: Names<'static>,
    /// The uniform block and its type.
    params: String,
    params_type: String,
    bindings: Vec<String>,
    bases: FxHashMap<BufferId, String>,
    scalars: FxHashMap<ScalarId, String>,
}

impl Globals {
    fn parameter(&self, member: &str) -> String {
        format!("{}.{member}", self.params)
    }
}

/// The library reads `params.zero`, so in a module with several uniform blocks that is a copy.
const SHARED_PARAMS: &str = "struct Params {\n    zero: u32,\n}\n\nvar<private> params: Params;\n";

/// The entry point of the dispatch with this index.
pub(crate) fn entry_point(dispatch: usize) -> String {
    format!("dispatch_{dispatch}")
}

/// One module with an entry point for each dispatch.
pub(crate) fn write(plan: &Plan) -> String {
    write_together(&[plan])
}

/// One module for some plans of one device, whose dispatches are numbered one after the other.
/// They use the same binding numbers, which is valid because no entry point reaches two plans.
pub(crate) fn write_together(plans: &[&Plan]) -> String {
    let dispatches = || plans.iter().flat_map(|plan| &plan.dispatches);
    let entry_points: Vec<_> = (0..dispatches().count()).map(entry_point).collect();
    let fixed = ["Params", "params", "fault", "invocation", "failure", "passes_left", "id"];
    let mut names =
        Names::reserving(&entry_points.iter().map(String::as_str).chain(fixed).collect::<Vec<_>>());
    let (target, shared) = (plans[0].target, plans.len() > 1);
    let mut speller =
        Speller { target, fast_math: false, linked: <_>::default(), mentions_f64: false };

    let mut parts = Vec::from_iter(shared.then(|| SHARED_PARAMS.to_owned()));
    if dispatches().any(|dispatch| dispatch.can_fault) {
        parts.push(format!(
            "@group(0) @binding({FAULT_BINDING}) var<storage, read_write> fault: atomic<u32>;\n"
        ));
    }
    let mut entry_points = entry_points.iter();
    for plan in plans {
        speller.fast_math = plan.fast_math;
        let (globals, functions) = name_globals(plan, &mut names, shared);
        let mut text = declarations(plan, &globals, &mut speller);
        for (kernel, name) in plan.kernels.iter().zip(&functions) {
            text += "\n";
            text += &function::write(name, kernel, plan, &globals, &mut speller);
        }
        for (dispatch, name) in plan.dispatches.iter().zip(&mut entry_points) {
            text += &entry(name, dispatch, plan, &functions, &globals.params);
        }
        parts.push(text);
    }

    let native = library::Native { f64: target.native_f64, i64: target.native_i64 };
    let library = library::link(speller.linked.iter().map(String::as_str), native);
    parts.extend(Some(library).filter(|library| !library.is_empty()));
    let directive = if speller.mentions_f64 && native.f64 { "enable wgpu_f64;\n\n" } else { "" };
    format!("{directive}{}", parts.join("\n"))
}

/// The names for a plan, and those of its kernels' functions.
fn name_globals(plan: &Plan, names: &mut Names<'static>, shared: bool) -> (Globals, Vec<String>) {
    let [params, params_type] =
        ["params", "Params"].map(|name| if shared { names.fresh(name) } else { name.to_owned() });
    let mut members = Names::reserving(&Header::NAMES);
    let Parameters { bases, scalars, .. } = &plan.parameters;
    let bindings = plan.bindings.iter().map(|binding| names.fresh(&binding.name)).collect();
    let functions = plan.kernels.iter().map(|_| names.fresh(&plan.name)).collect();
    let globals = Globals {
        names: names.clone(),
        params,
        params_type,
        bindings,
        scalars: scalars.iter().map(|slot| (slot.id, members.fresh(&slot.name))).collect(),
        bases: bases
            .iter()
            .map(|&(id, _)| (id, members.fresh(&format!("{}_base", plan.buffers[id].name))))
            .collect(),
    };
    (globals, functions)
}

fn declarations(plan: &Plan, globals: &Globals, speller: &mut Speller) -> String {
    let Globals { params, params_type, .. } = globals;
    let mut text = format!("struct {params_type} {{\n");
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
        "}}\n\n@group(0) @binding({PARAMETERS_BINDING}) var<uniform> {params}: {params_type};"
    );
    for ((binding, name), index) in
        plan.bindings.iter().zip(&globals.bindings).zip(FIRST_FIELD_BINDING..)
    {
        let element = speller.access(binding.dtype, binding.width);
        let _ = writeln!(
            text,
            "@group(0) @binding({index}) var<storage, read_write> {name}: array<{element}>;"
        );
    }
    text
}

fn entry(
    name: &str,
    dispatch: &Dispatch,
    plan: &Plan,
    functions: &[String],
    params: &str,
) -> String {
    let size = dispatch.workgroup_size;
    let mut body = if dispatch.kernels.len() == 1 {
        format!(
            "    let invocation = {params}.first + id.y * {params}.width + id.x;\n    \
             if invocation < {params}.end {{\n        {}(i32(invocation));\n    }}\n",
            functions[dispatch.kernels.start]
        )
    } else {
        let run = |kernel: usize| {
            let (count, function) = (plan.kernels[kernel].invocations(), &functions[kernel]);
            let step = format!("invocation += {size}");
            let header = format!("var invocation = i32(id.x); invocation < {count}; {step}");
            format!("    for ({header}) {{\n        {function}(invocation);\n    }}\n")
        };
        dispatch.kernels.clone().map(run).collect::<Vec<_>>().join("    storageBarrier();\n")
    };
    if params != "params" {
        body.insert_str(0, &format!("    params.zero = {params}.zero;\n"));
    }
    let parameter = "@builtin(global_invocation_id) id: vec3<u32>";
    format!("\n@compute @workgroup_size({size})\nfn {name}({parameter}) {{\n{body}}}\n")
}
