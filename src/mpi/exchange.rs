//! Brings the copies that ranks have of each other's cells up to date.
//!
//! Both ends of a link work out the same cells by the same steps, so a message is bare elements.

use std::collections::BTreeMap;
use std::ops::Range;

use ndarray::{ArrayView1, Ix1};

use super::ledger::Direction;
use super::network::{Word, out_of_step};
use super::tiling::{Link, Position, Wraps};
use super::{Decomposition, GlobalStorage};
use crate::backend::{Move, Source};
use crate::ir::{BoxSet, ByField, Cuboid, FieldId};
use crate::plan::View;
use crate::runtime::{Operand, Task, Work};
use crate::{Result, Storage};

/// Covers the storages that swaps bring to one place, and the first step, in which all is stale.
const CACHED_SHIPMENTS: usize = 64;

/// Sorted, routes are in the order of the messages and of what is in them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    direction: Direction,
    peer: usize,
    field: FieldId,
    shift: [i64; 3],
}

impl Route {
    fn link(self) -> Link {
        Link { peer: self.peer, shift: self.shift }
    }
}

/// The storages of an operation.
pub(super) type Storages = ByField<Option<GlobalStorage>>;

pub(super) fn given(storages: &Storages, field: FieldId) -> &GlobalStorage {
    storages[field].as_ref().expect("a field that is touched has a storage")
}

/// All that this rank sends and receives at one place in a program.
#[derive(Default)]
pub(super) struct Exchange {
    /// The originals of the cells.
    routes: BTreeMap<Route, BoxSet>,
    shipments: Vec<Shipment>,
}

/// What the rank at `reader` needs of one field.
pub(super) struct Need<'a> {
    pub reader: Position,
    pub field: FieldId,
    pub cells: &'a BoxSet,
    pub wraps: Wraps,
}

impl Exchange {
    /// Adds this rank's part in meeting `need`, over the links that it `takes`.
    pub fn add(&mut self, need: &Need, storage: &GlobalStorage, takes: impl Fn(&Link) -> bool) {
        let (tiling, own) = (storage.decomposition().tiling(), storage.decomposition().rank());
        let (reader, cells) = (tiling.rank(need.reader), need.cells.within(storage.extent()));
        let sources = tiling.sources(need.reader, (storage.axes(), need.wraps), &cells);
        for (Link { peer: owner, shift }, cells) in sources.into_iter().filter(|x| takes(&x.0)) {
            let (direction, peer) = match (owner == own, reader == own) {
                (true, true) => (Direction::Round, own),
                (true, false) => (Direction::Out, reader),
                (false, true) => (Direction::In, owner),
                (false, false) => continue,
            };
            let route = self.routes.entry(Route { direction, peer, field: need.field, shift });
            let all = route.or_default();
            cells.iter().for_each(|cells| all.insert(cells));
        }
    }

    /// The cells that messages fill.
    pub fn awaited(&self) -> impl Iterator<Item = (FieldId, Cuboid)> {
        let incoming = self.routes.iter().filter(|(route, _)| route.direction == Direction::In);
        incoming.flat_map(|(route, cells)| {
            cells.iter().map(|cells| (route.field, cells.shifted(route.shift)))
        })
    }

    /// Exchanges what is stale. `meanwhile` runs once the sends are posted, while the messages
    /// travel; it must not need what is [awaited](Self::awaited).
    pub fn run(
        &mut self,
        decomposition: &Decomposition,
        storages: &Storages,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut strips = Vec::new();
        for (&route, cells) in &self.routes {
            let mut local = given(storages, route.field).local();
            let stale = local.ledger.renew(route.direction, route.link(), cells);
            let address = local.storage.held.address();
            strips.extend(stale.iter().map(|cells| Strip { route, address, cells }));
        }
        if strips.is_empty() {
            return meanwhile();
        }
        if let Some(known) = self.shipments.iter_mut().find(|known| known.strips == strips) {
            return known.run(decomposition, meanwhile);
        }
        if self.shipments.len() == CACHED_SHIPMENTS {
            self.shipments.remove(0);
        }
        let shipment = self.shipments.push_mut(Shipment::new(strips, decomposition, storages)?);
        shipment.run(decomposition, meanwhile)
    }
}

#[derive(PartialEq)]
struct Strip {
    route: Route,
    /// Of the local storage, which swaps change.
    address: u64,
    cells: Cuboid,
}

/// The strips of one exchange, bound to storages.
struct Shipment {
    strips: Vec<Strip>,
    outgoing: Option<Mailbox>,
    incoming: Option<Mailbox>,
    round: Vec<Task>,
}

