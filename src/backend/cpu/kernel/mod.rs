//! Turns a kernel into a function that runs it on a box of points.
//!
//! The lanes of a vector are neighbours along I, and a *step* runs the kernel's code once for them.
//! [`loops`] takes the steps through the box, [`statements`] and [`values`] make the code of one,
//! and [`access`] keeps those of [`memory`] within their buffers, whatever the plan says.

mod access;
mod affine;
mod entry;
mod generator;
mod loops;
mod memory;
mod ranges;
mod statements;
mod uses;
mod values;

use super::unit::{Unit, is_called};
use crate::ir::{BoxSet, Cuboid, I, J};
use crate::plan::{Home, Instruction, Kernel, Plan, Round, Statement};
pub(super) use entry::{Entry, MOST_LANES};
use generator::{Generator, Setting};

/// The functions of `kernel`, each with the boxes of its hull that it is for.
pub(super) fn generate(
    unit: &mut Unit,
    plan: &Plan,
    round: &Round,
    kernel: &Kernel,
) -> Vec<(Entry, BoxSet)> {
    let hull = kernel.hull();
    let (lanes, rows) = (lanes(plan, kernel), kernel.patches[0].rows_each);
    let is_even = kernel.patches.len() == 1 && hull.len(I) % lanes == 0;
    let mut entry = |points| {
        let setting = Setting { points, lanes, rows, is_even, strip: strip(plan, kernel, points) };
        Generator::run(unit, plan, round, kernel, setting)
    };
    let (mut entries, mut rest) = (Vec::new(), BoxSet::from(hull));
    if let Some(interior) = interior(kernel, [lanes, rows]) {
        entries.push((entry(interior), interior.into()));
        rest.remove(interior);
    }
    entries.push((entry(hull), rest));
    entries
}

/// The function of a formula's plan, which is for any box.
pub(super) fn generate_open(unit: &mut Unit, plan: &Plan) -> Entry {
    let (kernel, points) = (&plan.kernels[0], plan.kernels[0].hull());
    let (lanes, strip) = (lanes(plan, kernel), strip(plan, kernel, points));
    let setting = Setting { points, lanes, rows: 1, is_even: false, strip };
    Generator::run(unit, plan, &plan.rounds[0], kernel, setting)
}

/// Four registers to a value hide the latency of the maths library's long chains. Other code needs
/// its registers for more values.
fn lanes(plan: &Plan, kernel: &Kernel) -> i64 {
    let mut calls = false;
    let mut note = |statement: &Statement| {
        if let Statement::Define(id) = statement {
            calls |= matches!(kernel.code.values[*id].instruction, Instruction::Apply(op, _) if is_called(op));
        }
    };
    kernel.code.body.iter().for_each(|statement| statement.walk(&mut note));
    let wish = plan.strategy.lanes.unwrap_or(match calls {
        false => 4,
        true if kernel.code.computes_f64() => 8,
        true => 16,
    });
    wish.min((kernel.hull().len(I) as usize).next_power_of_two()).max(4) as i64
}

/// As many columns as the cache has room for, but the same number in each strip of a row.
fn strip(plan: &Plan, kernel: &Kernel, points: Cuboid) -> i64 {
    let buffers = kernel.uses.iter().map(|used| &plan.buffers[used.buffer]);
    let private = buffers.filter(|buffer| buffer.home == Home::Private);
    let carried = kernel.code.values.iter().filter(|it| it.instruction == Instruction::Carried);
    let column = private.map(|buffer| buffer.bytes()).sum::<u64>() + 8 * carried.count() as u64;
    let (most, row) = (plan.strategy.cache_bytes / column.max(1), points.len(I) as u64);
    row.div_ceil(row.div_ceil(most.max(1))).next_multiple_of(MOST_LANES as u64) as i64
}

/// The part of the hull that no region along an edge reaches, if it is worth a function of its own.
/// What remains on each side is a whole number of `units`.
fn interior(kernel: &Kernel, units: [i64; 2]) -> Option<Cuboid> {
    let (hull, mut interior) = (kernel.hull(), kernel.interior);
    for axis in [I, J] {
        let whole = |width: i64| (width + units[axis] - 1) / units[axis] * units[axis];
        interior.start[axis] = hull.start[axis] + whole(interior.start[axis] - hull.start[axis]);
        interior.end[axis] = hull.end[axis] - whole(hull.end[axis] - interior.end[axis]);
    }
    let pays = interior.len(I) >= units[I] && 2 * interior.volume() >= hull.volume();
    (pays && interior != hull).then_some(interior)
}
