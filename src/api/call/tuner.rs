//! Times the strategies for one call, and keeps the fastest that gives the same results.

use std::time::{Duration, Instant};

use ndarray::{ArrayD, Zip};

use super::super::routines::{Transfer, TransferKind};
use super::variant::{Batch, Key};
use super::winners::Entry;
use super::*;
use crate::DType;
use crate::schedule::Strategy;

/// A wait costs as much as a small kernel, so calls are timed in batches of about this length.
const BATCH_TIME: Duration = Duration::from_millis(20);
const MOST_BATCH_CALLS: u32 = 1000;
const BATCHES: usize = 5;
/// Within the noise of the clock, the default stays.
const LEAST_GAIN: f64 = 1.03;

/// What [`Stencil::tune`](crate::Stencil::tune) has found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tuning {
    /// The number of the fastest [strategy](crate::Compiler::strategy).
    pub strategy: usize,
    /// The number and the time per call of each strategy that gave a shader of its own and the
    /// default's results. Empty if the winner was remembered, or on the reference device.
    pub times: Vec<(usize, Duration)>,
}

/// A call on copies of the storages that it writes.
struct Rehearsal {
    call: CheckedCall,
    /// The copies, each with the transfer that resets it and whether the call reads it.
    copies: Vec<(Storage, Transfer, bool)>,
}

impl Rehearsal {
    fn new(call: &CheckedCall) -> Result<Self> {
        let Runner { used, written, compiled, .. } = &*call.runner;
        let (mut addresses, mut copies) = (Vec::new(), Vec::new());
        for original in written.iter().map(|&id| call.storage(id)) {
            if addresses.contains(&original.address()) {
                continue;
            }
            let is_read = |&id: &FieldId| {
                compiled.summary.read[id] && call.storage(id).address() == original.address()
            };
            let copy = original.empty_like()?;
            let reset = Transfer::new(TransferKind::Copy, [original, &copy])?;
            addresses.push(original.address());
            copies.push((copy, reset, used.iter().any(is_read)));
        }
        let call = call.on(|storage| {
            let copy = addresses.iter().position(|&address| address == storage.address());
            copy.map_or(storage, |index| &copies[index].0).clone()
        });
        Ok(Self { call, copies })
    }

    fn bind(&self, strategy: Strategy) -> Result<Bound> {
        let (runner, storage) = (&self.call.runner, |id| self.call.storage(id));
        let key = Key::new(&runner.compiled, &runner.resolved, &storage)?;
        runner.bind_to(Batch::only(&runner.compiled, key, strategy)?, &storage)
    }

    /// Every call starts from the user's values: on its own results a loop might never end.
    fn run(&self, bound: &mut Bound, calls: u32) -> Result<Duration> {
        let CheckedCall { runner, scalars, .. } = &self.call;
        self.copies.iter().try_for_each(|(_, reset, _)| reset.run())?;
        runner.resolved.device.synchronize()?;
        let start = Instant::now();
        for _ in 0..calls {
            let mut inputs = self.copies.iter().filter(|(.., is_read)| *is_read);
            inputs.try_for_each(|(_, reset, _)| reset.run())?;
            runner.run(bound, |id| self.call.storage(id), scalars)?;
        }
        runner.resolved.device.synchronize()?;
        Ok(start.elapsed() / calls)
    }

    fn results(&self) -> Result<Vec<Values>> {
        self.copies.iter().map(|(copy, ..)| Values::of(copy)).collect()
    }
}

enum Values {
    Integers(ArrayD<i64>),
    /// With the part of the largest value by which rounding may change any.
    Floats(ArrayD<f64>, f64),
}

