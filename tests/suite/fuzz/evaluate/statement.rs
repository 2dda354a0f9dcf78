//! Statements: each finishes at all points before the next starts, and reads before it stores.

use std::rc::Rc;

use super::expression::{Place, Reader};
use super::{Binding, Frame, Machine, Mask, Outcome, Values};
use crate::fuzz::array::Array;
use crate::fuzz::tree::{Access, Expr, Position, Span, Statement};
use crate::fuzz::value::{FALSE, TRUE, UNDEFINED, Value};

/// All that a store needs to read.
struct Store<'a> {
    target: &'a Access,
    places: Vec<Place>,
    values: Values,
}

impl Machine {
    pub(super) fn block<'t>(&mut self, frame: &mut Frame<'t>, mask: &Mask, body: &'t [Statement]) {
        for statement in body {
            let mask =
                &frame.jumps.last().map_or_else(|| mask.clone(), |[_, gone]| mask.unless(&gone.0));
            match &frame.outcome {
                None => self.statement(frame, mask, statement),
                // The language leaves open what a neighbour sees of a point that has returned.
                Some(Outcome { returned, .. }) => {
                    let blur = |runs: Value, gone: Value| gone.select(UNDEFINED, TRUE).and(runs);
                    let mask = mask.combine(&returned.0, blur);
                    self.statement(frame, &mask, statement);
                }
            }
        }
    }

    fn statement<'t>(&mut self, frame: &mut Frame<'t>, mask: &Mask, statement: &'t Statement) {
        match statement {
            Statement::Declare { name, annotation, shape, value } => {
                let values = self.value(frame, mask, value);
                frame.names.entry(name).or_insert_with(|| {
                    let ty = annotation.unwrap_or(values.ty);
                    self.allocate(Array::full(ty, *shape, frame.bounds.clone(), UNDEFINED))
                });
                self.store_each(frame, mask, &[Access::bare(name, *shape)], vec![values]);
            }
            Statement::Assign(targets, values) => self.assign(frame, mask, targets, values),
            Statement::Update(target, operator, value) => {
                let reader = self.reader(frame, mask, [value]);
                let stores = stores(&reader, target, |component| {
                    reader
                        .read(target, component)
                        .binary(*operator, &reader.value(value, component))
                });
                stores.into_iter().for_each(|store| self.store(frame, mask, store));
            }
            Statement::If(condition, chosen, otherwise) => {
                let condition = self.value(frame, mask, condition).cells;
                self.block(frame, &mask.and(&condition), chosen);
                self.block(frame, &mask.unless(&condition), otherwise);
            }
            Statement::While(condition, body) => self.while_loop(frame, mask, condition, body),
            Statement::For { counter, bounds, step, body } => {
                self.for_loop(frame, mask, (counter, bounds, *step), body)
            }
            Statement::Break | Statement::Continue => {
                let jumps = frame.jumps.last_mut().expect("a jump is in a loop");
                for met in &mut jumps[usize::from(matches!(statement, Statement::Continue))..] {
                    *met = met.combine(&mask.0, Value::or);
                }
            }
            Statement::Horizontal(regions, body) => {
                for region in regions {
                    self.block(frame, &mask.and(&self.inside(region)), body);
                }
            }
            Statement::Return(results) => self.give_back(frame, mask, results),
        }
    }

    fn assign<'t>(
        &mut self,
        frame: &Frame<'t>,
        mask: &Mask,
        targets: &'t [Access],
        values: &'t [Expr],
    ) {
        if let [Expr::Call(call)] = values {
            let Outcome { returned, results } = self.call(frame, mask, call);
            let mask = if targets.len() == 1 { &mask.and(&returned.0) } else { mask };
            return self.store_each(frame, mask, targets, results);
        }
        let reader = self.reader(frame, mask, values);
        let stores: Vec<_> = (targets.iter().zip(values))
            .flat_map(|(target, value)| stores(&reader, target, |at| reader.value(value, at)))
            .collect();
        stores.into_iter().for_each(|store| self.store(frame, mask, store));
    }

    fn give_back<'t>(&mut self, frame: &mut Frame<'t>, mask: &Mask, results: &'t [Expr]) {
        let reader = self.reader(frame, mask, results);
        let new: Vec<_> = results.iter().map(|result| reader.value(result, &[])).collect();
        let Outcome { returned, results } = frame.outcome.get_or_insert_with(|| Outcome {
            returned: Mask(vec![FALSE; self.points.len()]),
            results: new.iter().map(|values| self.uniform(values.ty, UNDEFINED)).collect(),
        });
        let returning = mask.unless(&returned.0);
        for (result, new) in results.iter_mut().zip(&new) {
            *result = Values::select(&returning.0, new, result);
        }
        *returned = returned.combine(&mask.0, Value::or);
        for binding in frame.names.values_mut() {
            if let Binding::Field { callers: Some(callers), .. } = binding {
                *callers = callers.unless(&returned.0);
            }
        }
    }

    fn inside(&self, region: &[Span; 2]) -> Vec<Value> {
        let covers = |axis: usize, at: i64| {
            let index = |position| match position {
                Position::First(offset) => offset,
                Position::Last(offset) => self.domain[axis] - 1 + offset,
            };
            match region[axis] {
                Span::At(position) => at == index(position),
                Span::Between(start, end) => {
                    start.is_none_or(|start| at >= index(start))
                        && end.is_none_or(|end| at < index(end))
                }
            }
        };
        self.points.iter().map(|&[i, j, _]| (covers(0, i) && covers(1, j)).into()).collect()
    }

    fn store_each(&mut self, frame: &Frame, mask: &Mask, targets: &[Access], values: Vec<Values>) {
        let reader = self.reader(frame, mask, []);
        let stores: Vec<_> = (targets.iter().zip(values))
            .map(|(target, values)| Store { target, places: reader.places(target, &[]), values })
            .collect();
        stores.into_iter().for_each(|store| self.store(frame, mask, store));
    }

    fn store(&mut self, frame: &Frame, mask: &Mask, Store { target, places, values }: Store) {
        let Binding::Field { array, callers } = &frame.names[&target.name] else {
            unreachable!("a parameter that changes is a field or a copy")
        };
        let mask = callers.as_ref().map_or_else(|| mask.clone(), |callers| mask.and(&callers.0));
        let is_argument = *array < self.arguments;
        let array = Rc::make_mut(&mut self.memory[*array]);
        for (n, &[i, j, _]) in self.points.iter().enumerate() {
            let in_domain = (0..self.domain[0]).contains(&i) && (0..self.domain[1]).contains(&j);
            if mask.0[n] == FALSE || (is_argument && !in_domain) {
                continue;
            }
            match places[n].known() {
                Ok((level, data)) => array.write([i, j, level], &data, mask.0[n], values.cells[n]),
                // Whatever it may have hit is unknown from now on.
                Err(unknown) => {
                    for data in target.shape.components() {
                        let levels = array.bounds[2].clone();
                        for level in levels.filter(|&level| places[n].may_be(level, &data)) {
                            array.write([i, j, level], &data, TRUE, unknown);
                        }
                    }
                }
            }
        }
    }
}

/// One store, or one for each component if the target stands for them all.
fn stores<'a>(
    reader: &Reader,
    target: &'a Access,
    value: impl Fn(&[i64]) -> Values,
) -> Vec<Store<'a>> {
    let components = if target.data.is_empty() { target.shape.components() } else { vec![vec![]] };
    let store =
        |at: &Vec<_>| Store { target, places: reader.places(target, at), values: value(at) };
    components.iter().map(store).collect()
}
