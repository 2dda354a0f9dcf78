//! What the masks around a step say, in terms that two `if`s with the same test have in common.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::step::{Action, Guard, Step};
use crate::ir::{Access, DType, Expr, ExprKind, FieldId, Level, Levels, Op, Scalar, ScalarId};

index_vec::define_index_type! {
    /// The number of a value, which equal expressions of unchanged fields share.
    pub(super) struct Number = u32;
}

/// A bool value, and its outcome.
pub(super) type Fact = (Number, bool);

/// Facts that hold together.
#[derive(Clone)]
pub(super) struct Facts {
    /// The parts of the tests, which different tests have in common.
    pub list: Vec<Fact>,
    /// Tests of `K` against a constant are here, and not in the list.
    pub levels: Levels,
    /// The tests of the masks as wholes, in which `else` is always the opposite of `if`.
    pub tests: Vec<Fact>,
}

impl Facts {
    pub const NONE: Self = Self { list: Vec::new(), levels: Levels::ALL, tests: Vec::new() };

    pub fn add(&mut self, other: &Self) {
        self.list.extend(&other.list);
        self.tests.extend(&other.tests);
        self.levels = self.levels.intersection(other.levels);
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Value {
    Literal(Scalar),
    Scalar(ScalarId),
    Level,
    /// A field after so many writes, the constant offsets, whether the level is absolute, and the
    /// other indices.
    Read(FieldId, usize, [i32; 3], bool, Vec<Number>),
    Apply(Op, DType, Vec<Number>),
    /// Equal to nothing else.
    Unique(usize),
}

#[derive(Default)]
pub(super) struct Conditions {
    numbers: FxHashMap<Value, Number>,
    /// Whether each value is the same at every point.
    uniform: IndexVec<Number, bool>,
    writes: FxHashMap<FieldId, usize>,
    /// What it means for a mask or a user's flag to be false, and to be true.
    masks: FxHashMap<FieldId, [Facts; 2]>,
}

impl Conditions {
    /// Moves past an assignment.
    pub fn pass(&mut self, step: &Step, is_mask: bool) {
        let Action::Assign(target, value) = &step.action else { return };
        if is_mask || value.dtype == DType::Bool && step.guards.is_empty() && target.is_here() {
            let whole = self.number(value);
            let meanings = [false, true].map(|outcome| Facts {
                tests: vec![(whole, outcome)],
                ..self.facts(value, outcome)
            });
            self.masks.insert(target.field, meanings);
        } else {
            self.masks.remove(&target.field);
        }
        *self.writes.entry(target.field).or_default() += 1;
    }

    pub fn of_guard(&self, guard: &Guard) -> Option<&Facts> {
        self.masks.get(&guard.mask).map(|meanings| &meanings[usize::from(guard.expected)])
    }

    /// Those of `facts` that hold at every point if they hold at one.
    pub fn uniform(&self, facts: &[Fact]) -> Vec<Fact> {
        facts.iter().copied().filter(|&(value, _)| self.uniform[value]).collect()
    }

    /// A fact that nothing else implies, such as that a loop makes a pass.
    pub fn unknown(&mut self) -> Fact {
        (self.intern(Value::Unique(self.numbers.len())), true)
    }

    /// What follows if `test` has this `outcome`.
    pub fn facts(&mut self, test: &Expr, outcome: bool) -> Facts {
        let fact = |number, outcome| Facts { list: vec![(number, outcome)], ..Facts::NONE };
        if matches!(test.kind, ExprKind::Literal(value) if value.is_true() == outcome) {
            return Facts::NONE;
        }
        if let Some(levels) = Levels::exactly(test, outcome) {
            return Facts { levels, ..Facts::NONE };
        }
        let flag = test.as_read().filter(|read| read.is_here());
        if let Some(meanings) = flag.and_then(|read| self.masks.get(&read.field)) {
            return meanings[usize::from(outcome)].clone();
        }
        let ExprKind::Apply(op, operands) = &test.kind else {
            return fact(self.number(test), outcome);
        };
        // NaN aside, `a <= b` is `not b < a`.
        match (*op, operands.as_slice()) {
            (Op::Not, [a]) => self.facts(a, !outcome),
            (Op::And | Op::Or, [a, b]) if (*op == Op::And) == outcome => {
                let mut both = self.facts(a, outcome);
                both.add(&self.facts(b, outcome));
                both
            }
            (Op::Select, [a, b, Expr { kind: ExprKind::Literal(otherwise), .. }])
                if outcome && !otherwise.is_true() =>
            {
                let mut both = self.facts(a, true);
                both.add(&self.facts(b, true));
                both
            }
            (Op::LessEqual, [a, b]) => fact(self.applied(Op::Less, DType::Bool, [b, a]), !outcome),
            (Op::NotEqual, [a, b]) => fact(self.applied(Op::Equal, DType::Bool, [a, b]), !outcome),
            _ => fact(self.number(test), outcome),
        }
    }

    fn intern(&mut self, value: Value) -> Number {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.uniform.push(match value {
                Value::Literal(_) | Value::Scalar(_) => true,
                Value::Apply(_, _, operands) => operands.iter().all(|&x| self.uniform[x]),
                Value::Level | Value::Read(..) | Value::Unique(_) => false,
            })
        })
    }

    fn applied<'e>(
        &mut self,
        op: Op,
        dtype: DType,
        operands: impl IntoIterator<Item = &'e Expr>,
    ) -> Number {
        let operands = operands.into_iter().map(|operand| self.number(operand)).collect();
        self.intern(Value::Apply(op, dtype, operands))
    }

    fn number(&mut self, expr: &Expr) -> Number {
        let value = match &expr.kind {
            ExprKind::Literal(value) => Value::Literal(*value),
            ExprKind::Scalar(id) => Value::Scalar(*id),
            ExprKind::Level => Value::Level,
            ExprKind::Apply(op, operands) => return self.applied(*op, expr.dtype, operands),
            ExprKind::Read(access @ Access { field, offset: [i, j], level, .. }) => Value::Read(
                *field,
                self.writes.get(field).copied().unwrap_or(0),
                [*i, *j, level.as_offset().unwrap_or(0)],
                matches!(level, Level::Absolute(_)),
                access.indices().map(|index| self.number(index)).collect(),
            ),
        };
        self.intern(value)
    }
}
