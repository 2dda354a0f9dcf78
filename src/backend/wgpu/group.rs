//! Bind groups, and a way round for memory that cannot be bound where it is.
//!
//! That is a window which goes from one buffer into the next, and on a device that follows WebGPU to
//! the letter, one which overlaps another. The dispatch then works on a copy, in a *bridge*.

use std::ops::Range;

use super::context::{Context, Entry};
use super::expanse::Expanse;
use super::recorder::Recorder;
use crate::backend::Label;
use crate::ir::Result;
use crate::plan::Target;

/// What one storage binding is to reach.
pub(super) struct Window {
    pub binding: u32,
    pub memory: Expanse,
    pub bytes: Range<u64>,
    /// Those of them that the dispatch may change. No other window has these as well.
    pub written: Range<u64>,
}

pub(super) enum Group {
    Ready(wgpu::BindGroup),
    /// Bridges come and go, so this is bound for each dispatch.
    Bridged {
        layout: wgpu::BindGroupLayout,
        direct: Vec<Entry>,
        bridged: Vec<Window>,
    },
}

impl Window {
    fn overlaps(&self, other: &Self) -> bool {
        let (own, others) = (&self.bytes, &other.bytes);
        self.memory.is(&other.memory) && own.start < others.end && others.start < own.end
    }
}

impl Group {
    /// `direct` are the entries that are no windows. The caller guards against errors.
    pub fn new(
        (context, target): (&Context, &Target),
        layout: &wgpu::BindGroupLayout,
        mut direct: Vec<Entry>,
        mut windows: Vec<Window>,
    ) -> Self {
        // What is only read need not be copied back, so that gives way.
        windows.sort_by_key(|window| window.written.is_empty());
        let (mut in_place, mut bridged) = (Vec::new(), Vec::new());
        for window in windows {
            let is_free = !target.binds_apart || !in_place.iter().any(|it| window.overlaps(it));
            let pieces: Vec<_> = window.memory.pieces(window.bytes.clone()).collect();
            if let ([only], true) = (&pieces[..], is_free) {
                direct.push((window.binding, only.buffer.clone(), only.bytes.clone()));
                in_place.push(window);
            } else {
                bridged.push(window);
            }
        }
        match bridged.is_empty() {
            true => Self::Ready(context.bind_group(layout, &direct)),
            false => Self::Bridged { layout: layout.clone(), direct, bridged },
        }
    }

    /// Has `record` record one dispatch with it.
    pub fn around(
        &self,
        context: &Context,
        recorder: &mut Recorder,
        record: impl FnOnce(&mut Recorder, &wgpu::BindGroup) -> Result<()>,
    ) -> Result<()> {
        let (layout, mut entries, windows) = match self {
            Self::Ready(bind_group) => return record(recorder, bind_group),
            Self::Bridged { layout, direct, bridged } => (layout, direct.clone(), bridged),
        };
        let (mut bridges, len) = (Vec::new(), |bytes: &Range<u64>| bytes.end - bytes.start);
        for (index, Window { binding, bytes, .. }) in windows.iter().enumerate() {
            bridges.push(recorder.stack.bridge(context, index, len(bytes))?);
            entries.push((*binding, bridges[index].clone(), 0..len(bytes)));
        }
        let bind_group = context.guarded(0, || context.bind_group(layout, &entries))?;

        let copied = windows.iter().map(|window| 2 * len(&window.bytes)).sum();
        recorder.encode(context, Label::kernel("(staging)", copied), |encoder| {
            for (Window { memory, bytes, .. }, bridge) in windows.iter().zip(&bridges) {
                memory.copy_out(encoder, bytes.clone(), (bridge, 0));
            }
        })?;
        record(recorder, &bind_group)?;
        for (Window { memory, bytes, written, .. }, bridge) in windows.iter().zip(&bridges) {
            if !written.is_empty() {
                recorder.encode(
                    context,
                    Label::kernel("(staging)", 2 * len(written)),
                    |encoder| {
                        memory.copy_in(
                            encoder,
                            written.clone(),
                            (bridge, written.start - bytes.start),
                        );
                    },
                )?;
            }
        }
        Ok(())
    }
}
