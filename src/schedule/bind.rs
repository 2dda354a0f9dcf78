//! Fits the buffers of a plan into the device's bindings.
//!
//! Each argument has a binding of its own while there are enough. Then those of one slab share
//! one, and if that is still too many, some are staged through the stack.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::DType;
use crate::plan::{Binding, Buffer, CallShape, Home, Kernel, Target, Use, Width};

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

type Key = (Owner, DType);

/// The buffers of `kernel` that need a binding.
fn bound<'k>(kernel: &'k Kernel, buffers: &[Buffer]) -> impl Iterator<Item = &'k Use> {
    kernel.uses.iter().filter(|used| buffers[used.buffer].home != Home::Private)
}

/// The bindings that `kernel` has for buffers.
fn room(kernel: &Kernel, target: &Target) -> usize {
    target.storage_bindings.saturating_sub(kernel.can_fault.into())
}

/// Which of the buffers' `keys` must give way to staging, for every kernel to fit.
fn staged(buffers: &[Buffer], keys: &[Key], kernels: &[Kernel], target: &Target) -> FxHashSet<Key> {
    let mut staged = FxHashSet::default();
    for kernel in kernels {
        let (mut traffic, mut staging) = (FxHashMap::<_, u64>::default(), FxHashSet::default());
        for used in bound(kernel, buffers) {
            let (key, buffer) = (keys[used.buffer], &buffers[used.buffer]);
            if staged.contains(&key) {
                staging.insert(buffer.dtype);
            } else {
                *traffic.entry(key).or_default() += buffer.bytes() << u8::from(used.writes);
            }
        }
        // Stage whatever frees a binding with the least copying.
        let mut kept: BTreeSet<_> = traffic.into_iter().map(|(key, bytes)| (bytes, key)).collect();
        while kept.len() + staging.len() > room(kernel, target)
            && let Some((_, key)) = kept.pop_first()
        {
            staged.insert(key);
            staging.insert(key.1);
        }
    }
    staged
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
    let keys = |share| -> Vec<Key> {
        (0..buffers.len()).map(|id| (owner(share, id), buffers[id].dtype)).collect()
    };
    let apart = keys(false);
    let fits = |kernel: &Kernel| {
        let needed: FxHashSet<_> = bound(kernel, buffers).map(|used| apart[used.buffer]).collect();
        needed.len() <= room(kernel, target)
    };
    let keys = if kernels.iter().all(fits) { apart } else { keys(true) };
    let staged = staged(buffers, &keys, kernels, target);

    let used = kernels.iter().flat_map(|kernel| bound(kernel, buffers));
    let used: BTreeSet<_> = used.map(|used| used.buffer).collect();
    let (mut bindings, mut indices) = (Vec::new(), FxHashMap::<Key, usize>::default());
    for id in used {
        let buffer = &mut buffers[id];
        buffer.staged = staged.contains(&keys[id]);
        let owner = if buffer.staged { Owner::Staging } else { keys[id].0 };
        buffer.binding = *indices.entry((owner, buffer.dtype)).or_insert_with(|| {
            let name = match owner {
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
