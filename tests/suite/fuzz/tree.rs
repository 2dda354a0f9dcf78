//! A program as a tree: what the generator makes, the printer writes and the evaluator runs.

use std::rc::Rc;

use super::value::{Binary, Type, Unary, Value};

/// No `while` makes more passes than this at one point.
pub const MOST_PASSES: i64 = 3;

/// Nor does a `for`, and this is too many to unroll.
pub const MOST_COUNTED_PASSES: i64 = 9;

/// A variable level of a function's argument is at most this far from the current level, or from
/// the domain.
pub const FARTHEST_LEVEL: i64 = 2;

pub type Name = Rc<str>;

pub struct Program {
    pub main: Stencil,
    pub literals: Literals,
}

/// The types of `2` and of `1.5`.
#[derive(Clone, Copy)]
pub struct Literals {
    pub int: Type,
    pub float: Type,
}

pub struct Stencil {
    pub name: Name,
    pub parameters: Vec<Declaration>,
    /// The temporaries that are declared above the computations, and filled with zeros.
    pub temporaries: Vec<Declaration>,
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub struct Declaration {
    pub name: Name,
    pub ty: Type,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    /// Whether it has I, J and K.
    pub axes: [bool; 3],
    pub data: &'static [usize],
}

impl Shape {
    pub const SCALAR: Self = Self { axes: [false; 3], data: &[] };
    pub const PLANE: Self = Self { axes: [true, true, false], data: &[] };
    pub const VOLUME: Self = Self { axes: [true; 3], data: &[] };

    pub fn has_levels(self) -> bool {
        self.axes[2]
    }

    /// Those of `items`, one each for I, J and K, that belong to its axes.
    pub fn along<T>(self, items: [T; 3]) -> Vec<T> {
        items.into_iter().zip(self.axes).filter_map(|(item, has)| has.then_some(item)).collect()
    }

    /// Every data index, in row-major order.
    pub fn components(self) -> Vec<Vec<i64>> {
        self.data.iter().fold(vec![vec![]], |heads, &size| {
            let extend = |head: Vec<_>| (0..size as i64).map(move |n| [&head[..], &[n]].concat());
            heads.into_iter().flat_map(extend).collect()
        })
    }
}

pub enum Step {
    Computation(Order, Vec<Interval>),
    Call(Stencil, Vec<Expr>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Parallel,
    Forward,
    Backward,
}

pub struct Interval {
    pub start: Bound,
    pub end: Bound,
    pub body: Vec<Statement>,
}

pub enum Bound {
    AboveBottom(i64),
    BelowTop(i64),
    RunTime(Expr),
}

pub enum Statement {
    /// The first assignment to a temporary.
    Declare {
        name: Name,
        annotation: Option<Type>,
        shape: Shape,
        value: Expr,
    },
    /// One value for each target, or one call for all.
    Assign(Vec<Access>, Vec<Expr>),
    Update(Access, Binary, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    While(Expr, Vec<Statement>),
    For {
        counter: Name,
        bounds: [Expr; 2],
        step: i64,
        body: Vec<Statement>,
    },
    Break,
    Continue,
    Horizontal(Vec<[Span; 2]>, Vec<Statement>),
    Return(Vec<Expr>),
}

/// A region's part of one axis.
#[derive(Clone, Copy)]
pub enum Span {
    At(Position),
    Between(Option<Position>, Option<Position>),
}

/// An offset from the domain's first point, or from its last.
#[derive(Clone, Copy)]
pub enum Position {
    First(i64),
    Last(i64),
}

#[derive(Clone)]
pub enum Expr {
    /// It has one of the [`Literals`] types, unless it is a NumPy scalar with a type of its own.
    Constant(Value, Option<Type>),
    Level,
    Read(Access),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<[Expr; 2]>),
    /// `x if c else y`, in that order.
    Select(Box<[Expr; 3]>),
    Transpose(Box<Expr>),
    /// A matrix times a vector of this length.
    Product(usize, Box<[Expr; 2]>),
    Call(Call),
}

#[derive(Clone)]
pub struct Access {
    pub name: Name,
    pub shape: Shape,
    pub offset: [i64; 2],
    pub level: Level,
    /// Without any, a field with data dimensions stands for all its components.
    pub data: Vec<Expr>,
    /// Whether it is written as a bare name, which a call passes by name.
    pub bare: bool,
}

#[derive(Clone)]
pub enum Level {
    Constant(i64),
    Variable(Box<Expr>),
    Absolute(Box<Expr>),
}

#[derive(Clone)]
pub struct Call {
    pub function: Rc<Function>,
    pub arguments: Vec<Expr>,
}

pub struct Function {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub body: Vec<Statement>,
}

impl Access {
    pub fn bare(name: &Name, shape: Shape) -> Self {
        let (name, level) = (name.clone(), Level::Constant(0));
        Self { name, shape, offset: [0, 0], level, data: Vec::new(), bare: true }
    }
}

impl Expr {
    pub fn int(n: i64) -> Self {
        Self::Constant(Value::Int(n), None)
    }

