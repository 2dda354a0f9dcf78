//! The fuzzer's programs give the same on several ranks as on one.
//!
//! `PROPTEST_CASES` sets the number of programs, and `PROPTEST_RNG_SEED` draws others.

use gridwind::mpi::{Decomposition, GlobalStorage, World};
use gridwind::ndarray::{ArrayD, IxDyn};
use gridwind::{Args, Axis, Compiler, DType, Device, FieldInfo, Halo, Precision, Result, Stencil};

use super::on_ranks;
use crate::fuzz::choices::Choices;
use crate::fuzz::grammar;

const CASES: u64 = 200;
/// Compiling takes far longer than all else.
const ONE_ON_THE_GPU_IN: u64 = 16;
const AXES: [Axis; 3] = [Axis::I, Axis::J, Axis::K];

fn numbers(seed: u64) -> impl Iterator<Item = u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(seed), next).skip(3).map(|state| (state >> 56) as u8)
}

/// Evaluates `$body` with `$T` as the type of a field that the grammar writes.
macro_rules! with_type {
    ($field:expr, $T:ident => $body:expr) => {
        with_type!($field, $T => $body; I8 i8, I32 i32, I64 i64, F32 f32, F64 f64)
    };
    ($field:expr, $T:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $field.dtype {
            $(DType::$variant => {
                type $T = $type;
                $body
            })*
            other => panic!("the grammar has no fields of {other}"),
        }
    };
}

#[derive(Debug)]
struct Trial {
    domain: [usize; 3],
    origin: [usize; 3],
    periodic: Vec<Axis>,
}

impl Trial {
    fn along(field: &FieldInfo, numbers: [usize; 3]) -> Vec<usize> {
        (0..3).filter(|&axis| field.axes.contains(&AXES[axis])).map(|axis| numbers[axis]).collect()
    }

    fn dims(field: &FieldInfo) -> impl Iterator<Item = Axis> {
        field.axes.iter().copied().chain((0..field.data_shape.len()).map(Axis::Data))
    }

    fn start<T: From<i8>>(&self, field: &FieldInfo) -> ArrayD<T> {
        let sizes = [0, 1, 2].map(|axis| self.domain[axis] + 2 * self.origin[axis]);
        let shape = [Self::along(field, sizes), field.data_shape.clone()].concat();
        let mut numbers = numbers(field.name.bytes().map(u64::from).sum());
        ArrayD::from_shape_simple_fn(shape, || T::from(numbers.next().unwrap() as i8 / 8))
    }

    /// Whether the program is valid on this domain. It is called twice, so that the second call
    /// relies on what the first has exchanged.
    fn check(&self, stencil: &Stencil, world: &World, device: &Device) -> Result<bool> {
        let (fields, mut alone) = (stencil.fields(), Vec::new());
        for field in fields {
            with_type!(field, T => {
                let start = self.start::<T>(field);
                let builder = Device::reference().storage(start.shape()).dims(Self::dims(field));
                alone.push(builder.origin(Self::along(field, self.origin)).from_array(&start)?);
            });
        }
        let halo = Halo::periodic(self.periodic.iter().copied());
        let args = fields.iter().zip(&alone);
        let args = args.fold(Args::new(), |args, (field, given)| args.with(&field.name, given));
        let args = args.with("n", 2).domain(self.domain);
        for _ in 0..2 {
            alone.iter().try_for_each(|storage| storage.fill_halo(&halo))?;
            if stencil.call(&args).is_err() {
                return Ok(false);
            }
        }

        let together = self.run(stencil, world, device)?;
        for ((field, alone), together) in fields.iter().zip(alone).zip(together) {
            alone.fill_halo(&halo)?;
            together.fill_halo(&halo)?;
            with_type!(field, T => if let Some(found) = together.gather::<T, IxDyn>()? {
                let agrees = found == alone.to_array::<T, IxDyn>()?;
                assert!(agrees, "`{}` differs in {self:?} on {device}:\n{stencil}", field.name);
            });
        }
        Ok(true)
    }

    fn run(&self, stencil: &Stencil, world: &World, device: &Device) -> Result<Vec<GlobalStorage>> {
        let grid = Decomposition::new(world, device, self.domain, &self.periodic)?;
        let (overlap, mut storages) = (grid.overlap_for(stencil)?, Vec::new());
        for field in stencil.fields() {
            with_type!(field, T => {
                let start = self.start::<T>(field);
                let builder = grid.storage(start.shape()).dims(Self::dims(field)).overlap(overlap);
                let storage = builder.origin(Self::along(field, self.origin)).zeros::<T>()?;
                storage.scatter(Some(start.view()))?;
                storages.push(storage);
            });
        }
        let args = stencil.fields().iter().zip(&storages);
        let args = args.fold(Args::new(), |args, (field, given)| args.with(&field.name, given));
        grid.program().call(stencil, args.with("n", 2)).build()?.run(2, ())?;
        Ok(storages)
    }
}

#[test]
fn random_programs_agree_with_one_rank() {
    on_ranks("random::random_programs_agree_with_one_rank", &[4], |world| {
        let setting = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
        let cases = setting("PROPTEST_CASES").unwrap_or(CASES);
        let seed = setting("PROPTEST_RNG_SEED").unwrap_or(0);
        let (gpu, mut valid) = (world.gpu()?, 0);
        for case in 0..cases {
            let numbers: Vec<_> =
                numbers(seed << 32 | case).take(30 + case as usize % 370).collect();
            let choices = &mut Choices::new(&numbers);
            let sizes = [&[1, 2, 5, 13, 22][..], &[1, 3, 9, 20], &[1, 2, 3, 6]];
            let [i, j, k] = sizes.map(|sizes| choices.pick(sizes));
            let periodic = AXES[..2].iter().copied().filter(|_| choices.one_in(3)).collect();
            let compiler = Compiler::new().literal_precision(Precision::Single);
            let Ok(stencil) = compiler.compile_source(&grammar::program(choices), "main") else {
                continue;
            };
            let halos = stencil.fields().iter().flat_map(|field| field.halo.iter().flatten());
            let halo = halos.fold(0, |most, &halo| most.max(halo)) as usize + 2;
            let domain = [i, j, k.max(stencil.least_domain()[2])];
            let trial = Trial { domain, origin: [halo, halo, 2], periodic };
            let device = if case % ONE_ON_THE_GPU_IN == 0 { &gpu } else { &Device::reference() };
            valid += u64::from(trial.check(&stencil, world, device)?);
        }
        assert!(valid * 2 > cases, "only {valid} of {cases} programs are valid");
        Ok(())
    });
}
