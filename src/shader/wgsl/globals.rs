//! The names of everything outside the kernels.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::names::Names;
use crate::ir::ScalarId;
use crate::plan::{BufferId, Home};
use crate::shader::{Header, Parameters, Shader};

pub(super) struct Globals {
    pub names: Names<'static>,
    /// The uniform block and its type.
    pub params: String,
    pub params_type: String,
    pub bindings: Vec<String>,
    pub workgroup_arrays: BTreeMap<BufferId, String>,
    /// By kernel.
    pub functions: Vec<String>,
    pub bases: FxHashMap<BufferId, String>,
    pub scalars: FxHashMap<ScalarId, String>,
}

impl Globals {
    /// `names` are those of the module, which is `shared` if it has other shaders too.
    pub fn new(shader: &Shader, names: &mut Names<'static>, shared: bool) -> Self {
        let Shader { plan, bindings, parameters: Parameters { bases, scalars, .. }, .. } = shader;
        let [params, params_type] = ["params", "Params"]
            .map(|name| if shared { names.fresh(name) } else { name.to_owned() });
        let mut members = Names::reserving(&Header::NAMES);
        let base = |id: BufferId| format!("{}_base", plan.buffers[id].name);
        let used = plan.kernels.iter().flat_map(|kernel| &kernel.uses).map(|used| used.buffer);
        let shared = used.filter(|&id| plan.buffers[id].home == Home::Workgroup);
        let columns = |id: BufferId| format!("{}_columns", plan.buffers[id].name);
        Self {
            params,
            params_type,
            bindings: bindings.list.iter().map(|binding| names.fresh(&binding.name)).collect(),
            workgroup_arrays: shared.map(|id| (id, names.fresh(&columns(id)))).collect(),
            functions: plan
                .kernels
                .iter()
                .map(|_| names.fresh(&format!("{}_kernel", plan.name)))
                .collect(),
            names: names.clone(),
            scalars: scalars.iter().map(|slot| (slot.id, members.fresh(&slot.name))).collect(),
            bases: bases.iter().map(|&(id, _)| (id, members.fresh(&base(id)))).collect(),
        }
    }

    pub fn parameter(&self, member: &str) -> String {
        format!("{}.{member}", self.params)
    }
}
