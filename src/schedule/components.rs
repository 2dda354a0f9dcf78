//! The components of fields with data dimensions that a kernel reads, which are all that need to
//! be copied for it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::draft::Draft;
use crate::ir::{Access, Field, FieldId, Fields};

/// The number of the component that `access` names, unless that is computed.
pub(super) fn constant(access: &Access, field: &Field) -> Option<usize> {
    let mut indices = access.data.iter().zip(&field.data_shape);
    indices
        .try_fold(0, |flat, (index, size)| Some(flat * size + index.constant()?.integer() as usize))
}

/// For each field, `None` if any component may be read.
pub(super) struct ComponentsRead(FxHashMap<FieldId, Option<BTreeSet<usize>>>);

impl ComponentsRead {
    pub fn by(draft: &Draft, fields: &Fields) -> Self {
        let mut all = FxHashMap::default();
        for task in draft.tasks() {
            task.step.walk(&mut |expr| {
                let Some(read) = expr.as_read().filter(|read| !read.data.is_empty()) else {
                    return;
                };
                let known = all.entry(read.field).or_insert(Some(BTreeSet::new()));
                match (known.as_mut(), constant(read, &fields[read.field])) {
                    (Some(components), Some(component)) => _ = components.insert(component),
                    _ => *known = None,
                }
            });
        }
        Self(all)
    }

    pub fn of(&self, field: FieldId, fields: &Fields) -> Vec<usize> {
        match self.0.get(&field) {
            Some(Some(components)) => components.iter().copied().collect(),
            _ => (0..fields[field].components()).collect(),
        }
    }
}
