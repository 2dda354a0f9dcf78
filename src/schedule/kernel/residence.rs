//! Where the scratch columns of a kernel live: the temporaries that outlast a level.
//!
//! From the cheapest place to the dearest:
//!
//! - Private arrays are registers, but on a GPU only while they are tiny.
//! - Workgroup memory costs no traffic, but the more a workgroup takes, the fewer run at once.
//! - An output that is written only later is overwritten while it may still be in a cache.
//! - The stack has room for any number, with neighbouring columns in neighbouring words.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::columns::{Column, Columns, Key, Residence, Residences};
use super::scratch::Ledger;
use super::shape::{Shape, Walk};
use super::sweeps::Sweep;
use crate::analysis::{Action, Touch};
use crate::ir::{BoxSet, FieldId, I, J, K};
use crate::plan::{BufferId, Home, Kernel, Pass};
use crate::schedule::draft::{Draft, Task};
use crate::schedule::graph::Liveness;
use crate::schedule::planner::Planner;

/// WebGPU counts each array in workgroup memory as a multiple of so many bytes.
const ARRAY_ALIGNMENT: u64 = 16;
/// A kernel whose operations per byte of traffic exceed this needs its invocations more than it
/// needs less traffic.
const MOST_TIME_PER_BYTE: u64 = 8;
/// To save less than this share of the traffic is not worth the loss of invocations.
const LEAST_SAVING: u64 = 8;
/// With fewer columns than this a GPU is so idle that teams pay even if they add traffic.
const FEW_COLUMNS: i64 = 1 << 14;
/// The workgroups that share memory, best first: small ones pack well, down to one of 32 lanes.
const WORKGROUP_SIZES: [u64; 2] = [64, 32];

/// What a kernel with private columns turned out to use.
pub(super) struct Census {
    tenants: BTreeMap<Key, Tenant>,
    /// The outputs that are never loaded, with the first sweep that stores each.
    unread: BTreeMap<FieldId, usize>,
}

/// A scratch column that something loads from.
#[derive(Clone, Copy)]
struct Tenant {
    buffer: BufferId,
    /// The first and the last that use it.
    sweeps: [usize; 2],
}

impl Census {
    pub fn take(columns: &Columns, ledger: &Ledger, liveness: &Liveness) -> Self {
        let (mut tenants, mut unread) = (BTreeMap::new(), BTreeMap::new());
        for &Column { field, offset, owner, backing, .. } in &columns.all {
            let Some(buffer) = backing else { continue };
            match (ledger.is_scratch(buffer), liveness.loaded.contains(&buffer)) {
                (true, true) => {
                    let key = (field, [I, J].map(|axis| offset[axis] - owner[axis]));
                    tenants.insert(key, Tenant { buffer, sweeps: ledger.sweeps_of(buffer) });
                }
                (false, false) if liveness.stored.contains(&buffer) => {
                    unread.insert(field, ledger.sweeps_of(buffer)[0]);
                }
                _ => {}
            }
        }
        Self { tenants, unread }
    }

    /// Those that fit so many bytes for each column, and the bytes that they take. Columns of one
    /// kind share memory unless they meet in a sweep.
    fn fitting(&self, room: u64, planner: &Planner) -> (Vec<Key>, u64) {
        let (mut chosen, mut taken) = (Vec::new(), 0);
        let mut crowds = FxHashMap::<_, (FxHashMap<usize, u64>, u64)>::default();
        for (&key, &Tenant { buffer, sweeps: [first, last] }) in &self.tenants {
            let buffer = &planner.buffers[buffer];
            let (by_sweep, peak) =
                crowds.entry((buffer.dtype, buffer.layout, buffer.origin)).or_default();
            let needs_more = (first..=last).any(|at| by_sweep.get(&at).unwrap_or(&0) == peak);
            let more = if needs_more { buffer.bytes() } else { 0 };
            if taken + more <= room {
                (first..=last).for_each(|sweep| *by_sweep.entry(sweep).or_default() += 1);
                *peak += u64::from(needs_more);
                taken += more;
                chosen.push(key);
            }
        }
        (chosen, taken)
    }

    /// The bytes for each column that `keys` would store and load, if they were in memory.
    fn traffic<'k>(&self, keys: impl IntoIterator<Item = &'k Key>, planner: &Planner) -> u64 {
        keys.into_iter().map(|key| 2 * planner.buffers[self.tenants[key].buffer].bytes()).sum()
    }
}

impl Residences {
    pub fn private(shape: &Shape, planner: &Planner) -> Self {
        let usual = planner.request.strategy.workgroup_size;
        let workgroup_size = shape.grid.team.map_or(usual, |team| team.workgroup_size());
        Self { usual: Residence::Private, special: FxHashMap::default(), workgroup_size }
    }

