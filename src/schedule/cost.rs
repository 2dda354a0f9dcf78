//! The cost model, in units of about one addition.

use index_vec::IndexSlice;

use crate::analysis::{Action, Demand, Step};
use crate::ir::{Cuboid, DType, ExprKind, I, J, K, Math, Op, Whole};
use crate::plan::{
    Code, Floats, Instruction, Loop, LoopKind, Machine, Options, Statement, Target, Value, ValueId,
};

/// A load that hits the cache.
const LOAD: u64 = 4;
/// Current GPUs do about this many operations while a word goes to memory and comes back.
pub(super) const ROUND_TRIP: u64 = 160;
/// Running a sweep with a dispatch for every level, for each value that its columns exchange.
pub(super) const LEVEL_BY_LEVEL: u64 = 16 * ROUND_TRIP;
/// No step is recomputed at more offsets, however cheap it is, so code cannot grow exponentially.
pub(super) const MOST_REPLICAS: usize = 16;
/// A recomputed sweep or loop also repeats its dependent chain and its column storage.
pub(super) const SERIAL_FACTOR: u64 = 8;

/// What operations cost on one device.
#[derive(Clone, Copy)]
pub(crate) struct Costs {
    /// Of a quotient or a root.
    division: u64,
    wide: Wide,
}

/// How `f64` compares with `f32`.
#[derive(Clone, Copy, PartialEq)]
enum Wide {
    /// On the host's processor, loads and stores decide.
    Alike,
    /// As on a GPU for data centres.
    Double,
    Emulated,
}

impl Costs {
    pub const HOST: Self = Self { division: 6, wide: Wide::Alike };

    /// Those of a GPU are the instructions that AMD's compiler makes, roughly.
    pub(super) fn new(target: &Target, options: Options) -> Self {
        if target.machine != Machine::Gpu {
            return Self::HOST;
        }
        let division = match (options.floats, target.fuses) {
            (Floats::Fast, _) => 4,
            (Floats::Strict, true) => 20,
            (Floats::Strict, false) => 60,
        };
        Self { division, wide: if target.native_f64 { Wide::Double } else { Wide::Emulated } }
    }

    /// `dtype` is the widest among its operands and its result.
    fn operation(self, op: Op, dtype: DType) -> u64 {
        let [narrow, emulated] = match op {
            Op::Neg | Op::Abs | Op::Select => [1, 2],
            Op::Add | Op::Sub => [1, 90],
            Op::Mul => [1, 120],
            Op::Math(Math::Floor | Math::Ceil | Math::Trunc) => [1, 20],
            Op::Math(Math::Round | Math::RoundAway) => [6, 200],
            Op::Div | Op::Math(Math::Sqrt) => [self.division, 200],
            Op::Pow | Op::Math(Math::Gamma | Math::Erf | Math::Erfc) => [80, 1200],
            Op::Mod | Op::Math(_) | Op::Whole(Whole::Quotient) => [35, 600],
            _ => [1, 20],
        };
        match self.wide {
            Wide::Double if dtype == DType::F64 => 2 * narrow,
            Wide::Emulated if dtype == DType::F64 => emulated,
            _ => narrow,
        }
    }

    pub(super) fn value(self, values: &IndexSlice<ValueId, [Value]>, id: ValueId) -> u64 {
        match &values[id].instruction {
            Instruction::Apply(op, operands) => {
                self.operation(*op, values[id].dtype.max(values[operands[0]].dtype))
            }
            Instruction::Load { .. } => LOAD,
            _ => 1,
        }
    }

    /// The time that an invocation takes for `statements` of `code`, if it takes every branch.
    pub fn time(self, statements: &[Statement], code: &Code) -> u64 {
        let passes = |header: &Loop| match header.kind {
            LoopKind::Levels { each, .. } => (code.levels(header).0.count() as u64) / each as u64,
            // Whoever runs it knows how many steps there are.
            LoopKind::Series { .. } => 1,
            LoopKind::While { .. } => SERIAL_FACTOR,
            LoopKind::Bounded { most } => most as u64,
        };
        let once = |statement: &Statement| match statement {
            Statement::Define(id) => self.value(&code.values, *id),
            Statement::Store(..) | Statement::Barrier => LOAD,
            Statement::If { then, otherwise, .. } => {
                self.time(then, code).saturating_add(self.time(otherwise, code))
            }
            Statement::Loop(header, body) => self.time(body, code).saturating_mul(passes(header)),
        };
        statements.iter().map(once).fold(0, u64::saturating_add)
    }

    /// The time that one more copy of `step` takes.
    pub(super) fn step(self, step: &Step) -> u64 {
        let once =
            summed(step, |op, dtype| self.operation(op, dtype)) + step.reads().count() as u64;
        match step.action {
            Action::Loop { passes, .. } => {
                once * SERIAL_FACTOR.max(passes.most().unwrap_or(0) as u64)
            }
            Action::Assign(..) => once,
        }
    }

    /// The time that the copies of `step` beyond the first add to each point of the domain.
    pub(super) fn repeated(self, step: &Step, demand: &Demand) -> u64 {
        const WIDEST_EDGE: i64 = 4;
        /// Work along an edge is spread over the whole plane, but it does make the code longer.
        const EDGE_DISCOUNT: u64 = 8;
        let mut sides = step.bounds.start[..K].iter().chain(&step.bounds.end[..K]);
        let is_along_edge = sides.any(|side| side.abs() < Cuboid::FAR / 2)
            && step.points.iter().all(|area| area.len(I).min(area.len(J)) <= WIDEST_EDGE);
        let all = self.step(step) * demand.len().saturating_sub(1) as u64;
        if is_along_edge { all / EDGE_DISCOUNT } else { all }
    }

    /// Writing a temporary to memory and reading it back.
    pub(super) fn round_trip(self, dtype: DType) -> u64 {
        if self.wide != Wide::Alike && dtype.size() == 8 { 2 * ROUND_TRIP } else { ROUND_TRIP }
    }
}

/// The sum of the `cost` of each operation in `step`.
fn summed(step: &Step, cost: impl Fn(Op, DType) -> u64) -> u64 {
    let mut total = 1;
    step.walk(&mut |expr| {
        if let ExprKind::Apply(op, operands) = &expr.kind {
            let dtype = operands[operands.len() - 1].dtype.max(expr.dtype);
            let is_product =
                *op == Op::Pow && operands[1].constant().is_some_and(|n| n.float().fract() == 0.0);
            total += if is_product { 2 * cost(Op::Mul, dtype) } else { cost(*op, dtype) };
        }
    });
    total
}

/// The code that `step` becomes once a driver has inlined everything.
pub(super) fn code_size(step: &Step, target: &Target) -> u64 {
    let wide = if target.native_f64 { Wide::Alike } else { Wide::Emulated };
    summed(step, |op, dtype| Costs { wide, ..Costs::HOST }.operation(op, dtype))
}

/// Drivers take quadratic time on larger kernels.
pub(super) const MOST_CODE: u64 = 12_000;
