//! Writes a tree as GTScript.

use std::collections::HashSet;
use std::mem;

use super::choices::Choices;
use super::tree::{
    Access, Bound, Call, Declaration, Expr, Interval, Level, Name, Order, Position, Program, Shape,
    Span, Statement, Stencil, Step,
};
use super::value::{Binary, Type, Unary, Value};

const AXES: [&str; 3] = ["I", "J", "K"];

/// A module with the stencil `main`. `spelling` decides between forms that mean the same.
pub fn print(program: &Program, spelling: Choices) -> String {
    let mut printer = Printer {
        spelling,
        constants: Vec::new(),
        definitions: Vec::new(),
        functions: HashSet::new(),
        text: String::new(),
    };
    let bits = |ty| if matches!(ty, Type::I32 | Type::F32) { 32 } else { 64 };
    let options = format!(
        "backend=\"numpy\", literal_int_precision={}, literal_float_precision={}",
        bits(program.literals.int),
        bits(program.literals.float)
    );
    printer.stencil(&program.main, &format!("@gtscript.stencil({options})\n"));
    let constants = printer.constants.iter().enumerate().map(|(n, x)| format!("C{n} = {x}\n"));
    format!("import numpy as np\n{}\n{}", join(constants, ""), printer.definitions.join("\n"))
}

struct Printer {
    spelling: Choices,
    /// NumPy scalars can only be named in a stencil, not made.
    constants: Vec<String>,
    definitions: Vec<String>,
    functions: HashSet<Name>,
    /// Of the definition that is being written.
    text: String,
}

impl Printer {
    fn line(&mut self, depth: usize, line: &str) {
        self.text += &format!("{}{line}\n", "    ".repeat(depth));
    }

