//! Values under conditions. A path is the tests that lead to a statement, outermost first.

use std::ops::Range;

use super::Graph;
use crate::ir::Op;
use crate::plan::{Test, ValueId};

impl Graph {
    /// What `value` is if `test` passes.
    pub fn given(&mut self, value: ValueId, (condition, outcome): Test) -> ValueId {
        match self.as_applied(value) {
            Some((Op::Select, &[c, then, otherwise])) if c == condition => {
                if outcome {
                    then
                } else {
                    otherwise
                }
            }
            _ if value == condition => self.constant(outcome),
            _ => value,
        }
    }

    pub fn given_all(&mut self, value: ValueId, path: &[Test]) -> ValueId {
        path.iter().fold(value, |value, &test| self.given(value, test))
    }

    /// `new` where all of `path` passes, and `old` elsewhere. The two branches of an `if` end up
    /// in one selection.
    pub fn merge(&mut self, path: &[Test], new: ValueId, old: ValueId) -> ValueId {
        let Some((&(condition, outcome), rest)) = path.split_first() else { return new };
        let (inside, outside) =
            (self.given(old, (condition, outcome)), self.given(old, (condition, !outcome)));
        let inside = self.merge(rest, new, inside);
        if outcome {
            self.select(condition, inside, outside)
        } else {
            self.select(condition, outside, inside)
        }
    }

    /// Whether `value` is in `range`.
    pub fn between(&mut self, value: ValueId, range: Range<i64>) -> ValueId {
        let limit = |bound: i64| bound.clamp(i32::MIN.into(), i32::MAX.into());
        let start = self.index(limit(range.start));
        let from_start = self.binary(Op::LessEqual, start, value);
        let before_end = self.with_index(Op::Less, value, limit(range.end));
        self.binary(Op::And, from_start, before_end)
    }
}
