//! The threads of a device.

use std::cell::Cell;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, ThreadPoolBuilder, Yield};

use crate::backend::lock;
use crate::ir::{Error, ErrorKind, Result};

/// More are a mistake, which would take minutes to show.
const MOST_THREADS: usize = 1024;

/// A thread waits this long before it sleeps. To wake it takes as long as a small kernel.
const PATIENCE: Duration = Duration::from_micros(200);

/// Where launchers say how many ranks share this host: Open MPI, MPICH and Intel MPI, MVAPICH, Cray
/// and Slurm. The first number in each counts.
const LOCAL_RANKS: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PMI_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
];

/// How many threads a process should use, if `variable` gives its environment.
fn count(variable: impl Fn(&str) -> Option<String>, cores: usize, ranks: usize) -> Result<usize> {
    if let Some(text) = variable("GRIDWIND_THREADS").filter(|text| !text.is_empty()) {
        let count = text.trim().parse().ok().filter(|count| (1..=MOST_THREADS).contains(count));
        return count.ok_or_else(|| {
            let message =
                format!("GRIDWIND_THREADS is `{text}`, not a number from 1 to {MOST_THREADS}");
            Error::new(ErrorKind::Option, message)
        });
    }
    // These are not ours to refuse.
    let first_number = |name: &str| {
        variable(name)?
            .split([',', '('])
            .next()?
            .trim()
            .parse::<NonZero<usize>>()
            .ok()
            .map(NonZero::get)
    };
    let share = || cores / LOCAL_RANKS.into_iter().find_map(first_number).unwrap_or(1).max(ranks);
    Ok(first_number("OMP_NUM_THREADS").unwrap_or_else(share).clamp(1, MOST_THREADS))
}

/// The caller of a kernel is one of them. The others start when they are first needed.
pub(super) struct Threads {
    pub count: usize,
    helpers: Mutex<Helpers>,
}

struct Helpers {
    pool: Option<Arc<ThreadPool>>,
    guard: forkguard::Guard,
}

impl Helpers {
    /// A child has none of its parent's threads, and their locks may be held for ever.
    fn disown_inherited(&mut self) {
        if self.guard.detected_fork() {
            std::mem::forget(self.pool.take());
        }
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        self.disown_inherited();
    }
}

/// Keeps a helper awake for the next kernel, which mostly follows at once.
fn linger(busy: Arc<()>) {
    thread_local! {
        static LINGERS: Cell<bool> = const { Cell::new(false) };
    }
    drop(busy);
    if !LINGERS.replace(true) {
        let mut since = Instant::now();
        while since.elapsed() < PATIENCE {
            match rayon_core::yield_now() {
                Some(Yield::Executed) => since = Instant::now(),
                _ => std::thread::yield_now(),
            }
        }
        LINGERS.set(false);
    }
}

