//! Typed expressions and field accesses.

use super::field::{FieldId, ScalarId};
use super::levels::Levels;
use super::scalar::{DType, Scalar};
use super::source::Span;

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    /// That of the literal, scalar or field, or that which the [`Op`] gives.
    pub dtype: DType,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    Literal(Scalar),
    Scalar(ScalarId),
    /// `K`, as an `int32`.
    Level,
    Read(Access),
    Apply(Op, Vec<Expr>),
}

/// No operation but `Cast` converts. A number is anything but a bool, and `T` is one type.
///
/// | Operation | Operands | Result |
/// |---|---|---|
/// | `Cast` | any one | any |
/// | `Neg`, `Abs` | a number `T` | `T` |
/// | `Add`, `Sub`, `Mul`, `Mod`, `Pow`, `Min`, `Max` | two numbers `T` | `T` |
/// | `Pow` also | a float `T`, and an `int32` or `int64` | `T` |
/// | `Div` | two floats `T` | `T` |
/// | `Math` | a float `T` | `T` |
/// | `Less`, `LessEqual`, `Equal`, `NotEqual` | two numbers `T` | bool |
/// | `IsNan`, `IsInf`, `IsFinite` | a float | bool |
/// | `Not`; `And`, `Or` | one bool; two | bool |
/// | `Select` | a bool, and two of any `T` | `T` |
/// | `Whole` | two integers `T` | `T` |
/// | `Reinterpret` | a float, or an `int32` or `int64` | the other type of that size |
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Cast,
    Neg,
    Abs,
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Pow,
    Min,
    Max,
    Less,
    LessEqual,
    Equal,
    NotEqual,
    Not,
    And,
    Or,
    Select,
    IsNan,
    IsInf,
    IsFinite,
    Math(Math),
    Whole(Whole),
    Reinterpret,
}

/// What only arrays do with integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Whole {
    /// Rounds down, and is 0 for the divisor 0.
    Quotient,
    And,
    Or,
    Xor,
    /// A negative count shifts all bits out, as one that is too large does.
    ShiftLeft,
    ShiftRight,
}

macro_rules! math_functions {
    ($($variant:ident $name:literal $host:expr,)*) => {
        /// A builtin from a float to a float of the same type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Math {
            $($variant,)*
        }

        impl Math {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn on_host(self) -> fn(f64) -> f64 {
                match self {
                    $(Self::$variant => $host,)*
                }
            }
        }
    };
}

// The standard library's inverse hyperbolic functions lose accuracy at the ends of their range.
math_functions! {
    Sin "sin" f64::sin,
    Cos "cos" f64::cos,
    Tan "tan" f64::tan,
    Asin "asin" f64::asin,
    Acos "acos" f64::acos,
    Atan "atan" f64::atan,
    Sinh "sinh" f64::sinh,
    Cosh "cosh" f64::cosh,
    Tanh "tanh" f64::tanh,
    Asinh "asinh" libm::asinh,
    Acosh "acosh" |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
    Atanh "atanh" libm::atanh,
    Sqrt "sqrt" f64::sqrt,
    Cbrt "cbrt" f64::cbrt,
    Exp "exp" f64::exp,
    Log "log" f64::ln,
    Log10 "log10" f64::log10,
    Gamma "gamma" libm::tgamma,
    Erf "erf" libm::erf,
    Erfc "erfc" libm::erfc,
    Floor "floor" f64::floor,
    Ceil "ceil" f64::ceil,
    Trunc "trunc" f64::trunc,
    Round "round" f64::round_ties_even,
    RoundAway "round_away_from_zero" f64::round,
}

/// One element of a field, relative to the current point.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub field: FieldId,
    /// Along I and J; 0 on an axis that the field lacks.
    pub offset: [i32; 2],
    /// `Offset(0)` if the field lacks K. A computed level is an integer.
    pub level: Level,
    /// One integer for each data dimension. A literal one is in range.
    pub data: Vec<Expr>,
    /// The levels of the current point that pass the tests of `K` around it.
    pub matters_on: Levels,
    pub span: Span,
}

/// A level that is computed is not checked: reads clamp it to the array, and writes beyond the
/// array are dropped. The same holds for data indices.
#[derive(Clone, Debug)]
pub(crate) enum Level {
    Offset(i32),
    Relative(Box<Expr>),
    Absolute(Box<Expr>),
}

impl Level {
    pub fn as_offset(&self) -> Option<i32> {
        match self {
            Self::Offset(offset) => Some(*offset),
            _ => None,
        }
    }

    /// The expression that computes it, if one does.
    pub fn index(&self) -> Option<&Expr> {
        match self {
            Self::Offset(_) => None,
            Self::Relative(expr) | Self::Absolute(expr) => Some(expr),
        }
    }

