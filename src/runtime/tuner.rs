//! Times the strategies for one call, and keeps the fastest that gives the same results.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ndarray::{ArrayD, Zip};

use super::launch::Input;
use super::site::Site;
use super::storage::Operand;
use super::task::Task;
use super::work::Work;
use super::{Call, Compiled, Storage};
use crate::analysis::Alias;
use crate::ir::{DType, ErrorKind, FieldId, Result};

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
    /// The number of the [strategy](crate::Compiler::strategy) that calls now take.
    pub strategy: usize,
    /// The number and the time per call of each strategy that gave code of its own and the
    /// default's results. Empty if the winner was remembered, if the stencil's strategy is fixed,
    /// or on the reference device.
    pub times: Vec<(usize, Duration)>,
}

/// A call on copies of the storages that it writes.
struct Rehearsal {
    call: Call,
    /// The copies, each with the task that resets it and whether the call reads it.
    copies: Vec<(Storage, Task, bool)>,
}

impl Rehearsal {
    fn new(call: &Call) -> Result<Self> {
        let Site { used, written, stencil, device, .. } = &*call.site;
        let (mut addresses, mut copies) = (Vec::new(), Vec::new());
        for original in written.iter().map(|&id| call.field(id)) {
            if addresses.contains(&original.address()) {
                continue;
            }
            let is_read = |&id: &FieldId| {
                stencil.checked.summary.read[id] && call.field(id).address() == original.address()
            };
            let copy = Storage::new(device, &original.form().blueprint, original.spec().dtype)?;
            let reset = Work::copy([original, &copy]).prepare()?;
            addresses.push(original.address());
            copies.push((copy, reset, used.iter().any(is_read)));
        }
        let call = call.on(|storage| {
            let copy = addresses.iter().position(|&address| address == storage.address());
            copy.map_or(storage, |index| &copies[index].0).clone()
        });
        Ok(Self { call, copies })
    }

    fn prepare(&self, strategy: usize) -> Result<Task> {
        let site = &self.call.site;
        let mut options = site.stencil.options;
        options.strategy = Some(strategy);
        let stencil = Compiled::new(site.stencil.checked.clone(), options, None);
        let site = Arc::new(Site { stencil, ..Site::clone(site) });
        let task = Work::Call(Call { site, ..self.call.clone() }).prepare()?;
        Ok(Task { inspector: None, ..task })
    }

    /// Every call starts from the user's values: on its own results a loop might never end.
    fn run(&mut self, task: &mut Task, calls: u32) -> Result<Duration> {
        self.copies.iter_mut().try_for_each(|(_, reset, _)| reset.run())?;
        self.call.site.device.synchronize()?;
        let start = Instant::now();
        for _ in 0..calls {
            let mut inputs = self.copies.iter_mut().filter(|(.., is_read)| *is_read);
            inputs.try_for_each(|(_, reset, _)| reset.run())?;
            task.run()?;
        }
        self.call.site.device.synchronize()?;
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
        let all = storage.array();
        Ok(match storage.spec().dtype.widened() {
            DType::F64 => Self::Floats(all.download()?.wait()?, 1e-11),
            DType::F32 => Self::Floats(all.download::<f32>()?.wait()?.mapv(f64::from), 1e-4),
            DType::I64 => Self::Integers(all.download()?.wait()?),
            _ => Self::Integers(all.download::<i32>()?.wait()?.mapv(i64::from)),
        })
    }

    /// Under fast-math a driver may fuse multiplications and additions differently in each shader.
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

fn code(task: &Task) -> Option<u64> {
    task.variant.executable.schedule().map(|schedule| schedule.fingerprint)
}

/// The strategies that are worth timing, each prepared and with the time of one call.
fn contenders(rehearsal: &mut Rehearsal, count: usize) -> Result<Vec<(usize, Task, Duration)>> {
    let (mut found, mut expected) = (Vec::<(usize, Task, Duration)>::new(), None);
    for number in 0..count {
        let mut task = match rehearsal.prepare(number) {
            Err(error) if number > 0 && error.kind() != ErrorKind::DeviceLost => continue,
            task => task?,
        };
        if code(&task).is_some() && found.iter().any(|(_, other, _)| code(other) == code(&task)) {
            continue;
        }
        // Some drivers compile on the first call.
        rehearsal.run(&mut task, 1)?;
        let (time, results) = (rehearsal.run(&mut task, 1)?, rehearsal.results()?);
        let agrees =
            |expected: &Vec<Values>| expected.iter().zip(&results).all(|(a, b)| a.agree(b));
        if expected.as_ref().is_none_or(agrees) {
            found.push((number, task, time));
        } else {
            log::warn!("strategy {number} gives other results than the default, so it is left out");
        }
        expected.get_or_insert(results);
    }
    Ok(found)
}

/// The call on copies of its fields. The winner does not depend on layouts.
fn without_views(call: &Call) -> Result<Call> {
    let (mut site, mut fields) = (Site::clone(&call.site), call.fields.clone());
    for &id in &call.site.used {
        let original = call.field(id);
        let copy = Storage::new(&site.device, &original.form().blueprint, original.spec().dtype)?;
        copy.array().assign(Input::Elements(&original.array()))?;
        fields[id] = Some(copy);
    }
    for Alias { field, same_as, .. } in call.site.aliases_among(|id| call.field(id))? {
        fields[field] = fields[same_as].clone();
    }
    for (placed, storage) in site.fields.iter_mut().flatten().zip(fields.iter().flatten()) {
        placed.spec = storage.spec().clone();
    }
    Ok(Call { site: Arc::new(site), fields, scalars: call.scalars.clone() })
}

pub(crate) fn tune(call: Call) -> Result<Tuning> {
    call.scalars.require_all()?;
    let Site { stencil, device, .. } = &*call.site;
    let strategies = &device.info().strategies;
    if stencil.options.strategy.is_some() || strategies.len() == 1 {
        let strategy = stencil.options.choose_strategy(strategies.len(), || None);
        return Ok(Tuning { strategy, times: Vec::new() });
    }
    if call.fields.iter().flatten().any(|storage| storage.spec().view.is_some()) {
        return tune(without_views(&call)?);
    }
    let key = call.site.key(|id| call.field(id))?;
    let entry = stencil.entry(&key);
    if let Some(strategy) = entry.read(strategies) {
        stencil.adopt_winner(&key, strategy);
        return Ok(Tuning { strategy, times: Vec::new() });
    }

    let mut rehearsal = Rehearsal::new(&call)?;
    let mut contenders = contenders(&mut rehearsal, strategies.len())?;
    // Taking turns spreads a disturbance over all of them.
    for _ in 0..BATCHES {
        for (_, task, least) in &mut contenders {
            let calls = (BATCH_TIME.div_duration_f64(*least) as u32).clamp(1, MOST_BATCH_CALLS);
            *least = rehearsal.run(task, calls)?.min(*least);
        }
    }
    let times: Vec<_> = contenders.iter().map(|&(number, _, time)| (number, time)).collect();
    let handicapped = |&&(number, time): &&(usize, Duration)| {
        if number == 0 { time } else { time.mul_f64(LEAST_GAIN) }
    };
    let strategy = times.iter().min_by_key(handicapped).map_or(0, |&(number, _)| number);
    entry.write(&strategies[strategy]);
    stencil.adopt_winner(&key, strategy);
    // While the winner is alive, its code need not be compiled again.
    Work::Call(call).prepare()?;
    Ok(Tuning { strategy, times })
}
