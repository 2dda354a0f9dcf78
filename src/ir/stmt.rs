//! Blocks, and the tree of statements in each.

use super::axes::Position;
use super::expr::{Access, Expr};
use super::source::Span;

/// One interval of one computation.
#[derive(Debug)]
pub(crate) struct Block {
    pub order: Order,
    pub start: Bound,
    pub end: Bound,
    pub body: Vec<Stmt>,
    pub span: Span,
}

impl Block {
    pub fn constant_bounds(&self) -> Option<(Position, Position)> {
        match (&self.start, &self.end) {
            (Bound::Constant(start), Bound::Constant(end)) => Some((*start, *end)),
            _ => None,
        }
    }

    pub fn walk_bounds<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        for bound in [&self.start, &self.end] {
            if let Bound::RunTime(expr) = bound {
                expr.walk(&mut |expr| visit(Node::Expr(expr)));
            }
        }
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        self.walk_bounds(visit);
        self.body.iter().for_each(|stmt| stmt.walk(visit));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Parallel,
    Forward,
    Backward,
}

impl Order {
    /// How K changes from one level to the next; 0 where levels have no order.
    pub fn direction(self) -> i32 {
        match self {
            Self::Parallel => 0,
            Self::Forward => 1,
            Self::Backward => -1,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Bound {
    Constant(Position),
    /// An integer that is the same on all levels, counted from level 0. It reads neither `K` nor a
    /// field that has K.
    RunTime(Expr),
}

/// A half-open range along I and one along J. `None` is an open side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region(pub [(Option<Position>, Option<Position>); 2]);

#[derive(Clone, Debug)]
pub(crate) struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

/// Every condition is a bool.
#[derive(Clone, Debug)]
pub(crate) enum StmtKind {
    /// The value has the type of the target's field, which has I and J. A point writes only its own
    /// column, so the target has no horizontal offset, and its level is not absolute. In a PARALLEL
    /// block the field has K too, and each point writes its own level.
    Assign(Access, Expr),
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    /// `head` holds the functions that the condition calls, and runs before every test.
    While {
        head: Vec<Stmt>,
        condition: Expr,
        body: Vec<Stmt>,
        passes: Passes,
    },
    /// All passes of a loop, one after the other. The rules for loops hold for it.
    Unrolled(Vec<Stmt>),
    Region(Region, Vec<Stmt>),
    /// Runs whatever the enclosing branches and regions say. It computes locals of a function
    /// that are read at other points, where the caller's mask may be false.
    Unmasked(Vec<Stmt>),
}

/// How many passes a loop makes at one point.
///
/// A loop with a number, which is not 0, has no head. Its last statement adds 1 to an `int32`
/// temporary that is 0 before the loop, and that nothing else writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passes {
    /// It may never end.
    Unknown,
    AtMost(i32),
    Exactly(i32),
}

impl Passes {
    pub fn most(self) -> Option<i32> {
        match self {
            Self::Unknown => None,
            Self::AtMost(count) | Self::Exactly(count) => Some(count),
        }
    }
}

/// A node that [`Stmt::walk`] meets.
#[derive(Clone, Copy)]
pub(crate) enum Node<'a> {
    Write(&'a Access),
    Expr(&'a Expr),
}

impl<'a> Node<'a> {
    pub fn as_read(self) -> Option<&'a Access> {
        match self {
            Self::Expr(expr) => expr.as_read(),
            Self::Write(_) => None,
        }
    }

    pub fn as_access(self) -> Option<&'a Access> {
        match self {
            Self::Expr(expr) => expr.as_read(),
            Self::Write(access) => Some(access),
        }
    }
}

impl Stmt {
    /// The statements directly inside this one.
    pub fn inner_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        self.lists_mut().flatten()
    }

    /// The lists that hold them.
    pub fn lists_mut(&mut self) -> impl Iterator<Item = &mut Vec<Self>> {
        let lists = match &mut self.kind {
            StmtKind::Assign(..) => [None, None],
            StmtKind::If { then: first, otherwise: second, .. }
            | StmtKind::While { head: first, body: second, .. } => [Some(first), Some(second)],
            StmtKind::Region(_, body) | StmtKind::Unmasked(body) | StmtKind::Unrolled(body) => {
                [Some(body), None]
            }
        };
        lists.into_iter().flatten()
    }

    /// Visits every access, so that it can be changed.
    pub fn rewrite(&mut self, visit: &mut impl FnMut(&mut Access)) {
        match &mut self.kind {
            StmtKind::Assign(target, value) => {
                target.rewrite(visit);
                value.rewrite(visit);
            }
            StmtKind::If { condition, .. } | StmtKind::While { condition, .. } => {
                condition.rewrite(visit)
            }
            _ => {}
        }
        self.inner_mut().for_each(|inner| inner.rewrite(visit));
    }

    /// Visits every expression and target in the order of evaluation.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        let (before, condition, after): (&[Stmt], _, [&[Stmt]; 2]) = match &self.kind {
            StmtKind::Assign(target, value) => {
                for expr in target.indices().chain([value]) {
                    expr.walk(&mut |expr| visit(Node::Expr(expr)));
                }
                return visit(Node::Write(target));
            }
            StmtKind::If { condition, then, otherwise } => {
                (&[], Some(condition), [then, otherwise])
            }
            StmtKind::While { head, condition, body, .. } => (head, Some(condition), [body, &[]]),
            StmtKind::Region(_, body) | StmtKind::Unmasked(body) | StmtKind::Unrolled(body) => {
                (body, None, [&[], &[]])
            }
        };
        before.iter().for_each(|stmt| stmt.walk(visit));
        if let Some(condition) = condition {
            condition.walk(&mut |expr| visit(Node::Expr(expr)));
        }
        after.into_iter().flatten().for_each(|stmt| stmt.walk(visit));
    }
}
