//! Writes random stencils whose results are defined to the bit.
//!
//! Every stored value is a small whole number, so no rounding can differ between backends, and
//! every temporary is written before it is read.

use std::fmt::Write;

use super::choices::Choices;

pub const PRELUDE: &str = "\
@gtscript.function
def wrap(x):
    return x - 32 * floor(float32(x) / 32) - 16

@gtscript.function
def slope(x):
    return x[1, 0, 0] - x[0, -1, 0]

@gtscript.function
def sorted_pair(x, y):
    if x > y:
        low = y
        high = x
    else:
        low = x
        high = y
    return low, high

@gtscript.function
def rim(x):
    y = x
    with horizontal(region[I[0], :]):
        y = x[1, 0, 0]
    return y[0, 1, 0]
";

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Volume,
    Plane,
    Column,
    Vector,
}

#[derive(Clone)]
struct Variable {
    name: String,
    shape: Shape,
    /// Arguments have a halo in K.
    argument: bool,
    /// It is defined on the levels of the current interval only.
    local: bool,
}

#[derive(Clone, Copy, Default)]
struct Context {
    sequential: bool,
    /// Whether the interval leaves out the lowest level, and the highest.
    spare: [bool; 2],
    in_region: bool,
    in_loop: bool,
    depth: usize,
}

struct Writer<'a, 'b> {
    choices: &'a mut Choices<'b>,
    text: String,
    variables: Vec<Variable>,
    names: usize,
}

const TYPES: [&str; 6] = ["int32", "float32", "int32", "float64", "int64", "int8"];

/// A file whose stencil `main` takes the fields `a` to `d`, `plane`, `column` and `vector`, and the
/// scalar `n`. `a` and `b` have one type, so that they can be one storage.
pub fn program(choices: &mut Choices) -> String {
    let shared = choices.pick(&TYPES);
    let [c, d, plane, column, vector] = [(); 5].map(|()| choices.pick(&TYPES));
    let mut writer = Writer { choices, text: PRELUDE.to_owned(), variables: Vec::new(), names: 0 };
    let has_callee = writer.choices.one_in(5);
    if has_callee {
        writer.line(0, &format!("\ndef callee(x: Field[{shared}], y: Field[{shared}], n: int32):"));
        writer.arguments(&[("x", Shape::Volume), ("y", Shape::Volume)]);
        writer.computation();
    }
    writer.line(
        0,
        &format!(
            "\ndef main(a: Field[{shared}], b: Field[{shared}], c: Field[{c}], d: Field[{d}], \
             plane: Field[IJ, {plane}], column: Field[K, {column}], \
             vector: Field[({vector}, (2,))], *, n: int32):"
        ),
    );
    writer.arguments(&[
        ("a", Shape::Volume),
        ("b", Shape::Volume),
        ("c", Shape::Volume),
        ("d", Shape::Volume),
        ("plane", Shape::Plane),
        ("column", Shape::Column),
        ("vector", Shape::Vector),
    ]);
    writer.temporaries();
    for _ in 0..=writer.choices.below(3) {
        writer.computation();
        if has_callee && writer.choices.one_in(2) {
            let call = writer.choices.pick(&["a, b, n", "b, a, 1", "a, a, n=n - 1"]);
            writer.line(1, &format!("callee({call})"));
        }
    }
    writer.use_temporaries();
    writer.text
}

impl Writer<'_, '_> {
    fn line(&mut self, depth: usize, text: &str) {
        writeln!(self.text, "{}{text}", "    ".repeat(depth)).unwrap();
    }

    fn arguments(&mut self, arguments: &[(&str, Shape)]) {
        let variable = |&(name, shape): &(&str, Shape)| Variable {
            name: name.to_owned(),
            shape,
            argument: true,
            local: false,
        };
        self.variables = arguments.iter().map(variable).collect();
    }

    fn declare(&mut self, shape: Shape, local: bool, context: Context) {
        self.names += 1;
        let (name, dtype) = (format!("t{}", self.names), self.choices.pick(&TYPES));
        let annotation =
            if shape == Shape::Plane { format!("Field[IJ, {dtype}]") } else { dtype.to_owned() };
        let value = self.value(context);
        self.line(context.depth, &format!("{name}: {annotation} = {value}"));
        self.variables.push(Variable { name, shape, argument: false, local });
    }

