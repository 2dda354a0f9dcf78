//! Finds out what no API tells of a device.

use super::context::{Context, Mapping, STORAGE};
use super::pipeline::Pipelines;
use super::recorder::{Recorder, Work};
use crate::backend::{Journal, Label};
use crate::ir::Result;
use crate::plan::ALIGNMENT;
use crate::shader::routine;

/// Whether `fma` rounds only once. Vulkan lets a driver split it, as AMD's does on older chips.
pub(super) fn fuses(
    context: &Context,
    pipelines: &Pipelines,
    recorder: &mut Recorder,
    native_f64: bool,
) -> Result<bool> {
    let small = [-13, if native_f64 { -28 } else { -13 }, 0, 0].map(|power| 2_f32.powi(power));
    let (block, device) = (bytemuck::cast_slice(&small), (context, &Journal::default()));
    let (pipeline, layout) =
        pipelines.of_routine(device, routine::probe_fma(native_f64), block.len() as u64)?;
    let (answer, copy) =
        (context.buffer("probe", 2 * ALIGNMENT, STORAGE)?, context.download_buffer(4)?);
    let entries = [
        recorder.parameters(block.len()),
        (1, answer.clone(), ALIGNMENT..2 * ALIGNMENT),
        (2, answer.clone(), 0..ALIGNMENT),
    ];
    let bind_group = context.guarded(0, || context.bind_group(&layout, &entries))?;

    let label = Label::kernel("(probe)", 0);
    let work = Work { label, workgroups: [1, 1], time: 0 };
    recorder.dispatch(context, (&pipeline, &bind_group), work, block)?;
    let unfused = recorder.encode(context, label, |encoder| {
        encoder.copy_buffer_to_buffer(&answer, 0, &copy, 0, 4);
        Mapping::after(context, encoder, copy, 4)
    })?;
    context.wait(recorder.submit(context)?)?;
    Ok(*unfused.view()? == [0; 4])
}
