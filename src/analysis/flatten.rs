//! Turns the statement tree into steps for one domain.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::step::{Action, Guard, Stage, Step};
use crate::ir::{
    Access, Axes, Block, Bound, Cuboid, DType, Diagnostic, Expr, Field, FieldId, I, J, K, Level,
    Node, Op, Order, Position, Region, Span, Stencil, Stmt, StmtKind,
};

/// An argument that is the same storage as another, whose origin is `shift` further back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Alias {
    pub field: FieldId,
    pub same_as: FieldId,
    pub shift: [i32; 3],
}

#[derive(Clone)]
struct Mask {
    guards: Vec<Guard>,
    bounds: Cuboid,
}

struct Flattener {
    body: Body,
    aliases: FxHashMap<FieldId, Alias>,
    order: Order,
    levels: Range<i64>,
    /// Whether the start and the end of the interval are known only at run time.
    open_ends: [bool; 2],
}

pub(super) fn flatten(
    stencil: &Stencil,
    domain: [i64; 3],
    aliases: &[Alias],
) -> Result<Body, Diagnostic> {
    let body = Body { domain, fields: stencil.fields.clone(), stages: Vec::new() };
    let aliases = aliases.iter().map(|alias| (alias.field, *alias)).collect();
    let mut flattener =
        Flattener { body, aliases, order: Order::Parallel, levels: 0..0, open_ends: [false; 2] };
    let is_shared = |[a, b]: [FieldId; 2]| flattener.memory(a) == flattener.memory(b);
    if let Some(&([changed, _], span)) = stencil.distinct.iter().find(|pair| is_shared(pair.0)) {
        return Err(stencil.stale_argument(changed, span));
    }
    if !domain.contains(&0) {
        stencil.blocks.iter().try_for_each(|block| flattener.block(block))?;
    }
    Ok(flattener.body)
}

impl Flattener {
    fn block(&mut self, block: &Block) -> Result<(), Diagnostic> {
        let height = self.body.domain[K];
        let level = |bound: &Bound, otherwise| match bound {
            Bound::Constant(at) => at.resolve(height).clamp(0, height),
            Bound::RunTime(_) => otherwise,
        };
        let levels = level(&block.start, 0)..level(&block.end, height);
        if levels.is_empty() {
            return Ok(());
        }
        (self.order, self.levels) = (block.order, levels.clone());
        self.open_ends = [&block.start, &block.end].map(|bound| matches!(bound, Bound::RunTime(_)));
        let everywhere = Mask { guards: Vec::new(), bounds: Cuboid::ALL.with(K, levels.clone()) };
        let (mut steps, mut mask) = (Vec::new(), everywhere.clone());
        for (bound, is_start) in [(&block.start, true), (&block.end, false)] {
            if let Bound::RunTime(bound) = bound {
                let (dtype, span) = (bound.dtype.widened(), bound.span);
                let operands =
                    vec![Expr::level(span).cast(dtype), self.fixed(bound, block).cast(dtype)];
                let below = Expr::apply(Op::Less, operands, DType::Bool, span);
                let field = self.condition("below_bound", &below, &everywhere, span, &mut steps);
                mask.guards.push(Guard { mask: field, expected: !is_start });
            }
        }
        self.statements(&block.body, &mask, &everywhere, &mut steps)?;
        self.body.stages.push(Stage { order: block.order, levels, steps });
        Ok(())
    }

    /// A run-time bound as it is before the block, even if the block changes what it reads.
    fn fixed(&mut self, bound: &Expr, block: &Block) -> Expr {
        let mut written = FxHashSet::default();
        block.walk(&mut |node| {
            if let Node::Write(target) = node {
                written.insert(self.memory(target.field));
            }
        });
        let changes =
            |expr: &Expr| expr.as_read().is_some_and(|read| written.contains(&read.field));
        if !self.expr(bound).any(&changes) {
            return bound.clone();
        }
        let field = self
            .body
            .fields
            .push(Field { axes: Axes::IJ, ..Field::internal("bound", bound.dtype, bound.span) });
        let copy = Access::here(field, bound.span);
        let action = Action::Assign(copy.clone(), self.expr(bound));
        let steps = vec![Step::new(action, Vec::new(), Cuboid::ALL.with(K, 0..1), bound.span)];
        self.body.stages.push(Stage { order: Order::Forward, levels: 0..1, steps });
        Expr::read(copy, bound.dtype)
    }

    /// The field that stands for all that share the storage of `field`.
    fn memory(&self, field: FieldId) -> FieldId {
        self.aliases.get(&field).map_or(field, |alias| alias.same_as)
    }

    /// Whether only the running stencil can tell if a constant K offset stays inside its field.
    /// Such an offset counts as computed.
    fn is_unchecked(&self, access: &Access, offset: i32) -> bool {
        let height = self.body.domain[K];
        let leaves_domain = |levels: Range<i64>| {
            let (first, last) = (levels.start + i64::from(offset), levels.end + i64::from(offset));
            !levels.is_empty() && (first < 0 || last > height)
        };
        let is_shielded = !self.body.fields[access.field].is_argument()
            && leaves_domain(self.levels.clone())
            && !leaves_domain(access.matters_on.within(self.levels.clone()));
        is_shielded || offset != 0 && self.open_ends[usize::from(offset > 0)]
    }

    fn adjust(&self, access: &mut Access) {
        if access.level.as_offset().is_some_and(|offset| self.is_unchecked(access, offset)) {
            access.level = Level::Relative(access.level.amount(access.span).into());
        }
        if let Some(&Alias { same_as, shift, .. }) = self.aliases.get(&access.field) {
            access.field = same_as;
            access.offset = [I, J].map(|axis| access.offset[axis] + shift[axis]);
            access.level = access.level.then(&Level::Offset(shift[K]), access.span);
        }
    }