    /// The level that `next` names when it is counted from this one.
    pub fn then(&self, next: &Self, span: Span) -> Self {
        let sum = |a: Expr, b: Expr| {
            let dtype = a.dtype.max(b.dtype).widened();
            // A level far beyond the array must not wrap round to its other end.
            let bounded = |term: Expr| {
                let far = (1 << 30) - 1;
                [(Op::Min, far), (Op::Max, -far)].into_iter().fold(term, |term, (op, bound)| {
                    let bound = Expr::literal(bound, span).cast(dtype);
                    Expr::apply(op, vec![term, bound], dtype, span)
                })
            };
            let terms = [a, b].map(|term| term.cast(dtype));
            let terms =
                terms.map(|term| if term.constant().is_some() { term } else { bounded(term) });
            Box::new(Expr::apply(Op::Add, terms.into(), dtype, span))
        };
        match (self, next) {
            (_, Self::Absolute(_)) | (Self::Offset(0), _) => next.clone(),
            (_, Self::Offset(0)) => self.clone(),
            (Self::Offset(a), Self::Offset(b)) => Self::Offset(a + b),
            (Self::Absolute(_), _) => Self::Absolute(sum(self.amount(span), next.amount(span))),
            _ => Self::Relative(sum(self.amount(span), next.amount(span))),
        }
    }

    /// The number between the brackets, whatever it is counted from.
    pub fn amount(&self, span: Span) -> Expr {
        match self {
            Self::Offset(offset) => Expr::literal(*offset, span),
            Self::Relative(expr) | Self::Absolute(expr) => (**expr).clone(),
        }
    }
}

impl Access {
    pub fn here(field: FieldId, span: Span) -> Self {
        let (level, matters_on) = (Level::Offset(0), Levels::ALL);
        Self { field, offset: [0, 0], level, data: Vec::new(), matters_on, span }
    }

    /// The same point with the constant data index of component `flat`, in row-major order.
    pub fn component(&self, data_shape: &[usize], mut flat: usize) -> Self {
        let mut data = Vec::with_capacity(data_shape.len());
        for size in data_shape.iter().rev() {
            data.push(Expr::literal((flat % size) as i32, self.span));
            flat /= size;
        }
        data.reverse();
        Self { data, ..self.clone() }
    }

    pub fn is_here(&self) -> bool {
        self.offset == [0, 0] && self.level.as_offset() == Some(0)
    }

    /// The expressions that choose the level and the component.
    pub fn indices(&self) -> impl Iterator<Item = &Expr> {
        self.level.index().into_iter().chain(&self.data)
    }

    pub fn indices_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let level = match &mut self.level {
            Level::Offset(_) => None,
            Level::Relative(expr) | Level::Absolute(expr) => Some(&mut **expr),
        };
        level.into_iter().chain(&mut self.data)
    }

    /// Visits this access and those in its indices.
    pub fn rewrite(&mut self, visit: &mut impl FnMut(&mut Access)) {
        self.indices_mut().for_each(|index| index.rewrite(visit));
        visit(self);
    }
}

impl Expr {
    pub fn literal(value: impl Into<Scalar>, span: Span) -> Self {
        let value = value.into();
        Self { kind: ExprKind::Literal(value), dtype: value.dtype(), span }
    }

    pub fn level(span: Span) -> Self {
        Self { kind: ExprKind::Level, dtype: DType::I32, span }
    }

    pub fn read(access: Access, dtype: DType) -> Self {
        Self { span: access.span, kind: ExprKind::Read(access), dtype }
    }

    pub fn apply(op: Op, operands: Vec<Self>, dtype: DType, span: Span) -> Self {
        Self { kind: ExprKind::Apply(op, operands), dtype, span }
    }

    pub fn cast(self, dtype: DType) -> Self {
        let span = self.span;
        match self.kind {
            _ if self.dtype == dtype => self,
            ExprKind::Literal(value) => Self::literal(value.cast(dtype), span),
            _ => Self::apply(Op::Cast, vec![self], dtype, span),
        }
    }

    pub fn as_read(&self) -> Option<&Access> {
        match &self.kind {
            ExprKind::Read(access) => Some(access),
            _ => None,
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let operands = match &self.kind {
            ExprKind::Apply(_, operands) => operands.as_slice(),
            _ => &[],
        };
        operands.iter().chain(self.as_read().into_iter().flat_map(Access::indices))
    }

    /// Visits every node, operands first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        self.children().for_each(|child| child.walk(visit));
        visit(self);
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        1 + self.children().map(Self::size).sum::<usize>()
    }

    /// Whether the value is the same at every point.
    pub fn is_uniform(&self) -> bool {
        !self.any(&|expr| matches!(expr.kind, ExprKind::Level | ExprKind::Read(_)))
    }

    /// Visits every access, so that it can be changed.
    pub fn rewrite(&mut self, visit: &mut impl FnMut(&mut Access)) {
        match &mut self.kind {
            ExprKind::Read(access) => access.rewrite(visit),
            ExprKind::Apply(_, operands) => operands.iter_mut().for_each(|x| x.rewrite(visit)),
            _ => {}
        }
    }
}
