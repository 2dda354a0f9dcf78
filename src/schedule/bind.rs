//! Fits the buffers of a plan into the device's bindings.
//!
//! Each argument has a binding of its own while there are enough. Then those of one slab share
//! one, and if that is still too many, some are staged through the stack.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::ir::DType;
use crate::plan::{Binding, Buffer, CallShape, Home, Kernel, Target, Width};

/// Bindings that a kernel may need besides one for each field: the stack in each type, and faults.
pub(crate) const SPARE_BINDINGS: usize = 5;

/// Buffers with the same owner and type share a binding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Owner {
    Itself(usize),
    Slab(usize),
    Segment(usize),
    Staging,
}

pub(super) fn run(
    buffers: &mut [Buffer],
    kernels: &[Kernel],
    stack: &[u64],
    shape: &CallShape,
    target: &Target,
) -> Vec<Binding> {
    let owner = |share: bool, id: usize| match buffers[id].home {
        Home::Argument(field) if share && buffers[id].width == Width::One => shape.arguments[field]
            .and_then(|argument| argument.slab)
            .map_or(Owner::Itself(id), Owner::Slab),
        Home::Stack { segment, .. }
            if stack.get(segment).is_some_and(|&bytes| bytes <= target.binding_bytes) =>
        {
            Owner::Segment(segment)
        }
        _ => Owner::Itself(id),
    };
    let bound = |kernel: &Kernel| -> Vec<_> {
        kernel
            .uses
            .iter()
            .map(|x| x.buffer)
            .filter(|&id| buffers[id].home != Home::Private)
            .collect()
    };
    let fits = |kernel: &Kernel, owners: &[Owner]| {
        let keys: BTreeSet<_> =
            bound(kernel).into_iter().map(|id| (owners[id], buffers[id].dtype)).collect();
        keys.len() + usize::from(kernel.can_fault) <= target.storage_bindings
    };
    let mut owners: Vec<_> = (0..buffers.len()).map(|id| owner(false, id)).collect();
    if !kernels.iter().all(|kernel| fits(kernel, &owners)) {
        owners = (0..buffers.len()).map(|id| owner(true, id)).collect();
    }
    for kernel in kernels {
        while !fits(kernel, &owners) {
            // Stage whatever frees a binding with the least copying.
            let mut traffic = FxHashMap::<_, u64>::default();
            for used in kernel.uses.iter().filter(|x| {
                buffers[x.buffer].home != Home::Private && owners[x.buffer] != Owner::Staging
            }) {
                let buffer = &buffers[used.buffer];
                *traffic.entry((owners[used.buffer], buffer.dtype)).or_default() +=
                    buffer.bytes() << u8::from(used.writes);
            }
            let Some((_, key)) = traffic.into_iter().map(|(key, bytes)| (bytes, key)).min() else {
                break;
            };
            (0..buffers.len()).for_each(|id| {
                owners[id] =
                    if (owners[id], buffers[id].dtype) == key { Owner::Staging } else { owners[id] }
            });
        }
    }

    let used: BTreeSet<_> = kernels.iter().flat_map(bound).collect();
    let (mut bindings, mut indices) = (Vec::new(), FxHashMap::<(Owner, DType), usize>::default());
    for id in used {
        let buffer = &mut buffers[id];
        buffer.staged = owners[id] == Owner::Staging;
        buffer.binding = *indices.entry((owners[id], buffer.dtype)).or_insert_with(|| {
            let name = match owners[id] {
                Owner::Itself(_) => buffer.name.clone(),
                Owner::Slab(_) => "slab".to_owned(),
                Owner::Segment(_) => "stack".to_owned(),
                Owner::Staging => "staging".to_owned(),
            };
            bindings.push(Binding { name, dtype: buffer.dtype, width: buffer.width });
            bindings.len() - 1
        });
    }
    bindings
}
