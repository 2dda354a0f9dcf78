//! One random program with its call, and how the result is judged.

use std::fmt;

use gridwind::{Arg, Args, Compiler, Device, ErrorKind, Stencil, Storage, ToArg};

use super::array::Array;
use super::choices::Choices;
use super::evaluate::evaluate;
use super::generate::generate;
use super::input::{Data, Input};
use super::print::print;
use super::tree::{Program, Shape};
use super::value::{Poison, Value};

/// A narrow domain, or a sweep that widens a temporary with every level, can need more than the
/// halo that a stencil reports. The call then tries these additions in turn.
const WIDENINGS: [i64; 7] = [1, 2, 4, 8, 16, 40, 100];
/// The reported halo of such a sweep can also be far more than these few levels need.
const WIDEST_REPORTED: i64 = 10;

pub struct Fault {
    /// What all faults of one cause are likely to share, and shrinking keeps.
    pub class: String,
    pub detail: String,
}

impl Fault {
    pub fn refusal(place: &str, error: &gridwind::Error) -> Self {
        let detail = error.to_string();
        let headline = detail.lines().next().unwrap_or_default();
        let words = headline.split('`').step_by(2).collect::<String>();
        Self { class: format!("{place}: {}", words.replace(char::is_numeric, "")), detail }
    }
}

pub struct Trial {
    program: Program,
    source: String,
    inputs: Vec<Input>,
    pub domain: [usize; 3],
    /// How much wider the halos are than the stencil asks for.
    pub spare_halo: i64,
    data: Data,
    skewed: bool,
    strategy: usize,
    disabled: Vec<&'static str>,
    is_checked: bool,
}

/// One array for each parameter. That of a parameter which shares an earlier storage is unused.
pub struct Arrays {
    pub arrays: Vec<Array>,
    pub were_widened: bool,
}

impl Trial {
    pub fn new(choices: &mut Choices) -> Self {
        let domain = [
            &[(1, 1), (2, 2), (4, 3), (4, 5), (3, 7), (2, 8), (2, 13), (2, 37)][..],
            &[(1, 1), (2, 2), (5, 3), (4, 5), (2, 9), (2, 20)],
            &[(1, 1), (2, 2), (5, 3), (4, 4), (3, 6), (1, 9)],
        ]
        .map(|sizes| choices.weighted(sizes));
        let (program, inputs) = generate(choices, domain[2] as i64);
        let spelling = match choices.below(1000) {
            0 => Choices::default(),
            seed => Choices::random(seed as u64),
        };
        Self {
            source: print(&program, spelling),
            program,
            inputs,
            domain,
            spare_halo: choices.chance(33).into(),
            data: Data {
                seed: choices.below(1000) as u64,
                special_percent: choices.pick(&[0, 3, 10, 40]),
            },
            skewed: choices.chance(25),
            // The last has all that only hardware does by default.
            strategy: choices.below(11).min(7),
            disabled: match choices.chance(50) {
                true => Compiler::passes().filter(|_| choices.chance(33)).collect(),
                false => Vec::new(),
            },
            is_checked: choices.chance(10),
        }
    }

    pub fn compile(&self) -> gridwind::Result<Stencil> {
        let compiler = Compiler::new().strategy(self.strategy);
        let compiler = self.disabled.iter().copied().fold(compiler, Compiler::disable_pass);
        compiler.compile_source(&self.source, "main")
    }

    /// For each parameter, the first that is passed the same storage.
    fn passed(&self) -> Vec<usize> {
        let first = |input: &Input| self.inputs.iter().position(|x| x.storage == input.storage);
        self.inputs.iter().filter_map(first).collect()
    }

    /// The parameters that have a storage of their own.
    pub fn storages(&self) -> impl Iterator<Item = usize> {
        let is_field = |&n: &usize| self.inputs[n].declaration.shape != Shape::SCALAR;
        let owners = self.passed().into_iter().enumerate().filter(|(n, first)| n == first);
        owners.map(|(n, _)| n).filter(is_field)
    }

    /// The halos are as tight as `stencil` says, so that poison shows if it asks for too little.
    pub fn arrays(&self, stencil: &Stencil) -> gridwind::Result<Arrays> {
        let attempt = |widening: i64| {
            let array = |input: &Input| {
                let more = self.spare_halo + widening;
                let halo = self.reported_halo(stencil, input).map(|halo| halo + more);
                input.array(self.signed_domain(), halo, self.data)
            };
            let arrays: Vec<_> = self.inputs.iter().map(array).collect();
            let storages = self.upload(&arrays, &Device::reference())?;
            stencil.freeze(self.args(&arrays, &storages))?;
            Ok(Arrays { arrays, were_widened: widening > 0 })
        };
        WIDENINGS
            .into_iter()
            .fold(attempt(0), |outcome, widening| outcome.or_else(|_| attempt(widening)))
    }

    fn signed_domain(&self) -> [i64; 3] {
        self.domain.map(|size| size as i64)
    }