/// The messages to all neighbours, or from them, one after the other on the device.
struct Mailbox {
    words: Storage,
    messages: Vec<(usize, Range<usize>)>,
    /// They pack or unpack it.
    copies: Vec<Task>,
}

fn bind(
    moves: BTreeMap<FieldId, Vec<Move>>,
    storages: &Storages,
    ends: impl Fn(Storage) -> [Storage; 2],
) -> Result<Vec<Task>> {
    let task = |(field, moves)| {
        let [from, to] = ends(given(storages, field).local().storage.clone());
        Work::moves("(copy_boxes)", size_of::<Word>(), moves, [&from.held, &to.held]).prepare()
    };
    moves.into_iter().map(task).collect()
}

impl Mailbox {
    fn new(
        direction: Direction,
        strips: &[Strip],
        decomposition: &Decomposition,
        storages: &Storages,
    ) -> Result<Option<Self>> {
        let (mut moves, mut end) = (BTreeMap::<_, Vec<_>>::new(), 0);
        let mut messages: Vec<(usize, Range<usize>)> = Vec::new();
        let is_out = direction == Direction::Out;
        for Strip { route, cells, .. } in strips.iter().filter(|x| x.route.direction == direction) {
            let cells = if is_out { *cells } else { cells.shifted(route.shift) };
            let place = given(storages, route.field).locate(cells);
            let (start, packed) = (end, View::packed(end, place.size));
            let [from, to] = if is_out { [place, packed] } else { [packed, place] };
            end += packed.len();
            moves.entry(route.field).or_default().push(Move { from: Source::View(from), to });
            match messages.last_mut() {
                Some((peer, words)) if *peer == route.peer => words.end = end,
                _ => messages.push((route.peer, start..end)),
            }
        }
        if messages.is_empty() {
            return Ok(None);
        }
        let words = decomposition.device().storage([end]).empty::<Word>()?;
        let ends = |field| if is_out { [field, words.clone()] } else { [words.clone(), field] };
        let copies = bind(moves, storages, ends)?;
        Ok(Some(Self { words, messages, copies }))
    }

    fn messages(mailbox: &Option<Self>) -> impl Iterator<Item = &(usize, Range<usize>)> {
        mailbox.iter().flat_map(|mailbox| &mailbox.messages)
    }
}

impl Shipment {
    fn new(strips: Vec<Strip>, decomposition: &Decomposition, storages: &Storages) -> Result<Self> {
        let mut moves = BTreeMap::<_, Vec<_>>::new();
        for Strip { route, cells, .. } in &strips {
            if route.direction == Direction::Round {
                let storage = given(storages, route.field);
                let [from, to] =
                    [*cells, cells.shifted(route.shift)].map(|cells| storage.locate(cells));
                moves.entry(route.field).or_default().push(Move { from: Source::View(from), to });
            }
        }
        Ok(Self {
            outgoing: Mailbox::new(Direction::Out, &strips, decomposition, storages)?,
            incoming: Mailbox::new(Direction::In, &strips, decomposition, storages)?,
            round: bind(moves, storages, |field| [field.clone(), field])?,
            strips,
        })
    }

    fn run(
        &mut self,
        decomposition: &Decomposition,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let pack = |mailbox: &mut Mailbox| {
            mailbox.copies.iter_mut().try_for_each(Task::run)?;
            mailbox.words.read_later::<Word, Ix1>()
        };
        let packed = self.outgoing.as_mut().map(pack).transpose()?;
        self.round.iter_mut().try_for_each(Task::run)?;
        if self.outgoing.is_none() && self.incoming.is_none() {
            return meanwhile();
        }

        let packed = packed.map(|pending| pending.wait()).transpose()?.unwrap_or_default();
        let packed = packed.as_slice().expect("a new array is contiguous");
        let outgoing = Mailbox::messages(&self.outgoing);
        let outgoing: Vec<_> = outgoing.map(|(peer, at)| (*peer, &packed[at.clone()])).collect();
        let senders: Vec<_> = Mailbox::messages(&self.incoming).map(|(peer, _)| *peer).collect();
        let start = || meanwhile().and_then(|()| decomposition.device().flush());
        let received = decomposition.network().trade(&outgoing, &senders, start)?;
        decomposition.count(outgoing.len(), size_of_val(packed));

        let Some(mailbox) = &mut self.incoming else { return Ok(()) };
        for ((peer, expected), words) in mailbox.messages.iter().zip(&received) {
            if words.len() != expected.len() {
                return Err(out_of_step(*peer));
            }
        }
        mailbox.words.assign(ArrayView1::from(&received.concat()))?;
        mailbox.copies.iter_mut().try_for_each(Task::run)
    }
}
