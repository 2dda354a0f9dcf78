//! What is sent, and when.

use gridwind::mpi::{Decomposition, GlobalStorage, World};
use gridwind::ndarray::{Array3, Ix3};
use gridwind::{Axis, Compiler, Device, ErrorKind, Result, Stencil, args};

use super::{devices, on_ranks};

/// Four tiles of 6 by 5 columns.
const DOMAIN: [usize; 3] = [12, 10, 3];
const TILE: [u64; 2] = [6, 5];
const LEVELS: u64 = 3;

fn stencil(body: &str) -> Result<Stencil> {
    Stencil::from_source(&format!("def f(a: Field[float], b: Field[float]):{body}"), "f")
}

/// The messages and the cells that this rank sends during `work`.
fn sent(grid: &Decomposition, work: impl FnOnce() -> Result<()>) -> Result<(u64, u64)> {
    let before = grid.sent();
    work()?;
    Ok((grid.sent().messages - before.messages, (grid.sent().bytes - before.bytes) / 8))
}

fn on_each_device(
    world: &World,
    periodic: &[Axis],
    check: impl Fn(&Decomposition, [GlobalStorage; 2]) -> Result<()>,
) -> Result<()> {
    devices(world)?.iter().try_for_each(|device| {
        let grid = Decomposition::new(world, device, DOMAIN, periodic)?;
        assert_eq!(grid.tiles(), [2, 2]);
        // A halo that is wider than anything reads.
        let storage = grid.storage([18, 16, 3]).origin([3, 3, 0]);
        check(&grid, [storage.full(1.0)?, storage.full(2.0)?])
    })
}

#[test]
fn the_bytes_sent_are_the_boundary_strips_that_are_read() {
    let test = "exchanges::the_bytes_sent_are_the_boundary_strips_that_are_read";
    let cross = "
    with computation(PARALLEL), interval(...):
        b = a[1, 0, 0] + a[-1, 0, 0] + a[0, 1, 0] + a[0, -1, 0]
";
    let twice = "
    with computation(PARALLEL), interval(...):
        t = a[1, 0, 0] + a[-1, 0, 0] + a[0, 1, 0] + a[0, -1, 0] + a
        b = t[1, 0, 0] + t[-1, 0, 0] + t[0, 1, 0] + t[0, -1, 0] + t
";
    let upwind = "
    with computation(PARALLEL), interval(0, 1):
        b = a[-2, 0, 0]
";
    let edge = "
    with computation(PARALLEL), interval(...), horizontal(region[:, J[0]]):
        b = a[1, 0, 0]
";
    on_ranks(test, &[4], |world| {
        let (rank, [i, j]) = (world.rank(), TILE);
        let check = |periodic: &[Axis], body, expected| {
            on_each_device(world, periodic, |grid, [a, b]| {
                let mut program = grid.program().call(&stencil(body)?, args! { a, b }).build()?;
                assert_eq!(sent(grid, || program.run(1, ()))?, expected, "rank {rank}: {body}");
                Ok(())
            })
        };
        check(&[], cross, (2, (i + j) * LEVELS))?;
        // Both sides of a neighbour are in one message.
        check(&[Axis::I, Axis::J], cross, (2, 2 * (i + j) * LEVELS))?;
        // Strips two deep, and one corner. Two cells of the outer halo lie beside the strips.
        check(&[], twice, (3, (2 * (i + j) + 1 + 2) * LEVELS))?;
        check(&[Axis::I, Axis::J], twice, (3, (4 * (i + j) + 4) * LEVELS))?;
        check(&[], upwind, if rank % 2 == 0 { (1, 2 * j) } else { (0, 0) })?;
        check(&[], edge, if rank == 1 { (1, LEVELS) } else { (0, 0) })
    });
}

