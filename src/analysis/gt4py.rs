//! The halos that GT4Py works out. They can be wider than needed, but they decide the domain of a
//! call that gives none, and so which points are written.

use std::ptr;

use index_vec::index_vec;
use rustc_hash::FxHashSet;

use super::extents::Halo;
use crate::ir::{
    Access, Block, ByField, FieldId, I, J, Level, Node, Position, Region, Stencil, Stmt, StmtKind,
};

/// Margins round the domain along I and J: where the first point is, and where the last is.
type Margins = [[i64; 2]; 2];

fn union(a: Margins, b: Margins) -> Margins {
    [I, J].map(|axis| [a[axis][0].min(b[axis][0]), a[axis][1].max(b[axis][1])])
}

/// The margins on which each outermost statement runs, and those in which each field is accessed.
fn extents(stencil: &Stencil) -> (Vec<(&Stmt, Margins)>, ByField<Option<Margins>>) {
    let mut boxes: ByField<Option<Margins>> = index_vec![None; stencil.fields.len()];
    let mut statements = Vec::new();
    for stmt in stencil.blocks.iter().flat_map(|block| &block.body).rev() {
        let mut extent = Margins::default();
        stmt.walk(&mut |node| {
            if let Node::Write(target) = node {
                let collected = *boxes[target.field].get_or_insert_default();
                if !stencil.fields[target.field].is_argument() {
                    extent = union(extent, collected);
                }
            }
        });
        walk_on(stmt, extent, false, &mut |node, extent, in_region| {
            let Some(Access { field, offset, .. }) = node.as_access() else { return };
            let shifted = [I, J].map(|axis| extent[axis].map(|at| at + i64::from(offset[axis])));
            let new = if in_region { union(shifted, Margins::default()) } else { shifted };
            boxes[*field] = Some(boxes[*field].map_or(new, |old| union(old, new)));
        });
        statements.push((stmt, extent));
    }
    statements.reverse();
    (statements, boxes)
}

/// The halo of each argument. Along K, GT4Py itself overlooks what is read `in_indices`.
pub(super) fn halos(stencil: &Stencil, in_indices: bool) -> ByField<Halo> {
    let (boxes, mut vertical) = (extents(stencil).1, index_vec![[None; 2]; stencil.fields.len()]);
    for block in &stencil.blocks {
        let Some((start, end)) = block.constant_bounds() else { continue };
        let (mut accesses, mut overlooked) = (Vec::new(), FxHashSet::default());
        block.walk(&mut |node| accesses.extend(node.as_access()));
        for index in accesses.iter().flat_map(|it| it.indices()).filter(|_| !in_indices) {
            index.walk(&mut |expr| overlooked.extend(expr.as_read().map(ptr::from_ref)));
        }
        for access in accesses.into_iter().filter(|&it| !overlooked.contains(&ptr::from_ref(it))) {
            let Level::Offset(offset) = access.level else { continue };
            let [below, above] = &mut vertical[access.field];
            *below = (*below).max((!start.from_end).then_some(-(start.offset + offset)));
            *above = (*above).max(end.from_end.then_some(end.offset + offset));
        }
    }
    let halo = |field: FieldId| {
        let [i, j] = boxes[field].unwrap_or_default().map(|[first, last]| [-first, last]);
        [i, j, vertical[field].map(|side| side.unwrap_or(0).into())]
    };
    stencil.arguments().indices().map(halo).collect()
}

/// Visits the nodes of `stmt`, which runs on `extent`, but for those in regions that miss that.
/// Each comes with its own extent, and whether it is in a region.
fn walk_on<'a>(
    stmt: &'a Stmt,
    extent: Margins,
    in_region: bool,
    visit: &mut impl FnMut(Node<'a>, Margins, bool),
) {
    let (inner, extent, in_region) = match &stmt.kind {
        StmtKind::Assign(..) => return stmt.walk(&mut |node| visit(node, extent, in_region)),
        StmtKind::If { condition, then: first, otherwise: second }
        | StmtKind::While { condition, head: first, body: second, .. } => {
            condition.walk(&mut |expr| visit(Node::Expr(expr), extent, in_region));
            ([first.as_slice(), second], extent, in_region)
        }
        StmtKind::Unmasked(body) | StmtKind::Unrolled(body) => {
            ([body.as_slice(), &[]], extent, in_region)
        }
        StmtKind::Region(region, body) => match clipped(extent, region) {
            Some(extent) => ([body.as_slice(), &[]], extent, true),
            None => return,
        },
    };
    inner.into_iter().flatten().for_each(|stmt| walk_on(stmt, extent, in_region, visit));
}

