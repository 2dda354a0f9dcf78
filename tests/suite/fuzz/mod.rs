//! Random programs give the same on the GPU as on the reference backend, whichever passes run.
//!
//! `PROPTEST_CASES` sets the number of programs, and `PROPTEST_RNG_SEED` draws others.

pub mod choices;
pub mod grammar;

use std::cell::Cell;

use choices::Choices;
use gridwind::ndarray::{ArrayD, Dimension, IxDyn};
use gridwind::{Args, Axis, Compiler, DType, Device, FieldInfo, Precision, Stencil, Storage};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const CASES: u32 = 150;
const LEVEL_HALO: usize = 2;

#[derive(Debug)]
struct Trial {
    source: String,
    domain: [usize; 3],
    /// Whether `a` and `b` are one storage.
    aliased: bool,
    literals: Precision,
    strategy: usize,
    disabled: Vec<&'static str>,
}

impl Trial {
    fn new(numbers: &[u8]) -> Self {
        let choices = &mut Choices::new(numbers);
        Self {
            domain: [&[1, 2, 5, 7, 8, 13, 37][..], &[1, 2, 3, 5, 9, 20], &[1, 2, 3, 6, 9]]
                .map(|sizes| choices.pick(sizes)),
            aliased: choices.one_in(6),
            literals: if choices.one_in(4) { Precision::Double } else { Precision::Single },
            strategy: choices.below(8),
            disabled: match choices.one_in(2) {
                true => Compiler::passes().filter(|_| choices.one_in(3)).collect(),
                false => Vec::new(),
            },
            source: grammar::program(choices),
        }
    }

    fn compile(&self) -> gridwind::Result<Stencil> {
        let compiler = Compiler::new().literal_precision(self.literals).strategy(self.strategy);
        let compiler = self.disabled.iter().copied().fold(compiler, Compiler::disable_pass);
        compiler.compile_source(&self.source, "main")
    }

    fn fail(&self, fault: impl std::fmt::Display) -> TestCaseError {
        let Self { source, domain, aliased, literals, strategy, disabled } = self;
        let stencils = source.strip_prefix(grammar::PRELUDE).unwrap();
        TestCaseError::fail(format!(
            "{fault}\non {domain:?}, aliased: {aliased}, literals: {literals:?}, \
             strategy {strategy} without {disabled:?}\n{stencils}"
        ))
    }

    /// `false` if the program is not valid, or not on this domain.
    fn check(&self, gpu: &Device) -> Result<bool, TestCaseError> {
        let Ok(stencil) = self.compile() else { return Ok(false) };
        let call = Call::new(self, &stencil);
        let Ok(expected) = call.run(&stencil, &Device::reference()) else { return Ok(false) };
        call.check_halos(&stencil, &expected).map_err(|fault| self.fail(fault))?;
        let got = call.run(&stencil, gpu).map_err(|error| self.fail(error))?;
        for ((field, got), expected) in stencil.fields().iter().zip(got).zip(expected) {
            if let Some((at, got)) = got.indexed_iter().find(|(at, got)| **got != expected[at]) {
                let (name, expected, at) = (&field.name, expected[&at], at.slice());
                let origin = call.origin;
                return Err(self.fail(format!(
                    "`{name}` is {got}, not {expected}, at {at:?} with the origin {origin:?}"
                )));
            }
        }
        Ok(true)
    }
}

struct Call {
    domain: [usize; 3],
    origin: [usize; 3],
    aliased: bool,
}

impl Call {
    fn new(trial: &Trial, stencil: &Stencil) -> Self {
        let [i, j, k] = trial.domain;
        let halos = stencil.fields().iter().flat_map(|field| field.halo.iter().flatten());
        // A narrow domain can need more than the halo that a wide one needs.
        let halo = halos.fold(0, |most, &halo| most.max(halo)) as usize + 2;
        let domain = [i, j, k.max(stencil.least_domain()[2])];
        Self { domain, origin: [halo, halo, LEVEL_HALO], aliased: trial.aliased }
    }

    fn spatial(field: &FieldInfo) -> impl Iterator<Item = usize> {
        (0..3).filter(|&axis| field.axes.contains(&[Axis::I, Axis::J, Axis::K][axis]))
    }

