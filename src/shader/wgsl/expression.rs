//! Spells types, literals and operations for a target.

use std::collections::BTreeSet;

use crate::ir::{DType, Math, Op, Scalar};
use crate::maths::{self, suffix};
use crate::plan::{Target, Width};

/// A piece of WGSL, and whether it needs parentheses to be an operand.
#[derive(Clone)]
pub(super) struct Text {
    pub text: String,
    pub compound: bool,
}

impl Text {
    pub fn simple(text: String) -> Self {
        Self { text, compound: false }
    }

    pub fn compound(text: String) -> Self {
        Self { text, compound: true }
    }

    pub fn operand(&self) -> String {
        if self.compound { format!("({})", self.text) } else { self.text.clone() }
    }
}

pub(super) struct Speller {
    pub target: Target,
    /// Whether anything that the driver makes of floats will do.
    pub fast_math: bool,
    /// The library functions that the module calls.
    pub linked: BTreeSet<String>,
    pub mentions_f64: bool,
}

impl Speller {
    fn is_software(&self, dtype: DType) -> bool {
        dtype == DType::F64 && !self.target.native_f64
            || dtype == DType::I64 && !self.target.native_i64
    }

    pub fn dtype(&mut self, dtype: DType) -> &'static str {
        self.mentions_f64 |= dtype == DType::F64;
        if self.is_software(dtype) { "vec2<u32>" } else { suffix(dtype) }
    }

    /// The type of what one access moves.
    pub fn access(&mut self, dtype: DType, width: Width) -> String {
        match width {
            Width::One => self.dtype(dtype).to_owned(),
            Width::Vector(lanes) => format!("vec{lanes}<{}>", self.dtype(dtype)),
            Width::Pair => "u64".to_owned(),
        }
    }

    pub fn lane(&mut self, loaded: &Text, lane: usize, dtype: DType, width: Width) -> Text {
        let loaded = &loaded.text;
        Text::simple(match (width, lane) {
            (Width::Pair, 0) => format!("bitcast<{}>(u32({loaded}))", self.dtype(dtype)),
            (Width::Pair, _) => format!("bitcast<{}>(u32({loaded} >> 32))", self.dtype(dtype)),
            _ => format!("{loaded}.{}", &"xyzw"[lane..=lane]),
        })
    }

    pub fn assemble(lanes: &[String], width: Width) -> String {
        let word = |lane: usize| format!("u64(bitcast<u32>({}))", lanes[lane]);
        match width {
            Width::One => lanes.concat(),
            Width::Vector(count) => format!("vec{count}({})", lanes.join(", ")),
            Width::Pair => format!("{} | ({} << 32)", word(0), word(1)),
        }
    }

    fn call_named(&mut self, name: String, operands: &[Text]) -> Text {
        let operands: Vec<_> = operands.iter().map(|operand| operand.text.as_str()).collect();
        let text = format!("{name}({})", operands.join(", "));
        self.mentions_f64 |= name.contains("f64");
        self.linked.insert(name);
        Text::simple(text)
    }

    pub fn call(&mut self, function: &str, dtype: DType, operands: &[Text]) -> Text {
        self.call_named(format!("{function}_{}", suffix(dtype)), operands)
    }

    pub fn literal(&mut self, value: Scalar) -> Text {
        let (dtype, bits) = (value.dtype(), value.device_bits());
        self.mentions_f64 |= dtype == DType::F64;
        let words =
            [bits as u32, (bits >> 32) as u32].map(|word| Text::simple(format!("{word:#x}u")));
        let is_plain = match dtype {
            DType::F32 => (value.float() as f32).is_normal() || bits == 0,
            _ => value.float().is_normal() || bits == 0,
        };
        let text = match dtype {
            _ if self.is_software(dtype) => {
                format!("vec2({}, {}) /* {value} */", words[0].text, words[1].text)
            }
            DType::Bool => value.is_true().to_string(),
            DType::F32 if is_plain => format!("{value}f"),
            DType::F64 if is_plain => format!("{value}lf"),
            DType::F32 | DType::F64 => {
                return self.call("from_bits", dtype, &words[..dtype.size() / 4]);
            }
            // The most negative integer has no literal.
            DType::I64 if value.integer() == i64::MIN => format!("(-{}li - 1li)", i64::MAX),
            DType::I64 => format!("{value}li"),
            _ if value.integer() == i64::from(i32::MIN) => format!("i32({value})"),
            _ => format!("{value}i"),
        };
        Text { compound: text.starts_with('-'), text }
    }

    /// The library's shorter way to `op` with this `constant` as its second operand, if it has one.
    pub fn shortcut(&self, op: Op, constant: Scalar) -> Option<&'static str> {
        let (dtype, size) = (constant.dtype(), constant.float().abs());
        let is_corrected = !self.fast_math && !self.target.exact_division && self.target.fuses;
        let lies_within =
            |low: i32, high: i32| (2_f64.powi(low)..=2_f64.powi(high)).contains(&size);
        let is_power_of_two = size.to_bits() << 12 == 0;
        match (op, dtype == DType::F64 && self.is_software(dtype)) {
            (Op::Div, false) if is_corrected && lies_within(-60, 60) => Some("div_by"),
            (Op::Mul, true) if is_power_of_two && lies_within(1, 20) => Some("scale_up"),
            (Op::Mul, true) if is_power_of_two && lies_within(-20, -1) => Some("scale_down"),
            (Op::Mul, true) if size.is_normal() => Some("mul_by"),
            _ => None,
        }
    }

    /// `op` on `operands` of the types `from`, with a result of type `to`.
    pub fn operation(&mut self, op: Op, operands: Vec<Text>, from: &[DType], to: DType) -> Text {
        // Whatever its float controls, lavapipe folds a quotient in which it finds a constant zero.
        let trusted = self.target.ieee_algebra && !(op == Op::Div && self.target.exact_division);
        if self.fast_math || trusted || !from[0].is_float() || self.is_software(from[0]) {
            return self.plain_operation(op, &operands, from, to);
        }
        match op {
            Op::Add => self.call("sum", to, &operands),
            Op::Sub => self.call("difference", to, &operands),
            Op::Mul => self.call("product", to, &operands),
            _ => {
                let hide = |((operand, &dtype), how): ((Text, &DType), _)| match dtype.is_float() {
                    true => self.call(how, dtype, &[operand]),
                    false => operand,
                };
                let operands = operands.into_iter().zip(from).zip(["hide", "hide_other"]);
                let hidden: Vec<_> = operands.map(hide).collect();
                self.plain_operation(op, &hidden, from, to)
            }
        }
    }

    fn plain_operation(&mut self, op: Op, operands: &[Text], from: &[DType], to: DType) -> Text {
        let dtype = from[0];
        let infix = |symbol: &str| {
            Text::compound(format!("{} {symbol} {}", operands[0].operand(), operands[1].operand()))
        };
        let builtin = |name: &str| {
            Text::simple(format!(
                "{name}({})",
                operands.iter().map(|x| x.text.as_str()).collect::<Vec<_>>().join(", ")
            ))
        };
        let native = !self.is_software(dtype);
        let trusted =
            native && (!dtype.is_float() || self.target.ieee_comparisons || self.fast_math);
        let divides = native && (self.target.exact_division || self.fast_math);
        let approximates = self.fast_math && from.iter().all(|&dtype| dtype == DType::F32);
        match op {
            // With a single condition, GLSL would branch, which Mesa is slow to compile.
            Op::Select if self.is_software(to) => Text::simple(format!(
                "select({}, {}, vec2({}))",
                operands[2].text, operands[1].text, operands[0].text
            )),
            Op::Select => Text::simple(format!(
                "select({}, {}, {})",
                operands[2].text, operands[1].text, operands[0].text
            )),
            Op::Cast if dtype == DType::I32 && to.is_float() && !self.is_software(to) => {
                builtin(self.dtype(to))
            }
            Op::Not => Text::simple(format!("!{}", operands[0].operand())),
            // Both sides are computed already, so short-circuiting would only add a branch.
            Op::And => infix("&"),
            Op::Or => infix("|"),
            Op::Neg if native => Text::compound(format!("-{}", operands[0].operand())),
            Op::Add if native => infix("+"),
            Op::Sub if native => infix("-"),
            Op::Mul if native => infix("*"),
            Op::Div if divides => infix("/"),
            Op::Math(Math::Sqrt) if divides => builtin("sqrt"),
            Op::Math(function @ (Math::Exp | Math::Log)) if approximates => {
                builtin(function.name())
            }
            Op::Math(Math::Log10) if approximates => self.call("fast_log10", dtype, operands),
            Op::Pow if approximates => self.call("fast_pow", dtype, operands),
            Op::Min if native && self.fast_math => builtin("min"),
            Op::Max if native && self.fast_math => builtin("max"),
            Op::Less if trusted => infix("<"),
            Op::LessEqual if trusted => infix("<="),
            Op::Equal if trusted => infix("=="),
            // `!=` is false for NaN on Mesa.
            Op::NotEqual if trusted && dtype.is_float() => {
                Text::simple(format!("!{}", infix("==").operand()))
            }
            Op::NotEqual if trusted => infix("!="),
            Op::Abs if native && dtype.is_integer() => builtin("abs"),
            Op::Min if native && dtype.is_integer() => builtin("min"),
            Op::Max if native && dtype.is_integer() => builtin("max"),
            _ => self.call_named(maths::function(op, from, to), operands),
        }
    }
}
