//! A Cranelift function with structured control flow, in which a pure instruction is made once, and
//! outside every loop that does not change its operands.
//!
//! Cranelift's own optimiser is off. It would compute a value again in each branch that needs it,
//! and masked code is full of those.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{
    self, AbiParam, Block, BlockArg, DataFlowGraph, ExtFuncData, ExternalName, FuncRef, Inst,
    InstBuilder, InstBuilderBase, InstructionData, MemFlagsData, Signature, Type, UserExternalName,
    Value,
};
use rustc_hash::FxHashMap;

use super::reload;

/// A function's body, a side of a branch, or a loop's body.
struct Scope {
    /// Differs among all the scopes of a function.
    serial: u32,
    /// The last so far. While another scope is open within this, it ends with the jump there.
    block: Block,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Body,
    Then { otherwise: Block, join: Block },
    Otherwise { join: Block },
    Loop { header: Block },
}

/// The scope in which a value is defined.
#[derive(Clone, Copy, Default)]
struct Home {
    depth: usize,
    serial: u32,
}

/// Which side of a branch, if either, is put out of the way.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Otherwise {
    Common,
    Rare,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stability {
    /// Nothing changes the memory, and the address is safe wherever it is known.
    Stable,
    /// The load stays where it is.
    Pinned,
}

pub(crate) struct Function {
    ir: ir::Function,
    /// Those that are open, outermost first.
    scopes: Vec<Scope>,
    serials: u32,
    homes: SecondaryMap<Value, Home>,
    known: FxHashMap<(InstructionData, Type), Inst>,
    callees: FxHashMap<u32, FuncRef>,
}

/// Builds one instruction.
pub(crate) struct Placer<'f> {
    function: &'f mut Function,
    is_pure: bool,
}

impl<'f> InstBuilderBase<'f> for Placer<'f> {
    fn data_flow_graph(&self) -> &DataFlowGraph {
        &self.function.ir.dfg
    }

    fn data_flow_graph_mut(&mut self) -> &mut DataFlowGraph {
        &mut self.function.ir.dfg
    }

    fn build(mut self, data: InstructionData, ty: Type) -> (Inst, &'f mut DataFlowGraph) {
        (self.build_aux_inst(data, ty), &mut self.function.ir.dfg)
    }

    fn build_aux_inst(&mut self, data: InstructionData, ty: Type) -> Inst {
        match self.is_pure {
            true => self.function.share(data, ty),
            false => self.function.insert(data, ty, self.function.scopes.len() - 1),
        }
    }
}

fn arguments(values: &[Value]) -> Vec<BlockArg> {
    values.iter().copied().map(BlockArg::Value).collect()
}

/// Every access is within its allocation, but few are aligned for a vector.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

impl Function {
    /// With its parameters.
    pub fn new(signature: Signature) -> (Self, Vec<Value>) {
        let types: Vec<_> = signature.params.iter().map(|param| param.value_type).collect();
        let (homes, known, callees) = Default::default();
        let ir = ir::Function::with_name_signature(<_>::default(), signature);
        let mut function = Self { ir, scopes: vec![], serials: 0, homes, known, callees };
        let entry = function.ir.dfg.make_block();
        function.open(entry, Kind::Body);
        let parameters = function.parameters(entry, types);
        (function, parameters)
    }

    /// Returns `results`, and ends the function.
    pub fn finish(mut self, results: &[Value]) -> ir::Function {
        self.ir.signature.returns = self.types(results).into_iter().map(AbiParam::new).collect();
        self.here().return_(results);
        reload::run(&mut self.ir);
        self.ir
    }

