//! The execution model, step by step and row by row on the host.
//!
//! This is the oracle for the GPU path, so it fuses, recomputes and reorders nothing.

mod cells;
mod row;

use rustc_hash::FxHashSet;

use crate::analysis::{Action, Body, Step};
use crate::ir::*;
pub(crate) use cells::Cells;
use cells::Grid;
use row::Row;

/// Long enough to amortise the interpreter, short enough to stay in the first-level cache.
const ROW_POINTS: i64 = 512;

pub(crate) enum Fault {
    /// The `while` loop at this place did not end.
    EndlessLoop(Span),
    /// A temporary of this many bytes.
    OutOfMemory(u64),
}

/// The elements of an argument, and the index of the domain's first point in them.
pub(crate) type Argument<'a> = (&'a mut Cells, [i64; 3]);

/// A stencil on one domain, ready to run.
pub(crate) struct Executable {
    body: Body,
    /// The box of each temporary that is used.
    extents: Vec<Option<Cuboid>>,
    /// For each field, the number of the last step or sweep that touches it.
    last_use: Vec<usize>,
    loop_limit: u32,
}

fn touched(steps: &[Step]) -> FxHashSet<FieldId> {
    steps.iter().flat_map(|step| &step.touches).map(|touch| touch.field).collect()
}

impl Executable {
    pub fn new(body: Body, loop_limit: u32) -> Self {
        let extent = |(field, reach): (&Field, crate::analysis::Reach)| {
            reach.of_temporary(field, body.domain[K]).filter(|_| !field.is_argument())
        };
        let extents = body.fields.iter().zip(body.reach()).map(extent).collect();
        let mut last_use = vec![0; body.fields.len()];
        for (unit, (_, steps)) in body.units().enumerate() {
            touched(steps).into_iter().for_each(|field| last_use[field] = unit);
        }
        Self { body, extents, last_use, loop_limit }
    }

    /// `arguments` is by field, and `None` for those that are unused or aliases of another.
    pub fn run(&self, arguments: Vec<Option<Argument>>, scalars: &[Scalar]) -> Result<(), Fault> {
        let mut grids: Vec<_> = arguments
            .into_iter()
            .map(|x| x.map(|(cells, origin)| Grid::borrowed(cells, origin)))
            .collect();
        grids.resize_with(self.body.fields.len(), || None);
        let mut machine =
            Machine { fields: &self.body.fields, grids, scalars, loop_limit: self.loop_limit };
        for (unit, (stage, steps)) in self.body.units().enumerate() {
            let temporaries: Vec<_> =
                touched(steps).into_iter().filter_map(|id| Some((id, self.extents[id]?))).collect();
            for &(id, extent) in &temporaries {
                if machine.grids[id].is_none() {
                    machine.grids[id] = Some(
                        Grid::temporary(&self.body.fields[id], extent)
                            .map_err(Fault::OutOfMemory)?,
                    );
                }
            }
            let mut level = |k: i64| steps.iter().try_for_each(|step| machine.step(step, k..k + 1));
            match stage.order {
                Order::Forward => stage.levels.clone().try_for_each(&mut level)?,
                Order::Backward => stage.levels.clone().rev().try_for_each(&mut level)?,
                Order::Parallel => machine.step(&steps[0], stage.levels.clone())?,
            }
            for (id, _) in temporaries.into_iter().filter(|&(id, _)| self.last_use[id] == unit) {
                machine.grids[id] = None;
            }
        }
        Ok(())
    }
}

/// Consecutive points along I.
#[derive(Clone, Copy)]
struct Strip {
    start: [i64; 3],
    len: usize,
}

/// The elements that the points of a strip access.
struct Address {
    field: FieldId,
    i: i64,
    j: i64,
    level: Index,
    /// One for each data dimension.
    data: Vec<Index>,
}

enum Index {
    Same(i64),
    Each(Vec<i64>),
}

struct Store {
    address: Address,
    values: Row,
    /// Which points store; `None` for all.
    active: Option<Vec<bool>>,
}

struct Machine<'a> {
    fields: &'a [Field],
    grids: Vec<Option<Grid<'a>>>,
    scalars: &'a [Scalar],
    loop_limit: u32,
}

