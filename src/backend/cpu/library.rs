//! Translates the maths library, as naga parses it, to lanes. All calls within it are inlined.

use std::sync::{Arc, LazyLock, Mutex};

use naga::{
    Arena, BinaryOperator, Block, Expression, Handle, Literal, MathFunction, Module, Scalar,
    Statement, Type, TypeInner, UnaryOperator,
};
use rustc_hash::FxHashMap;

use super::lanes::{Binary, Builder, Comparison, Lanes, Unary};
use crate::backend::lock;
use crate::maths;

/// The result of the library's function `name`.
pub(super) fn inline(builder: &mut Builder, name: &str, operands: &[Lanes]) -> Lanes {
    let module = parsed(name);
    let mut functions = module.functions.iter().map(|(_, function)| function);
    let function = functions.find(|function| function.name.as_deref() == Some(name));
    let arguments = operands.iter().cloned().map(Datum::One).collect();
    call(builder, &module, function.expect("it has been linked"), arguments).leaves().remove(0)
}

fn parsed(name: &str) -> Arc<Module> {
    static MODULES: LazyLock<Mutex<FxHashMap<String, Arc<Module>>>> = LazyLock::new(<_>::default);
    let parse = || {
        let source = maths::link_for_processor(name);
        let module = naga::front::wgsl::parse_str(&source);
        Arc::new(module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source))))
    };
    lock(&MODULES).entry(name.to_owned()).or_insert_with(parse).clone()
}

/// A value of WGSL.
#[derive(Clone)]
enum Datum {
    One(Lanes),
    /// A vector or a structure.
    Many(Vec<Datum>),
}

impl Datum {
    fn leaves(&self) -> Vec<Lanes> {
        match self {
            Self::One(x) => vec![x.clone()],
            Self::Many(parts) => parts.iter().flat_map(Self::leaves).collect(),
        }
    }

    /// The same shape, with other `leaves`.
    fn with(&self, leaves: &mut impl Iterator<Item = Lanes>) -> Self {
        match self {
            Self::One(_) => Self::One(leaves.next().expect("the shapes agree")),
            Self::Many(parts) => Self::Many(parts.iter().map(|part| part.with(leaves)).collect()),
        }
    }

    /// A scalar stands for each of its parts.
    fn part(&self, index: usize) -> &Self {
        match self {
            Self::One(_) => self,
            Self::Many(parts) => &parts[index],
        }
    }

    /// Applies `make` to the operands, component by component.
    fn zip<const N: usize>(all: [&Self; N], make: &mut impl FnMut([&Lanes; N]) -> Lanes) -> Self {
        let mut leaves = Vec::new();
        for datum in all {
            match datum {
                Self::One(x) => leaves.push(x),
                Self::Many(parts) => {
                    let part = |index| Self::zip(all.map(|datum| datum.part(index)), make);
                    return Self::Many((0..parts.len()).map(part).collect());
                }
            }
        }
        Self::One(make(std::array::from_fn(|index| leaves[index])))
    }
}

/// One call of a function.
struct Activation<'a> {
    builder: &'a mut Builder,
    module: &'a Module,
    expressions: &'a Arena<Expression>,
    arguments: Vec<Datum>,
    known: FxHashMap<Handle<Expression>, Datum>,
    variables: Vec<Datum>,
    /// The lanes for which statements have their effect.
    active: Lanes,
    result: Option<Datum>,
}

fn call(
    builder: &mut Builder,
    module: &Module,
    function: &naga::Function,
    arguments: Vec<Datum>,
) -> Datum {
    // These are one shuffle for each register, which WGSL can only spell with shifts.
    match (function.name.as_deref(), &Datum::Many(arguments.clone()).leaves()[..]) {
        (Some("words_i64"), [n]) => {
            return Datum::Many(
                [0, 1].map(|at| Datum::One(builder.word(n, at, Scalar::U32))).into(),
            );
        }
        (Some("from_words_i64"), [low, high]) => {
            return Datum::One(builder.join([low, high], Scalar::I64));
        }
        _ => {}
    }
    let mut activation = Activation::new(builder, module, &function.expressions, arguments);
    for (_, variable) in function.local_variables.iter() {
        let first = match variable.init {
            Some(first) => activation.value(first),
            None => activation.zero(variable.ty),
        };
        activation.variables.push(first);
    }
    activation.block(&function.body);
    activation.result.expect("every function of the library ends by returning a value")
}

impl<'a> Activation<'a> {
    fn new(
        builder: &'a mut Builder,
        module: &'a Module,
        expressions: &'a Arena<Expression>,
        arguments: Vec<Datum>,
    ) -> Self {
        let (known, variables, result) = Default::default();
        let active = Lanes::truth(true);
        Self { builder, module, expressions, arguments, known, variables, active, result }
    }