    /// `kernel` has private columns. `None` if a team would cost too much traffic.
    pub fn settle(
        census: &Census,
        kernel: &Kernel,
        shape: &Shape,
        draft: &Draft,
        planner: &Planner,
    ) -> Option<Self> {
        let (request, private) = (planner.request, Self::private(shape, planner));
        let may_choose = request.options.enables(Pass::PrivateColumns);
        let used = kernel.uses.iter().map(|used| &planner.buffers[used.buffer]);
        let bytes = used.filter(|it| it.home == Home::Private).map(|it| it.bytes()).sum::<u64>();
        let has_room = may_choose && shape.walk != Walk::Team;
        if bytes == 0 || has_room && bytes <= request.strategy.private_bytes {
            return Some(private);
        }

        let mut settled = Self { usual: Residence::Stack, ..private };
        if let Some(team) = shape.grid.team {
            let padding = ARRAY_ALIGNMENT * census.tenants.len() as u64;
            let room = request.target.workgroup_bytes.saturating_sub(padding);
            let room = if may_choose { room } else { 0 };
            let (shared, _) = census.fitting(room / team.columns as u64, planner);
            let pays = shared.len() == census.tenants.len() || shape.grid.points() < FEW_COLUMNS;
            settled.house(shared, Residence::Workgroup);
            return pays.then_some(settled);
        } else if may_choose {
            settled.house_the_tiny(census, shape, planner);
            settled.house_in_workgroup(census, kernel, shape, planner);
            settled.house_in_outputs(census, shape, draft, planner);
        }
        Some(settled)
    }

    fn house(&mut self, keys: Vec<Key>, residence: Residence) {
        keys.into_iter().for_each(|key| _ = self.special.entry(key).or_insert(residence));
    }

    fn house_the_tiny(&mut self, census: &Census, shape: &Shape, planner: &Planner) {
        let room = planner.request.strategy.private_bytes / shape.grid.tile_points();
        self.house(census.fitting(room, planner).0, Residence::Private);
    }

    fn house_in_workgroup(
        &mut self,
        census: &Census,
        kernel: &Kernel,
        shape: &Shape,
        planner: &Planner,
    ) {
        let (tile, most) = (shape.grid.tile_points(), planner.request.target.workgroup_bytes);
        let room = planner.request.strategy.workgroup_bytes.min(most / WORKGROUP_SIZES[1]);
        let mut tenants = census.tenants.clone();
        tenants.retain(|key, _| !self.special.contains_key(key));
        let homeless = Census { tenants, unread: BTreeMap::new() };
        let (shared, bytes) = homeless.fitting(room / tile, planner);

        let traffic = kernel.traffic / shape.grid.points() as u64
            + census.traffic(homeless.tenants.keys(), planner);
        if !shared.is_empty()
            && kernel.time / tile <= MOST_TIME_PER_BYTE * traffic
            && census.traffic(&shared, planner) * LEAST_SAVING >= traffic
            && let Some(size) = WORKGROUP_SIZES.into_iter().find(|size| size * tile * bytes <= most)
        {
            self.workgroup_size = size as u32;
            self.house(shared, Residence::Workgroup);
        }
    }

    fn house_in_outputs(
        &mut self,
        census: &Census,
        shape: &Shape,
        draft: &Draft,
        planner: &Planner,
    ) {
        // An output may be stored in vectors.
        if shape.walk != Walk::Column || shape.grid.tile != [1, 1] {
            return;
        }
        let mut tenants = census.tenants.clone();
        for (&output, &first) in &census.unread {
            let covered = overwritten(output, draft, planner);
            let suits = |&(&key, tenant): &(&Key, &Tenant)| {
                let (own, host) = (&planner.fields[key.0], &planner.fields[output]);
                let is_alike = own.dtype.widened() == host.dtype.widened()
                    && own.axes == host.axes
                    && own.axes.0 == [true; 3]
                    && own.components() == 1
                    && host.components() == 1;
                let last = tenant.sweeps[1];
                is_alike
                    && !self.special.contains_key(&key)
                    && planner.filled_buffer(key.0).is_none()
                    && planner.boxes.get(&key.0).is_some_and(|extent| {
                        let cells = BoxSet::from(shape.grid.hull().with(K, extent.range(K)));
                        cells.without(&covered).is_empty()
                    })
                    && accesses(key, draft.tasks()).all(|touch| !touch.is_computed())
                    && (last < first || last == first && reads_ahead(key, &shape.sweeps[last]))
            };
            if let Some((&key, _)) = tenants.iter().find(suits) {
                tenants.remove(&key);
                self.special.insert(key, Residence::Output(output));
            }
        }
    }
}

fn accesses<'t>(
    key: Key,
    tasks: impl Iterator<Item = &'t Task>,
) -> impl Iterator<Item = &'t Touch> {
    tasks.flat_map(Task::accesses).filter(move |&(column, _)| column == key).map(|(_, touch)| touch)
}

/// Whether `sweep` needs no more of a column than the levels that it has yet to leave.
fn reads_ahead(key: Key, sweep: &Sweep) -> bool {
    let direction = if sweep.direction < 0 { -1 } else { 1 };
    accesses(key, sweep.tasks().into_iter())
        .all(|touch| !touch.writes && touch.level.is_some_and(|level| level * direction >= 0))
}

/// The elements of `output` that `draft` is sure to write. There are none unless each level writes
/// only its own.
fn overwritten(output: FieldId, draft: &Draft, planner: &Planner) -> BoxSet {
    let mut cells = BoxSet::default();
    for Task { step, .. } in draft.tasks().filter(|task| task.demand.get([0, 0]).is_some()) {
        for write in step.writes().filter(|write| write.field == output) {
            if write.level != Some(0) {
                return BoxSet::default();
            } else if step.guards.is_empty() && matches!(step.action, Action::Assign(..)) {
                cells.insert(step.bounds.intersection(planner.boxes[&output]));
            }
        }
    }
    cells
}