    fn define(&mut self, head: String, body: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.text, head);
        body(self);
        self.definitions.push(mem::replace(&mut self.text, outer));
    }

    fn stencil(&mut self, stencil: &Stencil, decorator: &str) {
        let parameters = join(stencil.parameters.iter().map(declaration), ", ");
        self.define(format!("{decorator}def {}({parameters}):\n", stencil.name), |printer| {
            for temporary in &stencil.temporaries {
                printer.line(1, &format!("{} = 0", declaration(temporary)));
            }
            for step in &stencil.steps {
                match step {
                    Step::Computation(order, intervals) => printer.computation(*order, intervals),
                    Step::Call(callee, arguments) => {
                        printer.stencil(callee, "");
                        let names = callee.parameters.iter().map(|parameter| &parameter.name);
                        let arguments = printer.arguments(names, arguments);
                        printer.line(1, &format!("{}({arguments})", callee.name));
                    }
                }
            }
        });
    }

    fn computation(&mut self, order: Order, intervals: &[Interval]) {
        let order = match order {
            Order::Parallel => "computation(PARALLEL)",
            Order::Forward => "computation(FORWARD)",
            Order::Backward => "computation(BACKWARD)",
        };
        if let [interval] = intervals {
            let bounds = self.bounds(interval);
            return self.block(1, &format!("with {order}, interval({bounds})"), &interval.body);
        }
        self.line(1, &format!("with {order}:"));
        for interval in intervals {
            let bounds = self.bounds(interval);
            self.block(2, &format!("with interval({bounds})"), &interval.body);
        }
    }

    fn bounds(&mut self, Interval { start, end, .. }: &Interval) -> String {
        if let (Bound::AboveBottom(0), Bound::BelowTop(0)) = (start, end) {
            return "...".to_owned();
        }
        let bounds = [start, end].map(|bound| match bound {
            Bound::AboveBottom(count) => count.to_string(),
            Bound::BelowTop(0) => "None".to_owned(),
            Bound::BelowTop(count) => format!("-{count}"),
            Bound::RunTime(level) => self.expr(level),
        });
        bounds.join(", ")
    }

    fn block(&mut self, depth: usize, head: &str, body: &[Statement]) {
        self.line(depth, &format!("{head}:"));
        body.iter().for_each(|statement| self.statement(depth + 1, statement));
    }

    fn statement(&mut self, depth: usize, statement: &Statement) {
        let line = match statement {
            Statement::Declare { name, annotation, shape, value } => {
                let annotation = annotation.map(|ty| match *shape {
                    Shape::VOLUME => format!(": {}", type_name(ty)),
                    shape => format!(": {}", annotation_of(ty, shape)),
                });
                format!("{name}{} = {}", annotation.unwrap_or_default(), self.expr(value))
            }
            Statement::Assign(targets, values) => {
                let targets = join(targets.iter().map(|target| self.subscripted(target)), ", ");
                format!("{targets} = {}", self.list(values))
            }
            Statement::Update(target, operator, value) => {
                format!("{} {}= {}", self.subscripted(target), symbol(*operator), self.expr(value))
            }
            Statement::Return(results) => format!("return {}", self.list(results)),
            Statement::If(condition, chosen, otherwise) => {
                return self.branches(depth, "if", condition, [chosen, otherwise]);
            }
            Statement::While(condition, body) => {
                let head = format!("while {}", self.expr(condition));
                return self.block(depth, &head, body);
            }
            Statement::For { counter, bounds, step, body } => {
                let mut arguments = Vec::from_iter(bounds.iter().map(|bound| self.expr(bound)));
                if *step != 1 {
                    arguments.push(step.to_string());
                } else if arguments[0] == "0" {
                    arguments.remove(0);
                }
                let head = format!("for {counter} in range({})", arguments.join(", "));
                return self.block(depth, &head, body);
            }
            Statement::Break => "break".to_owned(),
            Statement::Continue => "continue".to_owned(),
            Statement::Horizontal(regions, body) => {
                let regions = regions
                    .iter()
                    .map(|&[i, j]| format!("region[{}, {}]", self.span("I", i), self.span("J", j)));
                let head = format!("with horizontal({})", join(regions, ", "));
                return self.block(depth, &head, body);
            }
        };
        self.line(depth, &line);
    }

    fn branches(&mut self, depth: usize, word: &str, condition: &Expr, blocks: [&[Statement]; 2]) {
        let head = format!("{word} {}", self.expr(condition));
        self.block(depth, &head, blocks[0]);
        match blocks[1] {
            [] => {}
            [Statement::If(condition, chosen, otherwise)] => {
                self.branches(depth, "elif", condition, [chosen, otherwise]);
            }
            otherwise => self.block(depth, "else", otherwise),
        }
    }

    fn span(&mut self, axis: &str, span: Span) -> String {
        let plain = self.spelling.chance(20);
        let position = |position| match position {
            Position::First(offset @ 0..) if plain => offset.to_string(),
            Position::Last(offset @ ..=0) if plain => (offset - 1).to_string(),
            Position::First(offset) => shifted(&format!("{axis}[0]"), offset),
            Position::Last(offset) => shifted(&format!("{axis}[-1]"), offset),
        };
        match span {
            Span::At(at) => position(at),
            Span::Between(start, end) => {
                [start, end].map(|side| side.map(position).unwrap_or_default()).join(":")
            }
        }
    }

    fn list(&mut self, items: &[Expr]) -> String {
        join(items.iter().map(|item| self.expr(item)), ", ")
    }

    fn operand(&mut self, expr: &Expr) -> String {
        let text = self.expr(expr);
        let is_compound = match expr {
            Expr::Unary(operator, _) => *operator == Unary::Not,
            Expr::Binary(operator, _) => !matches!(operator, Binary::Min | Binary::Max),
            Expr::Select(_) | Expr::Product(..) => true,
            _ => false,
        };
        if is_compound || text.starts_with('-') { format!("({text})") } else { text }
    }

    fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Constant(value, ty) => self.constant(*value, *ty),
            Expr::Level => "K".to_owned(),
            Expr::Read(access) => self.read(access),
            Expr::Unary(Unary::Negate, operand) => format!("-{}", self.operand(operand)),
            Expr::Unary(Unary::Not, operand) => format!("not {}", self.operand(operand)),
            Expr::Unary(operator, x) => format!("{}({})", builtin(*operator), self.expr(x)),
            Expr::Binary(operator @ (Binary::Min | Binary::Max), operands) => {
                format!("{}({})", symbol(*operator), self.list(&operands[..]))
            }
            Expr::Binary(operator, operands) => self.infix(symbol(*operator), operands),
            Expr::Select(operands) => {
                let [chosen, condition, otherwise] = operands.each_ref().map(|x| self.operand(x));
                format!("{chosen} if {condition} else {otherwise}")
            }
            Expr::Transpose(matrix) => format!("{}.T", self.operand(matrix)),
            Expr::Product(_, operands) => self.infix("@", operands),
            Expr::Call(call) => self.call(call),
        }
    }

    fn infix(&mut self, symbol: &str, [left, right]: &[Expr; 2]) -> String {
        format!("{} {symbol} {}", self.operand(left), self.operand(right))
    }

    fn constant(&mut self, value: Value, ty: Option<Type>) -> String {
        let number = value.to_string().replace("inf", "np.inf").replace("NaN", "np.nan");
        match ty {
            None => number,
            Some(Type::Bool) => (if value == Value::from(true) { "True" } else { "False" }).into(),
            Some(ty) => {
                self.constants.push(format!("{}({number})", type_name(ty)));
                format!("C{}", self.constants.len() - 1)
            }
        }
    }

    fn read(&mut self, access: &Access) -> String {
        let Access { name, shape, offset: [i, j], level, data, .. } = access;
        match *level {
            Level::Absolute(ref level) if data.is_empty() => {
                format!("{name}.at(K={})", self.expr(level))
            }
            Level::Absolute(ref level) => {
                format!("{name}.at(K={}, ddim=[{}])", self.expr(level), self.list(data))
            }
            _ if shape.axes == [false; 3] && !data.is_empty() => {
                format!("{name}.A[{}]", self.list(data))
            }
            Level::Constant(k) if [*i, *j, k] != [0; 3] && self.spelling.chance(15) => {
                let shifts = AXES.into_iter().zip([*i, *j, k]).filter(|&(_, offset)| offset != 0);
                let shifts = join(shifts.map(|(axis, offset)| shifted(axis, offset)), ", ");
                format!("{name}[{shifts}]{}", self.data_index(data))
            }
            _ => self.subscripted(access),
        }
    }

    /// The form that serves for reads and writes alike.
    fn subscripted(&mut self, access: &Access) -> String {
        let Access { name, shape, offset: [i, j], level, data, bare } = access;
        if *bare || *shape == Shape::SCALAR {
            return name.to_string();
        }
        let k = match level {
            Level::Constant(offset) => offset.to_string(),
            Level::Variable(offset) => self.expr(offset),
            Level::Absolute(_) => unreachable!("`.at` only reads"),
        };
        let offsets = shape.along([i.to_string(), j.to_string(), k]).join(", ");
        format!("{name}[{offsets}]{}", self.data_index(data))
    }

    fn data_index(&mut self, data: &[Expr]) -> String {
        if data.is_empty() { String::new() } else { format!("[{}]", self.list(data)) }
    }

    fn call(&mut self, Call { function, arguments }: &Call) -> String {
        let name = &function.name;
        if self.functions.insert(name.clone()) {
            let head = format!("def {name}({})", function.parameters.join(", "));
            let decorator = "@gtscript.function\n".to_owned();
            self.define(decorator, |printer| printer.block(0, &head, &function.body));
        }
        format!("{name}({})", self.arguments(function.parameters.iter(), arguments))
    }

    fn arguments<'a>(&mut self, names: impl Iterator<Item = &'a Name>, given: &[Expr]) -> String {
        let mut by_keyword = false;
        let arguments = names.zip(given).map(|(name, argument)| {
            by_keyword |= self.spelling.chance(10);
            let argument = self.expr(argument);
            if by_keyword { format!("{name}={argument}") } else { argument }
        });
        join(arguments, ", ")
    }
}