    fn temporaries(&mut self) {
        let context = Context { depth: 2, ..<_>::default() };
        for _ in 0..self.choices.below(4) {
            self.line(1, "with computation(PARALLEL), interval(...):");
            self.declare(Shape::Volume, false, context);
        }
        if self.choices.one_in(4) {
            self.line(1, "with computation(FORWARD), interval(0, 1):");
            self.declare(Shape::Plane, false, context);
        }
    }

    /// Makes the temporaries count.
    fn use_temporaries(&mut self) {
        let context = Context::default();
        let temporaries: Vec<_> = self.variables.iter().filter(|x| !x.argument).cloned().collect();
        let reads: Vec<_> = temporaries.iter().map(|x| self.access(x, context)).collect();
        if !reads.is_empty() {
            self.line(1, "with computation(PARALLEL), interval(...):");
            self.line(2, &format!("d = wrap(int32(d) + {})", reads.join(" + ")));
        }
    }

    fn computation(&mut self) {
        let order = self.choices.pick(&["PARALLEL", "PARALLEL", "FORWARD", "BACKWARD"]);
        let mut intervals = self
            .choices
            .pick::<&[(&str, [bool; 2])]>(&[
                &[("...", [false, false])],
                &[("...", [false, false])],
                &[("1, None", [true, false])],
                &[("0, -1", [false, true])],
                &[("0, 1", [false, false]), ("1, None", [true, false])],
                &[("0, -1", [false, true]), ("-1, None", [false, false])],
                &[("0, 1", [false, true]), ("1, -1", [true, true]), ("-1, None", [true, false])],
                &[("1, 2", [true, true]), ("-2, -1", [true, true])],
                &[("0, n", [false, false])],
            ])
            .to_vec();
        if order == "BACKWARD" {
            intervals.reverse();
        }
        self.line(1, &format!("with computation({order}):"));
        for (bounds, spare) in intervals {
            self.line(2, &format!("with interval({bounds}):"));
            let sequential = order != "PARALLEL";
            let context = Context { sequential, spare, depth: 3, ..<_>::default() };
            for _ in 0..self.choices.below(3) {
                self.declare(Shape::Volume, true, context);
            }
            self.block(context, 4);
            self.variables.retain(|variable| !variable.local);
        }
    }

    fn block(&mut self, context: Context, most: usize) {
        (0..=self.choices.below(most)).for_each(|_| self.statement(context));
    }

    fn statement(&mut self, context: Context) {
        let (depth, inner) = (context.depth, Context { depth: context.depth + 1, ..context });
        match self.choices.below(if depth < 5 { 12 } else { 7 }) {
            6 => {
                let targets = [(); 2].map(|()| self.target(context)).join(", ");
                let values = [(); 2].map(|()| self.leaf(context)).join(", ");
                let function = self.choices.pick(&["", "sorted_pair"]);
                self.line(depth, &format!("{targets} = {function}({values})"));
            }
            7 | 8 => {
                let condition = self.condition(context);
                self.line(depth, &format!("if {condition}:"));
                self.block(inner, 2);
                if self.choices.one_in(2) {
                    self.line(depth, "else:");
                    self.block(inner, 2);
                }
            }
            9 | 10 if !context.in_region => {
                let count = 1 + self.choices.below(2);
                let regions: Vec<_> = (0..count).map(|_| self.region()).collect();
                self.line(depth, &format!("with horizontal({}):", regions.join(", ")));
                self.block(Context { in_region: true, ..inner }, 2);
            }
            11 => {
                self.names += 1;
                let (counter, start) = (format!("count{}", self.names), self.leaf(context));
                self.line(depth, &format!("{counter} = int32({start}) % 4"));
                self.line(depth, &format!("while {counter} > 0:"));
                self.line(depth + 1, &format!("{counter} -= 1"));
                self.block(Context { in_loop: true, ..inner }, 2);
            }
            _ => {
                let (target, value) = (self.target(context), self.value(context));
                self.line(depth, &format!("{target} = {value}"));
            }
        }
    }

    fn region(&mut self) -> String {
        let ranges =
            [":", "X[0]", "X[-1]", "X[0] - 1", "X[-1] + 1", ":X[0] + 2", "X[-1] - 1:", "1:-1"];
        let [i, j] = ["I", "J"].map(|axis| self.choices.pick(&ranges).replace('X', axis));
        format!("region[{i}, {j}]")
    }

