//! Writes one kernel as a function of the invocation's number.

use std::fmt::Write;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::expression::{Speller, Text};
use super::globals::Globals;
use super::names::Names;
use super::usage::{self, Form};
use crate::ir::{DType, Op, Scalar};
use crate::plan::{
    Buffer, BufferId, Carried, Code, CommentId, Home, Instruction, Kernel, Loop, LoopKind, Place,
    Plan, Statement, Use, Value, ValueId, Width,
};
use crate::shader::Shader;
use crate::shader::bind::Bindings;

pub(super) struct Function<'a> {
    plan: &'a Plan,
    bindings: &'a Bindings,
    globals: &'a Globals,
    speller: &'a mut Speller,
    code: &'a Code,
    forms: IndexVec<ValueId, Form>,
    names: Names<'a>,
    value_names: FxHashMap<ValueId, String>,
    /// The variable that takes a carried value from one pass to the next.
    carriers: FxHashMap<ValueId, String>,
    private_arrays: FxHashMap<BufferId, String>,
    comment: Option<CommentId>,
    depth: usize,
    text: String,
}

macro_rules! line {
    ($this:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        let _ = writeln!($this.text, "{:indent$}{line}", "", indent = 4 * $this.depth);
    }};
}

pub(super) fn write(
    name: &str,
    kernel: &Kernel,
    Shader { plan, bindings, .. }: &Shader,
    globals: &Globals,
    speller: &mut Speller,
) -> String {
    let (value_names, carriers, private_arrays) = Default::default();
    let mut function = Function {
        plan,
        bindings,
        globals,
        speller,
        code: &kernel.code,
        forms: usage::forms(&kernel.code),
        names: globals.names.inner(),
        value_names,
        carriers,
        private_arrays,
        comment: None,
        depth: 1,
        text: format!("// {}.\nfn {name}(invocation: i32) {{\n", kernel.title),
    };
    function.prologue(kernel);
    function.block(&kernel.code.body, true);
    if kernel.can_fault {
        line!(function, "if failure != 0u {{ atomicMax(&fault, failure); }}");
    }
    function.text + "}\n"
}

