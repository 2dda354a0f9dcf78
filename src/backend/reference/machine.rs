//! The execution model, step by step and row by row.

use index_vec::index_vec;
use rustc_hash::FxHashSet;

use super::grid::{Address, Grid, Index, Store};
use super::row::{self, Row};
use crate::analysis::{Action, Body, Step};
use crate::backend::host::Locked;
use crate::backend::{Request, fault};
use crate::ir::{
    Access, ByField, Cuboid, Expr, ExprKind, Field, FieldId, Fields, I, J, K, Level, Order, Result,
    Scalar,
};
use crate::plan::Fault;

/// Long enough to amortise the interpreter, short enough to stay in the first-level cache.
pub(super) const ROW_POINTS: i64 = 512;

/// A stencil on one domain, ready to run.
pub(super) struct Interpreter {
    pub request: Request,
    /// The least bytes that it reads and writes.
    pub traffic: u64,
    /// The box of each temporary that is used.
    extents: ByField<Option<Cuboid>>,
    /// For each field, the number of the last step or sweep that touches it.
    last_use: ByField<usize>,
}

fn touched(steps: &[Step]) -> FxHashSet<FieldId> {
    steps.iter().flat_map(|step| &step.touches).map(|touch| touch.field).collect()
}

impl Interpreter {
    pub fn new(request: Request) -> Self {
        let body = &request.body;
        let extent = |(field, reach): (&Field, crate::analysis::Reach)| {
            reach.of_temporary(field, body.domain[K]).filter(|_| !field.is_argument())
        };
        let extents = body.fields.iter().zip(body.reach()).map(extent).collect();
        let mut last_use = index_vec![0; body.fields.len()];
        for (unit, (_, steps)) in body.units().enumerate() {
            touched(steps).into_iter().for_each(|field| last_use[field] = unit);
        }
        Self { traffic: body.least_traffic(), request, extents, last_use }
    }

    /// `arguments` are those that the call's shape has.
    pub fn interpret(&self, arguments: &Locked, scalars: &[Scalar]) -> Result<()> {
        let Request { body: body @ Body { fields, .. }, shape, .. } = &self.request;
        let mut grids: ByField<_> = fields.iter().map(|_| None).collect();
        for id in shape.given() {
            grids[id] = shape.arguments[id].map(|shape| Grid::borrowed(arguments.words(id), shape));
        }
        let mut machine = Machine { request: &self.request, fields, grids, scalars };
        for (unit, (stage, steps)) in body.units().enumerate() {
            let temporaries: Vec<_> =
                touched(steps).into_iter().filter_map(|id| Some((id, self.extents[id]?))).collect();
            for &(id, extent) in &temporaries {
                if machine.grids[id].is_none() {
                    machine.grids[id] = Some(Grid::temporary(&fields[id], extent)?);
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

struct Machine<'a, 'm> {
    request: &'a Request,
    fields: &'a Fields,
    grids: ByField<Option<Grid<'a, 'm>>>,
    scalars: &'a [Scalar],
}

impl Machine<'_, '_> {
    fn step(&mut self, step: &Step, levels: std::ops::Range<i64>) -> Result<()> {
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
    /// `passes` counts for each point the passes of the loops that it is in, and that may never end.
    fn on_strip(
        &mut self,
        step: &Step,
        strip: Strip,
        mut active: Option<Vec<bool>>,
        mut passes: Option<&mut [u32]>,
    ) -> Result<Option<Store>> {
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
        let (head, condition, body, most) = match &step.action {
            Action::Assign(target, value) => {
                return Ok(Some(Store {
                    address: self.address(target, strip),
                    values: self.eval(value, strip),
                    active,
                }));
            }
            Action::Loop { head, condition, body, passes } => {
                (head, condition, body, passes.most())
            }
        };
        if most.is_some() {
            loop {
                restrict(&mut active, self.eval(condition, strip).truths());
                if active.iter().flatten().all(|active| !active) {
                    return Ok(None);
                }
                self.in_loop(body, strip, &active, passes.as_deref_mut())?;
            }
        }
        let mut own = vec![0; strip.len];
        let passes = passes.unwrap_or(&mut own);
        loop {
            self.in_loop(head, strip, &active, Some(passes))?;
            restrict(&mut active, self.eval(condition, strip).truths());
            let looping =
                active.iter().flatten().zip(passes.iter_mut()).filter(|(active, _)| **active);
            match looping
                .map(|(_, passes)| std::mem::replace(passes, passes.saturating_add(1)))
                .max()
            {
                None => return Ok(None),
                Some(passes) if passes >= self.request.options.loop_limit => {
                    let Request { stencil, options, .. } = self.request;
                    return Err(fault::explain(Fault::Endless(step.span), stencil, *options));
                }
                Some(_) => self.in_loop(body, strip, &active, Some(passes))?,
            }
        }
    }

    fn in_loop(
        &mut self,
        steps: &[Step],
        strip: Strip,
        active: &Option<Vec<bool>>,
        mut passes: Option<&mut [u32]>,
    ) -> Result<()> {
        for step in steps {
            if let Some(store) =
                self.on_strip(step, strip, active.clone(), passes.as_deref_mut())?
            {
                self.store(&store);
            }
        }
        Ok(())
    }

    fn eval(&self, expr: &Expr, strip: Strip) -> Row {
        match &expr.kind {
            ExprKind::Literal(value) => Row::filled(*value, strip.len),
            ExprKind::Scalar(id) => Row::filled(self.scalars[id.index()], strip.len),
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
