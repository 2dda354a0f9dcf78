//! What tests of `K` say about the levels on which something matters.

use super::expr::{Expr, ExprKind, Op};
use super::field::FieldId;
use super::levels::Levels;
use super::scalar::DType;

impl Levels {
    /// Where `test` can have this `outcome`. `counts_levels` tells the fields derived from `K`.
    pub fn passing(test: &Expr, outcome: bool, counts_levels: &impl Fn(FieldId) -> bool) -> Self {
        let of = |test, outcome| Self::passing(test, outcome, counts_levels);
        if let Some(levels) = Self::exactly(test, outcome) {
            return levels;
        }
        if let ExprKind::Apply(op, operands) = &test.kind {
            match (*op, operands.as_slice()) {
                (Op::Not, [a]) => return of(a, !outcome),
                (Op::And | Op::Or, [a, b]) if (*op == Op::And) == outcome => {
                    return of(a, outcome).intersection(of(b, outcome));
                }
                (Op::And | Op::Or, [a, b]) => return of(a, outcome).hull(of(b, outcome)),
                // Wherever it is that these levels end, they begin at the bottom.
                (Op::Less | Op::LessEqual, [a, b])
                    if let (level, end) = if outcome { (a, b) } else { (b, a) }
                        && beyond_level(level).is_some()
                        && !end.follows_level(counts_levels) =>
                {
                    return Self::new(0, 1);
                }
                _ => {}
            }
        }
        if test.follows_level(counts_levels) { Self::NONE } else { Self::ALL }
    }

    /// Where `test` has this `outcome`, if it is a constant or compares `K` with one.
    pub fn exactly(test: &Expr, outcome: bool) -> Option<Self> {
        if let Some(value) = test.constant() {
            return Some(if value.is_true() == outcome { Self::ALL } else { Self::NONE });
        }
        let ExprKind::Apply(op @ (Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual), operands) =
            &test.kind
        else {
            return None;
        };
        let (op, a, b) = (*op, &operands[0], &operands[1]);
        let pivot = |level, other: &Expr| other.small_constant()?.checked_sub(beyond_level(level)?);
        let (pivot, level_first) = match pivot(a, b) {
            Some(pivot) => (pivot, true),
            None => (pivot(b, a)?, false),
        };
        let (boundary, holds_below) = match op {
            Op::Less => (pivot + i64::from(!level_first), level_first),
            Op::LessEqual => (pivot + i64::from(level_first), level_first),
            _ if (op == Op::Equal) == outcome => return Some(Self::new(pivot, pivot + 1)),
            // Any other level may be the top one.
            _ if pivot > 0 => return None,
            _ => (pivot + 1, !outcome),
        };
        let below = holds_below == outcome;
        Some(if below { Self::new(0, boundary) } else { Self::new(boundary, i64::MAX) })
    }
}

/// The `n` of `K + n`.
fn beyond_level(expr: &Expr) -> Option<i64> {
    let ExprKind::Apply(op, operands) = &expr.kind else {
        return matches!(expr.kind, ExprKind::Level).then_some(0);
    };
    match (op, operands.as_slice()) {
        _ if !matches!(expr.dtype, DType::I32 | DType::I64) => None,
        (Op::Cast, [level]) => beyond_level(level),
        (Op::Sub, [level, n]) => Some(beyond_level(level)? - n.small_constant()?),
        (Op::Add, [a, b]) => match b.small_constant() {
            Some(n) => Some(beyond_level(a)? + n),
            None => Some(a.small_constant()? + beyond_level(b)?),
        },
        _ => None,
    }
}

impl Expr {
    /// Whether the value depends on `K`, directly or through a field that `counts_levels`.
    pub fn follows_level(&self, counts_levels: &impl Fn(FieldId) -> bool) -> bool {
        match &self.kind {
            ExprKind::Level => true,
            ExprKind::Read(access) => counts_levels(access.field),
            _ => self.children().any(|child| child.follows_level(counts_levels)),
        }
    }

    /// A constant integer that a domain's height could equal.
    fn small_constant(&self) -> Option<i64> {
        let value = self.constant().filter(|value| value.dtype().is_integer())?.integer();
        (value.unsigned_abs() <= 1 << 20).then_some(value)
    }
}