    fn expr(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.rewrite(&mut |access| self.adjust(access));
        expr
    }

    /// Adds a step that fixes `condition` in a new mask, and returns the mask.
    fn condition(
        &mut self,
        name: &str,
        condition: &Expr,
        mask: &Mask,
        span: Span,
        steps: &mut Vec<Step>,
    ) -> FieldId {
        let field = self.body.fields.push(Field::internal(name, DType::Bool, span));
        let action = Action::Assign(Access::here(field, span), self.expr(condition));
        steps.push(Step::new(action, mask.guards.clone(), mask.bounds, span));
        field
    }

    /// `mask` with room for another guard. Many guards are folded into one, so that the cost of a
    /// step does not grow with its depth.
    fn with_room(&mut self, mask: &Mask, span: Span, steps: &mut Vec<Step>) -> Mask {
        const MOST_GUARDS: usize = 16;
        if mask.guards.len() < MOST_GUARDS {
            return mask.clone();
        }
        // Selections, because an inner mask is defined only where the outer ones pass.
        let all_pass = mask.guards.iter().rfold(Expr::literal(true, span), |inner, guard| {
            let mut test = Expr::read(Access::here(guard.mask, span), DType::Bool);
            if !guard.expected {
                test = Expr::apply(Op::Not, vec![test], DType::Bool, span);
            }
            let operands = vec![test, inner, Expr::literal(false, span)];
            Expr::apply(Op::Select, operands, DType::Bool, span)
        });
        let unguarded = Mask { guards: Vec::new(), ..*mask };
        let field = self.condition("in_branch", &all_pass, &unguarded, span, steps);
        Mask { guards: vec![Guard { mask: field, expected: true }], ..unguarded }
    }

    /// `unmasked` is what remains of `mask` outside all branches and regions.
    fn statements(
        &mut self,
        body: &[Stmt],
        mask: &Mask,
        unmasked: &Mask,
        steps: &mut Vec<Step>,
    ) -> Result<(), Diagnostic> {
        for Stmt { kind, span } in body {
            match kind {
                StmtKind::Assign(target, value) => {
                    let (mut target, mut bounds) = (target.clone(), mask.bounds);
                    target.rewrite(&mut |access| self.adjust(access));
                    if self.body.fields[target.field].is_argument() {
                        bounds = bounds.intersection(Cuboid::of_size(self.body.domain));
                    }
                    steps.push(Step::new(
                        Action::Assign(target, self.expr(value)),
                        mask.guards.clone(),
                        bounds,
                        *span,
                    ));
                }
                StmtKind::If { condition, then, otherwise } => {
                    let field = self.condition("condition", condition, mask, *span, steps);
                    let outer = self.with_room(mask, *span, steps);
                    for (branch, expected) in [(then, true), (otherwise, false)] {
                        let mut inner = outer.clone();
                        inner.guards.push(Guard { mask: field, expected });
                        self.statements(branch, &inner, unmasked, steps)?;
                    }
                }
                StmtKind::While { head: before, condition, body: inside, passes } => {
                    let inner = Mask { guards: Vec::new(), bounds: mask.bounds };
                    let (mut head, mut body) = (Vec::new(), Vec::new());
                    self.statements(before, &inner, &inner, &mut head)?;
                    self.statements(inside, &inner, &inner, &mut body)?;
                    let condition = self.expr(condition);
                    let action = Action::Loop { head, condition, body, passes: *passes };
                    steps.push(Step::new(action, mask.guards.clone(), mask.bounds, *span));
                    self.check_independent(&steps[steps.len() - 1..])?;
                }
                StmtKind::Unrolled(inside) => {
                    let first = steps.len();
                    self.statements(inside, mask, mask, steps)?;
                    self.check_independent(&steps[first..])?;
                }
                StmtKind::Region(Region(ranges), inside) => {
                    let mut region = Cuboid::ALL;
                    for (axis, (start, end)) in ranges.iter().enumerate() {
                        let side = |at: &Option<Position>, open| {
                            at.map_or(open, |at| at.resolve(self.body.domain[axis]))
                        };
                        region =
                            region.with(axis, side(start, -Cuboid::FAR)..side(end, Cuboid::FAR));
                    }
                    let inner = Mask { bounds: mask.bounds.intersection(region), ..mask.clone() };
                    self.statements(inside, &inner, unmasked, steps)?;
                }
                StmtKind::Unmasked(inside) => self.statements(inside, unmasked, unmasked, steps)?,
            }
        }
        Ok(())
    }

    /// Points loop by themselves, so none may look at what another is changing.
    fn check_independent(&self, in_loop: &[Step]) -> Result<(), Diagnostic> {
        let written: FxHashMap<_, _> =
            in_loop.iter().flat_map(Step::writes).map(|write| (write.field, write.span)).collect();
        let height = self.levels.end - self.levels.start;
        for read in in_loop.iter().flat_map(Step::reads) {
            let Some(&write) = written.get(&read.field) else { continue };
            let offset = match read.level {
                _ if read.is_sideways() => "a horizontal offset",
                Some(0) => continue,
                // No point of the loop writes a level outside its interval.
                Some(offset) if i64::from(offset).abs() >= height => continue,
                _ if self.order == Order::Parallel && height > 1 => {
                    "another level in a PARALLEL computation"
                }
                _ => continue,
            };
            let name = &self.body.fields[read.field].name;
            let message = format!("this loop writes `{name}` and reads it at {offset}");
            return Err(Diagnostic::error(read.span, message).label(write, "written here").note(
                "each point loops by itself, so its neighbours are at no defined pass; \
                read a copy made before the loop",
            ));
        }
        Ok(())
    }
}
