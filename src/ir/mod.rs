//! The typed stencil: functions inlined, names resolved, every conversion explicit.

mod boxes;
mod diagnostic;
mod error;
mod expr;
mod fold;
mod levels;
mod print;
mod scalar;
mod source;

pub(crate) use boxes::{BoxSet, Cuboid};
pub(crate) use diagnostic::{Diagnostic, did_you_mean};
pub use error::{Error, ErrorKind, Result};
pub(crate) use expr::{Access, Expr, ExprKind, Level, Math, Op};
pub(crate) use levels::Levels;
pub use scalar::{DType, Scalar};
pub(crate) use source::{FileId, Sources, Span};

pub(crate) const I: usize = 0;
pub(crate) const J: usize = 1;
pub(crate) const K: usize = 2;
pub(crate) const AXIS_NAMES: [&str; 3] = ["I", "J", "K"];

/// Which of I, J and K a field has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Axes(pub [bool; 3]);

impl Axes {
    pub const IJK: Self = Self([true; 3]);
    pub const IJ: Self = Self([true, true, false]);
    pub const NONE: Self = Self([false; 3]);

    pub fn has(self, axis: usize) -> bool {
        self.0[axis]
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..3).filter(move |&axis| self.has(axis))
    }

    pub fn count(self) -> usize {
        self.iter().count()
    }

    /// One number for each of these axes as one for each of I, J and K, if the count is right.
    pub fn spread(self, values: &[usize]) -> Option<[usize; 3]> {
        let mut all = [0; 3];
        self.iter().zip(values).for_each(|(axis, &value)| all[axis] = value);
        (values.len() == self.count()).then_some(all)
    }
}

impl std::fmt::Display for Axes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.iter().try_for_each(|axis| f.write_str(AXIS_NAMES[axis]))
    }
}

/// An index into [`Stencil::fields`]. Arguments come before temporaries.
pub(crate) type FieldId = usize;
/// An index into [`Stencil::scalars`].
pub(crate) type ScalarId = usize;

#[derive(Debug)]
pub(crate) struct Stencil {
    pub name: String,
    pub span: Span,
    /// In the order of the signature.
    pub parameters: Vec<Parameter>,
    /// Those with the default `None`, which a call may leave out if the stencil does not use them.
    pub defaults_to_none: Vec<Parameter>,
    pub fields: Vec<Field>,
    pub scalars: Vec<ScalarParameter>,
    pub blocks: Vec<Block>,
    /// Arguments that must not be one storage: a function changes the first, and then reads at
    /// this place an expression of the second as it was before.
    pub distinct: Vec<([FieldId; 2], Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameter {
    Field(FieldId),
    Scalar(ScalarId),
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub dtype: DType,
    pub axes: Axes,
    pub data_shape: Vec<usize>,
    pub role: Role,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Argument,
    /// A temporary that the user named.
    Temporary,
    /// A temporary of the compiler's own: a mask, an argument of a function, a snapshot.
    Internal,
}

impl Field {
    pub fn internal(name: &str, dtype: DType, span: Span) -> Self {
        let (axes, role) = (Axes::IJK, Role::Internal);
        Self { name: name.to_owned(), dtype, axes, data_shape: Vec::new(), role, span }
    }

    pub fn is_argument(&self) -> bool {
        self.role == Role::Argument
    }

    /// What arguments have in common that one storage can be passed for.
    pub fn storage_type(&self) -> (DType, Axes, &[usize]) {
        (self.dtype, self.axes, &self.data_shape)
    }

    /// The number of values at each point.
    pub fn components(&self) -> usize {
        self.data_shape.iter().product()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ScalarParameter {
    pub name: String,
    pub dtype: DType,
    pub default: Option<Scalar>,
    pub span: Span,
}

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
    /// An integer that is the same on all levels, counted from level 0.
    RunTime(Expr),
}

/// An index along one axis, counted from the first point of the domain or from one past its last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub from_end: bool,
    pub offset: i32,
}

impl Position {
    pub const START: Self = Self { from_end: false, offset: 0 };
    pub const END: Self = Self { from_end: true, offset: 0 };

    /// Python's convention: a negative index counts from the end.
    pub fn from_index(index: i32) -> Self {
        Self { from_end: index < 0, offset: index }
    }

    pub fn shifted(self, by: i32) -> Self {
        Self { offset: self.offset + by, ..self }
    }

    pub fn resolve(self, size: i64) -> i64 {
        i64::from(self.offset) + if self.from_end { size } else { 0 }
    }
}

/// A half-open range along I and one along J. `None` is an open side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region(pub [(Option<Position>, Option<Position>); 2]);

#[derive(Clone, Debug)]
pub(crate) struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum StmtKind {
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
    },
    Region(Region, Vec<Stmt>),
    /// Runs whatever the enclosing branches and regions say. It computes locals of a function
    /// that are read at other points, where the caller's mask may be false.
    Unmasked(Vec<Stmt>),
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
        let lists: [&mut [Self]; 2] = match &mut self.kind {
            StmtKind::Assign(..) => [&mut [], &mut []],
            StmtKind::If { then: first, otherwise: second, .. }
            | StmtKind::While { head: first, body: second, .. } => [first, second],
            StmtKind::Region(_, body) | StmtKind::Unmasked(body) => [body, &mut []],
        };
        lists.into_iter().flatten()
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
            StmtKind::While { head, condition, body } => (head, Some(condition), [body, &[]]),
            StmtKind::Region(_, body) | StmtKind::Unmasked(body) => (body, None, [&[], &[]]),
        };
        before.iter().for_each(|stmt| stmt.walk(visit));
        if let Some(condition) = condition {
            condition.walk(&mut |expr| visit(Node::Expr(expr)));
        }
        after.into_iter().flatten().for_each(|stmt| stmt.walk(visit));
    }
}

impl Block {
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        for bound in [&self.start, &self.end] {
            if let Bound::RunTime(expr) = bound {
                expr.walk(&mut |expr| visit(Node::Expr(expr)));
            }
        }
        self.body.iter().for_each(|stmt| stmt.walk(visit));
    }
}

impl Stencil {
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        self.blocks.iter().for_each(|block| block.walk(visit));
    }

    /// The fields that are arguments; their ids are their indices here.
    pub fn arguments(&self) -> &[Field] {
        &self.fields[..self.fields.partition_point(Field::is_argument)]
    }

    /// The error for an argument of a function, read at `span`, whose `field` has changed.
    pub fn stale_argument(&self, field: FieldId, span: Span) -> Diagnostic {
        let name = &self.fields[field].name;
        let message = format!(
            "this reads an argument at another point, but a function has changed `{name}` \
             since that argument was computed from it"
        );
        Diagnostic::error(span, message).note("assign the argument to a temporary, and pass that")
    }

    pub fn parameter_name(&self, parameter: Parameter) -> &str {
        match parameter {
            Parameter::Field(field) => &self.fields[field].name,
            Parameter::Scalar(scalar) => &self.scalars[scalar].name,
        }
    }
}
