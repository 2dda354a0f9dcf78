//! Ranks that would compute different things are stopped before they do.

use gridwind::mpi::{Decomposition, GlobalProgramBuilder, GlobalStorage};
use gridwind::{Compiler, Device, ErrorKind, Result, args};

use super::on_ranks;

const SOURCE: &str = "
OFFSET = 0.0

def f(a: Field[float], b: Field[float], *, offset: float = OFFSET):
    from __externals__ import WEIGHT
    with computation(PARALLEL), interval(...):
        b = WEIGHT * a[1, 0, 0] + offset
";

type Steps = fn(&Decomposition, [&GlobalStorage; 2]) -> Result<GlobalProgramBuilder>;

fn call(
    grid: &Decomposition,
    [a, b]: [&GlobalStorage; 2],
    change: impl FnOnce(Compiler) -> Compiler,
) -> Result<GlobalProgramBuilder> {
    let stencil = change(Compiler::new().external("WEIGHT", 2.0)).compile_source(SOURCE, None)?;
    Ok(grid.program().call(&stencil, args! { a, b }))
}

#[test]
fn ranks_must_agree_on_all_that_changes_the_result() {
    let usual: Steps = |grid, both| call(grid, both, |compiler| compiler);
    let cases: [(Steps, Option<&str>); 8] = [
        (|grid, both| call(grid, both, |it| it.define("OFFSET", 1.0)), Some("another stencil")),
        (|grid, both| call(grid, both, |it| it.external("WEIGHT", 3.0)), Some("another stencil")),
        (|grid, both| call(grid, both, |it| it.fast_math(true)), Some("other options")),
        (|grid, both| call(grid, both, |it| it.loop_limit(7)), Some("other options")),
        (|grid, [a, _]| call(grid, [a, a], |it| it), Some("other operations or storages")),
        (|grid, [a, b]| Ok(call(grid, [a, b], |it| it)?.swap(a, b)), Some("other operations")),
        (|grid, both| call(grid, both, |it| it.strategy(2).disable_pass("fuse")), None),
        (usual, None),
    ];
    on_ranks("agreement::ranks_must_agree_on_all_that_changes_the_result", &[3], |world| {
        let grid = Decomposition::new(world, &Device::reference(), [9, 4, 2], &[])?;
        let storage = grid.storage([10, 4, 2]).overlap([1, 0]);
        let (a, b) = (storage.full(1.0)?, storage.full(0.0)?);
        for (odd, refusal) in cases {
            let steps = if world.rank() == 2 { odd } else { usual };
            match (steps(&grid, [&a, &b])?.build(), refusal) {
                (Ok(mut program), None) => program.run(1, ())?,
                (Err(error), Some(cause)) => {
                    assert_eq!(error.kind(), ErrorKind::Distributed, "{error}");
                    assert!(error.to_string().contains(cause), "{error}");
                }
                (outcome, _) => panic!("{outcome:?} instead of {refusal:?}"),
            }
        }
        Ok(())
    });
}
