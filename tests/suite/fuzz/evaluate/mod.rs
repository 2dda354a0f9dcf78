//! Runs a tree by the execution model, and knows nothing of extents.
//!
//! Every statement runs on one generous plane round the domain. What it reads from beyond an array
//! is poison, and harmless unless it reaches an argument.

mod call;
mod expression;
mod repeat;
mod statement;

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use call::Formula;

use super::array::{Array, Bounds, Point, points, widened};
use super::tree::{Bound, Expr, Interval, Literals, Name, Order, Program, Shape, Stencil, Step};
use super::value::{Binary, FALSE, Poison, TRUE, Type, Value};

/// The first of these that keeps the plane's own edge out of the results is used.
const MARGINS: [i64; 5] = [2, 4, 8, 16, 48];

/// The arrays after the call. The program's parameter `n` is the array at `passed[n]`.
pub fn evaluate(
    program: &Program,
    domain: [i64; 3],
    arrays: &[Array],
    passed: &[usize],
) -> Vec<Array> {
    let halo = arrays.iter().flat_map(|array| &array.bounds[..2]).map(|range| -range.start).max();
    let mut results = Vec::new();
    for margin in MARGINS.map(|margin| margin.max(halo.unwrap_or(0))) {
        let mut machine = Machine {
            literals: program.literals,
            domain,
            arguments: arrays.len(),
            memory: arrays.iter().cloned().map(Rc::new).collect(),
            bounds: widened(domain, [margin, margin, 0]),
            points: Vec::new(),
        };
        machine.stencil(&program.main, passed.iter().copied().map(Binding::field));
        results = machine.memory.drain(..arrays.len()).map(Rc::unwrap_or_clone).collect();
        let outside = Value::Unknown(Poison::Outside);
        if !results.iter().any(|array| array.cells.contains(&outside)) {
            break;
        }
    }
    results
}

#[derive(Clone)]
struct Machine {
    literals: Literals,
    domain: [i64; 3],
    /// So many arrays at the start of `memory` are written inside the domain only.
    arguments: usize,
    /// Copied on writing, which makes a snapshot cheap.
    memory: Vec<Rc<Array>>,
    /// The plane, on the levels that run together.
    bounds: Bounds,
    points: Vec<Point>,
}

/// One value for each of the machine's points.
#[derive(Clone)]
struct Values {
    ty: Type,
    cells: Vec<Value>,
}

/// For each of the machine's points, whether a statement runs there. That can be unknown.
#[derive(Clone)]
struct Mask(Vec<Value>);

impl Mask {
    fn combine(&self, other: &[Value], operation: impl Fn(Value, Value) -> Value) -> Self {
        Self(self.0.iter().zip(other).map(|(&own, &other)| operation(own, other)).collect())
    }

    fn and(&self, condition: &[Value]) -> Self {
        self.combine(condition, Value::and)
    }

    fn unless(&self, condition: &[Value]) -> Self {
        self.combine(condition, |own, condition| own.and(condition.negated()))
    }
}

#[derive(Clone)]
enum Binding<'t> {
    /// `callers` says where a function may change it: where it was passed, until a `return`.
    Field {
        array: usize,
        callers: Option<Mask>,
    },
    Formula(Rc<Formula<'t>>),
}

impl Binding<'_> {
    fn field(array: usize) -> Self {
        Self::Field { array, callers: None }
    }
}

/// One call of a stencil or function.
#[derive(Clone)]
struct Frame<'t> {
    names: HashMap<&'t Name, Binding<'t>>,
    /// Of its temporaries.
    bounds: Bounds,
    /// `None` before the first `return`.
    outcome: Option<Outcome>,
    /// For each of its loops that is running, where a `break` has been met, and where either jump.
    jumps: Vec<[Mask; 2]>,
}

#[derive(Clone)]
struct Outcome {
    returned: Mask,
    results: Vec<Values>,
}

impl Machine {
    fn move_to(&mut self, levels: Range<i64>) {
        self.bounds[2] = levels;
        self.points = points(self.bounds.clone());
    }

    fn everywhere(&self) -> Mask {
        Mask(vec![TRUE; self.points.len()])
    }

    fn allocate<'t>(&mut self, array: Array) -> Binding<'t> {
        self.memory.push(Rc::new(array));
        Binding::field(self.memory.len() - 1)
    }

    fn stencil<'t>(&mut self, stencil: &'t Stencil, arguments: impl Iterator<Item = Binding<'t>>) {
        let names = stencil.parameters.iter().map(|parameter| &parameter.name);
        self.move_to(0..self.domain[2]);
        let (names, bounds) = (names.zip(arguments).collect(), self.bounds.clone());
        let mut frame = Frame { names, bounds, outcome: None, jumps: Vec::new() };
        for temporary in &stencil.temporaries {
            let zeros = Array::full(temporary.ty, temporary.shape, frame.bounds.clone(), FALSE);
            frame.names.insert(&temporary.name, self.allocate(zeros));
        }
        for step in &stencil.steps {
            match step {
                Step::Computation(order, intervals) => {
                    intervals.iter().for_each(|part| self.interval(&mut frame, *order, part));
                }
                Step::Call(callee, arguments) => {
                    let pass = |argument| self.pass_to_stencil(&frame, argument);
                    let arguments: Vec<_> = arguments.iter().map(pass).collect();
                    self.stencil(callee, arguments.into_iter());
                }
            }
        }
    }

    fn pass_to_stencil<'t>(&mut self, frame: &Frame<'t>, argument: &'t Expr) -> Binding<'t> {
        if let Some(name) = argument.field_name() {
            return frame.names[name].clone();
        }
        let Values { ty, cells } = self.value(frame, &self.everywhere(), argument);
        self.allocate(Array::full(ty, Shape::SCALAR, self.bounds.clone(), cells[0]))
    }

    fn interval<'t>(&mut self, frame: &mut Frame<'t>, order: Order, interval: &'t Interval) {
        let top = self.domain[2];
        let level = |bound: &Bound, widest| match *bound {
            Bound::AboveBottom(count) => count,
            Bound::BelowTop(count) => top - count,
            Bound::RunTime(_) => widest,
        };
        let levels = level(&interval.start, 0)..level(&interval.end, top);
        let turns: Vec<_> = match order {
            Order::Parallel => vec![levels],
            Order::Forward => levels.map(|k| k..k + 1).collect(),
            Order::Backward => levels.rev().map(|k| k..k + 1).collect(),
        };
        for levels in turns {
            self.move_to(levels);
            let mut mask = self.everywhere();
            for (bound, inside) in
                [(&interval.start, Binary::GreaterEqual), (&interval.end, Binary::Less)]
            {
                if let Bound::RunTime(bound) = bound {
                    let bound = self.value(frame, &mask, bound);
                    mask = mask.and(&self.levels().binary(inside, &bound).cells);
                }
            }
            self.block(frame, &mask, &interval.body);
        }
    }
}
