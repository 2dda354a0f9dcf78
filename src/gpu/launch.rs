//! Binds an executable to blocks of memory, and records calls of it.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::ops::Range;

use super::recorder::Recorder;
use super::{Block, Executable, Gpu, Result, lock};
use crate::ir::{FieldId, Scalar};
use crate::plan::*;

/// Everything that one band of one dispatch needs, but the scalars.
struct Launch {
    bind_group: wgpu::BindGroup,
    block: Vec<u8>,
    workgroups: [u32; 2],
    before: Vec<Transfer>,
    after: Vec<Transfer>,
}

struct Transfer {
    from: (wgpu::Buffer, u64),
    to: (wgpu::Buffer, u64),
    bytes: u64,
}

/// The launches of each dispatch, for one set of arguments.
pub(crate) struct Launches {
    by_dispatch: Vec<Vec<Launch>>,
    stack_generation: u64,
}

impl Gpu {
    pub fn bind<'a>(
        &self,
        executable: &Executable,
        argument: &dyn Fn(FieldId) -> &'a Block,
    ) -> Result<Launches> {
        self.bind_with(&mut lock(&self.recorder), executable, argument)
    }

    fn bind_with<'a>(
        &self,
        recorder: &mut Recorder,
        executable: &Executable,
        argument: &dyn Fn(FieldId) -> &'a Block,
    ) -> Result<Launches> {
        recorder.reserve_stack(&self.context, &executable.plan.stack)?;
        let by_dispatch = self.context.guarded(0, || {
            let launches = |(index, dispatch): (usize, &Dispatch)| {
                dispatch
                    .bands
                    .iter()
                    .map(|band| self.launch(recorder, executable, index, band, argument))
                    .collect()
            };
            executable.plan.dispatches.iter().enumerate().map(launches).collect()
        })?;
        Ok(Launches { by_dispatch, stack_generation: recorder.stack_generation })
    }

    fn launch<'a>(
        &self,
        recorder: &Recorder,
        executable: &Executable,
        index: usize,
        band: &Band,
        argument: &dyn Fn(FieldId) -> &'a Block,
    ) -> Launch {
        let (plan, dispatch) = (&executable.plan, &executable.plan.dispatches[index]);
        let segment = |segment: usize| {
            recorder.stack[segment].as_ref().expect("the stack is reserved before binding")
        };
        let (mut before, mut after) = (Vec::new(), Vec::new());
        // The bytes that each binding must span, and where each buffer's element 0 is or would be.
        let (mut spans, mut starts) =
            (BTreeMap::<usize, (&wgpu::Buffer, Range<u64>)>::new(), BTreeMap::new());
        for Window { buffer: id, bytes, staging } in &band.windows {
            let (mut memory, mut first) = match plan.buffers[*id].home {
                Home::Argument(field) => {
                    (&argument(field).buffer, argument(field).offset() + bytes.start)
                }
                Home::Stack { segment: index, offset } => (segment(index), offset + bytes.start),
                Home::Private => continue,
            };
            if let Some(Staging { segment: index, offset, written }) = staging {
                let (home, copy) = ((memory.clone(), first), (segment(*index).clone(), *offset));
                before.push(Transfer {
                    from: home.clone(),
                    to: copy.clone(),
                    bytes: bytes.end - bytes.start,
                });
                after.extend(written.then(|| Transfer {
                    from: copy,
                    to: home,
                    bytes: bytes.end - bytes.start,
                }));
                (memory, first) = (segment(*index), *offset);
            }
            let window = first / ALIGNMENT * ALIGNMENT..first + (bytes.end - bytes.start);
            let (_, span) =
                spans.entry(plan.buffers[*id].binding).or_insert((memory, window.clone()));
            *span = span.start.min(window.start)..span.end.max(window.end);
            starts.insert(*id, first as i64 - bytes.start as i64);
        }

        let groups =
            (band.invocations.end - band.invocations.start).div_ceil(dispatch.workgroup_size);
        let rows = groups.div_ceil(self.context.limits.max_compute_workgroups_per_dimension);
        let workgroups = [groups.div_ceil(rows), rows];
        let mut block = vec![0; plan.parameters.size];
        let mut put = |offset: usize, word: u32| {
            block[offset..offset + 4].copy_from_slice(&word.to_le_bytes())
        };
        put(Header::First.offset(), band.invocations.start);
        put(Header::End.offset(), band.invocations.end);
        put(Header::Width.offset(), workgroups[0] * dispatch.workgroup_size);
        put(Header::Faults.offset(), executable.first_fault);
        for (id, offset) in &plan.parameters.bases {
            if let (Some(start), buffer) = (starts.get(id), &plan.buffers[*id]) {
                let elements =
                    (start - spans[&buffer.binding].1.start as i64) / buffer.dtype.size() as i64;
                put(*offset, (elements + buffer.layout.offset(buffer.origin)) as u32);
            }
        }

        let entry = |binding, buffer, bytes: Range<u64>| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset: bytes.start,
                size: NonZeroU64::new(bytes.end - bytes.start),
            }),
        };
        let mut entries =
            vec![entry(PARAMETERS_BINDING, &recorder.parameters, 0..block.len() as u64)];
        entries.extend(dispatch.can_fault.then(|| entry(FAULT_BINDING, &recorder.fault, 0..4)));
        for (binding, (buffer, span)) in spans {
            // A window is empty if only a branch that no point takes reads it, but a binding cannot be.
            let element = plan.bindings[binding].element_bytes() as u64;
            let start = span.start.min(buffer.size() - ALIGNMENT);
            entries.push(entry(
                FIRST_FIELD_BINDING + binding as u32,
                buffer,
                start..span.end.max(start + 1).next_multiple_of(element),
            ));
        }
        let descriptor = wgpu::BindGroupDescriptor {
            label: None,
            layout: &executable.pipelines[index].1,
            entries: &entries,
        };
        Launch {
            bind_group: self.context.device.create_bind_group(&descriptor),
            block,
            workgroups,
            before,
            after,
        }
    }

    /// Records one call. `argument` is asked only if the stack has moved since `launches` were made.
    pub fn record<'a>(
        &self,
        executable: &Executable,
        launches: &mut Launches,
        scalars: &[Scalar],
        argument: &dyn Fn(FieldId) -> &'a Block,
    ) -> Result<()> {
        self.context.check()?;
        let (plan, mut recorder) = (&executable.plan, lock(&self.recorder));
        if !plan.stack.is_empty() && launches.stack_generation != recorder.stack_generation {
            *launches = self.bind_with(&mut recorder, executable, argument)?;
        }
        for round in &plan.rounds {
            for level in round.levels() {
                for dispatch in round.dispatches.clone() {
                    for launch in &launches.by_dispatch[dispatch] {
                        self.transfer(&mut recorder, &launch.before)?;
                        let pipeline = &executable.pipelines[dispatch].0;
                        let block = recorder.dispatch(
                            &self.context,
                            (pipeline, &launch.bind_group),
                            launch.workgroups,
                            &launch.block,
                        )?;
                        block[Header::Level.offset()..][..4]
                            .copy_from_slice(&(level as i32).to_le_bytes());
                        for ScalarSlot { id, dtype, offset, .. } in &plan.parameters.scalars {
                            block[*offset..][..dtype.size()].copy_from_slice(
                                &scalars[*id].device_bits().to_le_bytes()[..dtype.size()],
                            );
                        }
                        self.transfer(&mut recorder, &launch.after)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn transfer(&self, recorder: &mut Recorder, transfers: &[Transfer]) -> Result<()> {
        transfers.iter().try_for_each(|Transfer { from, to, bytes }| {
            recorder.encode(&self.context, |encoder| {
                encoder.copy_buffer_to_buffer(&from.0, from.1, &to.0, to.1, *bytes)
            })
        })
    }
}
