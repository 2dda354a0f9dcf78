//! Gives a [`Formula`] its one kernel. No point reads what another writes, so there is nothing to
//! group, and its terms go straight into a [`Graph`].

use index_vec::IndexVec;

use super::cost::Costs;
use super::graph::{Graph, Sees};
use crate::ir::{
    Axes, ByField, Cuboid, DType, FieldId, Formula, I, J, K, Op, Order, ScalarId, ScalarParameter,
    Series, Span, Term, TermKind, Whole,
};
use crate::plan::{
    Buffer, BufferId, Buffers, Carried, Home, Instruction, Kernel, Layout, Loop, LoopKind, Machine,
    Options, Patch, Place, Plan, Round, Strategy, Target, Use, ValueId, Width,
};

/// What a kernel may assume of a walk's stride along the first axis.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Pace {
    Zero,
    One,
    Any,
}

/// The axes of a formula's box as those of a kernel, whose loops go along I, then K, then J.
const AXES: [usize; 3] = [I, K, J];

struct Builder<'a> {
    formula: &'a Formula,
    graph: Graph,
    buffers: ByField<Option<BufferId>>,
    /// Where each walk is at the current point and step.
    positions: ByField<ValueId>,
}

pub(crate) fn plan(
    formula: &Formula,
    pace: impl Fn(FieldId) -> Pace,
    target: Target,
    strategy: Strategy,
) -> Plan {
    let mut buffers = Buffers::new();
    let mut add = |(walk, dtype): (FieldId, &Option<DType>)| {
        let (name, dtype, home) = (name(walk), (*dtype)?.widened(), Home::Argument(walk));
        let layout = Layout::dense(Axes::NONE, [1; 3], 1);
        Some(buffers.push(Buffer { name, dtype, layout, origin: [0; 3], home, width: Width::One }))
    };
    let mut builder = Builder {
        formula,
        graph: Graph::new(false),
        buffers: formula.walks.iter_enumerated().map(&mut add).collect(),
        positions: ByField::new(),
    };
    let point = builder.point(target.machine);
    builder.positions =
        formula.walks.indices().map(|walk| builder.position(walk, point, pace(walk))).collect();
    match formula.series {
        Some(series) => builder.series(series, target.machine),
        None => {
            let value = builder.term(&formula.value);
            builder.store(value);
        }
    }

    let liveness = builder.graph.liveness(|_| false);
    let uses = buffers.indices().map(|id| Use { buffer: id, reach: [0; 2], writes: id == 0 });
    let points = Cuboid::of_size([i32::MAX.into(), i32::MAX.into(), i32::MAX.into()]);
    let costs = Costs::new(&target, Options::default());
    let code = builder.graph.place(&liveness, Some(costs));
    let kernel = Kernel {
        title: "One invocation per element".to_owned(),
        cut: None,
        is_beside: false,
        workgroup_size: strategy.workgroup_size,
        patches: vec![Patch { invocations: 0..1, points, rows_each: points.len(J) }],
        interior: points,
        uses: uses.collect(),
        time: costs.time(&code.body, &code),
        code,
        can_fault: false,
        traffic: 0,
    };
    let plan = Plan {
        name: formula.name.to_owned(),
        domain: None,
        options: Options::default(),
        target,
        strategy,
        scalars: scalars(formula),
        buffers,
        kernels: vec![kernel],
        rounds: vec![Round { kernels: 0..1, order: Order::Parallel, levels: 0..1 }],
        stack: Vec::new(),
        faults: IndexVec::new(),
        comments: IndexVec::new(),
    };
    plan.validate_after("scheduling a formula");
    plan
}

fn name(walk: FieldId) -> String {
    if walk == Formula::TARGET { "result".to_owned() } else { format!("x{walk}") }
}

fn scalars(formula: &Formula) -> IndexVec<ScalarId, ScalarParameter> {
    let index = |name: String| (name, DType::I32);
    let mut all: Vec<_> = (0..=Formula::SERIES).map(|axis| index(format!("size{axis}"))).collect();
    all.push(("resumes".to_owned(), DType::Bool));
    for name in formula.walks.indices().map(name) {
        all.push(index(format!("{name}_first")));
        all.extend((0..=Formula::SERIES).map(|axis| index(format!("{name}_stride{axis}"))));
    }
    all.extend(formula.scalars.iter().map(|&dtype| ("scalar".to_owned(), dtype)));
    let span = Span::default();
    all.into_iter()
        .map(|(name, dtype)| ScalarParameter { name, dtype, default: None, span })
        .collect()
}