    /// The most along I and along J, for any parameter with the storage of `input`.
    fn reported_halo(&self, stencil: &Stencil, input: &Input) -> [i64; 2] {
        let sharing = |name: &str| {
            self.inputs.iter().any(|x| *x.declaration.name == *name && x.storage == input.storage)
        };
        let mut most = [0; 3];
        for field in stencil.fields().iter().filter(|field| sharing(&field.name)) {
            let axes = input.declaration.shape.along([0, 1, 2]);
            for (axis, sides) in axes.into_iter().zip(&field.halo) {
                most[axis] = most[axis].max(sides[0]).max(sides[1]);
            }
        }
        [most[0], most[1]].map(|halo| halo.min(WIDEST_REPORTED))
    }

    /// `storages` are those of [`Self::storages`].
    pub fn args<'a, S>(
        &'a self,
        arrays: &[Array],
        storages: &'a [S],
    ) -> Args<Vec<(&'a str, Arg<'a>)>>
    where
        &'a S: ToArg<'a>,
    {
        let mut args = Args::new().domain(self.domain);
        for (Input { declaration, .. }, first) in self.inputs.iter().zip(self.passed()) {
            args = match self.storages().position(|owner| owner == first) {
                Some(at) => args.with(&declaration.name, &storages[at]),
                None => args.with(&declaration.name, arrays[first].scalar()),
            };
        }
        args
    }

    fn upload(&self, arrays: &[Array], device: &Device) -> gridwind::Result<Vec<Storage>> {
        self.storages().map(|n| arrays[n].upload(device, self.skewed && n % 2 == 0)).collect()
    }

    /// What the execution model makes of `arrays`.
    pub fn evaluate(&self, arrays: &[Array]) -> Vec<Array> {
        evaluate(&self.program, self.signed_domain(), arrays, &self.passed())
    }

    /// What `device` makes of `arrays`: the cells of each of [`Self::storages`].
    pub fn run(
        &self,
        stencil: &Stencil,
        arrays: &[Array],
        device: &Device,
    ) -> gridwind::Result<Vec<Vec<Value>>> {
        let storages = self.upload(arrays, device)?;
        let call = || stencil.call(self.args(arrays, &storages));
        // A call that the check stops has written nothing, and so can be made again without it.
        let check = self.is_checked.then(gridwind::check_finite);
        let outcome = call();
        drop(check);
        outcome.or_else(
            |error| if error.kind() == ErrorKind::NotFinite { call() } else { Err(error) },
        )?;
        self.storages().zip(&storages).map(|(n, storage)| arrays[n].download(storage)).collect()
    }

    /// Finds the first wrong cell, in the halos too.
    pub fn compare(
        &self,
        place: &str,
        expected: &[Array],
        found: &[Vec<Value>],
    ) -> Result<(), Fault> {
        for (n, found) in self.storages().zip(found) {
            let (array, name) = (&expected[n], &self.inputs[n].storage);
            let cells = array.places().zip(array.cells.iter().zip(found));
            for ((point, component), (&expected, &found)) in cells {
                let problem = match expected {
                    Value::Unknown(Poison::Outside) => "the halo is too small",
                    _ if expected.admits(found) => continue,
                    _ => "a wrong value",
                };
                let at = format!("{:?}, component {component}", array.shape.along(point));
                let detail = format!("`{name}` is {found}, not {expected}, at {at}");
                return Err(Fault { class: format!("{place}: {problem}"), detail });
            }
        }
        Ok(())
    }

    /// The start of each array in use, for a reader who wants to follow a small program by hand.
    pub fn describe(&self, stencil: &Stencil, arrays: &[Array]) -> String {
        const SHOWN: usize = 16;
        let line = |(Input { declaration, storage, .. }, array): (&Input, &Array)| {
            if declaration.name != *storage {
                return format!("{} is {storage}\n", declaration.name);
            }
            let cells: Vec<_> = array.cells.iter().take(SHOWN).map(Value::to_string).collect();
            let rest = if array.cells.len() > SHOWN { " ..." } else { "" };
            let (sizes, origin) = (array.sizes(), array.origin());
            format!("{storage}: shape {sizes:?}, origin {origin:?}: {}{rest}\n", cells.join(" "))
        };
        let idle = stencil.fields().iter().filter(|field| !field.read && !field.written);
        let idle: Vec<_> = idle.map(|field| &*field.name).collect();
        let in_use = |(input, _): &(&Input, _)| !idle.contains(&&*input.declaration.name);
        self.inputs.iter().zip(arrays).filter(in_use).map(line).collect()
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, domain, strategy, disabled, skewed, is_checked, .. } = self;
        let checked = if *is_checked { ", checked for NaN" } else { "" };
        let skewed = if *skewed { ", skewed storages" } else { "" };
        writeln!(
            f,
            "{source}\ndomain {domain:?}, strategy {strategy} without {disabled:?}{skewed}{checked}"
        )
    }
}