    pub fn float(x: f64) -> Self {
        Self::Constant(Value::Float(x), None)
    }

    pub fn unary(self, operator: Unary) -> Self {
        Self::Unary(operator, Box::new(self))
    }

    pub fn binary(self, operator: Binary, right: Self) -> Self {
        Self::Binary(operator, Box::new([self, right]))
    }

    pub fn select(self, chosen: Self, otherwise: Self) -> Self {
        Self::Select(Box::new([chosen, self, otherwise]))
    }

    /// The field that it passes by name if it is an argument.
    pub fn field_name(&self) -> Option<&Name> {
        match self {
            Self::Read(access) if access.bare && access.shape != Shape::SCALAR => {
                Some(&access.name)
            }
            _ => None,
        }
    }

    /// From left to right, without those in the arguments of others. Indices hold no calls.
    pub fn calls(&self) -> Vec<&Call> {
        let operands = match self {
            Self::Call(call) => return vec![call],
            Self::Constant(..) | Self::Level | Self::Read(_) => &[][..],
            Self::Unary(_, operand) | Self::Transpose(operand) => std::slice::from_ref(&**operand),
            Self::Binary(_, operands) | Self::Product(_, operands) => &operands[..],
            Self::Select(operands) => &operands[..],
        };
        operands.iter().flat_map(Self::calls).collect()
    }

    /// The fields that its calls change.
    pub fn updated_fields(&self) -> Vec<&Name> {
        let mut fields = Vec::new();
        for Call { function, arguments } in self.calls() {
            for (parameter, argument) in function.parameters.iter().zip(arguments) {
                match argument.field_name() {
                    Some(_) if function.assigns(parameter) || !function.updates(parameter) => {}
                    Some(field) => fields.push(field),
                    None => fields.extend(argument.updated_fields()),
                }
            }
        }
        fields
    }
}

impl Statement {
    /// Whether `test` holds for it, or for any statement inside it.
    fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        let any_of = |block: &[Self]| block.iter().any(|statement| statement.any(test));
        test(self)
            || match self {
                Self::If(_, chosen, otherwise) => any_of(chosen) || any_of(otherwise),
                Self::While(_, body) | Self::For { body, .. } | Self::Horizontal(_, body) => {
                    any_of(body)
                }
                _ => false,
            }
    }

    fn operands(&self) -> &[Expr] {
        match self {
            Self::Declare { value, .. }
            | Self::Update(_, _, value)
            | Self::If(value, ..)
            | Self::While(value, _) => std::slice::from_ref(value),
            Self::Assign(_, values) | Self::Return(values) => values,
            Self::For { bounds, .. } => bounds,
            Self::Horizontal(..) | Self::Break | Self::Continue => &[],
        }
    }
}

impl Function {
    /// Whether `=` assigns the parameter anywhere.
    pub fn assigns(&self, parameter: &Name) -> bool {
        self.any(|statement| match statement {
            Statement::Assign(targets, _) => targets.iter().any(|target| target.name == *parameter),
            _ => false,
        })
    }

    /// Whether `+=` or its like changes the parameter, here or in a function that this calls.
    pub fn updates(&self, parameter: &Name) -> bool {
        self.any(|statement| {
            matches!(statement, Statement::Update(target, ..) if target.name == *parameter)
                || statement.operands().iter().any(|x| x.updated_fields().contains(&parameter))
        })
    }

    fn any(&self, test: impl Fn(&Statement) -> bool) -> bool {
        self.body.iter().any(|statement| statement.any(&test))
    }
}
