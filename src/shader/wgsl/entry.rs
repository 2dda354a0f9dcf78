//! Writes the entry point of a dispatch, which gives each invocation a kernel and a number.

use super::globals::Globals;
use crate::plan::{Machine, Plan};
use crate::shader::dispatch::{Band, Dispatch, Manner};

pub(super) fn write(name: &str, dispatch: &Dispatch, plan: &Plan, globals: &Globals) -> String {
    let (Globals { functions, params, .. }, size) = (globals, dispatch.workgroup_size);
    let first = dispatch.kernels.start;
    let (kernel, function) = (&plan.kernels[first], &functions[first]);
    let mut inputs = "@builtin(global_invocation_id) id: vec3<u32>".to_owned();
    let invocation = format!("    let invocation = {params}.first + id.y * {params}.width + id.x;");
    // A test of it is the same in a whole workgroup. Barriers need that, and a GPU saves a mask.
    let mut start = || {
        inputs += ", @builtin(workgroup_id) group: vec3<u32>";
        format!("    let start = {params}.first + group.y * {params}.width + group.x * {size};")
    };
    let is_whole = |band: &Band| band.invocations.len().is_multiple_of(size as usize);
    // A formula learns its number of points only when it runs.
    let has_whole_groups = plan.domain.is_some() && dispatch.bands.iter().all(is_whole);
    let tests_workgroups =
        kernel.code.has_barrier() || plan.target.machine == Machine::Gpu && has_whole_groups;

    let mut body = match dispatch.manner {
        Manner::Alone if tests_workgroups => format!(
            "{invocation}
{}
    if start < {params}.end {{
        {function}(i32(invocation));
    }}\n",
            start()
        ),
        Manner::Alone => format!(
            "{invocation}
    if invocation < {params}.end {{
        {function}(i32(invocation));
    }}\n"
        ),
        Manner::Beside { second } => format!(
            "{invocation}
{}
    if start < {second} {{
        if invocation < min({params}.end, {}) {{
            {function}(i32(invocation));
        }}
    }} else if invocation < {params}.end {{
        {}(i32(invocation - {second}));
    }}\n",
            start(),
            kernel.invocations(),
            functions[first + 1]
        ),
        Manner::InTurn => {
            let run = |kernel: usize| {
                let (count, function) = (plan.kernels[kernel].invocations(), &functions[kernel]);
                let step = format!("invocation += {size}");
                let header = format!("var invocation = i32(id.x); invocation < {count}; {step}");
                format!("    for ({header}) {{\n        {function}(invocation);\n    }}\n")
            };
            dispatch.kernels.clone().map(run).collect::<Vec<_>>().join("    storageBarrier();\n")
        }
    };
    if params != "params" {
        body.insert_str(0, &format!("    params.zero = {params}.zero;\n"));
    }
    format!("\n@compute @workgroup_size({size})\nfn {name}({inputs}) {{\n{body}}}\n")
}
