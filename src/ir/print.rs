//! Prints a stencil as GTScript, with functions inlined and conversions spelled out.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashSet;

use super::axes::{AXIS_NAMES, Axes, I, J, K, Position};
use super::expr::{Access, Expr, ExprKind, Level, Op, Whole};
use super::field::{ByField, Field, FieldId, Parameter};
use super::scalar::{DType, Scalar};
use super::stencil::Stencil;
use super::stmt::{Bound, Region, Stmt, StmtKind};

impl Field {
    /// The annotation that declares a field like this one.
    pub fn annotation(&self) -> String {
        let mut element = type_name(self.dtype);
        if !self.data_shape.is_empty() {
            let sizes: String = self.data_shape.iter().map(|size| format!("{size}, ")).collect();
            let end = if self.data_shape.len() == 1 { " " } else { ", " };
            element = format!("({element}, ({}))", sizes.trim_end_matches(end));
        }
        match self.axes {
            Axes::IJK => format!("Field[{element}]"),
            Axes::NONE => format!("GlobalTable[{element}]"),
            axes => format!("Field[{axes}, {element}]"),
        }
    }
}

fn type_name(dtype: DType) -> String {
    if dtype == DType::Bool { "bool".to_owned() } else { format!("np.{dtype}") }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn position(axis: usize, at: Position) -> String {
    let (index, offset) = if at.from_end { (-1, at.offset + 1) } else { (0, at.offset) };
    let anchor = format!("{}[{index}]", AXIS_NAMES[axis]);
    match offset {
        0 => anchor,
        1.. => format!("{anchor} + {offset}"),
        _ => format!("{anchor} - {}", -offset),
    }
}

impl Display for Stencil {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // Inlining gives several temporaries one name.
        let mut taken: FxHashSet<_> = self.scalars.iter().map(|s| s.name.clone()).collect();
        let unique = |(id, field): (FieldId, &Field)| {
            let mut name = field.name.clone();
            while !taken.insert(name.clone()) {
                name = format!("{name}_{id}");
            }
            name
        };
        let names = self.fields.iter_enumerated().map(unique).collect();
        Printer { stencil: self, names }.stencil(f)
    }
}

struct Printer<'a> {
    stencil: &'a Stencil,
    names: ByField<String>,
}