    fn start(&self, field: &FieldInfo) -> ArrayD<f64> {
        let sizes = Self::spatial(field).map(|axis| self.domain[axis] + 2 * self.origin[axis]);
        let shape: Vec<_> = sizes.chain(field.data_shape.iter().copied()).collect();
        let name = if self.aliased && field.name == "b" { "a" } else { &field.name };
        let mut state = name.bytes().map(u32::from).sum::<u32>();
        ArrayD::from_shape_simple_fn(shape, || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            f64::from(state >> 27) - 16.0
        })
    }

    fn upload(&self, field: &FieldInfo, device: &Device) -> gridwind::Result<Storage> {
        let values = self.start(field);
        let dims = field.axes.iter().copied().chain((0..field.data_shape.len()).map(Axis::Data));
        let origin: Vec<_> = Self::spatial(field).map(|axis| self.origin[axis]).collect();
        let mut builder = device.storage(values.shape()).dims(dims).origin(&origin);
        if field.name == "c" {
            builder = builder.aligned_index([1, 0, 0]);
        }
        match field.dtype {
            DType::I8 => builder.from_array(&values.mapv(|x| x as i8)),
            DType::I32 => builder.from_array(&values.mapv(|x| x as i32)),
            DType::I64 => builder.from_array(&values.mapv(|x| x as i64)),
            DType::F32 => builder.from_array(&values.mapv(|x| x as f32)),
            _ => builder.from_array(&values),
        }
    }

    fn run(&self, stencil: &Stencil, device: &Device) -> gridwind::Result<Vec<ArrayD<f64>>> {
        let fields = stencil.fields().iter();
        let mut storages: Vec<_> =
            fields.clone().map(|field| self.upload(field, device)).collect::<Result<_, _>>()?;
        if self.aliased {
            storages[1] = storages[0].clone();
        }
        let arguments = fields.zip(&storages);
        let args =
            arguments.fold(Args::new(), |args, (field, given)| args.with(&field.name, given));
        stencil.call(args.with("n", 2).domain(self.domain))?;
        storages.iter().map(download).collect()
    }

    /// Only a write at a K offset may change a level outside the domain, and nothing a column.
    fn check_halos(&self, stencil: &Stencil, results: &[ArrayD<f64>]) -> Result<(), String> {
        for (field, result) in stencil.fields().iter().zip(results) {
            let outside = |at: &IxDyn| {
                let mut horizontal = Self::spatial(field).zip(at.slice()).filter(|x| x.0 < 2);
                horizontal.any(|(axis, &index)| {
                    index.wrapping_sub(self.origin[axis]) >= self.domain[axis]
                })
            };
            let start = self.start(field);
            if result.indexed_iter().any(|(at, value)| outside(&at) && *value != start[&at]) {
                return Err(format!("the halo of `{}` has changed", field.name));
            }
        }
        Ok(())
    }
}

fn download(storage: &Storage) -> gridwind::Result<ArrayD<f64>> {
    Ok(match storage.dtype() {
        DType::I8 => storage.to_array::<i8, _>()?.mapv(f64::from),
        DType::I32 => storage.to_array::<i32, _>()?.mapv(f64::from),
        DType::I64 => storage.to_array::<i64, _>()?.mapv(|x| x as f64),
        DType::F32 => storage.to_array::<f32, _>()?.mapv(f64::from),
        _ => storage.to_array()?,
    })
}

#[test]
fn random_programs_agree_with_the_reference() {
    let mut config = Config { failure_persistence: None, max_shrink_iters: 400, ..<_>::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = CASES;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let (gpu, cases, valid) = (Device::gpu().unwrap(), config.cases, Cell::new(0));
    let outcome =
        TestRunner::new(config).run(&prop::collection::vec(any::<u8>(), 100..600), |numbers| {
            let trial = Trial::new(&numbers);
            let checked =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| trial.check(&gpu)));
            valid.set(
                valid.get() + u32::from(checked.unwrap_or_else(|_| Err(trial.fail("a panic")))?),
            );
            Ok(())
        });
    if let Err(proptest::test_runner::TestError::Fail(fault, _)) = &outcome {
        panic!("{fault}");
    }
    outcome.unwrap();
    println!("{} of {cases} programs were valid, and agreed", valid.get());
    assert!(valid.get() * 4 >= cases * 3, "the grammar writes too many invalid programs");
}
