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
use super::pipeline::{Compiled, Module, entry};
use super::recorder::Recorder;
use super::stencil::tell_of_emulation;
use super::{Block, Gpu};
use crate::backend::{Activity, Bound, Executable, Label, Slot, Slots, Tail, lock};
use crate::ir::{ByField, DType, Formula, Result, Scalar};
use crate::plan::{ALIGNMENT, Strategy};
use crate::schedule::{Pace, plan_formula};
use crate::shader::{FIRST_FIELD_BINDING, PARAMETERS_BINDING, Shader, wgsl};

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
    bind_groups: Unforked<Mutex<FxHashMap<Starts, wgpu::BindGroup>>>,
}

/// The slab and the first byte of each binding.
type Starts = SmallVec<[(u64, u64); 4]>;

/// The part of a slab that is bound for an array.
struct Window<'m> {
    block: &'m Block,
    bytes: Range<u64>,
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
            bind_groups: Unforked::new(Mutex::default()),
        })
    }

    fn window<'m>(&self, Tail { memory, start }: Tail<'m>, dtype: DType) -> Window<'m> {
        let (block, most) = (Block::of(memory), self.gpu.target.binding_bytes);
        let (start, size) = (block.offset() + start, block.buffer.size());
        let first = if size <= most { 0 } else { start / ALIGNMENT * ALIGNMENT };
        let base = ((start - first) >> dtype.widened().size().ilog2()) as i32;
        Window { block, bytes: first..size.min(first + most), base }
    }

    fn bind_group(&self, recorder: &Recorder, windows: &[Window]) -> Result<wgpu::BindGroup> {
        let (context, size) = (&self.gpu.context, self.shader.parameters.size as u64);
        let mut entries = vec![entry(PARAMETERS_BINDING, &recorder.parameters, 0..size)];
        for (Window { block, bytes, .. }, binding) in windows.iter().zip(FIRST_FIELD_BINDING..) {
            entries.push(entry(binding, &block.buffer, bytes.clone()));
        }
        let (layout, entries) = (&self.pipelines[0].1, &entries);
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries };
        context.guarded(0, || context.device.create_bind_group(&descriptor))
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
        let windows: SmallVec<[_; 4]> =
            arrays.iter().map(|&(slot, dtype)| self.window(slots(slot), dtype)).collect();
        let mut block: SmallVec<[u8; 256]> = smallvec![0; parameters.size];
        let points = Formula::sizes(scalars).iter().product::<i64>() as u32;
        let workgroups = dispatches[0].spread(0..points, gpu.context.most_groups(), &mut block);
        parameters.put_bases(&mut block, |buffer| windows[buffer.index()].base);
        parameters.put_scalars(&mut block, scalars);

        let (mut recorder, mut known) = (gpu.record()?, lock(&self.bind_groups));
        if known.len() > MOST_BIND_GROUPS {
            known.clear();
        }
        let key = windows.iter().map(|it| (it.block.slab_id(), it.bytes.start)).collect();
        let bind_group = match known.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.bind_group(&recorder, &windows)?),
        };
        let traffic =
            recorder.timer.as_ref().map(|_| Formula::traffic(arrays.iter().copied(), scalars));
        let label = Label::kernel(&self.name, traffic.unwrap_or(0));
        recorder.dispatch(
            &gpu.context,
            label,
            (&self.pipelines[0].0, bind_group),
            workgroups,
            &block,
        )?;
        Ok(())
    }
}
