//! What holds for a stencil on every domain.

use super::*;
use crate::ir::*;

/// For I, J and K, the points needed before the domain and after it. Negative where the outermost
/// points of the domain are never touched.
pub(crate) type Halo = [[i64; 2]; 3];

/// All by argument or by scalar.
#[derive(Debug)]
pub(crate) struct Summary {
    pub read: Vec<bool>,
    pub written: Vec<bool>,
    pub scalars_used: Vec<bool>,
    pub halos: Vec<Halo>,
    /// The halos from which an omitted domain is deduced.
    pub deduction_halos: Vec<Halo>,
    pub least_levels: i64,
    pub stuck_loops: Vec<stuck::StuckLoop>,
    pub warnings: Vec<Diagnostic>,
}

impl Summary {
    pub fn uses(&self, field: FieldId) -> bool {
        self.read[field] || self.written[field]
    }
}

/// A domain so large that whatever belongs to one edge stays in its half.
fn roomy_domain(stencil: &Stencil) -> [i64; 3] {
    let mut furthest = 0;
    stencil.walk(&mut |node| {
        if let Some(Access { level: Level::Offset(offset), matters_on, .. }) = node.as_access()
            && *offset != 0
        {
            furthest = furthest.max(i64::from(offset.abs()) + matters_on.end().unwrap_or(0));
        }
    });
    [1 << 30, 1 << 30, 2 * (gt4py::least_levels(stencil) + furthest) + 8]
}

/// Fails if no domain makes the stencil valid.
pub(crate) fn summarise(stencil: &Stencil) -> Result<Summary, Diagnostic> {
    let arguments = stencil.arguments().len();
    let (mut read, mut written) = (vec![false; arguments], vec![false; arguments]);
    let mut scalars_used = vec![false; stencil.scalars.len()];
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
    let halos: Vec<Halo> = body.reach()[..arguments].iter().map(halo).collect();

    let mut deduction_halos = gt4py::halos(stencil);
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
    // Regions vanish on tiny domains, so a size that works proves little until the next few do.
    const SIZES_IN_A_ROW: i64 = 6;
    const MOST_TRIALS: i64 = 512;
    let roomy = roomy_domain(stencil);
    [I, J, K].map(|axis| {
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
        let first = if axis == K { summary.least_levels.max(1) } else { 1 };
        let (mut least, mut size) = (first, first);
        while size < (least + SIZES_IN_A_ROW).min(first + MOST_TRIALS) {
            if !suffices(size) {
                least = size + 1;
            }
            size += 1;
        }
        least
    })
}