impl Builder<'_> {
    fn scalar(&mut self, id: ScalarId, dtype: DType) -> ValueId {
        let held = self.graph.node(Instruction::Scalar(id), dtype.widened());
        self.released(held, dtype)
    }

    /// A value of type `dtype` from what memory holds for it.
    fn released(&mut self, held: ValueId, dtype: DType) -> ValueId {
        if dtype == DType::Bool { self.graph.apply(Op::Cast, &[held], dtype) } else { held }
    }

    /// Along the formula's axes.
    fn point(&mut self, machine: Machine) -> [ValueId; 3] {
        if machine == Machine::Processor {
            return AXES.map(|axis| self.graph.node(Instruction::Coordinate(axis), DType::I32));
        }
        let invocation = self.graph.node(Instruction::Invocation, DType::I32);
        let (along, line) = self.divide(invocation, 0);
        let (across, plane) = self.divide(line, 1);
        [along, across, plane]
    }

    /// The remainder and the quotient of `number` by the size of `axis`. Most boxes lack their
    /// later axes, and skip the division.
    fn divide(&mut self, number: ValueId, axis: usize) -> (ValueId, ValueId) {
        let [size, next] = [axis, axis + 1].map(|it| self.scalar(Formula::size(it), DType::I32));
        let (has_more, zero) = (self.graph.with_index(Op::NotEqual, next, 1), self.graph.index(0));
        let quotient = self.graph.binary(Op::Whole(Whole::Quotient), number, size);
        let quotient = self.graph.select(has_more, quotient, zero);
        let whole = self.graph.binary(Op::Mul, quotient, size);
        (self.graph.binary(Op::Sub, number, whole), quotient)
    }

    /// `position`, so many `steps` of `walk` further along `axis`.
    fn advanced(
        &mut self,
        position: ValueId,
        walk: FieldId,
        axis: usize,
        steps: ValueId,
    ) -> ValueId {
        let stride = self.scalar(Formula::stride(walk, axis), DType::I32);
        let distance = self.graph.binary(Op::Mul, steps, stride);
        self.graph.binary(Op::Add, position, distance)
    }

    fn position(&mut self, walk: FieldId, point: [ValueId; 3], pace: Pace) -> ValueId {
        let mut position = self.scalar(Formula::first(walk), DType::I32);
        if let Some(buffer) = self.buffers[walk] {
            let base = self.graph.node(Instruction::Base(buffer), DType::I32);
            position = self.graph.binary(Op::Add, base, position);
        }
        for axis in [2, 1] {
            position = self.advanced(position, walk, axis, point[axis]);
        }
        let position = match pace {
            Pace::Zero => position,
            Pace::One => self.graph.binary(Op::Add, position, point[0]),
            Pace::Any => self.advanced(position, walk, 0, point[0]),
        };
        self.graph.name(position, &format!("{}_at", name(walk)))
    }

    fn place(&mut self, walk: FieldId, shift: Option<ValueId>) -> Place {
        let own = self.positions[walk];
        let index = shift.map_or(own, |shift| self.graph.binary(Op::Add, own, shift));
        Place { buffer: self.buffers[walk].expect("the walk has an array"), index, offset: 0 }
    }

    fn load(&mut self, walk: FieldId, shift: Option<ValueId>, dtype: DType, sees: Sees) -> ValueId {
        let place = self.place(walk, shift);
        let held = self.graph.load(place, dtype.widened(), sees);
        self.released(held, dtype)
    }

    fn term(&mut self, Term { dtype, kind }: &Term) -> ValueId {
        match &**kind {
            TermKind::Constant(value) => self.graph.constant(*value),
            TermKind::Scalar(number) => self.scalar(self.formula.scalar(*number), *dtype),
            TermKind::Position(walk) => self.positions[*walk],
            TermKind::Element(walk, shift) => {
                let shift = shift.as_ref().map(|shift| self.term(shift));
                self.load(*walk, shift, *dtype, Sees::Nothing)
            }
            TermKind::Apply(op, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.term(operand)).collect();
                self.graph.apply(*op, &operands, *dtype)
            }
        }
    }

    fn store(&mut self, value: ValueId) {
        let Formula { shift, condition, value: Term { dtype, .. }, .. } = self.formula;
        let shift = shift.as_ref().map(|shift| self.term(shift));
        let condition = self.term(&condition.clone().unwrap_or_else(|| Term::constant(true)));
        let place = self.place(Formula::TARGET, shift);
        let held = self.graph.apply(Op::Cast, &[value], dtype.widened());
        self.graph.store(place, vec![held], condition);
    }

    fn series(&mut self, Series { op, start, is_cumulative }: Series, machine: Machine) {
        // A processor keeps the totals in memory between passes, and fetches several streams faster
        // than one.
        let each = if machine == Machine::Processor && !is_cumulative { 4 } else { 1 };
        let (dtype, [zero, back]) = (start.dtype(), [0, -1].map(|n| self.graph.index(n)));
        let before = self.advanced(zero, Formula::TARGET, Formula::SERIES, back);
        let so_far = self.load(Formula::TARGET, Some(before), dtype, Sees::Earlier);
        let (resumes, start) =
            (self.scalar(Formula::RESUMES, DType::Bool), self.graph.constant(start));
        let first = self.graph.select(resumes, so_far, start);

        self.graph.open_loop();
        let [step, total] = [("step", DType::I32), ("total", self.graph.dtype(first))]
            .map(|(name, dtype)| (self.graph.node(Instruction::Carried, dtype), name))
            .map(|(value, name)| self.graph.name(value, name));
        let (outside, mut next) = (self.positions.clone(), total);
        let count = self.scalar(Formula::size(Formula::SERIES), DType::I32);
        for later in 0..each {
            let step = self.graph.with_index(Op::Add, step, later);
            for (walk, &position) in outside.iter_enumerated() {
                self.positions[walk] = self.advanced(position, walk, Formula::SERIES, step);
            }
            let value = self.term(&self.formula.value);
            let combined = self.graph.apply(op, &[next, value], dtype);
            let exists = self.graph.binary(Op::Less, step, count);
            next = if later == 0 { combined } else { self.graph.select(exists, combined, next) };
        }
        if is_cumulative {
            self.store(next);
        }
        let carried = vec![
            Carried { value: step, first: zero, next: self.graph.with_index(Op::Add, step, each) },
            Carried { value: total, first, next },
        ];
        let kind = LoopKind::Series { count, each };
        let body = self.graph.close_loop();
        let finals = self.graph.add_loop(Loop { kind, carried, cut_short: None }, body);
        self.positions = outside;
        if !is_cumulative {
            self.store(finals[1]);
        }
    }
}
