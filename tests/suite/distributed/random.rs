//! The fuzzer's programs follow the execution model on several ranks too.
//!
//! `FUZZ_PROGRAMS` and `FUZZ_SEED` choose the programs, as they do on one rank.

use gridwind::mpi::{Decomposition, GlobalStorage, World};
use gridwind::ndarray::IxDyn;
use gridwind::{Axis, Device, Halo, Result};

use super::on_ranks;
use crate::fuzz::array::Array;
use crate::fuzz::bridge::{values, with_native};
use crate::fuzz::choices::Choices;
use crate::fuzz::seeds;
use crate::fuzz::trial::{Fault, Trial};
use crate::fuzz::value::Value;

const PROGRAMS: u64 = 200;
/// Compiling takes far longer than all else.
const ONE_ON_THE_GPU_IN: u64 = 16;
/// The second call relies on what the first has exchanged.
const CALLS: u64 = 2;

/// `array` with its halo filled along those of I and J that are `periodic`.
fn wrapped(array: &Array, domain: [usize; 3], periodic: [bool; 2]) -> Array {
    let components = array.shape.components();
    let cells = array.places().map(|(mut point, component)| {
        for axis in (0..2).filter(|&axis| periodic[axis]) {
            point[axis] = point[axis].rem_euclid(domain[axis] as i64);
        }
        array.read(point, &components[component])
    });
    Array { cells: cells.collect(), ..array.clone() }
}

fn scatter(array: &Array, grid: &Decomposition, overlap: [usize; 2]) -> Result<GlobalStorage> {
    let builder = grid.storage(array.sizes()).dims(array.dims()).origin(array.origin());
    with_native!(array, T => {
        let storage = builder.overlap(overlap).zeros::<T>()?;
        storage.scatter(Some(array.native::<T>().view()))?;
        Ok(storage)
    })
}

/// The cells of a storage that is like `array`, on rank 0.
fn gather(array: &Array, storage: &GlobalStorage) -> Result<Option<Vec<Value>>> {
    with_native!(array, T => Ok(storage.gather::<T, IxDyn>()?.as_ref().map(values)))
}

fn check(seed: u64, world: &World, device: &Device) -> Result<()> {
    let choices = &mut Choices::random(seed);
    let mut trial = Trial::new(choices);
    // Every field then has an outer halo to fill.
    trial.spare_halo += 1;
    let periodic = [(); 2].map(|()| choices.chance(33));
    let axes = [Axis::I, Axis::J].into_iter().zip(periodic);
    let axes: Vec<_> = axes.filter_map(|(axis, wraps)| wraps.then_some(axis)).collect();

    let stencil = trial.compile()?;
    let start = trial.arrays(&stencil)?.arrays;
    let wrap = |arrays: &[Array]| -> Vec<_> {
        arrays.iter().map(|array| wrapped(array, trial.domain, periodic)).collect()
    };
    let expected = (0..CALLS).fold(wrap(&start), |arrays, _| wrap(&trial.evaluate(&arrays)));

    let grid = Decomposition::new(world, device, trial.domain, &axes)?;
    let overlap = grid.overlap_for(&stencil)?;
    let storages = trial.storages().map(|n| scatter(&start[n], &grid, overlap));
    let storages = storages.collect::<Result<Vec<_>>>()?;
    grid.program().call(&stencil, trial.args(&start, &storages)).build()?.run(CALLS, ())?;

    let mut found = Vec::new();
    for (n, storage) in trial.storages().zip(&storages) {
        storage.fill_halo(&Halo::periodic(axes.iter().copied()))?;
        found.extend(gather(&start[n], storage)?);
    }
    if let Err(Fault { class, detail }) = trial.compare(&device.to_string(), &expected, &found) {
        panic!("seed {seed}, periodic along {axes:?}. {class}\n\n{trial}{detail}");
    }
    Ok(())
}

#[test]
fn random_programs_follow_the_execution_model() {
    on_ranks("random::random_programs_follow_the_execution_model", &[4], |world| {
        let (gpu, reference) = (world.gpu()?, Device::reference());
        seeds(PROGRAMS).try_for_each(|seed| {
            let device = if seed % ONE_ON_THE_GPU_IN == 0 { &gpu } else { &reference };
            check(seed, world, device).inspect_err(|_| eprintln!("seed {seed} was refused"))
        })
    });
}