impl Printer<'_> {
    fn stencil(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Stencil { name, parameters, fields, scalars, blocks, .. } = self.stencil;
        let parameters = list(parameters.iter().map(|&parameter| match parameter {
            Parameter::Field(id) => format!("{}: {}", fields[id].name, fields[id].annotation()),
            Parameter::Scalar(id) => {
                format!("{}: {}", scalars[id].name, type_name(scalars[id].dtype))
            }
        }));
        writeln!(f, "def {}({parameters}):", name.replace('.', "_"))?;
        for (field, name) in fields.iter().zip(&self.names).skip(self.stencil.arguments().len()) {
            writeln!(f, "    {name}: {}", field.annotation())?;
        }
        for block in blocks {
            let order = format!("{:?}", block.order).to_uppercase();
            let (start, end) = (self.bound(&block.start), self.bound(&block.end));
            writeln!(f, "    with computation({order}), interval({start}, {end}):")?;
            self.body(f, &block.body, 2)?;
        }
        Ok(())
    }

    fn bound(&self, bound: &Bound) -> String {
        match bound {
            Bound::Constant(Position::END) => "None".to_owned(),
            Bound::Constant(at) if *at == Position::from_index(at.offset) => at.offset.to_string(),
            Bound::Constant(at) => position(K, *at),
            Bound::RunTime(expr) => self.expr(expr),
        }
    }

    fn body(&self, f: &mut Formatter<'_>, body: &[Stmt], depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth);
        if body.is_empty() {
            return writeln!(f, "{indent}pass");
        }
        for stmt in body {
            match &stmt.kind {
                StmtKind::Assign(target, value) => {
                    writeln!(f, "{indent}{} = {}", self.access(target), self.expr(value))?;
                }
                StmtKind::If { condition, then, otherwise } => {
                    writeln!(f, "{indent}if {}:", self.expr(condition))?;
                    self.body(f, then, depth + 1)?;
                    if !otherwise.is_empty() {
                        writeln!(f, "{indent}else:")?;
                        self.body(f, otherwise, depth + 1)?;
                    }
                }
                StmtKind::While { head, condition, body, .. } => {
                    if !head.is_empty() {
                        self.body(f, head, depth)?;
                    }
                    writeln!(f, "{indent}while {}:", self.expr(condition))?;
                    self.body(f, &[body.as_slice(), head].concat(), depth + 1)?;
                }
                StmtKind::Region(Region(ranges), body) => {
                    let ranges = list(ranges.iter().enumerate().map(|(axis, (start, end))| {
                        let side =
                            |at: &Option<_>| at.map_or(String::new(), |at| position(axis, at));
                        format!("{}:{}", side(start), side(end))
                    }));
                    writeln!(f, "{indent}with horizontal(region[{ranges}]):")?;
                    self.body(f, body, depth + 1)?;
                }
                StmtKind::Unrolled(body) => {
                    writeln!(f, "{indent}for _ in range(1):  # unrolled")?;
                    self.body(f, body, depth + 1)?;
                }
                StmtKind::Unmasked(body) => {
                    writeln!(f, "{indent}if True:  # also outside the enclosing masks")?;
                    self.body(f, body, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn access(&self, access: &Access) -> String {
        let (name, axes) = (&self.names[access.field], self.stencil.fields[access.field].axes);
        let data = list(access.data.iter().map(|index| self.expr(index)));
        let level = match &access.level {
            Level::Offset(offset) => offset.to_string(),
            Level::Relative(expr) => self.expr(expr),
            Level::Absolute(expr) if access.offset == [0, 0] => {
                let data = if data.is_empty() { data } else { format!(", ddim=[{data}]") };
                return format!("{name}.at(K={}{data})", self.expr(expr));
            }
            Level::Absolute(expr) => format!("{} - K", self.expr(expr)),
        };
        let offsets = [access.offset[I].to_string(), access.offset[J].to_string(), level];
        let offsets = list(axes.iter().map(|axis| offsets[axis].clone()));
        match (axes, data.is_empty()) {
            (Axes::NONE, _) => format!("{name}.A[{data}]"),
            (_, true) if access.is_here() => name.clone(),
            (_, true) => format!("{name}[{offsets}]"),
            (_, false) => format!("{name}[{offsets}][{data}]"),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        let (op, operands) = match &expr.kind {
            ExprKind::Literal(value) => return literal(*value),
            ExprKind::Scalar(id) => return self.stencil.scalars[*id].name.clone(),
            ExprKind::Level => return "int32(K)".to_owned(),
            ExprKind::Read(access) => return self.access(access),
            ExprKind::Apply(op, operands) => (*op, operands),
        };
        let x: Vec<_> = operands.iter().map(|operand| self.expr(operand)).collect();
        let infix = |symbol| format!("({} {symbol} {})", x[0], x[1]);
        let call = |name: &str| format!("{name}({})", x.join(", "));
        match op {
            Op::Cast => call(&expr.dtype.to_string()),
            Op::Neg => format!("(-{})", x[0]),
            Op::Not => format!("(not {})", x[0]),
            Op::Select => format!("({} if {} else {})", x[1], x[0], x[2]),
            Op::Add => infix("+"),
            Op::Sub => infix("-"),
            Op::Mul => infix("*"),
            Op::Div => infix("/"),
            Op::Mod => infix("%"),
            Op::Whole(Whole::Quotient) => {
                format!("int64(float64({} - {}) / {})", x[0], infix("%"), x[1])
            }
            Op::Pow => infix("**"),
            Op::Less => infix("<"),
            Op::LessEqual => infix("<="),
            Op::Equal => infix("=="),
            Op::NotEqual => infix("!="),
            Op::And => infix("and"),
            Op::Or => infix("or"),
            Op::Math(function) => call(function.name()),
            _ => call(&format!("{op:?}").to_lowercase()),
        }
    }
}

fn literal(value: Scalar) -> String {
    let text = match value.float() {
        x if x.is_nan() => "np.nan".to_owned(),
        x if x.is_infinite() => if x > 0.0 { "np.inf" } else { "-np.inf" }.to_owned(),
        _ => value.to_string(),
    };
    match value.dtype() {
        DType::Bool | DType::I64 | DType::F64 if text.starts_with('-') => format!("({text})"),
        DType::Bool | DType::I64 | DType::F64 => text,
        narrow => format!("{narrow}({text})"),
    }
}
