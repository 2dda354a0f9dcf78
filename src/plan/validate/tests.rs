use index_vec::index_vec;

use crate::ir::{Axes, Cuboid, DType, FieldId, J, Op, Order, Scalar};
use crate::plan::{
    Buffer, BufferId, Carried, Code, FaultId, Home, Instruction, Kernel, Layout, Loop, LoopKind,
    Machine, Options, Patch, Place, Plan, Round, Statement, Strategy, Target, Use, Value, ValueId,
    Width,
};

fn v(id: usize) -> ValueId {
    ValueId::new(id)
}

/// Copies a column from one temporary to another, and stores the level at which that ended.
fn valid() -> Plan {
    let layout = Layout::dense(Axes::IJK, [1, 1, 4], 1);
    let buffer = |name: &str, home| {
        let (name, dtype) = (name.to_owned(), DType::I32);
        Buffer { name, dtype, layout, origin: [0; 3], home, width: Width::One }
    };
    let place = |buffer, index| Place { buffer: BufferId::new(buffer), index: v(index), offset: 0 };
    let instructions = [
        Instruction::Constant(Scalar::from(0_i32)),
        Instruction::Constant(Scalar::from(1_i32)),
        Instruction::Carried,
        Instruction::Load { place: place(1, 2), stable: true },
        Instruction::Apply(Op::Add, vec![v(2), v(1)]),
        Instruction::Final(v(2)),
    ];
    let value = |instruction| Value { instruction, dtype: DType::I32, name: None, comment: None };
    let carried = vec![Carried { value: v(2), first: v(0), next: v(4) }];
    let copy = Statement::Store(place(2, 2), vec![v(3)]);
    let body = vec![
        Statement::Loop(
            Loop { kind: LoopKind::Levels { end: 4, each: 1 }, carried, cut_short: None },
            vec![Statement::Define(v(3)), copy, Statement::Define(v(4))],
        ),
        Statement::Define(v(5)),
        Statement::Store(place(0, 0), vec![v(5)]),
    ];
    let used = |id| Use { buffer: BufferId::new(id), reach: [0; 2], writes: id != 1 };
    let kernel = Kernel {
        is_beside: false,
        workgroup_size: 64,
        time: 1,
        title: String::new(),
        cut: None,
        patches: vec![Patch { invocations: 0..1, points: Cuboid::of_size([1; 3]), rows_each: 1 }],
        interior: Cuboid::of_size([1; 3]),
        uses: (0..3).map(used).collect(),
        code: Code { values: instructions.into_iter().map(value).collect(), body },
        can_fault: false,
        traffic: 0,
    };
    let target = Target { machine: Machine::Gpu, ..Target::PROCESSOR };
    Plan {
        domain: Some([1; 3]),
        name: "copy".to_owned(),
        options: Options::default(),
        target,
        strategy: Strategy::PLAIN,
        scalars: index_vec![],
        buffers: index_vec![
            buffer("out", Home::Argument(FieldId::new(0))),
            buffer("a", Home::Stack { segment: 0, offset: 0 }),
            buffer("b", Home::Stack { segment: 0, offset: 256 }),
        ],
        kernels: vec![kernel],
        rounds: vec![Round { kernels: 0..1, order: Order::Parallel, levels: 0..1 }],
        stack: vec![512],
        faults: index_vec![],
        comments: index_vec![],
    }
}

#[track_caller]
fn refuses(violation: &str, spoil: impl FnOnce(&mut Plan)) {
    let mut plan = valid();
    assert_eq!(plan.validate(), Ok(()));
    spoil(&mut plan);
    let found = plan.validate().unwrap_err();
    assert!(found.contains(violation), "{found}");
}

fn code(plan: &mut Plan) -> &mut Code {
    &mut plan.kernels[0].code
}

#[test]
fn refuses_buffers_that_are_out_of_place() {
    let put =
        |offset| move |plan: &mut Plan| plan.buffers[2].home = Home::Stack { segment: 0, offset };
    refuses("`b` overlaps `a`", put(0));
    refuses("`b` is out of place", put(128));
    refuses("`b` is out of place", put(512));
    refuses("`a` does not suit vectors", |plan| plan.buffers[1].width = Width::Pair);
    refuses("not among the uses", |plan| plan.kernels[0].uses[0].writes = false);
    refuses("not among the uses", |plan| _ = plan.kernels[0].uses.remove(1));
}

#[test]
fn refuses_work_that_is_divided_badly() {
    refuses("do not divide the kernels", |plan| plan.rounds.clear());
    refuses("no whole rows", |plan| plan.kernels[0].patches[0].points.end[J] = 2);
    refuses("does not follow", |plan| plan.kernels[0].patches[0].invocations = 1..2);
}

#[test]
fn refuses_broken_code() {
    refuses("v5 is used before its definition", |plan| code(plan).body.swap(1, 2));
    refuses("v5 cannot be Final", |plan| code(plan).body.swap(0, 1));
    refuses("v5 is defined twice", |plan| code(plan).body.push(Statement::Define(v(5))));
    refuses("v4 is used after its loop", |plan| {
        code(plan).values[5].instruction = Instruction::Apply(Op::Neg, vec![v(4)]);
    });
    refuses("v3 cannot be Load", |plan| plan.buffers[1].dtype = DType::F32);
    refuses("v1 cannot be Level", |plan| code(plan).values[1].instruction = Instruction::Level);
    refuses("unknown fault", |plan| {
        let Statement::Loop(header, _) = &mut code(plan).body[0] else { unreachable!() };
        header.cut_short = Some(FaultId::new(0));
    });
}

#[test]
fn a_plan_can_be_read() {
    insta::assert_snapshot!(valid(), @"
    plan copy, stack [512]
    b0 out: int32 x 1, [1, 1, 4], argument 0
    b1 a: int32 x 1, [1, 1, 4], segment 0 at 0
    b2 b: int32 x 1, [1, 1, 4], segment 0 at 256
    kernels 0..1 run Parallel on 0..1
    kernel 0, 1 invocations:
        loop until level 4:
            v2 = 0, then v4
            v3: int32 = b1[v2, +0]
            b2[v2, +0] = v3
            v4: int32 = Add(v2, 1)
        v5: int32 = Final(v2)
        b0[0, +0] = v5
    ");
}