impl Function<'_> {
    fn prologue(&mut self, kernel: &Kernel) {
        if kernel.can_fault {
            // A `return` would make every later loop divergent, so a fault only ends their passes.
            line!(self, "// After a fault, here or elsewhere, `while` loops get no more passes.");
            line!(self, "var failure = 0u;");
            // Always so. Otherwise AMD's compiler holds on to the binding, and spills it.
            let zero = self.globals.parameter("zero");
            line!(self, "if {zero} == 0u {{ failure = atomicLoad(&fault); }}");
            line!(self, "var passes_left = 0u;");
        }
        for Use { buffer, .. } in
            kernel.uses.iter().filter(|used| self.plan.buffers[used.buffer].home == Home::Private)
        {
            let Buffer { name, dtype, layout, .. } = &self.plan.buffers[*buffer];
            let name = self.names.fresh(&format!("{name}_column"));
            line!(self, "var {name}: array<{}, {}>;", self.speller.dtype(*dtype), layout.len);
            self.private_arrays.insert(*buffer, name);
        }
    }

    fn name(&mut self, id: ValueId) -> String {
        let value = &self.code.values[id];
        let wish = match &value.instruction {
            Instruction::Load { place, .. } if value.name.is_none() => {
                &self.plan.buffers[place.buffer].name
            }
            &Instruction::Lane(loaded, lane) if value.name.is_none() => {
                let wish = format!("{}_{}", self.name(loaded), &"xyzw"[lane..=lane]);
                return self
                    .value_names
                    .entry(id)
                    .or_insert_with(|| self.names.fresh(&wish))
                    .clone();
            }
            _ => value.name.as_deref().unwrap_or("v"),
        };
        self.value_names.entry(id).or_insert_with(|| self.names.fresh(wish)).clone()
    }

    /// The number of elements in `id`, which is one unless it is a load.
    fn width(&self, id: ValueId) -> Width {
        match self.code.values[id].instruction {
            Instruction::Load { place, .. } => self.plan.buffers[place.buffer].width,
            _ => Width::One,
        }
    }

    fn dtype(&mut self, id: ValueId) -> String {
        self.speller.access(self.code.values[id].dtype, self.width(id))
    }

    fn value(&mut self, id: ValueId) -> Text {
        if self.forms[id] == Form::Inline {
            self.expression(id)
        } else {
            Text::simple(self.name(id))
        }
    }

    /// The array of `place`, and the index in it.
    fn place(&mut self, place: Place) -> (String, Text) {
        let mut index = self.value(place.index);
        if let shift @ 1.. = self.plan.buffers[place.buffer].width.lanes().ilog2() {
            index = Text::compound(format!("{} >> {shift}", index.operand()));
        }
        let index = match (place.offset, &self.code.values[place.index].instruction) {
            // Only a load in a branch that is never taken is out of range, but it must compile.
            (offset, Instruction::Constant(base)) => {
                let last = self.plan.buffers[place.buffer].layout.len as i64 - 1;
                Text::simple((base.integer() + i64::from(offset)).clamp(0, last).to_string())
            }
            (0, _) => index,
            (offset @ (1.. | i32::MIN), _) => {
                Text::compound(format!("{} + {offset}", index.operand()))
            }
            (offset, _) => Text::compound(format!("{} - {}", index.operand(), -offset)),
        };
        let binding = || &self.globals.bindings[self.bindings.seats[&place.buffer].binding];
        let shared = || self.globals.workgroup_arrays.get(&place.buffer);
        let array = self.private_arrays.get(&place.buffer).or_else(shared).unwrap_or_else(binding);
        (array.clone(), index)
    }

    /// The type of `buffer`, if it is bound as plain words. The device then has no 64-bit types.
    fn in_words(&self, buffer: BufferId) -> Option<DType> {
        let binding = &self.bindings.list[self.bindings.seats.get(&buffer)?.binding];
        binding.dtype.is_none().then_some(self.plan.buffers[buffer].dtype)
    }

    fn load(&mut self, place: Place) -> String {
        let (array, index) = self.place(place);
        match self.in_words(place.buffer) {
            None => format!("{array}[{}]", index.text),
            Some(DType::F64 | DType::I64) => {
                format!("vec2({array}[2 * {0}], {array}[2 * {0} + 1])", index.operand())
            }
            Some(dtype) => {
                format!("bitcast<{}>({array}[{}])", self.speller.dtype(dtype), index.text)
            }
        }
    }

    fn store(&mut self, place: Place, value: &str) {
        let (array, index) = self.place(place);
        match self.in_words(place.buffer) {
            None => line!(self, "{array}[{}] = {value};", index.text),
            Some(DType::F64 | DType::I64) => {
                let words = self.names.fresh("words");
                line!(self, "let {words}: vec2<u32> = {value};");
                line!(self, "{array}[2 * {}] = {words}.x;", index.operand());
                line!(self, "{array}[2 * {} + 1] = {words}.y;", index.operand());
            }
            Some(_) => line!(self, "{array}[{}] = bitcast<u32>({value});", index.text),
        }
    }

    /// The library's function for `op` with a constant among `operands`, and their order for it.
    fn shortcut(&self, op: Op, operands: &[ValueId]) -> Option<(&'static str, [usize; 2])> {
        [[0, 1], [1, 0]].into_iter().take(if op == Op::Mul { 2 } else { 1 }).find_map(|order| {
            match self.code.values[*operands.get(order[1])?].instruction {
                Instruction::Constant(value) => Some((self.speller.shortcut(op, value)?, order)),
                _ => None,
            }
        })
    }

    fn expression(&mut self, id: ValueId) -> Text {
        let Value { instruction, dtype, .. } = &self.code.values[id];
        let operands: Vec<_> = match instruction {
            Instruction::Load { .. } => Vec::new(),
            _ => instruction.operands().iter().map(|&operand| self.value(operand)).collect(),
        };
        match instruction {
            Instruction::Constant(value) => self.speller.literal(*value),
            Instruction::Undefined => self.speller.literal(Scalar::zero(*dtype)),
            Instruction::Scalar(scalar) => {
                Text::simple(self.globals.parameter(&self.globals.scalars[scalar]))
            }
            Instruction::Base(buffer) => {
                Text::simple(self.globals.parameter(&self.globals.bases[buffer]))
            }
            Instruction::Level => Text::simple(self.globals.parameter("level")),
            Instruction::Invocation => Text::simple("invocation".to_owned()),
            Instruction::Coordinate(_) => unreachable!("a shader's plan numbers its invocations"),
            Instruction::Apply(op, ids) if let Some((name, order)) = self.shortcut(*op, ids) => {
                self.speller.call(name, *dtype, &order.map(|at| operands[at].clone()))
            }
            Instruction::Apply(op, ids) => {
                let from: Vec<DType> =
                    ids.iter().map(|&operand| self.code.values[operand].dtype).collect();
                self.speller.operation(*op, operands, &from, *dtype)
            }
            Instruction::Quotient(_, divisor) => {
                Text::simple(format!("i32(u32({}) / {divisor}u)", operands[0].text))
            }
            Instruction::Wrap(_, narrow) => Text::compound(format!(
                "({} << {1}) >> {1}",
                operands[0].operand(),
                32 - 8 * narrow.size()
            )),
            Instruction::Load { place, .. } => Text::simple(self.load(*place)),
            Instruction::Lane(loaded, lane) => {
                self.speller.lane(&operands[0], *lane, *dtype, self.width(*loaded))
            }
            Instruction::Carried => Text::simple(self.carriers[&id].clone()),
            Instruction::Final(carried) => Text::simple(self.carriers[carried].clone()),
        }
    }

    /// Declares what the branches in `body` define for later, or carry in a loop.
    fn declare_escaping(&mut self, body: &[Statement]) {
        for statement in body {
            match statement {
                Statement::Define(id) if self.forms[*id] == Form::Var => {
                    line!(self, "var {}: {};", self.name(*id), self.dtype(*id))
                }
                Statement::If { then, otherwise, .. } => {
                    [then, otherwise].into_iter().for_each(|branch| self.declare_escaping(branch))
                }
                Statement::Loop(header, _) => self.declare_carriers(header),
                _ => {}
            }
        }
    }

    fn declare_carriers(&mut self, header: &Loop) {
        for Carried { value, .. } in &header.carried {
            let wish = format!("next_{}", self.code.values[*value].name.as_deref().unwrap_or("v"));
            let name = self.names.fresh(&wish);
            line!(self, "var {name}: {};", self.dtype(*value));
            self.carriers.insert(*value, name);
        }
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.depth += 1;
        write(self);
        self.depth -= 1;
    }

    /// `outermost` unless the block is a branch.
    fn block(&mut self, body: &[Statement], outermost: bool) {
        for statement in body {
            if outermost {
                self.declare_escaping(std::slice::from_ref(statement));
            }
            match statement {
                Statement::Define(id) if self.forms[*id] == Form::Inline => {}
                Statement::Define(id) => {
                    if let Some(comment) = self.code.values[*id]
                        .comment
                        .filter(|&comment| Some(comment) != self.comment)
                    {
                        line!(self, "// {}", self.plan.comments[comment]);
                        self.comment = Some(comment);
                    }
                    let keyword = if self.forms[*id] == Form::Let { "let " } else { "" };
                    line!(self, "{keyword}{} = {};", self.name(*id), self.expression(*id).text);
                }
                Statement::Store(place, values) => {
                    let texts: Vec<_> = values.iter().map(|&id| self.value(id).text).collect();
                    let value = Speller::assemble(&texts, self.plan.buffers[place.buffer].width);
                    self.store(*place, &value);
                }
                Statement::If { condition: (condition, expected), then, otherwise } => {
                    let test = self.value(*condition);
                    let (test, [first, second]) = match expected {
                        true => (test.text, [then, otherwise]),
                        false if otherwise.is_empty() => {
                            (format!("!{}", test.operand()), [then, otherwise])
                        }
                        false => (test.text, [otherwise, then]),
                    };
                    line!(self, "if {test} {{");
                    self.indented(|this| this.block(first, false));
                    if !second.is_empty() {
                        line!(self, "}} else {{");
                        self.indented(|this| this.block(second, false));
                    }
                    line!(self, "}}");
                }
                Statement::Loop(header, body) => self.repeat(header, body),
                Statement::Barrier => {
                    line!(self, "workgroupBarrier();");
                    line!(self, "storageBarrier();");
                }
            }
        }
    }

    fn pass(&mut self, header: &Loop, body: &[Statement]) {
        for Carried { value, .. } in &header.carried {
            line!(self, "let {} = {};", self.name(*value), self.carriers[value]);
        }
        self.block(body, true);
        for Carried { value, next, .. } in &header.carried {
            line!(self, "{} = {};", self.carriers[value].clone(), self.value(*next).text);
        }
    }

    /// With the test at the end, lanes that run in step make no pass in which all are idle. One brace
    /// stays open.
    fn open_while(&mut self, goes_on: &str, pass: impl FnOnce(&mut Self)) {
        line!(self, "if {goes_on} {{");
        self.indented(|this| {
            line!(this, "loop {{");
            this.indented(|this| {
                pass(this);
                line!(this, "continuing {{ break if !({goes_on}); }}");
            });
            line!(this, "}}");
        });
    }

    fn repeat(&mut self, header: &Loop, body: &[Statement]) {
        for Carried { value, first, .. } in &header.carried {
            if self.code.values[*first].instruction != Instruction::Undefined {
                line!(self, "{} = {};", self.carriers[value].clone(), self.value(*first).text);
            }
        }
        let control = self.carriers[&header.carried[0].value].clone();
        let unfinished = match header.kind {
            LoopKind::Levels { end, .. } => {
                let rises = self.code.levels(header).1 > 0;
                line!(self, "while {control} {} {end} {{", if rises { "<" } else { ">" });
                self.indented(|this| this.pass(header, body));
                format!("({control} != {end})")
            }
            LoopKind::Series { count, .. } => {
                line!(self, "while {control} < {} {{", self.value(count).text);
                self.indented(|this| this.pass(header, body));
                return line!(self, "}}");
            }
            LoopKind::While { outermost, .. } => {
                if outermost {
                    line!(
                        self,
                        "passes_left = select(0u, {}u, failure == 0u);",
                        self.plan.options.loop_limit
                    );
                }
                self.open_while(&format!("{control} & (passes_left > 0u)"), |this| {
                    line!(this, "passes_left -= 1u;");
                    this.pass(header, body);
                });
                control
            }
            LoopKind::Bounded { .. } => {
                self.open_while(&control, |this| this.pass(header, body));
                control
            }
        };
        line!(self, "}}");
        let fault = match (header.kind, header.cut_short) {
            (LoopKind::While { endless, .. }, Some(cut_short)) => {
                format!("select({cut_short}u, {endless}u, passes_left == 0u)")
            }
            (LoopKind::While { endless: fault, .. }, None) | (_, Some(fault)) => {
                format!("{fault}u")
            }
            _ => return,
        };
        let code = format!("{} + {fault}", self.globals.parameter("faults"));
        line!(self, "failure = select(failure, {code}, {unfinished} & (failure == 0u));");
    }
}
