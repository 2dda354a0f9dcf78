//! What the scheduler makes of stencils. Only the tests of the tuner need a device.

mod growth;
mod hardware;
mod loops;
mod optimiser;
mod shaders;
mod tuner;

use gridwind::{Compiler, Schedule, Stencil, Target};

const DOMAIN: [usize; 3] = [256, 256, 80];
const MODELS: [&str; 10] = [
    "copy",
    "hdiff",
    "heat",
    "microphysics",
    "ppm",
    "remap",
    "saturation",
    "shallow_water",
    "tridiagonal",
    "vadv",
];

/// The only stencil of a conformance case.
fn case(compiler: &Compiler, name: &str) -> Stencil {
    let path = format!("{}/tests/conformance/{name}/stencil.py", env!("CARGO_MANIFEST_DIR"));
    compiler.compile_file(path, None).unwrap()
}

/// The schedule of `body`, in a stencil with the `f32` fields `a`, `b` and `c` and the scalar `s`.
fn schedule_with(compiler: &Compiler, body: &str) -> Schedule {
    let header = "def f(a: Field[float32], b: Field[float32], c: Field[float32], *, s: float32):";
    let compiler = compiler.clone().literal_precision(gridwind::Precision::Single);
    let stencil = compiler.compile_source(&format!("{header}{body}"), None).unwrap();
    stencil.preview(Target::Vulkan, DOMAIN).unwrap()
}

fn schedule(body: &str) -> Schedule {
    schedule_with(&Compiler::new(), body)
}

#[test]
fn each_model_is_one_dispatch() {
    for name in MODELS {
        let stencil = case(&Compiler::new(), &format!("models/{name}"));
        for domain in [[5, 4, 30], DOMAIN, [384, 384, 80]] {
            let schedule = stencil.preview(Target::Vulkan, domain).unwrap();
            assert_eq!(schedule.dispatches, 1, "{name} on {domain:?}: {:?}", schedule.cuts);
        }
    }
}

#[test]
fn work_that_would_trip_a_watchdog_is_several_dispatches() {
    let dispatches = |name: &str, target| {
        let stencil = case(&Compiler::new(), &format!("models/{name}"));
        stencil.preview(target, [1024, 1024, 80]).unwrap().dispatches
    };
    assert_eq!(dispatches("heat", Target::Vulkan), 1);
    assert!((3..12).contains(&dispatches("microphysics", Target::Vulkan)));
    assert!(dispatches("saturation", Target::Metal) > dispatches("saturation", Target::Vulkan));
}

#[test]
fn software_float64_is_stored_where_float32_is_recomputed() {
    let dispatches = |name: &str| {
        case(&Compiler::new(), name).preview(Target::Metal, DOMAIN).unwrap().dispatches
    };
    assert_eq!(["models/hdiff_f32", "models/hdiff"].map(dispatches), [1, 2]);
}

#[test]
fn corners_cost_the_same_on_any_plane() {
    let stencil = case(&Compiler::new(), "beyond/corner_copy_in_place");
    let [small, large] = [32, 2048].map(|n| stencil.preview(Target::Vulkan, [n, n, 20]).unwrap());
    assert!(small.dispatches <= 2 && large.dispatches <= 2);
    assert_eq!(small.stack_bytes, large.stack_bytes);
    // The last invocation is that of the last corner point, whatever lies between the corners.
    let bounds = |schedule: &Schedule| -> Vec<String> {
        let tests = schedule.wgsl.split("invocation < ").skip(1);
        tests.map(|rest| rest.chars().take_while(char::is_ascii_digit).collect()).collect()
    };
    assert!(bounds(&small).len() >= 3);
    assert_eq!(bounds(&small), bounds(&large));
}

#[test]
fn a_snapshot_holds_only_what_is_read() {
    let edge = schedule(
        "
    with computation(PARALLEL), interval(...):
        with horizontal(region[:, J[0]]):
            a = a[1, 0, 0]
",
    );
    let row = 4 * 256 * 80;
    assert!((row..2 * row).contains(&edge.stack_bytes), "{}", edge.stack_bytes);
}

#[test]
fn a_cut_names_its_statement() {
    let schedule = schedule(
        "
    with computation(PARALLEL), interval(...):
        b = a[1, 0, 0] + a[-1, 0, 0]
        a = b * 0.5
",
    );
    assert_eq!((schedule.dispatches, schedule.stack_bytes), (2, 0));
    assert_eq!(schedule.cuts, ["<source>:3:9: `a` is both overwritten and read at an offset"]);
}

#[test]
fn only_an_exchange_between_columns_goes_level_by_level() {
    let sweep = |read: &str| {
        let body =
            format!("\n    with computation(FORWARD), interval(1, None):\n        a = {read}\n");
        schedule(&body).dispatches
    };
    assert_eq!(sweep("a[0, 0, -1] + b[1, 0, -1]"), 1);
    assert_eq!(sweep("a[1, 0, -1]"), DOMAIN[2] - 1);
}

#[test]
fn a_chain_of_smoothings_grows_linearly() {
    let size = |length: usize| {
        let mut body =
            "\n    with computation(PARALLEL), interval(...):\n        t = a\n".to_owned();
        body += &"        t = t[1, 0, 0] + t[-1, 0, 0] + t[0, 1, 0] + t[0, -1, 0]\n".repeat(length);
        schedule(&(body + "        b = t\n")).wgsl.len()
    };
    assert!(size(48) < 5 * size(12), "{} against {}", size(48), size(12));
}

#[test]
fn a_chain_of_sweeps_needs_room_for_two_columns() {
    let mut body = "\n    with computation(PARALLEL), interval(...):\n        t0 = a\n".to_owned();
    for n in 1..=50 {
        let (order, first, rest, behind) =
            [("BACKWARD", "-1, None", "0, -1", 1), ("FORWARD", "0, 1", "1, None", -1)][n % 2];
        let before = n - 1;
        body += &format!(
            "    with computation({order}):
        with interval({first}):
            t{n} = t{before}
        with interval({rest}):
            t{n} = t{before} - 0.5 * t{n}[0, 0, {behind}]\n"
        );
    }
    body += "    with computation(PARALLEL), interval(...):\n        b = t50\n";
    let stacked = schedule_with(&Compiler::new().disable_pass("private-columns"), &body);
    assert_eq!((stacked.dispatches, stacked.stack_bytes), (1, 2 * 4 * 256 * 256 * 80));
    assert_eq!(schedule(&body).wgsl.matches("var<workgroup>").count(), 2);
}