    fn target(&mut self, context: Context) -> String {
        let writable = |variable: &&Variable| match variable.shape {
            Shape::Volume | Shape::Vector => true,
            Shape::Plane => context.sequential,
            Shape::Column => false,
        };
        let candidates: Vec<_> = self.variables.iter().filter(writable).cloned().collect();
        let variable = self.choices.pick(&candidates);
        match variable.shape {
            Shape::Vector => format!("{}[0, 0, 0][{}]", variable.name, self.component()),
            Shape::Volume if context.sequential && !variable.local && self.choices.one_in(8) => {
                format!("{}[0, 0, {}]", variable.name, self.level(&variable, context))
            }
            _ => variable.name,
        }
    }

    fn component(&mut self) -> &'static str {
        self.choices.pick(&["0", "1", "0", "1", "int32(c) % 2"])
    }

    fn level(&mut self, variable: &Variable, context: Context) -> &'static str {
        let [below, above] = context.spare.map(|spare| spare || variable.argument);
        match self.choices.below(8) {
            _ if variable.local => "0",
            2..=4 if below => "-1",
            5 | 6 if above => "1",
            7 if variable.argument => self.choices.pick(&["-2", "2", "n - 2", "K % 3 - 1"]),
            7 => "K % 3 - 1",
            _ => "0",
        }
    }

    fn access(&mut self, variable: &Variable, context: Context) -> String {
        // A loop may not read at an offset what it writes, and it never writes `column`.
        let still = context.in_loop && variable.shape != Shape::Column;
        let offsets = [(1, 0), (-1, 0), (0, 1), (0, -1), (-1, 1), (2, 0)];
        let sideways = !still && self.choices.one_in(3);
        let (i, j) = if sideways { self.choices.pick(&offsets) } else { (0, 0) };
        let vertical = (!still || context.sequential) && self.choices.one_in(2);
        let k = if vertical { self.level(variable, context) } else { "0" };
        let name = &variable.name;
        match variable.shape {
            Shape::Volume if vertical && !variable.local && self.choices.one_in(12) => {
                format!("{name}.at(K={})", self.choices.pick(&["0", "n", "K % 2"]))
            }
            Shape::Volume => format!("{name}[{i}, {j}, {k}]"),
            Shape::Plane => format!("{name}[{i}, {j}]"),
            Shape::Column => format!("{name}[{k}]"),
            Shape::Vector => format!("{name}[{i}, {j}, {k}][{}]", self.component()),
        }
    }

    /// At most 16 in size.
    fn leaf(&mut self, context: Context) -> String {
        // The latest temporaries come up most often, which makes chains.
        let count = self.variables.len();
        let index =
            self.choices.below(count).max(self.choices.below(count) * self.choices.below(2));
        let variable = self.variables[index].clone();
        match self.choices.below(12) {
            11 => self.choices.pick(&["n", "K", "3", "-2.0"]).to_owned(),
            _ => self.access(&variable, context),
        }
    }

    fn value(&mut self, context: Context) -> String {
        match self.choices.below(3) {
            0 => self.leaf(context),
            _ => format!("wrap({})", self.expression(context, 2)),
        }
    }

    fn expression(&mut self, context: Context, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(context) };
        let x = self.expression(context, depth);
        match self.choices.below(12) {
            0 => x,
            1..=3 => format!("({x} + {})", self.expression(context, depth)),
            4 | 5 => format!("({x} - {})", self.expression(context, depth)),
            6 => format!("({x} * {})", self.leaf(context)),
            7 => format!("{}({x}, {})", self.choices.pick(&["min", "max"]), self.leaf(context)),
            8 => format!("({x} if {} else {})", self.condition(context), self.leaf(context)),
            9 => {
                let forms =
                    ["abs(X)", "(-X)", "floor(float32(X) / 2)", "(int32(X) % 5)", "int64(X)"];
                self.choices.pick(&forms).replace('X', &x)
            }
            _ if context.in_loop || context.in_region => x,
            _ => {
                let volumes = self.variables.iter().filter(|x| x.shape == Shape::Volume);
                let volume = self.choices.pick(&volumes.cloned().collect::<Vec<_>>());
                let (function, shift) =
                    (self.choices.pick(&["slope", "rim"]), self.choices.below(2));
                format!("({x} + {function}({}[{shift}, 0, 0]))", volume.name)
            }
        }
    }

    fn condition(&mut self, context: Context) -> String {
        let comparison = |writer: &mut Self| {
            let operator = writer.choices.pick(&["<", ">=", "!=", ">"]);
            format!("{} {operator} {}", writer.leaf(context), writer.leaf(context))
        };
        let first = comparison(self);
        match self.choices.below(6) {
            4 => format!("({first} and {})", comparison(self)),
            5 => format!("({first} or not {})", comparison(self)),
            _ => format!("({first})"),
        }
    }
}