/// The tasks that one thread starts with, alone on a cache line.
#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Threads {
    /// For one of so many `ranks` that are known to share this host.
    pub fn new(ranks: usize) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let variable = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        let helpers = Mutex::new(Helpers { pool: None, guard: forkguard::new() });
        Ok(Self { count: count(variable, cores, ranks)?, helpers })
    }

    fn pool(&self) -> Result<Arc<ThreadPool>> {
        let mut helpers = lock(&self.helpers);
        helpers.disown_inherited();
        if let Some(pool) = &helpers.pool {
            return Ok(pool.clone());
        }
        let builder = ThreadPoolBuilder::new().num_threads(self.count - 1);
        let pool =
            builder.thread_name(|n| format!("gridwind-{}", n + 1)).build().map_err(|error| {
                let message = format!("cannot start {} threads: {error}", self.count);
                Error::with_remedy(ErrorKind::OutOfMemory, message, "set GRIDWIND_THREADS to fewer")
            })?;
        Ok(helpers.pool.insert(Arc::new(pool)).clone())
    }

    /// Runs each of so many `tasks` once, on up to so many `threads`, or until one fails.
    ///
    /// Each thread starts with a run of its own, whose memory may still be in its cache from the
    /// last kernel, and then helps the others.
    pub fn run(
        &self,
        tasks: usize,
        threads: usize,
        task: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()> {
        if threads <= 1 {
            return (0..tasks).try_for_each(task);
        }
        if rayon_core::current_thread_index().is_some() {
            // While it waited, a worker of the user's own pool would start other calls, whose
            // storages it may have locked.
            let outcome =
                std::thread::scope(|scope| scope.spawn(|| self.run(tasks, threads, task)).join());
            return outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        let start = |thread: usize| thread * tasks / threads;
        let share = |thread| Share { next: start(thread).into(), end: start(thread + 1) };
        let shares: Vec<_> = (0..threads).map(share).collect();
        let failure = OnceLock::new();
        let work = |thread: usize| {
            for Share { next, end } in shares[thread..].iter().chain(&shares[..thread]) {
                let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|next| next < end);
                let mut taken = std::iter::from_fn(take).take_while(|_| failure.get().is_none());
                if let Err(error) = taken.try_for_each(task) {
                    failure.get_or_init(|| error);
                }
            }
        };
        // Each helper holds a clone until the scope knows that it has finished.
        let busy = Arc::new(());
        self.pool()?.in_place_scope(|scope| {
            for (thread, busy) in (1..threads).zip(std::iter::repeat_with(|| busy.clone())) {
                scope.spawn(move |_| {
                    work(thread);
                    rayon_core::spawn(move || linger(busy));
                });
            }
            work(0);
            let since = Instant::now();
            while Arc::strong_count(&busy) > 1 && since.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &[(&str, &str)], ranks: usize) -> Result<usize> {
        let variable =
            |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        count(variable, 12, ranks)
    }

    #[test]
    fn our_variable_comes_before_that_of_openmp() -> Result<()> {
        assert_eq!(with(&[], 1)?, 12);
        assert_eq!(with(&[("OMP_NUM_THREADS", "3,2")], 1)?, 3);
        assert_eq!(with(&[("OMP_NUM_THREADS", "3"), ("GRIDWIND_THREADS", "20")], 4)?, 20);
        assert_eq!(with(&[("OMP_NUM_THREADS", "many"), ("GRIDWIND_THREADS", "")], 1)?, 12);
        for wrong in ["0", "-1", "two", "99999"] {
            let error = with(&[("GRIDWIND_THREADS", wrong)], 1).unwrap_err();
            assert!(error.to_string().contains(&format!("GRIDWIND_THREADS is `{wrong}`")));
        }
        Ok(())
    }

    #[test]
    fn a_worker_of_another_pool_starts_no_job_while_it_waits() -> Result<()> {
        let threads = Threads { count: 2, ..Threads::new(1)? };
        let (users, storage) =
            (ThreadPoolBuilder::new().num_threads(1).build().unwrap(), Mutex::new(()));
        let call = || {
            let _locked = storage.try_lock().expect("a call has started within another");
            let both = std::sync::Barrier::new(2);
            let task = |number| {
                both.wait();
                std::thread::sleep(50 * number as u32 * PATIENCE);
                Ok(())
            };
            threads.run(2, 2, &task)
        };
        let (first, second) = users.join(call, call);
        first.and(second)
    }

    #[test]
    fn ranks_share_the_cores() -> Result<()> {
        assert_eq!(with(&[], 5)?, 2);
        assert_eq!(with(&[("OMPI_COMM_WORLD_LOCAL_SIZE", "4")], 1)?, 3);
        assert_eq!(with(&[("SLURM_STEP_TASKS_PER_NODE", "6(x2),5")], 1)?, 2);
        assert_eq!(with(&[("MPI_LOCALNRANKS", "24")], 1)?, 1);
        Ok(())
    }
}
