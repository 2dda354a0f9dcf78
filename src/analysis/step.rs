//! Statements with their branches and regions turned into masks and boxes.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::ir::{Access, Axes, BoxSet, Cuboid, Expr, FieldId, I, J, K, Order, Passes, Span};

/// One interval of one computation.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub order: Order,
    /// Some of those of the domain, at least one.
    pub levels: Range<i64>,
    pub steps: Vec<Step>,
}

/// Finishes at all its points, of one level in a sweep, before the next step starts.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub action: Action,
    /// The conditions of the enclosing branches, outermost first. The first may stand for many.
    pub guards: Vec<Guard>,
    /// Where it may have an effect: its region and levels, and the domain if it writes an argument.
    /// It lies within the levels of the stage, and within the bounds of a loop around it.
    pub bounds: Cuboid,
    /// The part of `bounds` where its result is needed.
    pub points: BoxSet,
    /// Every access, each once, including those of masks and inside a loop.
    /// Whoever changes the action, guards or bounds calls [`Step::list_touches`].
    pub touches: Vec<Touch>,
    /// Whether nothing that its target held before is read after it.
    pub starts_afresh: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    /// With the invariants of [`StmtKind::Assign`](crate::ir::StmtKind::Assign).
    Assign(Access, Expr),
    /// Each point repeats `head`, the test and `body` by itself. The inner steps have guards and
    /// bounds of their own, but no `points`.
    Loop {
        head: Vec<Step>,
        /// A bool.
        condition: Expr,
        body: Vec<Step>,
        passes: Passes,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Guard {
    /// A bool field without data dimensions.
    pub mask: FieldId,
    pub expected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Touch {
    pub field: FieldId,
    pub offset: [i32; 2],
    /// The K offset; `None` if the level is computed.
    pub level: Option<i32>,
    /// Whether a data index is computed.
    pub picks_component: bool,
    pub writes: bool,
    /// The points that make this access.
    pub bounds: Cuboid,
    pub span: Span,
}

impl Touch {
    pub fn new(access: &Access, writes: bool, bounds: Cuboid) -> Self {
        Self {
            field: access.field,
            offset: access.offset,
            level: access.level.as_offset(),
            picks_component: access.data.iter().any(|index| index.constant().is_none()),
            writes,
            bounds,
            span: access.span,
        }
    }

    /// The elements that `points` touch, in a field with `axes`. A missing axis has one element.
    pub fn cells(&self, points: &BoxSet, axes: Axes) -> BoxSet {
        let shift = [self.offset[I], self.offset[J], self.level.unwrap_or(0)];
        let mut cells = points.within(self.bounds).shifted(shift.map(i64::from));
        if self.level.is_none() {
            cells = cells.with(K, Cuboid::ALL.range(K));
        }
        (0..3).filter(|&axis| !axes.has(axis)).fold(cells, |cells, axis| cells.with(axis, 0..1))
    }

    /// Whether the level or the component is known only at run time.
    pub fn is_computed(&self) -> bool {
        self.level.is_none() || self.picks_component
    }

    pub fn is_sideways(&self) -> bool {
        self.offset != [0, 0]
    }
}

impl Step {
    pub fn new(action: Action, guards: Vec<Guard>, bounds: Cuboid, span: Span) -> Self {
        let points = bounds.into();
        let mut step = Self {
            action,
            guards,
            bounds,
            points,
            touches: Vec::new(),
            starts_afresh: false,
            span,
        };
        step.list_touches();
        step
    }

    pub fn reads(&self) -> impl Iterator<Item = &Touch> {
        self.touches.iter().filter(|touch| !touch.writes)
    }

    pub fn writes(&self) -> impl Iterator<Item = &Touch> {
        self.touches.iter().filter(|touch| touch.writes)
    }

    /// Changes every access, except to masks.
    pub fn rewrite(&mut self, visit: &mut impl FnMut(&mut Access)) {
        match &mut self.action {
            Action::Assign(target, value) => {
                target.rewrite(visit);
                value.rewrite(visit);
            }
            Action::Loop { head, condition, body, .. } => {
                condition.rewrite(visit);
                head.iter_mut().chain(body).for_each(|step| step.rewrite(visit));
            }
        }
        self.list_touches();
    }

    /// Changes where it runs, also inside a loop.
    pub fn relocate(&mut self, change: &impl Fn(Cuboid) -> Cuboid) {
        if let Action::Loop { head, body, .. } = &mut self.action {
            head.iter_mut().chain(body).for_each(|inner| inner.relocate(change));
        }
        self.bounds = change(self.bounds);
        self.points = self.points.iter().map(change).collect();
        self.list_touches();
    }

    pub fn confine(&mut self, area: Cuboid) {
        self.relocate(&|cells| cells.intersection(area));
    }

    /// Visits every expression, also inside a loop.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        match &self.action {
            Action::Assign(target, value) => {
                target.indices().chain([value]).for_each(|x| x.walk(visit))
            }
            Action::Loop { head, condition, body, .. } => {
                condition.walk(visit);
                head.iter().chain(body).for_each(|step| step.walk(visit));
            }
        }
    }

    pub fn list_touches(&mut self) {
        self.touches = self.find_touches();
    }

    pub(super) fn find_touches(&self) -> Vec<Touch> {
        let touch = |access: &Access, writes| Touch::new(access, writes, self.bounds);
        let masks = self.guards.iter().map(|guard| Access::here(guard.mask, self.span));
        let mut touches: Vec<_> = masks.map(|mask| touch(&mask, false)).collect();
        let mut note_read =
            |expr: &Expr| touches.extend(expr.as_read().map(|read| touch(read, false)));
        match &self.action {
            Action::Assign(target, _) => {
                self.walk(&mut note_read);
                touches.push(touch(target, true));
            }
            Action::Loop { head, condition, body, .. } => {
                condition.walk(&mut note_read);
                touches.extend(head.iter().chain(body).flat_map(|step| &step.touches));
            }
        }
        let mut seen = FxHashSet::default();
        touches.retain(|t| {
            seen.insert((t.field, t.offset, t.level, t.picks_component, t.writes, t.bounds))
        });
        touches
    }
}