/// What GT4Py says of the parameters of a stencil.
#[cfg(feature = "python")]
pub(crate) struct Interface {
    /// For each argument: whether it is read before any write, whether it is written, and its halo.
    pub fields: Vec<(bool, bool, Halo)>,
    pub scalars_used: Vec<bool>,
    pub least_levels: i64,
    /// Not if GT4Py would refuse the stencil, or might compute something else.
    pub is_faithful: bool,
}

#[cfg(feature = "python")]
impl Interface {
    /// `deduction_halos` serve where GT4Py has none.
    pub fn of(stencil: &Stencil, deduction_halos: &ByField<Halo>) -> Self {
        use crate::ir::{Expr, ExprKind};

        let is_faithful = !stencil.departs_from_gt4py && !refuses(stencil);
        let halos = if is_faithful { &halos(stencil, false) } else { deduction_halos };
        let mut fields: Vec<_> = halos.iter().map(|&it| (false, false, it)).collect();
        let mut scalars_used = vec![false; stencil.scalars.len()];
        let mut note = |node: Node| {
            if let Node::Expr(Expr { kind: ExprKind::Scalar(id), .. }) = node {
                scalars_used[id.index()] = true;
            } else if let Some((read, written, _)) =
                node.as_access().and_then(|access| fields.get_mut(access.field.index()))
            {
                *written |= matches!(node, Node::Write(_));
                *read |= !*written;
            }
        };
        let mut statements = extents(stencil).0.into_iter();
        for block in &stencil.blocks {
            block.walk_bounds(&mut note);
            for (stmt, extent) in statements.by_ref().take(block.body.len()) {
                walk_on(stmt, extent, false, &mut |node, _, _| note(node));
            }
        }
        Self { fields, scalars_used, least_levels: least_levels(stencil), is_faithful }
    }
}

/// The part of `extent` inside `region`. A side at the other edge retreats deep into the domain.
fn clipped(mut extent: Margins, region: &Region) -> Option<Margins> {
    const DEEP: i64 = 1 << 32;
    for ([first, last], (start, end)) in extent.iter_mut().zip(region.0) {
        let misses_before = end.is_some_and(|end| !end.from_end && i64::from(end.offset) <= *first);
        let misses_after =
            start.is_some_and(|start| start.from_end && i64::from(start.offset) > *last);
        if misses_before || misses_after {
            return None;
        }
        *first = start
            .map_or(*first, |at| if at.from_end { DEEP } else { (*first).max(at.offset.into()) });
        *last =
            end.map_or(*last, |at| if at.from_end { (*last).min(at.offset.into()) } else { -DEEP });
    }
    Some(extent)
}

/// Whether the stencil has a pattern that GT4Py refuses because it cannot synchronise it.
pub(super) fn refuses(stencil: &Stencil) -> bool {
    let (mut written, mut read_sideways) = (FxHashSet::default(), FxHashSet::default());
    for stmt in stencil.blocks.iter().flat_map(|block| &block.body) {
        let (mut writes, mut reads) = (FxHashSet::default(), FxHashSet::default());
        stmt.walk(&mut |node| match node {
            Node::Write(target) => drop(writes.insert(target.field)),
            Node::Expr(expr) => {
                reads.extend(expr.as_read().filter(|x| x.offset != [0, 0]).map(|x| x.field))
            }
        });
        let in_region = matches!(stmt.kind, StmtKind::Region(..));
        if !reads.is_disjoint(&writes) || in_region && !reads.is_disjoint(&written) {
            return true;
        }
        written.extend(writes);
        read_sideways.extend(reads);
    }
    written.intersection(&read_sideways).any(|&field| stencil.fields[field].is_argument())
}

/// The fewest levels on which no two intervals meet that are not meant to.
pub(super) fn least_levels(stencil: &Stencil) -> i64 {
    let (mut bottom, mut top, mut spanning) = (0, 0, 0);
    let remaining = stencil.blocks.iter().filter(|block| !block.body.is_empty());
    for (start, end) in remaining.filter_map(Block::constant_bounds) {
        match (start.from_end, end.from_end) {
            (false, false) => bottom = end.offset.max(bottom),
            (true, _) => top = (-start.offset).max(top),
            _ if (start, end) == (Position::START, Position::END) => {}
            _ => spanning = (start.offset - end.offset + 1).max(spanning),
        }
    }
    (bottom + top).max(spanning).into()
}