    fn block(&mut self, block: &Block) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Emit(range) => range.clone().for_each(|handle| _ = self.value(handle)),
            Statement::Block(block) => self.block(block),
            Statement::Store { pointer, value } => {
                let (variable, new) = (self.variable(*pointer), self.value(*value));
                let both = [&new, &self.variables[variable]];
                self.variables[variable] =
                    Datum::zip(both, &mut |[new, old]| self.builder.select(&self.active, new, old));
            }
            Statement::Call { function, arguments, result: Some(result) } => {
                let arguments = arguments.iter().map(|&argument| self.value(argument)).collect();
                let function = &self.module.functions[*function];
                self.known.insert(*result, call(self.builder, self.module, function, arguments));
            }
            Statement::If { condition, accept, reject } => {
                let holds = self.value(*condition).leaves().remove(0);
                let fails = self.builder.unary(Unary::Not, &holds);
                let masks =
                    [holds, fails].map(|x| self.builder.binary(Binary::And, &self.active, &x));
                let [a, b] = masks;
                let [a, b] = [(a, accept), (b, reject)].map(|(mask, side)| self.side(mask, side));
                self.active = self.builder.binary(Binary::Or, &a, &b);
            }
            Statement::Loop { body, continuing, break_if } => {
                self.repeat([body, continuing], *break_if);
            }
            Statement::Break => self.active = Lanes::truth(false),
            Statement::Return { value: Some(value) } if self.result.is_none() => {
                self.result = Some(self.value(*value));
            }
            _ => unreachable!("the library has no {statement:?}"),
        }
    }

    /// What statements can change.
    fn state(&self) -> Vec<Lanes> {
        self.variables.iter().flat_map(Datum::leaves).chain([self.active.clone()]).collect()
    }

    fn restore(&mut self, state: Vec<Lanes>) {
        let mut leaves = state.into_iter();
        self.variables.iter_mut().for_each(|variable| *variable = variable.with(&mut leaves));
        self.active = leaves.next().expect("the mask comes last");
    }

    /// Runs one side of an `if` for the lanes of `mask`, and returns those that reach its end.
    fn side(&mut self, mask: Lanes, block: &Block) -> Lanes {
        self.active = mask;
        if block.iter().any(|statement| matches!(statement, Statement::Call { .. })) {
            let skipped = self.state();
            self.builder.open_branch(&self.active);
            self.block(block);
            let state = self.builder.close_branch(&self.state(), &skipped);
            self.restore(state);
        } else {
            self.block(block);
        }
        self.active.clone()
    }

    fn repeat(&mut self, blocks: [&Block; 2], break_if: Option<Handle<Expression>>) {
        let entering = self.active.clone();
        let firsts: Vec<_> = self.state().iter().map(|x| self.builder.as_varying(x)).collect();
        let (_, carried) = self.builder.open_loop(&[], &firsts);
        self.restore(carried.clone());
        blocks.into_iter().for_each(|block| self.block(block));
        if let Some(condition) = break_if {
            let leaves = self.value(condition).leaves().remove(0);
            self.active = self.builder.select(&leaves, &Lanes::truth(false), &self.active);
        }
        let again = self.builder.any(&self.active);
        let state = self.builder.close_loop(again, &[], &carried, &self.state());
        self.restore(state);
        self.active = entering;
    }

    fn variable(&self, pointer: Handle<Expression>) -> usize {
        match self.expressions[pointer] {
            Expression::LocalVariable(variable) => variable.index(),
            _ => unreachable!("the library takes its variables whole"),
        }
    }

    fn zero(&self, ty: Handle<Type>) -> Datum {
        let zero = |scalar| match scalar {
            Scalar::BOOL => Datum::One(Lanes::truth(false)),
            _ => Datum::One(Lanes::constant(scalar, 0)),
        };
        match &self.module.types[ty].inner {
            TypeInner::Scalar(scalar) => zero(*scalar),
            TypeInner::Vector { size, scalar } => Datum::Many(vec![zero(*scalar); *size as usize]),
            TypeInner::Struct { members, .. } => {
                Datum::Many(members.iter().map(|member| self.zero(member.ty)).collect())
            }
            other => unreachable!("the library has no {other:?}"),
        }
    }

    fn value(&mut self, handle: Handle<Expression>) -> Datum {
        if let Some(known) = self.known.get(&handle) {
            return known.clone();
        }
        let datum = self.evaluate(&self.expressions[handle]);
        self.known.insert(handle, datum.clone());
        datum
    }

    fn each<const N: usize>(
        &mut self,
        operands: [Handle<Expression>; N],
        make: impl Fn(&mut Builder, [&Lanes; N]) -> Lanes,
    ) -> Datum {
        let operands = operands.map(|operand| self.value(operand));
        Datum::zip(operands.each_ref(), &mut |leaves| make(self.builder, leaves))
    }

    fn evaluate(&mut self, expression: &Expression) -> Datum {
        match *expression {
            Expression::Literal(value) => Datum::One(literal(value)),
            Expression::Constant(constant) => {
                let globals = &self.module.global_expressions;
                let mut global = Activation::new(self.builder, self.module, globals, Vec::new());
                global.value(self.module.constants[constant].init)
            }
            Expression::ZeroValue(ty) => self.zero(ty),
            Expression::FunctionArgument(index) => self.arguments[index as usize].clone(),
            Expression::Load { pointer } => self.variables[self.variable(pointer)].clone(),
            Expression::Compose { ty, ref components } => {
                let parts = Datum::Many(components.iter().map(|&part| self.value(part)).collect());
                self.zero(ty).with(&mut parts.leaves().into_iter())
            }
            Expression::Splat { size, value } => {
                Datum::Many(vec![self.value(value); size as usize])
            }
            Expression::AccessIndex { base, index } => {
                self.value(base).part(index as usize).clone()
            }
            Expression::Swizzle { size, vector, pattern } => {
                let (vector, picks) = (self.value(vector), &pattern[..size as usize]);
                Datum::Many(picks.iter().map(|&pick| vector.part(pick as usize).clone()).collect())
            }
            Expression::Select { condition, accept, reject } => {
                self.each([condition, accept, reject], |builder, [c, a, b]| builder.select(c, a, b))
            }
            Expression::Unary { op, expr } => {
                let op = if op == UnaryOperator::Negate { Unary::Negate } else { Unary::Not };
                self.each([expr], |builder, [x]| builder.unary(op, x))
            }
            Expression::Binary { op, left, right } => {
                self.each([left, right], |builder, [a, b]| binary(builder, op, a, b))
            }
            Expression::Math { fun, arg, arg1, arg2, .. } => {
                let operands = [arg, arg1.unwrap_or(arg), arg2.unwrap_or(arg)];
                self.each(operands, |builder, operands| builtin(builder, fun, operands))
            }
            Expression::As { expr, target } => {
                self.each([expr], |builder, [x]| builder.convert(x, target))
            }
            Expression::Bitcast { expr, ty } => {
                let to = self.zero(ty).leaves()[0].scalar;
                self.each([expr], |builder, [x]| builder.reinterpret(x, to))
            }
            _ => unreachable!("the library has no {expression:?}"),
        }
    }
}

