//! The typed stencil: functions inlined, names resolved, every conversion explicit.
//!
//! The types state their invariants, and [`Stencil::validate_after`] checks them.

mod axes;
mod boxes;
mod diagnostic;
mod error;
mod expr;
mod field;
mod fold;
mod formula;
mod levels;
mod passing;
mod print;
mod scalar;
mod source;
mod stencil;
mod stmt;
mod validate;

pub(crate) use axes::{AXIS_NAMES, Axes, I, J, K, Position};
pub(crate) use boxes::{BoxSet, Cuboid};
pub(crate) use diagnostic::{Diagnostic, did_you_mean};
pub use error::{Error, ErrorKind, Result};
pub(crate) use expr::{Access, Expr, ExprKind, Level, Math, Op, Whole};
pub(crate) use field::{
    ByField, ByScalar, Field, FieldId, Fields, Parameter, Provenance, Role, ScalarId,
    ScalarParameter,
};
pub(crate) use formula::{Formula, Series, Term, TermKind};
pub(crate) use levels::Levels;
pub use scalar::{DType, Scalar};
pub(crate) use source::{FileId, Sources, Span};
pub(crate) use stencil::Stencil;
pub(crate) use stmt::{Block, Bound, Node, Order, Passes, Region, Stmt, StmtKind};
pub(crate) use validate::{Checker, Validity, ensure};