fn join(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}

fn shifted(base: &str, offset: i64) -> String {
    match offset {
        0 => base.to_owned(),
        1.. => format!("{base} + {offset}"),
        _ => format!("{base} - {}", -offset),
    }
}

fn declaration(Declaration { name, ty, shape }: &Declaration) -> String {
    format!("{name}: {}", annotation_of(*ty, *shape))
}

fn annotation_of(ty: Type, shape: Shape) -> String {
    let element = match shape.data {
        [] => type_name(ty).to_owned(),
        sizes => {
            format!("({}, ({},))", type_name(ty), join(sizes.iter().map(usize::to_string), ", "))
        }
    };
    match (&*shape.along(AXES).concat(), shape.data) {
        ("", []) => element,
        ("", _) => format!("GlobalTable[{element}]"),
        ("IJK", []) => format!("Field[{element}]"),
        (axes, _) => format!("Field[{axes}, {element}]"),
    }
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::I8 => "np.int8",
        Type::I16 => "np.int16",
        Type::I32 => "np.int32",
        Type::I64 => "np.int64",
        Type::F32 => "np.float32",
        Type::F64 => "np.float64",
    }
}

fn builtin(operator: Unary) -> String {
    match operator {
        Unary::Cast(ty) => type_name(ty).replace("np.", ""),
        Unary::RoundAway => "round_away_from_zero".to_owned(),
        _ => format!("{operator:?}").to_lowercase(),
    }
}

fn symbol(operator: Binary) -> &'static str {
    match operator {
        Binary::Add => "+",
        Binary::Subtract => "-",
        Binary::Multiply => "*",
        Binary::Divide => "/",
        Binary::Modulo => "%",
        Binary::Power => "**",
        Binary::Min => "min",
        Binary::Max => "max",
        Binary::And => "and",
        Binary::Or => "or",
        Binary::Less => "<",
        Binary::LessEqual => "<=",
        Binary::Greater => ">",
        Binary::GreaterEqual => ">=",
        Binary::Equal => "==",
        Binary::NotEqual => "!=",
    }
}