    /// For an instruction that may run anywhere, any number of times.
    pub fn pure(&mut self) -> Placer<'_> {
        Placer { function: self, is_pure: true }
    }

    fn here(&mut self) -> Placer<'_> {
        Placer { function: self, is_pure: false }
    }

    pub fn graph(&mut self) -> &mut DataFlowGraph {
        &mut self.ir.dfg
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.ir.dfg.value_type(value)
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.type_of(value)).collect()
    }

    /// The number of scopes around the definition of `value`.
    pub fn depth(&self, value: Value) -> usize {
        self.homes[value].depth
    }

    /// Whether `value` is lost when the innermost scope ends.
    pub fn is_local(&self, value: Value) -> bool {
        self.depth(value) == self.scopes.len() - 1
    }

    fn share(&mut self, data: InstructionData, ty: Type) -> Inst {
        let is_open = |Home { depth, serial }| {
            self.scopes.get(depth).is_some_and(|scope| scope.serial == serial)
        };
        if let Some(&known) = self.known.get(&(data, ty))
            && is_open(self.homes[self.ir.dfg.first_result(known)])
        {
            return known;
        }
        let operands = data.arguments(&self.ir.dfg.value_lists).iter();
        let inside = operands.map(|&operand| self.depth(operand) + 1).max().unwrap_or(1);
        let is_loop = |&depth: &usize| matches!(self.scopes[depth].kind, Kind::Loop { .. });
        let idle_loop = (inside..self.scopes.len()).find(is_loop);
        let inst = self.insert(data, ty, idle_loop.unwrap_or(self.scopes.len()) - 1);
        self.known.insert((data, ty), inst);
        inst
    }

    fn insert(&mut self, data: InstructionData, ty: Type, depth: usize) -> Inst {
        let Scope { serial, block, .. } = self.scopes[depth];
        let inst = self.ir.dfg.make_inst(data);
        self.ir.dfg.make_inst_results(inst, ty);
        for &result in self.ir.dfg.inst_results(inst) {
            self.homes[result] = Home { depth, serial };
        }
        let mut cursor = FuncCursor::new(&mut self.ir).at_bottom(block);
        if depth + 1 < self.scopes.len() {
            cursor.goto_last_inst(block);
        }
        cursor.insert_inst(inst);
        inst
    }

    pub fn load(&mut self, ty: Type, (base, offset): (Value, i32), stability: Stability) -> Value {
        match stability {
            Stability::Stable => self.pure().load(ty, ACCESS.with_readonly(), base, offset),
            Stability::Pinned => self.here().load(ty, ACCESS, base, offset),
        }
    }

    pub fn store(&mut self, value: Value, (base, offset): (Value, i32)) {
        self.here().store(ACCESS, value, base, offset);
    }

    /// Calls the pure function that has the `number` in its unit.
    pub fn call(&mut self, number: u32, signature: &Signature, operands: &[Value]) -> Vec<Value> {
        let callee = *self.callees.entry(number).or_insert_with(|| {
            let name = self.ir.declare_imported_user_function(UserExternalName::new(0, number));
            let signature = self.ir.import_signature(signature.clone());
            // Nothing says that it will be near enough for a relative address.
            let name = ExternalName::user(name);
            self.ir.import_function(ExtFuncData {
                name,
                signature,
                colocated: false,
                patchable: false,
            })
        });
        let call = self.pure().call(callee, operands);
        self.ir.dfg.inst_results(call).to_vec()
    }

    fn open(&mut self, block: Block, kind: Kind) {
        self.serials += 1;
        self.ir.layout.append_block(block);
        self.scopes.push(Scope { serial: self.serials, block, kind });
    }

    fn innermost(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the body is always open")
    }

    /// Goes on in `block`, within the same scope.
    fn resume(&mut self, block: Block) {
        self.ir.layout.append_block(block);
        self.innermost().block = block;
    }

    /// Gives parameters to `block`, which is the current one.
    fn parameters(&mut self, block: Block, types: Vec<Type>) -> Vec<Value> {
        let home = Home { depth: self.scopes.len() - 1, serial: self.innermost().serial };
        let append = |ty| {
            let value = self.ir.dfg.append_block_param(block, ty);
            self.homes[value] = home;
            value
        };
        types.into_iter().map(append).collect()
    }

    /// Starts the side of a branch for a `test` that is not zero.
    pub fn open_branch(&mut self, test: Value) {
        let [then, otherwise, join] = [(); 3].map(|()| self.ir.dfg.make_block());
        self.here().brif(test, then, &[], otherwise, &[]);
        self.open(then, Kind::Then { otherwise, join });
    }

    /// Ends that side with its `results`, and starts the other.
    pub fn otherwise(&mut self, results: &[Value], frequency: Otherwise) {
        let Kind::Then { otherwise, join } = self.innermost().kind else {
            unreachable!("no branch is open");
        };
        self.here().jump(join, &arguments(results));
        self.scopes.pop();
        self.open(otherwise, Kind::Otherwise { join });
        if frequency == Otherwise::Rare {
            self.ir.layout.set_cold(otherwise);
        }
    }

    /// Ends the other side. Returns the results of whichever was taken.
    pub fn close_branch(&mut self, results: &[Value]) -> Vec<Value> {
        let Kind::Otherwise { join } = self.innermost().kind else {
            unreachable!("no branch has both sides");
        };
        self.here().jump(join, &arguments(results));
        self.scopes.pop();
        self.resume(join);
        self.parameters(join, self.types(results))
    }

    /// Starts a loop that makes at least one pass. Returns what it carries, as a pass finds it.
    pub fn open_loop(&mut self, firsts: &[Value]) -> Vec<Value> {
        let header = self.ir.dfg.make_block();
        self.here().jump(header, &arguments(firsts));
        self.open(header, Kind::Loop { header });
        self.parameters(header, self.types(firsts))
    }

    /// Ends a pass. Another follows if `again` is not zero. Returns the last of the `nexts`.
    pub fn close_loop(&mut self, again: Value, nexts: &[Value]) -> Vec<Value> {
        let Kind::Loop { header } = self.innermost().kind else { unreachable!("no loop is open") };
        let (exit, passed) = (self.ir.dfg.make_block(), arguments(nexts));
        self.here().brif(again, header, &passed, exit, &passed);
        self.scopes.pop();
        self.resume(exit);
        self.parameters(exit, self.types(nexts))
    }

    /// Leaves the function with `result` if `test` is not zero, which is rare.
    pub fn return_if(&mut self, test: Value, result: Value) {
        let [leave, stay] = [(); 2].map(|()| self.ir.dfg.make_block());
        self.here().brif(test, leave, &[], stay, &[]);
        self.resume(leave);
        self.ir.layout.set_cold(leave);
        self.here().return_(&[result]);
        self.resume(stay);
    }
}
