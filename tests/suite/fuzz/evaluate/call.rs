//! Calls of functions, and the three ways to pass an argument: by name, as a copy, as a formula.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Binding, Frame, Machine, Mask, Outcome, Values};
use crate::fuzz::array::{Array, Point};
use crate::fuzz::tree::{Call, Expr, FARTHEST_LEVEL, Function, Name, Shape};
use crate::fuzz::value::{Type, Value};

/// An argument that is a function of the point, and of what the fields held at the call.
pub struct Formula<'t> {
    expr: &'t Expr,
    machine: Machine,
    frame: Frame<'t>,
    levels: RefCell<BTreeMap<i64, Rc<Array>>>,
}

impl Formula<'_> {
    pub fn ty(&self) -> Type {
        self.on_level(self.machine.bounds[2].start).ty
    }

    pub fn at(&self, point: Point) -> Value {
        self.on_level(point[2]).read(point, &[])
    }

    /// Its value in the column of a point, if no level that the point can ask for has another.
    /// Nothing then has to compute the level, nor needs a halo for that.
    pub fn whatever_the_level(&self, [i, j, k]: Point) -> Option<Value> {
        let own = self.at([i, j, k]);
        let mut levels = k.min(0) - FARTHEST_LEVEL..=k.max(self.machine.domain[2]) + FARTHEST_LEVEL;
        let is_known = !matches!(own, Value::Unknown(_));
        (is_known && levels.all(|level| own.admits(self.at([i, j, level])))).then_some(own)
    }

    fn on_level(&self, level: i64) -> Rc<Array> {
        let compute = || {
            let mut machine = self.machine.clone();
            machine.move_to(level..level + 1);
            let values = machine.value(&self.frame, &machine.everywhere(), self.expr);
            Rc::new(machine.array_of(values))
        };
        self.levels.borrow_mut().entry(level).or_insert_with(compute).clone()
    }
}

impl Machine {
    /// The body runs at every point, since a neighbour may read its locals. The caller's `mask`
    /// only limits what it does to the caller's fields.
    pub(super) fn call<'t>(&mut self, caller: &Frame<'t>, mask: &Mask, call: &'t Call) -> Outcome {
        let (function, used) = (&*call.function, self.memory.len());
        let pass = |(name, argument)| (name, self.pass(caller, mask, function, name, argument));
        let names = function.parameters.iter().zip(&call.arguments).map(pass).collect();
        let mut frame =
            Frame { names, bounds: self.bounds.clone(), outcome: None, jumps: Vec::new() };
        self.block(&mut frame, &self.everywhere(), &function.body);
        self.memory.truncate(used);
        frame.outcome.expect("every function has a `return`")
    }

    fn pass<'t>(
        &mut self,
        caller: &Frame<'t>,
        mask: &Mask,
        function: &Function,
        parameter: &Name,
        argument: &'t Expr,
    ) -> Binding<'t> {
        let (assigned, updated) = (function.assigns(parameter), function.updates(parameter));
        match argument.field_name().filter(|_| !assigned).map(|name| &caller.names[name]) {
            Some(Binding::Field { array, callers }) if updated => {
                let callers = callers.as_ref().map_or_else(|| mask.clone(), |x| x.and(&mask.0));
                Binding::Field { array: *array, callers: Some(callers) }
            }
            Some(binding) => binding.clone(),
            // An argument that changes a field cannot be read at another point, so a copy serves.
            None if assigned || updated || !argument.updated_fields().is_empty() => {
                let values = self.value(caller, mask, argument);
                self.allocate(self.array_of(values))
            }
            None => Binding::Formula(Rc::new(Formula {
                expr: argument,
                machine: self.clone(),
                frame: caller.clone(),
                levels: RefCell::default(),
            })),
        }
    }

    pub(super) fn array_of(&self, Values { ty, cells }: Values) -> Array {
        Array { ty, shape: Shape::VOLUME, bounds: self.bounds.clone(), cells }
    }
}
