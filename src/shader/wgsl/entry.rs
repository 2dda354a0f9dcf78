//! Writes the entry point of a dispatch, which gives each invocation a kernel and a number.

use super::globals::Globals;
use crate::plan::Plan;
use crate::shader::dispatch::{Band, Dispatch, Manner};

pub(super) fn write(name: &str, dispatch: &Dispatch, plan: &Plan, globals: &Globals) -> String {
    let (Globals { functions, params, .. }, size) = (globals, dispatch.workgroup_size);
    let (first, function) = (dispatch.kernels.start, &functions[dispatch.kernels.start]);
    // A test of `start` is the same in a whole workgroup, as barriers need.
    let numbering = format!(
        "    let start = {params}.first + group.y * {params}.width + group.x * {size};
    let invocation = start + lane;\n"
    );
    let mut body = match dispatch.manner {
        Manner::Alone => {
            let is_whole = |band: &Band| band.invocations.len().is_multiple_of(size as usize);
            let tested = if dispatch.bands.iter().all(is_whole) { "start" } else { "invocation" };
            format!(
                "{numbering}    if {tested} < {params}.end {{
        {function}(i32(invocation));
    }}\n"
            )
        }
        Manner::Beside { second } => format!(
            "{numbering}    if start < {second} {{
        if invocation < min({params}.end, {}) {{
            {function}(i32(invocation));
        }}
    }} else if invocation < {params}.end {{
        {}(i32(invocation - {second}));
    }}\n",
            plan.kernels[first].invocations(),
            functions[first + 1]
        ),
        Manner::InTurn => {
            let run = |kernel: usize| {
                let (count, function) = (plan.kernels[kernel].invocations(), &functions[kernel]);
                format!(
                    "    for (var invocation = i32(lane); invocation < {count}; invocation += {size}) {{
        {function}(invocation);
    }}\n"
                )
            };
            dispatch.kernels.clone().map(run).collect::<Vec<_>>().join("    storageBarrier();\n")
        }
    };
    if params != "params" {
        body.insert_str(0, &format!("    params.zero = {params}.zero;\n"));
    }
    let inputs =
        "@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32";
    format!("\n@compute @workgroup_size({size})\nfn {name}({inputs}) {{\n{body}}}\n")
}
