//! Random programs give, to the bit, what the execution model says, whichever passes run.
//!
//! A program is made as a tree and printed as GTScript for gridwind. The judge is an evaluator of
//! that tree, which shares no code with gridwind. Every program is valid, so a refusal is a fault.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `FUZZ_PROGRAMS` | How many programs run, each on all backends |
//! | `FUZZ_SEED` | The seed of the first; each further one has the next |
//! | `FUZZ_BACKENDS` | Some of `reference,cpu,gpu`; by default all |
//! | `FUZZ_SHRINKS` | How many smaller programs are tried for each fault |
//!
//! On Mesa, `GALLIVM_PERF=nopt MESA_SHADER_CACHE_DISABLE=true GRIDWIND_CACHE_DIR=` shortens a long
//! run. With `--nocapture` each fault shows as soon as it is found.

pub mod array;
pub mod bridge;
pub mod choices;
mod evaluate;
mod generate;
mod input;
mod print;
mod shrink;
mod tree;
pub mod trial;
pub mod value;

use std::env;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use array::Array;
use choices::Choices;
use gridwind::Device;
use shrink::shrink;
use trial::{Arrays, Fault, Trial};
use value::Value;

const PROGRAMS: u64 = 1600;
/// Unless a number of programs is asked for, since the driver takes far longer than all else.
const ONE_ON_THE_GPU_IN: u64 = 16;
const ONE_WIDE_IN: u64 = 16;
const SHRINKS: u64 = 600;

/// Of the cells that programs change, at most this share may be poison, and so not compared.
const MOST_UNKNOWN: f64 = 0.1;
/// At most this share of the calls may need more than the halo that their stencil reports.
const MOST_WIDENED: f64 = 0.1;
/// Fewer programs say nothing about either share.
const SAMPLE: usize = 1000;

type Backend = (String, Device);
type Maker = fn(&mut Choices) -> Trial;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name}={text}")))
}

pub fn seeds(default_count: u64) -> Range<u64> {
    let first = setting("FUZZ_SEED", 0);
    first..first + setting("FUZZ_PROGRAMS", default_count)
}

fn backends() -> Vec<Backend> {
    let names = env::var("FUZZ_BACKENDS").unwrap_or_else(|_| "reference,cpu,gpu".to_owned());
    names.split(',').map(|name| (name.to_owned(), Device::named(name).unwrap())).collect()
}

/// How much the programs that agreed have really shown.
#[derive(Default)]
struct Tally {
    programs: usize,
    widened: usize,
    changed_cells: usize,
    unknown_cells: usize,
}

impl Tally {
    fn add(&mut self, before: &Arrays, after: &[Array]) {
        self.programs += 1;
        self.widened += usize::from(before.were_widened);
        for (before, after) in before.arrays.iter().zip(after) {
            for (&before, &after) in before.cells.iter().zip(&after.cells) {
                self.changed_cells += usize::from(!before.admits(after));
                self.unknown_cells += usize::from(matches!(after, Value::Unknown(_)));
            }
        }
    }
}

fn check(trial: &Trial, backends: &[Backend], tally: &mut Tally) -> Result<(), Fault> {
    let stencil = trial.compile().map_err(|error| Fault::refusal("compiling", &error))?;
    let start = trial.arrays(&stencil).map_err(|error| Fault::refusal("calling", &error))?;
    let expected = trial.evaluate(&start.arrays);
    for (name, device) in backends {
        let found = trial.run(&stencil, &start.arrays, device);
        let found = found.map_err(|error| Fault::refusal(name, &error));
        found.and_then(|found| trial.compare(name, &expected, &found)).map_err(|fault| Fault {
            detail: format!("{}\n{}", trial.describe(&stencil, &start.arrays), fault.detail),
            ..fault
        })?;
    }
    tally.add(&start, &expected);
    Ok(())
}

/// Like [`check`], and a panic is a fault too.
fn fault_of(trial: &Trial, backends: &[Backend], tally: &mut Tally) -> Option<Fault> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| check(trial, backends, tally).err()));
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<&str>().map(|&text| text.to_owned());
        let detail = text.or_else(|| payload.downcast_ref().cloned()).unwrap_or_default();
        Some(Fault { class: "a panic".to_owned(), detail })
    })
}

/// The smallest program found that has a fault of the same class, with that fault.
fn smallest(
    choices: Choices,
    found: (Trial, Fault),
    backends: &[Backend],
    make: Maker,
) -> (Trial, Fault) {
    // The backends after the one at fault cannot change the class, and are slow.
    let guilty = backends.iter().position(|(name, _)| found.1.class.starts_with(name));
    let backends = guilty.map_or(backends, |at| &backends[..=at]);
    let replay = |record| {
        let mut choices = Choices::replay(record);
        let trial = make(&mut choices);
        let fault = fault_of(&trial, backends, &mut Tally::default());
        fault.filter(|x| x.class == found.1.class).map(|x| (choices.into_record(), (trial, x)))
    };
    let attempts = setting("FUZZ_SHRINKS", SHRINKS) as usize;
    let record = shrink(choices.into_record(), attempts, |record| Some(replay(record)?.0));
    replay(record).map_or(found, |(_, smaller)| smaller)
}

#[test]
fn random_programs_follow_the_execution_model() {
    run_all(seeds(PROGRAMS), &backends(), Trial::new);
}

/// Only these are cut into tiles for several threads, and have an interior apart from their edges.
#[test]
fn random_programs_do_so_on_wide_domains() {
    let wide = |choices: &mut Choices| {
        let mut trial = Trial::new(choices);
        trial.domain = [choices.pick(&[41, 48, 67]), choices.pick(&[24, 33]), trial.domain[2]];
        trial
    };
    let backends = [("cpu".to_owned(), Device::cpu().unwrap())];
    let Range { start, end } = seeds(PROGRAMS);
    run_all(start..start + (end - start).div_ceil(ONE_WIDE_IN), &backends, wide);
}

fn run_all(seeds: Range<u64>, backends: &[Backend], make: Maker) {
    let (mut tally, mut failed) = (Tally::default(), Vec::new());
    let is_short = env::var_os("FUZZ_PROGRAMS").is_none();
    for seed in seeds {
        let mut backends = backends.to_vec();
        backends.retain(|(name, _)| name != "gpu" || !is_short || seed % ONE_ON_THE_GPU_IN == 0);
        if backends.is_empty() {
            continue;
        }
        let mut choices = Choices::random(seed);
        let trial = make(&mut choices);
        if let Some(fault) = fault_of(&trial, &backends, &mut tally) {
            let (trial, Fault { class, detail }) =
                smallest(choices, (trial, fault), &backends, make);
            println!("FUZZ_SEED={seed} FUZZ_PROGRAMS=1 fails. {class}\n\n{trial}{detail}\n");
            failed.push(seed);
        }
    }
    let Tally { programs, widened, changed_cells, unknown_cells } = tally;
    println!(
        "{} programs ran, and {programs} agreed. Those changed {changed_cells} cells, of which \
         {unknown_cells} were not compared. {widened} calls needed a wider halo than reported.",
        programs + failed.len()
    );
    assert!(failed.is_empty(), "the programs with these seeds failed: {failed:?}");
    if programs >= SAMPLE {
        assert!(unknown_cells as f64 <= MOST_UNKNOWN * changed_cells as f64, "too much is poison");
        assert!(widened as f64 <= MOST_WIDENED * programs as f64, "too many halos were widened");
    }
}