fn literal(value: Literal) -> Lanes {
    let bits = match value {
        Literal::Bool(holds) => return Lanes::truth(holds),
        Literal::F64(x) => x.to_bits(),
        Literal::F32(x) => x.to_bits().into(),
        Literal::U32(n) => n.into(),
        Literal::I32(n) => n as u64,
        Literal::U64(n) => n,
        Literal::I64(n) => n as u64,
        _ => unreachable!("the library has no {value:?}"),
    };
    Lanes::constant(value.scalar(), bits)
}

fn binary(builder: &mut Builder, op: BinaryOperator, a: &Lanes, b: &Lanes) -> Lanes {
    let op = match op {
        BinaryOperator::Equal => return builder.compare(Comparison::Equal, a, b),
        BinaryOperator::NotEqual => return builder.compare(Comparison::NotEqual, a, b),
        BinaryOperator::Less => return builder.compare(Comparison::Less, a, b),
        BinaryOperator::LessEqual => return builder.compare(Comparison::LessEqual, a, b),
        BinaryOperator::Greater => return builder.compare(Comparison::Less, b, a),
        BinaryOperator::GreaterEqual => return builder.compare(Comparison::LessEqual, b, a),
        BinaryOperator::Add => Binary::Add,
        BinaryOperator::Subtract => Binary::Sub,
        BinaryOperator::Multiply => Binary::Mul,
        BinaryOperator::Divide => Binary::Div,
        BinaryOperator::Modulo => Binary::Rem,
        BinaryOperator::And | BinaryOperator::LogicalAnd => Binary::And,
        BinaryOperator::InclusiveOr | BinaryOperator::LogicalOr => Binary::Or,
        BinaryOperator::ExclusiveOr => Binary::Xor,
        BinaryOperator::ShiftLeft => Binary::ShiftLeft,
        BinaryOperator::ShiftRight => Binary::ShiftRight,
    };
    builder.binary(op, a, b)
}

fn builtin(builder: &mut Builder, function: MathFunction, [a, b, c]: [&Lanes; 3]) -> Lanes {
    let op = match function {
        MathFunction::Min => return builder.binary(Binary::Min, a, b),
        MathFunction::Max => return builder.binary(Binary::Max, a, b),
        MathFunction::Clamp => {
            let raised = builder.binary(Binary::Max, a, b);
            return builder.binary(Binary::Min, &raised, c);
        }
        MathFunction::Abs => Unary::Abs,
        MathFunction::Sqrt => Unary::Sqrt,
        MathFunction::Floor => Unary::Floor,
        MathFunction::Ceil => Unary::Ceil,
        MathFunction::Trunc => Unary::Trunc,
        MathFunction::Round => Unary::Round,
        MathFunction::CountLeadingZeros => Unary::LeadingZeros,
        _ => unreachable!("the library does not use {function:?}"),
    };
    builder.unary(op, a)
}
