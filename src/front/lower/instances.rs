//! What has been evaluated for which point.

use std::ops::Range;

use index_vec::IndexVec;
use ruff_python_ast as ast;
use rustc_hash::FxHashMap;

use super::context::{Context, FrameId};
use super::shift::Site;
use crate::ir::{Axes, FieldId};

index_vec::define_index_type! {
    /// One of [`Elsewhere::arguments`].
    pub(super) struct ArgumentId = u32;
}

index_vec::define_index_type! {
    /// The same for all frames that evaluate one call, each for another point. 0 is a stencil's.
    pub(super) struct Lineage = u32;
}

/// What is remembered so that nested calls cost each point once, not each way to reach it.
#[derive(Default)]
pub(super) struct Elsewhere<'a> {
    pub arguments: IndexVec<ArgumentId, Argument<'a>>,
    pub stretches: usize,
    /// By the caller's lineage and the call.
    pub lineages: FxHashMap<(Lineage, *const ast::ExprCall), Lineage>,
    /// The temporary of each, and the axes along which it varies.
    pub instances: FxHashMap<Instance, (FieldId, Axes)>,
    /// By the original frame, the number of statements and the distance.
    pub twins: FxHashMap<(FrameId, usize, Site), FrameId>,
}

/// The value of an expression in the frames of one lineage, at one site.
pub(super) type Instance = (Lineage, *const ast::Expr, Site);

/// An expression that was passed to a function, and that the function may read at offsets.
pub(super) struct Argument<'a> {
    pub name: &'a str,
    pub expr: &'a ast::Expr,
    /// The axes along which it varies.
    pub axes: Axes,
    /// The caller's.
    pub context: Context,
    /// The open statement list that runs before the body of the function.
    pub prelude: usize,
    /// The entries of `Lowering::updates` between its first read and the body of the function.
    pub updates: Range<usize>,
}