impl Machine<'_> {
    fn step(&mut self, step: &Step, levels: std::ops::Range<i64>) -> Result<(), Fault> {
        // A statement reads everything before it stores anything.
        let elsewhere = step.reads().filter(|read| read.is_sideways() || read.level != Some(0));
        let reads_own_target = matches!(&step.action, Action::Assign(target, _)
            if elsewhere.map(|read| read.field).any(|field| field == target.field));
        let mut waiting = Vec::new();
        for area in step.points.iter() {
            for j in area.range(J) {
                for k in levels.clone() {
                    for i in area.range(I).step_by(ROW_POINTS as usize) {
                        let strip = Strip {
                            start: [i, j, k],
                            len: (area.end[I] - i).min(ROW_POINTS) as usize,
                        };
                        match self.on_strip(step, strip, None, None)? {
                            Some(store) if reads_own_target => waiting.push(store),
                            Some(store) => self.store(&store),
                            None => {}
                        }
                    }
                }
            }
        }
        waiting.iter().for_each(|store| self.store(store));
        Ok(())
    }

    /// Runs `step` at the `active` points of a strip, except for the store that it returns.
    /// `passes` counts for each point the passes of the loops that it is in.
    fn on_strip(
        &mut self,
        step: &Step,
        strip: Strip,
        mut active: Option<Vec<bool>>,
        passes: Option<&mut [u32]>,
    ) -> Result<Option<Store>, Fault> {
        let point =
            |lane: usize| Cuboid::of_size([1; 3]).shifted(strip.start).shifted([lane as i64, 0, 0]);
        if !step.bounds.contains(point(0).hull(point(strip.len - 1))) {
            restrict(&mut active, (0..strip.len).map(|lane| step.bounds.contains(point(lane))));
        }
        for guard in &step.guards {
            let mask = self.read(&Access::here(guard.mask, step.span), strip);
            restrict(&mut active, mask.truths().map(|truth| truth == guard.expected));
        }
        if active.as_ref().is_some_and(|active| !active.contains(&true)) {
            return Ok(None);
        }
        let (head, condition, body) = match &step.action {
            Action::Assign(target, value) => {
                return Ok(Some(Store {
                    address: self.address(target, strip),
                    values: self.eval(value, strip),
                    active,
                }));
            }
            Action::Loop { head, condition, body } => (head, condition, body),
        };
        let mut own = vec![0; strip.len];
        let passes = passes.unwrap_or(&mut own);
        loop {
            self.in_loop(head, strip, &active, passes)?;
            restrict(&mut active, self.eval(condition, strip).truths());
            let looping =
                active.iter().flatten().zip(passes.iter_mut()).filter(|(active, _)| **active);
            match looping
                .map(|(_, passes)| std::mem::replace(passes, passes.saturating_add(1)))
                .max()
            {
                None => return Ok(None),
                Some(passes) if passes >= self.loop_limit => {
                    return Err(Fault::EndlessLoop(step.span));
                }
                Some(_) => self.in_loop(body, strip, &active, passes)?,
            }
        }
    }

    fn in_loop(
        &mut self,
        steps: &[Step],
        strip: Strip,
        active: &Option<Vec<bool>>,
        passes: &mut [u32],
    ) -> Result<(), Fault> {
        for step in steps {
            if let Some(store) = self.on_strip(step, strip, active.clone(), Some(passes))? {
                self.store(&store);
            }
        }
        Ok(())
    }

    fn eval(&self, expr: &Expr, strip: Strip) -> Row {
        match &expr.kind {
            ExprKind::Literal(value) => Row::filled(*value, strip.len),
            ExprKind::Scalar(id) => Row::filled(self.scalars[*id], strip.len),
            ExprKind::Level => Row::filled(Scalar::from(strip.start[K]), strip.len),
            ExprKind::Read(access) => self.read(access, strip),
            ExprKind::Apply(op, operands) => row::apply(
                *op,
                expr.dtype,
                operands.iter().map(|operand| self.eval(operand, strip)),
            ),
        }
    }

    fn address(&self, access: &Access, strip: Strip) -> Address {
        let index = |expr: &Expr, from: i64| match expr.constant() {
            Some(value) => Index::Same(value.integer().saturating_add(from)),
            None => Index::Each(
                self.eval(expr, strip).integers().iter().map(|x| x.saturating_add(from)).collect(),
            ),
        };
        let [i, j, k] = strip.start;
        let level = match &access.level {
            Level::Offset(offset) => Index::Same(k + i64::from(*offset)),
            Level::Relative(offset) => index(offset, k),
            Level::Absolute(level) => index(level, 0),
        };
        let data = access.data.iter().map(|expr| index(expr, 0)).collect();
        Address {
            field: access.field,
            i: i + i64::from(access.offset[I]),
            j: j + i64::from(access.offset[J]),
            level,
            data,
        }
    }

    fn read(&self, access: &Access, strip: Strip) -> Row {
        let field = &self.fields[access.field];
        match &self.grids[access.field] {
            Some(grid) => grid.load(field, &self.address(access, strip), strip.len),
            // Only a region that no point of a loop reaches reads it.
            None => Row::filled(Scalar::zero(field.dtype), strip.len),
        }
    }

    fn store(&mut self, store: &Store) {
        if let Some(grid) = &mut self.grids[store.address.field] {
            grid.store(&self.fields[store.address.field], store);
        }
    }
}

fn restrict(active: &mut Option<Vec<bool>>, allowed: impl Iterator<Item = bool>) {
    match active {
        Some(active) => {
            active.iter_mut().zip(allowed).for_each(|(active, allowed)| *active &= allowed)
        }
        None => *active = Some(allowed.collect()),
    }
}
