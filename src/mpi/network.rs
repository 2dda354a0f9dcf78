//! Messages between ranks, and how all of them stop when one fails. The only user of MPI.
//!
//! Nothing blocks in MPI to wait for another rank. Every wait polls, and also listens for an
//! alarm: a rank that fails tells rank 0, which tells the rest. From then on every rank discards
//! what it is sent, so all sends complete and MPI ends cleanly.

use std::cell::{Cell, Ref, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use ::mpi::Threading;
use ::mpi::environment::{self, Universe};
use ::mpi::request::{Request, Scope, scope};
use ::mpi::topology::SimpleCommunicator;
use ::mpi::traits::*;
use bytemuck::Pod;

use crate::api::device::Seat;
use crate::{Error, ErrorKind, Result};

/// What messages consist of. Elements of every type are one or two of these.
pub(super) type Word = i32;

pub(super) const ROOT: usize = 0;

mod tag {
    pub const DATA: i32 = 0;
    /// To the root: this rank has ended, with no error of its own.
    pub const ENDED: i32 = 1;
    /// To the root: this rank has ended with this message.
    pub const FAILED: i32 = 2;
    /// From the root: some rank has failed.
    pub const ALARM: i32 = 3;
    /// From the root: all ranks have ended.
    pub const VERDICT: i32 = 4;
}

/// A wait that has lasted this long sleeps between polls, in case ranks outnumber cores.
const EAGER_WAIT: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(100);

pub(super) struct Network {
    pub rank: usize,
    pub size: usize,
    /// Among the ranks on this host.
    pub seat: Seat,
    /// `None` once the ranks have ended.
    connection: RefCell<Option<Connection>>,
    alarmed: Cell<bool>,
}

struct Connection {
    /// A copy of the world, so that an application's own messages stay apart from ours.
    communicator: SimpleCommunicator,
    /// `None` if the application has started MPI, and so ends it. It is dropped last.
    _universe: Option<Universe>,
}

/// How a run has ended.
pub(super) enum Verdict {
    Success,
    /// Only the root has the first rank that failed, and its message.
    Failure(Option<(usize, String)>),
}

fn poll(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() < EAGER_WAIT {
            std::thread::yield_now();
        } else {
            std::thread::sleep(NAP);
        }
    }
}

/// Drops the requests that are complete, and says whether all are.
fn complete<'a, T, S: Scope<'a>>(requests: &mut Vec<Request<'a, [T], S>>) -> bool {
    *requests = requests.drain(..).filter_map(|request| request.test().err()).collect();
    requests.is_empty()
}

fn discard_data(communicator: &SimpleCommunicator) {
    let any = communicator.any_process();
    while let Some(message) = any.immediate_matched_probe_with_tag(tag::DATA) {
        message.matched_receive_vec::<Word>();
    }
}

pub(super) fn out_of_step(peer: usize) -> Error {
    Error::with_remedy(
        ErrorKind::Distributed,
        format!("rank {peer} has sent something else than this rank expects"),
        "all ranks must do the same operations in the same order",
    )
}

impl Network {
    pub fn connect() -> Result<Self> {
        if environment::is_finalized() {
            return Err(Error::new(ErrorKind::Distributed, "MPI has ended, and cannot restart"));
        }
        // Drivers have threads of their own, but only this one calls MPI.
        let universe = ::mpi::initialize_with_threading(Threading::Funneled);
        let communicator = SimpleCommunicator::world().duplicate();
        let (rank, size) = (communicator.rank(), communicator.size());
        let host = communicator.split_shared(rank);
        let seat = Seat { rank: host.rank() as usize, ranks: host.size() as usize };
        let connection = Connection { communicator, _universe: universe.map(|started| started.0) };
        Ok(Self {
            rank: rank as usize,
            size: size as usize,
            seat,
            connection: RefCell::new(Some(connection)),
            alarmed: Cell::new(false),
        })
    }

