//! What holds for a stencil on every domain.

use std::ops::Range;

use index_vec::index_vec;
use rustc_hash::FxHashMap;

use super::extents::{Halo, Reach};
use super::stuck::{self, StuckLoop};
use super::{analyse, gt4py, unwritten};
use crate::ir::{
    Access, ByField, ByScalar, Diagnostic, Expr, ExprKind, FieldId, I, J, K, Level, Node, Region,
    Stencil, Stmt, StmtKind,
};

/// The lists by field have only the arguments.
#[derive(Debug)]
pub(crate) struct Summary {
    pub read: ByField<bool>,
    pub written: ByField<bool>,
    pub scalars_used: ByScalar<bool>,
    pub halos: ByField<Halo>,
    /// The halos from which an omitted domain is deduced.
    pub deduction_halos: ByField<Halo>,
    pub least_levels: i64,
    pub stuck_loops: Vec<StuckLoop>,
    pub warnings: Vec<Diagnostic>,
}

impl Summary {
    pub fn uses(&self, field: FieldId) -> bool {
        self.read[field] || self.written[field]
    }
}

/// How far from an edge a constant K offset can matter; 0 if there is none.
fn furthest_level(stencil: &Stencil) -> i64 {
    let mut furthest = 0;
    stencil.walk(&mut |node| {
        if let Some(Access { field, level: Level::Offset(offset), matters_on, .. }) =
            node.as_access()
            && *offset != 0
        {
            // A test of `K` can keep a temporary's offset inside only a domain that is tall enough.
            let may_pass_top = *offset > 0 && !stencil.fields[*field].is_argument();
            let guarded = matters_on.end().filter(|_| may_pass_top).unwrap_or(0);
            furthest = furthest.max(i64::from(offset.abs()) + guarded);
        }
    });
    furthest
}

/// A domain so large that whatever belongs to one edge stays in its half.
fn roomy_domain(stencil: &Stencil) -> [i64; 3] {
    [1 << 30, 1 << 30, 2 * (gt4py::least_levels(stencil) + furthest_level(stencil)) + 8]
}

/// Fails if no domain makes the stencil valid.
pub(crate) fn summarise(stencil: &Stencil) -> Result<Summary, Diagnostic> {
    let arguments = stencil.arguments().len();
    let (mut read, mut written) = (index_vec![false; arguments], index_vec![false; arguments]);
    let mut scalars_used = index_vec![false; stencil.scalars.len()];
    stencil.walk(&mut |node| match node {
        Node::Write(target) if target.field < arguments => written[target.field] = true,
        Node::Expr(Expr { kind: ExprKind::Read(access), .. }) if access.field < arguments => {
            read[access.field] = true
        }
        Node::Expr(Expr { kind: ExprKind::Scalar(id), .. }) => scalars_used[*id] = true,
        _ => {}
    });

    let domain = roomy_domain(stencil);
    let body = analyse(stencil, domain, &[])?;
    let halo = |reach: &Reach| {
        [I, J, K].map(|axis| {
            let half = domain[axis] / 2;
            let before = reach.first[axis].filter(|at| at.0 < half).map_or(0, |at| -at.0);
            let after =
                reach.last[axis].filter(|at| at.0 >= half).map_or(0, |at| at.0 + 1 - domain[axis]);
            [before, after]
        })
    };
    let halos: ByField<Halo> = body.reach().iter().take(arguments).map(halo).collect();

    let mut deduction_halos = gt4py::halos(stencil, true);
    if gt4py::refuses(stencil) {
        for (theirs, ours) in deduction_halos.iter_mut().zip(&halos) {
            for axis in [I, J] {
                theirs[axis] = [0, 1].map(|side| ours[axis][side].max(theirs[axis][side].min(0)));
            }
        }
    }
    let (least_levels, warnings) = (gt4py::least_levels(stencil), unwritten::warnings(&body));
    let stuck_loops = stuck::loops(&body);
    Ok(Summary {
        read,
        written,
        scalars_used,
        halos,
        deduction_halos,
        least_levels,
        stuck_loops,
        warnings,
    })
}

/// The size along each axis from which on the halos of `summary` suffice. On less, an access that
/// points inwards from one edge can pass the other.
pub(crate) fn least_domain(stencil: &Stencil, summary: &Summary) -> [i64; 3] {
    /// The search gives up this far above the smallest size.
    const FURTHEST: i64 = 512;
    let roomy = roomy_domain(stencil);
    [I, J, K].map(|axis| {
        let (first, size_matters) = match axis {
            K => (summary.least_levels.max(1), furthest_level(stencil) > 0),
            // Without a region, everything moves with the edges, however close they are.
            _ => (1, stencil.blocks.iter().any(|block| has_region(&block.body, axis))),
        };
        let suffices = |size: i64| {
            let mut domain = roomy;
            domain[axis] = size;
            analyse(stencil, domain, &[]).is_ok_and(|body| {
                body.reach().iter().zip(&summary.halos).all(|(reach, halo)| {
                    reach.first[axis].is_none_or(|at| -at.0 <= halo[axis][0].max(0))
                        && reach.last[axis].is_none_or(|at| at.0 < size + halo[axis][1].max(0))
                })
            })
        };
        if size_matters { least_size(first..first + FURTHEST, suffices) } else { first }
    })
}

/// Whether a region in `body` has a side along `axis`.
fn has_region(body: &[Stmt], axis: usize) -> bool {
    body.iter().any(|stmt| match &stmt.kind {
        StmtKind::Assign(..) => false,
        StmtKind::If { then: first, otherwise: second, .. }
        | StmtKind::While { head: first, body: second, .. } => {
            has_region(first, axis) || has_region(second, axis)
        }
        StmtKind::Region(Region(sides), inside) => {
            sides[axis] != (None, None) || has_region(inside, axis)
        }
        StmtKind::Unmasked(inside) | StmtKind::Unrolled(inside) => has_region(inside, axis),
    })
}

/// The first of `sizes` from which on each `suffices`, or else their end. A trial is a whole
/// analysis, so this takes ever longer strides, and bisects the last.
fn least_size(sizes: Range<i64>, suffices: impl Fn(i64) -> bool) -> i64 {
    // Regions vanish on tiny domains, so a size that works proves little until the next few do.
    const SIZES_IN_A_ROW: i64 = 6;
    let mut tried = FxHashMap::default();
    let (Range { start: mut least, end: mut enough }, mut stride) = (sizes, 0);
    while least < enough {
        let guess = least.midpoint(enough - 1).min(least + stride);
        let mut row = guess..enough.min(guess + SIZES_IN_A_ROW);
        match row.find(|&size| !*tried.entry(size).or_insert_with(|| suffices(size))) {
            Some(too_small) => (least, stride) = (too_small + 1, 2 * stride + 1),
            None => enough = guess,
        }
    }
    least
}
