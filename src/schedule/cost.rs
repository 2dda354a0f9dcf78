//! The cost model, in units of about one addition.

use crate::analysis::{Action, Demand, Step};
use crate::ir::{Cuboid, DType, ExprKind, I, J, K, Math, Op, Whole};
use crate::plan::{Code, Instruction, LoopKind, Statement, Target};

/// A load that hits the cache.
pub(super) const LOAD: u64 = 4;
/// Writing a temporary to memory and reading it back. Current GPUs do about this many operations
/// in the time that the traffic takes.
pub(super) const ROUND_TRIP: u64 = 160;
/// Running a sweep with a dispatch for every level, for each value that its columns exchange.
pub(super) const LEVEL_BY_LEVEL: u64 = 16 * ROUND_TRIP;
/// No step is recomputed at more offsets, however cheap it is, so code cannot grow exponentially.
pub(super) const MOST_REPLICAS: usize = 16;
/// A recomputed sweep or loop also repeats its dependent chain and its column storage.
pub(super) const SERIAL_FACTOR: u64 = 8;

pub(super) fn operation(op: Op) -> u64 {
    match op {
        Op::Math(Math::Floor | Math::Ceil | Math::Trunc) => 1,
        Op::Div | Op::Math(Math::Sqrt | Math::Round | Math::RoundAway) => 6,
        Op::Pow | Op::Math(Math::Gamma | Math::Erf | Math::Erfc) => 80,
        Op::Mod | Op::Math(_) | Op::Whole(Whole::Quotient) => 35,
        _ => 1,
    }
}

pub(super) fn instruction(instruction: &Instruction) -> u64 {
    match instruction {
        Instruction::Apply(op, _) => operation(*op),
        Instruction::Load { .. } => LOAD,
        _ => 1,
    }
}

/// The time that an invocation takes for `statements` of `code`, if it takes every branch.
pub(crate) fn time_of(statements: &[Statement], code: &Code) -> u64 {
    let once = |statement: &Statement| match statement {
        Statement::Define(id) => instruction(&code.values[*id].instruction),
        Statement::Store(..) => LOAD,
        Statement::If { then, otherwise, .. } => {
            time_of(then, code).saturating_add(time_of(otherwise, code))
        }
        Statement::Loop(header, body) => time_of(body, code).saturating_mul(match header.kind {
            LoopKind::Levels { .. } => code.levels(header).0.count() as u64,
            // Whoever runs it knows how many steps there are.
            LoopKind::Series { .. } => 1,
            LoopKind::While { .. } => SERIAL_FACTOR,
        }),
    };
    statements.iter().map(once).fold(0, u64::saturating_add)
}

/// The sum over the operations of `step` of their cost times the `weight` of their type.
fn weighed(step: &Step, weight: impl Fn(DType) -> u64) -> u64 {
    let mut total = 1;
    step.walk(&mut |expr| {
        if let ExprKind::Apply(op, operands) = &expr.kind {
            let is_product =
                *op == Op::Pow && operands[1].constant().is_some_and(|n| n.float().fract() == 0.0);
            total += if is_product { 2 } else { operation(*op) }
                * weight(operands[operands.len() - 1].dtype.max(expr.dtype));
        }
    });
    total
}

/// The time that one more copy of `step` takes.
fn time(step: &Step) -> u64 {
    let once = weighed(step, |_| 1) + step.reads().count() as u64;
    if matches!(step.action, Action::Loop { .. }) { once * SERIAL_FACTOR } else { once }
}

/// The time that the copies of `step` beyond the first add to each point of the domain.
pub(super) fn repeated(step: &Step, demand: &Demand) -> u64 {
    const WIDEST_EDGE: i64 = 4;
    /// Work along an edge is spread over the whole plane, but it does make the code longer.
    const EDGE_DISCOUNT: u64 = 8;
    let mut sides = step.bounds.start[..K].iter().chain(&step.bounds.end[..K]);
    let is_along_edge = sides.any(|side| side.abs() < Cuboid::FAR / 2)
        && step.points.iter().all(|area| area.len(I).min(area.len(J)) <= WIDEST_EDGE);
    let all = time(step) * demand.len().saturating_sub(1) as u64;
    if is_along_edge { all / EDGE_DISCOUNT } else { all }
}

/// The code that `step` becomes once a driver has inlined everything.
pub(super) fn code_size(step: &Step, target: &Target) -> u64 {
    const SOFTWARE_F64_FACTOR: u64 = 60;
    weighed(
        step,
        |dtype| if dtype == DType::F64 && !target.native_f64 { SOFTWARE_F64_FACTOR } else { 1 },
    )
}

/// Drivers take quadratic time on larger kernels.
pub(super) const MOST_CODE: u64 = 12_000;