    fn communicator(&self) -> Result<Ref<'_, SimpleCommunicator>> {
        Ref::filter_map(self.connection.borrow(), |open| Some(&open.as_ref()?.communicator))
            .map_err(|_| Error::new(ErrorKind::Distributed, "the ranks have ended"))
    }

    /// On the root, tells all ranks to stop.
    fn raise_alarm(&self, communicator: &SimpleCommunicator) {
        if !self.alarmed.replace(true) {
            for rank in 1..communicator.size() {
                communicator.process_at_rank(rank).send_with_tag::<[u8]>(&[], tag::ALARM);
            }
        }
    }

    fn hears_alarm(&self, communicator: &SimpleCommunicator) -> bool {
        let has_mail = |tag| communicator.any_process().immediate_probe_with_tag(tag).is_some();
        match self.rank {
            ROOT if has_mail(tag::FAILED) => self.raise_alarm(communicator),
            ROOT => {}
            _ => self.alarmed.set(self.alarmed.get() || has_mail(tag::ALARM)),
        }
        self.alarmed.get()
    }

    /// Fails if another rank has, so that a rank stops even if it never has to wait.
    pub fn check(&self) -> Result<()> {
        match self.hears_alarm(&*self.communicator()?) {
            true => Err(Error::new(ErrorKind::Distributed, "another rank has failed")),
            false => Ok(()),
        }
    }

    /// Posts each of `messages` to its rank, calls `meanwhile`, and returns the next message of
    /// each of `senders`.
    pub fn trade(
        &self,
        messages: &[(usize, &[Word])],
        senders: &[usize],
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Vec<Word>>> {
        if messages.iter().any(|(_, words)| i32::try_from(words.len()).is_err()) {
            return Err(Error::new(ErrorKind::TooLarge, "a message between ranks exceeds 8 GiB"));
        }
        let communicator = &*self.communicator()?;
        let peer = |rank: usize| communicator.process_at_rank(rank as i32);
        let mut received = vec![None; senders.len()];
        let outcome = scope(|scope| {
            // Synchronous, so that a rank that only ever sends cannot run ahead and flood another.
            let send = |&(rank, words)| {
                peer(rank).immediate_synchronous_send_with_tag(scope, words, tag::DATA)
            };
            let mut sends = messages.iter().map(send).collect();
            // However it ends, the sends must complete before their buffers go.
            let outcome = catch_unwind(AssertUnwindSafe(meanwhile));
            poll(|| {
                if self.hears_alarm(communicator) {
                    discard_data(communicator);
                    return complete(&mut sends);
                }
                let awaited = received.iter_mut().zip(senders).filter(|(slot, _)| slot.is_none());
                for (slot, &rank) in awaited {
                    let message = peer(rank).immediate_matched_probe_with_tag(tag::DATA);
                    *slot = message.map(|message| message.matched_receive_vec().0);
                }
                complete(&mut sends) && received.iter().all(Option::is_some)
            });
            outcome
        });
        outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        self.check()?;
        Ok(received.into_iter().flatten().collect())
    }

    pub fn send<T: Pod>(&self, rank: usize, values: &[T]) -> Result<()> {
        self.trade(&[(rank, bytemuck::cast_slice(values))], &[], || Ok(())).map(drop)
    }

    pub fn receive<T: Pod>(&self, rank: usize) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(&self.trade(&[], &[rank], || Ok(()))?[0]))
    }

    /// In a binomial tree of all ranks.
    fn parent(&self) -> Option<usize> {
        (self.rank != ROOT).then(|| self.rank & (self.rank - 1))
    }

    fn children(&self) -> impl DoubleEndedIterator<Item = usize> {
        let bits = self.rank.trailing_zeros().min(i32::BITS - 1);
        (0..bits).map(|bit| self.rank + (1 << bit)).filter(|&child| child < self.size)
    }

    /// The root's `values`, on every rank.
    pub fn broadcast<T: Pod>(&self, values: Vec<T>) -> Result<Vec<T>> {
        let values = self.parent().map_or(Ok(values), |parent| self.receive(parent))?;
        self.children().rev().try_for_each(|child| self.send(child, &values))?;
        Ok(values)
    }

    /// Merges the `values` of all ranks one by one, in an order that depends only on their number.
    pub fn combine<T: Pod>(&self, mut values: Vec<T>, merge: impl Fn(T, T) -> T) -> Result<Vec<T>> {
        for child in self.children() {
            let others = self.receive(child)?;
            if others.len() != values.len() {
                return Err(out_of_step(child));
            }
            values.iter_mut().zip(others).for_each(|(own, other)| *own = merge(*own, other));
        }
        self.parent().map_or(Ok(()), |parent| self.send(parent, &values))?;
        self.broadcast(values)
    }

    /// Waits until all ranks have come here, each with its `failure` if it has one.
    pub fn conclude(&self, failure: Option<String>) -> Verdict {
        let Ok(communicator) = self.communicator() else { unreachable!("a run concludes once") };
        // What follows from another rank's failure is not worth a message.
        let failure = failure.filter(|_| !self.alarmed.get());
        match self.rank {
            ROOT => self.hear_reports(&communicator, failure),
            _ => report(&communicator, failure),
        }
    }

    fn hear_reports(&self, communicator: &SimpleCommunicator, own: Option<String>) -> Verdict {
        let mut failures = Vec::from_iter(own.map(|message| (ROOT, message)));
        let mut running = self.size - 1;
        poll(|| {
            discard_data(communicator);
            for tag in [tag::ENDED, tag::FAILED] {
                let any = communicator.any_process();
                while let Some(report) = any.immediate_matched_probe_with_tag(tag) {
                    let (text, status) = report.matched_receive_vec::<u8>();
                    let message = String::from_utf8_lossy(&text).into_owned();
                    let failure = (status.source_rank() as usize, message);
                    failures.extend((tag == tag::FAILED).then_some(failure));
                    running -= 1;
                }
            }
            if !failures.is_empty() {
                self.raise_alarm(communicator);
            }
            running == 0
        });
        for rank in 1..communicator.size() {
            let failed = u8::from(!failures.is_empty());
            communicator.process_at_rank(rank).send_with_tag(&failed, tag::VERDICT);
        }
        failures.into_iter().min().map_or(Verdict::Success, |first| Verdict::Failure(Some(first)))
    }

    /// Ends MPI, unless the application has started it.
    pub fn disconnect(&self) {
        self.connection.take();
    }
}

