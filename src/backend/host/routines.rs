//! The operations other than stencils and formulas.

use std::cell::Cell;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::words::Locked;
use crate::backend::{
    DESTINATION, Move, Moves, Partial, Reduction, SOURCE, Slots, Source, Transfer,
};
use crate::ir::DType;
use crate::plan::View;

pub(super) fn copy_boxes(moves: &Moves, slots: Slots) {
    match moves.element_bytes {
        8 => copy_elements(&moves.list, slots, |bits| bits),
        _ => copy_elements(&moves.list, slots, |bits| bits as u32),
    }
}

fn copy_elements<T: Pod>(moves: &[Move], slots: Slots, from_bits: impl Fn(u64) -> T) {
    fn cells<T: Pod>(words: &mut [u64]) -> &[Cell<T>] {
        Cell::from_mut(cast_slice_mut(words)).as_slice_of_cells()
    }
    let copy = |source: &[Cell<T>], destination: &[Cell<T>]| {
        for Move { from, to } in moves {
            match *from {
                Source::View(view) => {
                    let ([step, ..], [its_step, ..]) = (to.strides, view.strides);
                    for (at, its) in to.lines().zip(view.lines()) {
                        let copy = |i: usize| {
                            destination[at + i * step].set(source[its + i * its_step].get())
                        };
                        (0..to.size[0]).for_each(copy);
                    }
                }
                Source::Constant(bits) => {
                    to.positions().for_each(|at| destination[at].set(from_bits(bits)));
                }
            }
        }
    };
    if slots(SOURCE).memory.address() == slots(DESTINATION).memory.address() {
        let locked = Locked::new(slots, [SOURCE]);
        let mut words = locked.words(SOURCE).write();
        let both = cells(&mut words);
        copy(both, both);
    } else {
        with_both(slots, |source, destination| copy(cells(source), cells(destination)));
    }
}

/// Calls `work` with the source and the destination, which are distinct.
fn with_both(slots: Slots, work: impl FnOnce(&mut [u64], &mut [u64])) {
    let locked = Locked::new(slots, [SOURCE, DESTINATION]);
    work(&mut locked.words(SOURCE).write(), &mut locked.words(DESTINATION).write());
}

pub(super) fn transfer(transfer: Transfer, slots: Slots) {
    with_both(slots, |source, destination| match transfer.exchanges {
        true => destination.swap_with_slice(source),
        false => destination.copy_from_slice(source),
    });
}

pub(super) fn reduce(Reduction { dtype, views }: &Reduction, slots: Slots) {
    with_both(slots, |words, results| {
        let results = cast_slice_mut(results).as_chunks_mut().0;
        match dtype {
            DType::F64 => reduce_elements(views, cast_slice(words), |x: f64| x, results),
            DType::F32 => reduce_elements::<f32>(views, cast_slice(words), f64::from, results),
            DType::I64 => reduce_elements(views, cast_slice(words), |n: i64| n as f64, results),
            _ => reduce_elements::<i32>(views, cast_slice(words), f64::from, results),
        }
    });
}

fn reduce_elements<T: Pod>(
    views: &[View],
    elements: &[T],
    convert: impl Fn(T) -> f64,
    results: &mut [[f64; 3]],
) {
    let rows = views.iter().flat_map(|view| {
        (0..view.size[View::ROWS]).map(|row| view.narrowed(View::ROWS, row..row + 1))
    });
    let (mut results, mut stretch) = (results.iter_mut(), Vec::new());
    let mut finish = |stretch: &mut Vec<f64>| {
        *results.next().expect("each stretch has a result") = reduce_stretch(stretch).0;
        stretch.clear();
    };
    for row in rows {
        row.positions().for_each(|at| {
            if stretch.len() == View::STRETCH {
                finish(&mut stretch);
            }
            stretch.push(convert(elements[at]));
        });
        finish(&mut stretch);
    }
}

fn reduce_stretch(values: &[f64]) -> Partial {
    // An array for each part, so that the compiler can take the lanes in vectors.
    let mut parts = Partial::NOTHING.0.map(|nothing| [nothing; View::LANES]);
    for pass in values.chunks(View::LANES) {
        let [sums, mins, maxes] = &mut parts;
        for (((sum, min), max), &value) in sums.iter_mut().zip(mins).zip(maxes).zip(pass) {
            [*sum, *min, *max] = Partial([*sum, *min, *max]).merge(Partial([value; 3])).0;
        }
    }
    let lanes = (0..View::LANES).map(|lane| Partial(parts.each_ref().map(|part| part[lane])));
    lanes.fold(Partial::NOTHING, Partial::merge)
}
