//! Times each command on the device, while that is profiled.
//!
//! Commands lie between timestamp queries where the adapter has them. Any other command gets a
//! batch to itself, which the host's clock times from submission to completion.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use wgpu::{BufferUsages, Features};

use super::context::{Context, Mapping};
use crate::backend::{Event, Label};
use crate::ir::Result;

const STAMPED_COMMANDS: u32 = 256;
/// A command has a timestamp before it and one after it.
const PAIR_BYTES: u64 = 2 * wgpu::QUERY_SIZE as u64;

#[derive(Clone, Copy)]
pub(super) enum Command {
    Dispatch,
    Copy,
}

pub(super) struct Timer {
    stamps: Option<Stamps>,
    /// The one command of this batch, if it is timed by the host's clock.
    pub alone: Option<Event>,
    pub events: Vec<Event>,
}

struct Stamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    covers_copies: bool,
    batch: Vec<Event>,
    pending: VecDeque<(Mapping, Vec<Event>)>,
    /// A tick of the device, and the earliest that it can have been on the host's clock.
    anchor: Option<(u64, Instant)>,
}

impl Stamps {
    fn new(context: &Context) -> Result<Self> {
        let descriptor = wgpu::QuerySetDescriptor {
            label: Some("timestamps"),
            ty: wgpu::QueryType::Timestamp,
            count: 2 * STAMPED_COMMANDS,
        };
        let bytes = PAIR_BYTES * u64::from(STAMPED_COMMANDS);
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        let features = context.device.features();
        Ok(Self {
            queries: context.guarded(bytes, || context.device.create_query_set(&descriptor))?,
            resolved: context.buffer("timestamps", bytes, usage)?,
            covers_copies: features.contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS),
            batch: Vec::new(),
            pending: VecDeque::new(),
            anchor: None,
        })
    }

    fn covers(&self, command: Command) -> bool {
        matches!(command, Command::Dispatch) || self.covers_copies
    }

    /// Moves `event`, which starts at its submission so far, to when it ran.
    fn place(&mut self, event: &mut Event, [first, last]: [u64; 2], tick_nanoseconds: f64) {
        let span = |from: u64, to: u64| {
            Duration::from_nanos((to.saturating_sub(from) as f64 * tick_nanoseconds) as u64)
        };
        event.duration = span(first, last);
        match self.anchor.map(|(tick, instant)| instant + span(tick, first)) {
            Some(start) if start >= event.start => event.start = start,
            _ => self.anchor = Some((first, event.start)),
        }
    }
}

impl Timer {
    pub fn new(context: &Context) -> Result<Self> {
        let stamps = context.has_timestamps().then(|| Stamps::new(context)).transpose()?;
        Ok(Self { stamps, alone: None, events: Vec::new() })
    }

    /// Whether `command` can join the commands that are recorded.
    pub fn has_room_for(&self, command: Command) -> bool {
        let has_room = |stamps: &Stamps| {
            stamps.covers(command) && stamps.batch.len() < STAMPED_COMMANDS as usize
        };
        self.alone.is_none() && self.stamps.as_ref().is_some_and(has_room)
    }

    /// Notes a command. If it needs timestamps, returns their set and the index of the first.
    pub fn add(&mut self, command: Command, label: Label) -> Option<(wgpu::QuerySet, u32)> {
        let Some(stamps) = self.stamps.as_mut().filter(|stamps| stamps.covers(command)) else {
            self.alone = Some(Event::new(label));
            return None;
        };
        let first = 2 * stamps.batch.len() as u32;
        stamps.batch.push(Event::new(label));
        Some((stamps.queries.clone(), first))
    }

    /// Ends a batch with the commands that send its timestamps to the host.
    pub fn resolve(&mut self, context: &Context, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let Some(stamps) = self.stamps.as_mut().filter(|stamps| !stamps.batch.is_empty()) else {
            return Ok(());
        };
        let count = stamps.batch.len() as u32;
        let bytes = PAIR_BYTES * u64::from(count);
        let copy = context.download_buffer(bytes)?;
        encoder.resolve_query_set(&stamps.queries, 0..2 * count, &stamps.resolved, 0);
        encoder.copy_buffer_to_buffer(&stamps.resolved, 0, &copy, 0, bytes);
        let (mut batch, now) = (std::mem::take(&mut stamps.batch), Instant::now());
        for event in &mut batch {
            event.start = now;
        }
        stamps.pending.push_back((Mapping::after(context, encoder, copy, bytes), batch));
        Ok(())
    }

    /// Takes in the timestamps that have arrived, or all of them if the device `is_idle`.
    pub fn collect(&mut self, context: &Context, is_idle: bool) -> Result<()> {
        let Some(stamps) = &mut self.stamps else { return Ok(()) };
        let tick_nanoseconds = f64::from(context.queue.get_timestamp_period());
        while let Some((mapping, batch)) =
            stamps.pending.pop_front_if(|(mapping, _)| is_idle || mapping.is_ready())
        {
            let ticks: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(&mapping.view()?);
            for (mut event, ticks) in batch.into_iter().zip(ticks) {
                stamps.place(&mut event, ticks, tick_nanoseconds);
                self.events.push(event);
            }
        }
        Ok(())
    }
}