fn report(communicator: &SimpleCommunicator, failure: Option<String>) -> Verdict {
    let root = communicator.process_at_rank(ROOT as i32);
    let tag = if failure.is_some() { tag::FAILED } else { tag::ENDED };
    let message = failure.unwrap_or_default();
    scope(|scope| {
        let mut sends = vec![root.immediate_send_with_tag(scope, message.as_bytes(), tag)];
        poll(|| {
            discard_data(communicator);
            complete(&mut sends) && root.immediate_probe_with_tag(tag::VERDICT).is_some()
        });
    });
    if root.receive_with_tag::<u8>(tag::VERDICT).0 == 0 {
        return Verdict::Success;
    }
    root.receive_vec_with_tag::<u8>(tag::ALARM);
    Verdict::Failure(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sends_are_posted_before_the_work_that_overlaps_them() -> Result<()> {
        let network = Network::connect()?;
        let mut was_posted = false;
        let look = || {
            let communicator = network.communicator()?;
            let has_mail = |_| communicator.any_process().immediate_probe_with_tag(tag::DATA);
            was_posted = (0..1000).find_map(has_mail).is_some();
            Ok(())
        };
        assert_eq!(network.trade(&[(ROOT, &[7, 8])], &[ROOT], look)?, [[7, 8]]);
        assert!(was_posted);

        let fail = || Err(Error::new(ErrorKind::Driver, "the interior has failed"));
        let failed = network.trade(&[(ROOT, &[9])], &[ROOT], fail);
        assert_eq!(failed.unwrap_err().kind(), ErrorKind::Driver);
        network.disconnect();
        Ok(())
    }
}
