//! The code of `for` loops.

use gridwind::{Compiler, Stencil, Target};

use super::schedule;

fn code(lines: &str) -> String {
    let lines: String = lines.lines().map(|line| format!("\n  {line}")).collect();
    schedule(&format!("\n with computation(PARALLEL), interval(...):{lines}")).wgsl
}

#[test]
fn a_short_loop_is_unrolled_and_a_long_one_is_not() {
    let repeated = |passes: usize| code(&format!("for n in range({passes}):\n a = a * b + n"));
    assert!(!repeated(4).contains("while") && !repeated(4).contains("loop {"));
    assert!(repeated(100).contains("while next_n_pass < 100"));
    assert_eq!(repeated(100).lines().count(), repeated(1_000).lines().count());
}

#[test]
fn each_level_of_a_loop_over_tracers_has_invocations_of_its_own() -> gridwind::Result<()> {
    let source = "
def f(q: Field[(float, (100,))]):
    with computation(PARALLEL), interval(...):
        for n in range(100):
            q[0, 0, 0][n] *= 0.5
";
    let schedule = Stencil::from_source(source, None)?.preview(Target::Vulkan, [64, 64, 20])?;
    assert!(schedule.wgsl.contains("One invocation per point"), "{}", schedule.wgsl);
    Ok(())
}

#[test]
fn only_a_loop_that_may_not_end_counts_its_passes_and_can_fault() {
    let can_fault = |bound| {
        let code = code(&format!("for n in range({bound}):\n a *= b\n if a > s:\n  break"));
        assert!(code.contains("loop {"));
        code.contains("passes_left")
    };
    assert_eq!(["100", "int32(s)"].map(can_fault), [false, true]);
}

#[test]
fn the_limit_on_passes_holds_for_run_time_bounds_alone() -> gridwind::Result<()> {
    let source = "
def f(a: Field[int32], *, passes: int):
    with computation(PARALLEL), interval(...):
        for _ in range(passes):
            for n in range(20):
                a += 1
                if a < 0:
                    break
        for _ in range(30):
            while a % 2 == 0:
                a += 1
            a += 1
";
    let stencil = Compiler::new().loop_limit(5).compile_source(source, None)?;
    for device in ["reference", "cpu", "gpu"].map(gridwind::Device::named) {
        let a = device?.storage([3, 2, 1]).zeros::<i32>()?;
        let run = |passes: i64| stencil.call(gridwind::args! { a, passes }).and(a.statistics());
        assert_eq!(run(5)?.min, 160.0);
        for passes in [6, i64::MAX] {
            assert_eq!(run(passes).unwrap_err().kind(), gridwind::ErrorKind::EndlessLoop);
        }
    }
    Ok(())
}
