//! The functions of one stencil, as Cranelift takes them.

use cranelift_codegen::ir::{self, AbiParam, Signature};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use rustc_hash::FxHashMap;

use super::lanes::{Builder, Form, Lanes, vector_type};
use super::library;
use crate::ir::{Math, Op};

/// Whether the maths library's function for `op` is too long to stand wherever it is used.
pub(super) fn is_called(op: Op) -> bool {
    use Math::{Ceil, Floor, Round, RoundAway, Sqrt, Trunc};
    match op {
        Op::Math(function) => !matches!(function, Sqrt | Floor | Ceil | Trunc | Round | RoundAway),
        _ => matches!(op, Op::Pow | Op::Mod),
    }
}

pub(super) struct Unit<'a> {
    pub isa: &'a dyn TargetIsa,
    /// One calls another by its number here.
    pub functions: Vec<ir::Function>,
    /// Those from the maths library, by their name and their lanes.
    routines: FxHashMap<(String, usize), usize>,
}

impl<'a> Unit<'a> {
    pub fn new(isa: &'a dyn TargetIsa) -> Self {
        Self { isa, functions: Vec::new(), routines: FxHashMap::default() }
    }

    pub fn add(&mut self, function: ir::Function) -> usize {
        self.functions.push(function);
        self.functions.len() - 1
    }

    /// Calls the maths library's function `name`, whose result is like its first operand.
    pub fn call(&mut self, caller: &mut Builder, name: String, operands: &[Lanes]) -> Lanes {
        let key = (name, caller.count);
        let number = self.routines.get(&key).copied().unwrap_or_else(|| {
            let number = self.add(routine(self.isa, caller, &key.0, operands));
            *self.routines.entry(key).or_insert(number)
        });
        let registers: Vec<_> = operands.iter().flat_map(|x| caller.registers(x)).collect();
        let signature = &self.functions[number].signature;
        let results = caller.function.call(number as u32, signature, &registers);
        match operands.iter().any(Lanes::is_varying) {
            true => Lanes::varying(operands[0].scalar, results),
            false => Lanes { scalar: operands[0].scalar, form: Form::Uniform(results[0]) },
        }
    }
}

fn routine(isa: &dyn TargetIsa, caller: &Builder, name: &str, operands: &[Lanes]) -> ir::Function {
    // Unlike the system's convention, this one returns eight vectors in registers.
    let mut signature = Signature::new(CallConv::Tail);
    for Lanes { scalar, .. } in operands {
        let parameter = AbiParam::new(vector_type(*scalar));
        signature.params.extend(std::iter::repeat_n(parameter, caller.register_count(*scalar)));
    }
    let (mut builder, parameters) = Builder::new(isa, signature, caller.count);
    let mut parameters = parameters.into_iter();
    let take = |&Lanes { scalar, .. }: &Lanes| {
        Lanes::varying(scalar, parameters.by_ref().take(caller.register_count(scalar)))
    };
    let arguments: Vec<_> = operands.iter().map(take).collect();
    let result = library::inline(&mut builder, name, &arguments);
    let results = builder.registers(&result);
    builder.function.finish(&results)
}
