//! Fits the buffers of a plan into the device's bindings.
//!
//! Each argument has a binding of its own while there are enough. Then those of one slab share
//! one, and if that is still too many, some are staged through the stack.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{ByField, DType};
use crate::plan::{BufferId, Home, Kernel, Plan, Target, Use, Width};

/// The uniform block, then the fault word, then the fields.
pub(crate) const PARAMETERS_BINDING: u32 = 0;
pub(crate) const FAULT_BINDING: u32 = 1;
pub(crate) const FIRST_FIELD_BINDING: u32 = 2;

#[derive(Debug, Default)]
pub(crate) struct Bindings {
    pub list: Vec<Binding>,
    /// For each buffer that a kernel uses, unless it is local.
    pub seats: BTreeMap<BufferId, Seat>,
}

#[derive(Debug)]
pub(crate) struct Binding {
    pub name: String,
    /// `None` if it has plain words, for buffers of any type.
    pub dtype: Option<DType>,
    pub width: Width,
}

impl Binding {
    pub fn element_bytes(&self) -> usize {
        self.width.lanes() * self.dtype.map_or(4, DType::size)
    }
}

/// How a buffer is bound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seat {
    /// An index into [`Bindings::list`].
    pub binding: usize,
    /// Whether kernels work on a copy on the stack, because bindings ran out.
    pub is_staged: bool,
    /// Whether it is bound a band at a time, because it is staged or exceeds a binding.
    pub is_banded: bool,
}

/// Buffers with the same owner and type share a binding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Owner {
    Itself(BufferId),
    Slab(usize),
    Segment(usize),
    Staging,
}

type Key = (Owner, Option<DType>);

impl Owner {
    /// A binding for each type would overlap the others.
    fn key(self, dtype: DType, target: &Target) -> Key {
        let is_typed = !target.binds_apart || matches!(self, Self::Itself(_));
        (self, is_typed.then_some(dtype))
    }
}

/// The uses of buffers in `kernels` that need a binding.
pub(super) fn bound<'p>(plan: &'p Plan, kernels: &'p [Kernel]) -> impl Iterator<Item = &'p Use> {
    let uses = kernels.iter().flat_map(|kernel| &kernel.uses);
    uses.filter(|used| !plan.buffers[used.buffer].home.is_local())
}

/// The bindings that `kernel` has for buffers.
fn room(kernel: &Kernel, target: &Target) -> usize {
    target.storage_bindings.saturating_sub(kernel.can_fault.into())
}

/// Which of the buffers' `keys` must give way to staging, for every kernel to fit.
fn staged(plan: &Plan, keys: &IndexVec<BufferId, Key>) -> FxHashSet<Key> {
    let Plan { buffers, kernels, target, .. } = plan;
    let mut staged = FxHashSet::default();
    for kernel in kernels {
        let (mut traffic, mut staging) = (FxHashMap::<_, u64>::default(), FxHashSet::default());
        for used in bound(plan, slice::from_ref(kernel)) {
            let (key, buffer) = (keys[used.buffer], &buffers[used.buffer]);
            if staged.contains(&key) {
                staging.insert(Owner::Staging.key(buffer.dtype, target));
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
            staging
                .insert(key.1.map_or((Owner::Staging, None), |it| Owner::Staging.key(it, target)));
        }
    }
    staged
}

/// Arguments share bindings only as far as `slabs` says.
fn keys(plan: &Plan, slabs: &ByField<Option<usize>>) -> IndexVec<BufferId, Key> {
    let owner = |id: BufferId| match plan.buffers[id].home {
        Home::Argument(field) if plan.buffers[id].width == Width::One => {
            slabs.get(field).copied().flatten().map_or(Owner::Itself(id), Owner::Slab)
        }
        Home::Stack { segment, .. }
            if plan.stack.get(segment).is_some_and(|&bytes| bytes <= plan.target.binding_bytes) =>
        {
            Owner::Segment(segment)
        }
        _ => Owner::Itself(id),
    };
    plan.buffers
        .iter_enumerated()
        .map(|(id, buffer)| owner(id).key(buffer.dtype, &plan.target))
        .collect()
}

impl Bindings {
    pub(super) fn new(plan: &Plan, slabs: &ByField<Option<usize>>) -> Self {
        let apart = keys(plan, &ByField::new());
        let fits = |kernel: &Kernel| {
            let needed = bound(plan, slice::from_ref(kernel)).map(|used| apart[used.buffer]);
            FxHashSet::from_iter(needed).len()
                <= room(kernel, &plan.target).min(plan.target.cheap_bindings)
        };
        let keys = if plan.kernels.iter().all(fits) { apart } else { keys(plan, slabs) };
        let staged = staged(plan, &keys);

        let (mut bindings, mut indices) = (Self::default(), FxHashMap::<Key, usize>::default());
        for id in BTreeSet::from_iter(bound(plan, &plan.kernels).map(|used| used.buffer)) {
            let (buffer, is_staged) = (&plan.buffers[id], staged.contains(&keys[id]));
            let owner = if is_staged { Owner::Staging } else { keys[id].0 };
            let key @ (_, dtype) = owner.key(buffer.dtype, &plan.target);
            let binding = *indices.entry(key).or_insert_with(|| {
                let name = match owner {
                    Owner::Itself(_) => &buffer.name,
                    Owner::Slab(_) => "slab",
                    Owner::Segment(_) => "stack",
                    Owner::Staging => "staging",
                };
                bindings.list.push(Binding { name: name.to_owned(), dtype, width: buffer.width });
                bindings.list.len() - 1
            });
            let is_banded = is_staged || buffer.bytes() > plan.target.binding_bytes;
            bindings.seats.insert(id, Seat { binding, is_staged, is_banded });
        }
        bindings
    }
}