impl Values {
    fn of(storage: &Storage) -> Result<Self> {
        Ok(match storage.dtype() {
            DType::Bool => Self::Integers(storage.to_array::<bool, _>()?.mapv(i64::from)),
            DType::I8 => Self::Integers(storage.to_array::<i8, _>()?.mapv(i64::from)),
            DType::I16 => Self::Integers(storage.to_array::<i16, _>()?.mapv(i64::from)),
            DType::I32 => Self::Integers(storage.to_array::<i32, _>()?.mapv(i64::from)),
            DType::I64 => Self::Integers(storage.to_array()?),
            DType::F32 => Self::Floats(storage.to_array::<f32, _>()?.mapv(f64::from), 1e-4),
            DType::F64 => Self::Floats(storage.to_array()?, 1e-11),
        })
    }

    /// A driver may fuse multiplications and additions differently in each shader.
    fn agree(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Floats(a, tolerance), Self::Floats(b, _)) => {
                let sizes = a.iter().map(|x| x.abs()).filter(|size| size.is_finite());
                let allowed = tolerance * sizes.fold(0.0, f64::max);
                let close = |a: &f64, b: &f64| a == b || (a - b).abs() <= allowed;
                Zip::from(a).and(b).all(|a, b| close(a, b) || a.is_nan() && b.is_nan())
            }
            (Self::Integers(a), Self::Integers(b)) => a == b,
            _ => false,
        }
    }
}

/// The strategies that are worth timing, each bound and with the time of one call.
fn contenders(rehearsal: &Rehearsal, all: &[Strategy]) -> Result<Vec<(usize, Bound, Duration)>> {
    let (mut found, mut expected) = (Vec::<(usize, Bound, Duration)>::new(), None);
    for (number, &strategy) in all.iter().enumerate() {
        let mut bound = match rehearsal.bind(strategy) {
            Err(error) if number > 0 && error.kind() != ErrorKind::DeviceLost => continue,
            bound => bound?,
        };
        if found.iter().any(|(_, other, _)| other.variant.wgsl() == bound.variant.wgsl()) {
            continue;
        }
        // Some drivers compile on the first call.
        rehearsal.run(&mut bound, 1)?;
        let (time, results) = (rehearsal.run(&mut bound, 1)?, rehearsal.results()?);
        let agrees =
            |expected: &Vec<Values>| expected.iter().zip(&results).all(|(a, b)| a.agree(b));
        if expected.as_ref().is_none_or(agrees) {
            found.push((number, bound, time));
        } else {
            log::warn!("strategy {number} gives other results than the default, so it is left out");
        }
        expected.get_or_insert(results);
    }
    Ok(found)
}

pub(in crate::api) fn tune(call: &CheckedCall) -> Result<Tuning> {
    call.require_scalars()?;
    let Runner { compiled, resolved, .. } = &*call.runner;
    let Some(gpu) = &resolved.device.0 else { return Ok(Tuning::default()) };
    let key = Key::new(compiled, resolved, &|id| call.storage(id))?;
    let (entry, candidates) = (Entry::new(compiled, &key, gpu), Strategy::candidates(&gpu.target));
    if let Some(strategy) = entry.read(&candidates) {
        return Ok(Tuning { strategy, times: Vec::new() });
    }

    let rehearsal = Rehearsal::new(call)?;
    let mut contenders = contenders(&rehearsal, &candidates)?;
    // Taking turns spreads a disturbance over all of them.
    for _ in 0..BATCHES {
        for (_, bound, least) in &mut contenders {
            let calls = (BATCH_TIME.div_duration_f64(*least) as u32).clamp(1, MOST_BATCH_CALLS);
            *least = rehearsal.run(bound, calls)?.min(*least);
        }
    }
    let times: Vec<_> = contenders.iter().map(|&(number, _, time)| (number, time)).collect();
    let handicapped = |&&(number, time): &&(usize, Duration)| {
        if number == 0 { time } else { time.mul_f64(LEAST_GAIN) }
    };
    let strategy = times.iter().min_by_key(handicapped).map_or(0, |&(number, _)| number);
    entry.write(&candidates[strategy]);
    Batch::only(compiled, key, candidates[strategy])?.remember(compiled);
    Ok(Tuning { strategy, times })
}
