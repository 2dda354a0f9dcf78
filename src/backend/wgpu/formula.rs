//! Compiles formulas, and records them.
//!
//! The arrays of a run are mostly new. So it binds their whole slabs, which are few and old, and
//! says in its uniform block where the arrays are.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::fork::Unforked;
use super::group::{self, Group};
use super::pipeline::{Compiled, Module};
use super::recorder::{Recorder, Work};
use super::stencil::tell_of_emulation;
use super::{Block, Gpu};
use crate::backend::{Activity, Bound, Executable, Label, Slot, Slots, Tail, lock};
use crate::ir::{ByField, DType, Formula, Result, Scalar};
use crate::plan::{ALIGNMENT, Strategy};
use crate::schedule::{Pace, plan_formula};
use crate::shader::{FIRST_FIELD_BINDING, Shader, wgsl};

/// Beyond this, they are probably of slabs that have gone.
const MOST_BIND_GROUPS: usize = 256;

pub(super) struct Kernel {
    gpu: Arc<Gpu>,
    shader: Shader,
    pipelines: Arc<Compiled>,
    /// In a profile.
    name: String,
    /// In the order of the buffers, and of their bindings.
    arrays: Vec<(Slot, DType)>,
    groups: Unforked<Mutex<FxHashMap<Spans, Group>>>,
}

/// The slab and the bytes of each binding.
type Spans = SmallVec<[(u64, Range<u64>); 4]>;

/// The part of a slab that is bound for an array.
struct Window<'m> {
    block: &'m Block,
    bytes: Range<u64>,
    /// Those that the run may touch.
    reach: Range<u64>,
    /// The element of it at which the array's slot starts.
    base: i32,
}

impl Kernel {
    pub fn new(gpu: &Arc<Gpu>, formula: &Formula) -> Result<Self> {
        let lower = || {
            let plan = plan_formula(formula, |_| Pace::Any, gpu.target, Strategy::PLAIN);
            let shader = Shader::new(plan, &ByField::new()).expect("its buffers have no rows");
            (wgsl::write(&[&shader]), shader)
        };
        let (text, shader) =
            gpu.journal.time(Label::new(Activity::Compile, formula.name, 0), lower);
        tell_of_emulation(gpu, &shader.plan);
        let device = (&gpu.context, &gpu.journal);
        let pipelines =
            gpu.pipelines.of_stencil(device, (&shader, &text), (&Module::new(&text), 0))?;
        Ok(Self {
            gpu: gpu.clone(),
            shader,
            pipelines,
            name: format!("({})", formula.name),
            arrays: formula.arrays().collect(),
            groups: Unforked::new(Mutex::default()),
        })
    }

    fn window<'m>(&self, Tail { memory, start, end }: Tail<'m>, dtype: DType) -> Window<'m> {
        let (block, target) = (Block::of(memory), &self.gpu.target);
        let (reach, size) = (block.within_slab(start..end), block.memory.size());
        let first = reach.start / ALIGNMENT * ALIGNMENT;
        let bytes = if target.binds_apart || size > target.buffer_bytes {
            first..reach.end
        } else if size > target.binding_bytes {
            first..size.min(first + target.binding_bytes)
        } else {
            0..size
        };
        let base = ((reach.start - bytes.start) >> dtype.widened().size().ilog2()) as i32;
        Window { block, bytes, reach, base }
    }

    fn group(&self, recorder: &Recorder, windows: &[Window]) -> Result<Group> {
        let (context, parameters) =
            (&self.gpu.context, recorder.parameters(self.shader.parameters.size));
        let window = |(Window { block, bytes, reach, .. }, binding): (&Window, u32)| {
            let written = if binding == FIRST_FIELD_BINDING { reach.clone() } else { 0..0 };
            group::Window { binding, memory: block.memory.clone(), bytes: bytes.clone(), written }
        };
        let windows = windows.iter().zip(FIRST_FIELD_BINDING..).map(window).collect();
        let (device, layout) = ((context, &self.gpu.target), &self.pipelines[0].1);
        context.guarded(0, || Group::new(device, layout, vec![parameters], windows))
    }
}

impl Executable for Kernel {
    fn bind(self: Arc<Self>, _: Slots) -> Result<Box<dyn Bound>> {
        Ok(Box::new(self))
    }
}

impl Bound for Arc<Kernel> {
    fn run(&mut self, slots: Slots, scalars: &[Scalar]) -> Result<()> {
        let Kernel { gpu, shader: Shader { parameters, dispatches, .. }, arrays, .. } = &**self;
        let (context, dispatch) = (&gpu.context, &dispatches[0]);
        let windows: SmallVec<[_; 4]> =
            arrays.iter().map(|&(slot, dtype)| self.window(slots(slot), dtype)).collect();
        let mut block: SmallVec<[u8; 256]> = smallvec![0; parameters.size];
        parameters.put_bases(&mut block, |buffer| windows[buffer.index()].base);
        parameters.put_scalars(&mut block, scalars);

        let (mut recorder, mut known) = (gpu.record()?, lock(&self.groups));
        if known.len() > MOST_BIND_GROUPS {
            known.clear();
        }
        let key = windows.iter().map(|it| (it.block.slab_id(), it.bytes.clone())).collect();
        let bridged;
        let group = match known.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => match self.group(&recorder, &windows)? {
                ready @ Group::Ready(_) => entry.insert(ready),
                // What it copies back depends on more than the key.
                other => {
                    bridged = other;
                    &bridged
                }
            },
        };

        let points = Formula::sizes(scalars).iter().product::<i64>() as u32;
        let steps = scalars[Formula::size(Formula::SERIES).index()].integer() as u64;
        let is_timed = recorder.timer.is_some();
        let traffic = if is_timed { Formula::traffic(arrays.iter().copied(), scalars) } else { 0 };
        for piece in dispatch.pieces(0..points, dispatch.time * steps, &gpu.target) {
            let share = piece.len() as f64 / f64::from(points);
            let work = Work {
                label: Label::kernel(&self.name, (traffic as f64 * share) as u64),
                time: dispatch.time * steps * piece.len() as u64,
                workgroups: dispatch.spread(piece, context.most_groups(), &mut block),
            };
            group.around(context, &mut recorder, |recorder, bind_group| {
                recorder
                    .dispatch(context, (&self.pipelines[0].0, bind_group), work, &block)
                    .map(drop)
            })?;
        }
        Ok(())
    }
}
