//! What kernels look like for a hardware GPU.

use gridwind::{Compiler, Precision, Schedule, Target};

use super::{DOMAIN, MODELS, case, schedule, schedule_with};

fn model(name: &str, precision: Precision) -> Schedule {
    let stencil = case(&Compiler::new().precision(precision), &format!("models/{name}"));
    stencil.preview(Target::Vulkan, DOMAIN).unwrap()
}

#[test]
fn no_model_has_a_private_array() {
    for name in MODELS {
        for precision in [Precision::Single, Precision::Double] {
            let wgsl = model(name, precision).wgsl;
            let private =
                wgsl.lines().find(|line| line.contains("  var ") && line.contains("array<"));
            assert_eq!(private, None, "{name}");
        }
    }
}

#[test]
fn columns_go_to_workgroup_memory_and_then_to_an_output() {
    let shared = |schedule: &Schedule| schedule.wgsl.matches("var<workgroup>").count();
    let [narrow, wide] = [Precision::Single, Precision::Double].map(|it| model("tridiagonal", it));
    assert_eq!([&narrow, &wide].map(|it| (shared(it), it.stack_bytes)), [(2, 0), (1, 0)]);
    // It is short of arithmetic, not of bandwidth, and so needs all the invocations it can have.
    assert_eq!(shared(&model("microphysics", Precision::Single)), 0);
}

#[test]
fn an_output_that_keeps_some_old_values_takes_no_lodger() {
    let stack_bytes = |last: &str| {
        let body = format!(
            "
    with computation(FORWARD):
        with interval(0, 1):
            t = a
        with interval(1, None):
            t = t[0, 0, -1] + a
    with computation(BACKWARD):
        with interval(-1, None):
            u = t
            b = u
        with interval(0, -1):
            u = u[0, 0, 1] * t
            {last}\n"
        );
        schedule_with(&Compiler::new().strategy(2), &body).stack_bytes
    };
    assert_eq!(stack_bytes("b = u"), 0);
    for last in ["b += u", "c = u", "b = u + t[0, 0, 1] if a > 0 else b"] {
        assert!(stack_bytes(last) > 0, "{last}");
    }
}

#[test]
fn a_sweep_starts_a_pass_with_the_loads_of_the_next() {
    let body = "
    with computation(FORWARD), interval(1, None):
        b = b[0, 0, -1] + a
";
    let wgsl = schedule(body).wgsl;
    let pass = &wgsl[wgsl.find("while").unwrap()..];
    let before_any_store = &pass[..pass.find(" b[").unwrap()];
    assert!(before_any_store.contains("k_ahead"), "{wgsl}");
    assert_eq!(before_any_store.matches("= a[").count(), 8, "{wgsl}");
}

#[test]
fn levels_that_exchange_a_temporary_have_invocations_of_their_own() {
    let body = "
    with computation(PARALLEL), interval(...):
        t = a * c
    with computation(PARALLEL), interval(1, -1):
        b = t[0, 0, 1] - t[0, 0, -1]
";
    let together = schedule(body);
    assert_eq!((together.dispatches, together.stack_bytes), (1, 0));
    assert_eq!(together.wgsl.matches("workgroupBarrier").count(), 1);
    let alone = schedule_with(&Compiler::new().disable_pass("team"), body).wgsl;
    assert!(alone.contains("One invocation per column") && !alone.contains("Barrier"), "{alone}");
}

#[test]
fn long_edges_have_workgroups_of_their_own_in_the_same_dispatch() {
    let schedule = model("ppm", Precision::Single);
    let (interior, edges) = schedule.wgsl.split_once("fn ppm_kernel_1(").unwrap();
    assert_eq!(schedule.dispatches, 1);
    assert!(!interior.contains("in_region") && edges.contains("in_region"));
}

#[test]
fn a_tile_shrinks_to_fit_the_registers() {
    let title = |precision| {
        let wgsl = model("shallow_water", precision).wgsl;
        wgsl.lines().find(|line| line.starts_with("// One")).unwrap().to_owned()
    };
    assert!(title(Precision::Single).contains("tiles"));
    assert_eq!(title(Precision::Double), "// One invocation per point.");
}

#[test]
fn temporaries_are_stored_if_their_copies_would_not_fit_the_registers() {
    let dispatches = |count: usize| {
        let mut body = "\n    with computation(PARALLEL), interval(...):\n".to_owned();
        body.extend((0..count).map(|n| format!("        t{n} = a * {n}.5\n")));
        let ring = |n| format!("t{n}[1, 0, 0] + t{n}[-1, 0, 0] + t{n}[0, 1, 0] + t{n}[0, -1, 0]");
        body += &format!("        b = {}\n", Vec::from_iter((0..count).map(ring)).join(" + "));
        schedule(&body).dispatches
    };
    assert_eq!([20, 50].map(dispatches), [1, 2]);
}

#[test]
fn each_api_gets_no_more_bindings_than_it_allows() {
    let fields =
        (0..29).map(|n| format!("f{n}: Field[np.{}]", ["float32", "int32", "float64"][n % 3]));
    let sum = Vec::from_iter((1..29).map(|n| format!("f{n}"))).join(" + ");
    let source = format!(
        "def wide({}):\n    with computation(PARALLEL), interval(...):\n        f0 = {sum}",
        Vec::from_iter(fields).join(", ")
    );
    let stencil = Compiler::new().compile_source(&source, None).unwrap();
    let bindings =
        |target| stencil.preview(target, [8, 8, 8]).unwrap().wgsl.matches("@binding").count();
    // Metal counts the uniform block. In WebGPU the three types of one slab must not overlap.
    assert_eq!([Target::Vulkan, Target::Metal, Target::Baseline].map(bindings), [30, 4, 2]);
}