#[test]
fn only_what_has_been_written_since_is_sent_again() {
    on_ranks("exchanges::only_what_has_been_written_since_is_sent_again", &[4], |world| {
        let parallel = |statement| {
            stencil(&format!(
                "\n    with computation(PARALLEL), interval(...):\n        {statement}"
            ))
        };
        let (near, far) = (parallel("b = a[1, 0, 0]")?, parallel("b = a[1, 0, 0] + a[2, 0, 0]")?);
        let both = parallel("b = a[1, 0, 0] + b[1, 0, 0]")?;
        let bottom = stencil("\n    with computation(PARALLEL), interval(0, 1):\n        a = b")?;
        on_each_device(world, &[Axis::I], |grid, [a, b]| {
            let call = |stencil, steps| {
                let mut program = grid.program().call(stencil, args! { a, b }).build()?;
                sent(grid, || program.run(steps, ()))
            };
            let strip = TILE[1] * LEVELS;
            assert_eq!(call(&near, 5)?, (1, strip));
            assert_eq!(call(&far, 1)?, (1, strip));
            assert_eq!(call(&both, 3)?, (3, 3 * strip));
            assert_eq!(call(&bottom, 1)?, (0, 0));
            assert_eq!(call(&near, 1)?, (1, TILE[1]));
            a.assign_part(&a.part_to_array::<f64, Ix3>()?)?;
            assert_eq!(call(&both, 1)?, (1, 2 * strip));
            a.scatter(Some(Array3::<f64>::zeros((18, 16, 3)).view()))?;
            let mut swapping = grid.program().call(&near, args! { a, b }).swap(&a, &b).build()?;
            assert_eq!(sent(grid, || swapping.run(4, ()))?, (4, 4 * strip));
            Ok(())
        })
    });
}

#[test]
fn a_read_after_a_write_is_an_exchange_within_the_call() {
    let in_turn = "
    with computation(PARALLEL), interval(...):
        b = a[0, 1, 0] + a[0, -1, 0]
        a = b[0, 1, 0] + b[0, -1, 0]
";
    let sweep = "
    with computation(FORWARD), interval(1, None):
        a = a[0, 1, -1] + a[0, -1, -1] + b
";
    let sweep_of_old_values = "
    with computation(FORWARD), interval(...):
        a = a[0, 1, 0] + a[0, -1, 0] + b
";
    on_ranks("exchanges::a_read_after_a_write_is_an_exchange_within_the_call", &[4], |world| {
        for (body, messages, levels) in
            [(in_turn, 2, 6), (sweep, 2, 2), (sweep_of_old_values, 1, 3)]
        {
            on_each_device(world, &[], |grid, [a, b]| {
                let mut program = grid.program().call(&stencil(body)?, args! { a, b }).build()?;
                assert_eq!(
                    sent(grid, || program.run(1, ()))?,
                    (messages, levels * TILE[0]),
                    "{body}"
                );
                Ok(())
            })?;
        }
        Ok(())
    });
}

/// The reference device runs the interior on the calling thread. There it fails on the rank that
/// sends, so its neighbour gets the strip only if that was on its way before.
#[test]
fn strips_are_sent_before_the_interior_runs() {
    const SOURCE: &str = "
def f(a: Field[float], b: Field[float], stays: Field[bool]):
    with computation(PARALLEL), interval(...):
        b = a[1, 0, 0]
        while stays:
            b += 1.0
";
    on_ranks("exchanges::strips_are_sent_before_the_interior_runs", &[2], |world| {
        let stencil = Compiler::new().loop_limit(10).compile_source(SOURCE, None)?;
        let grid = Decomposition::new(world, &Device::reference(), [64, 1, 1], &[])?;
        let (storage, is_sender) = (grid.storage([65, 1, 1]), world.rank() == 1);
        let a = storage.full(world.rank() as f64)?;
        let (b, stays) = (storage.zeros::<f64>()?, storage.full(is_sender)?);
        let outcome = grid.program().call(&stencil, args! { a, b, stays }).build()?.run(1, ());
        if is_sender {
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::EndlessLoop);
        } else {
            outcome?;
            assert_eq!(b.part_to_array::<f64, Ix3>()?[[31, 0, 0]], 1.0);
        }
        Ok(())
    });
}
