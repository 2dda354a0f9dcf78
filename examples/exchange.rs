//! Measures what an exchange between ranks costs, from device to device.
//!
//!     cargo build --release --features mpi --example exchange
//!     mpirun -n 2 target/release/examples/exchange

use std::process::ExitCode;
use std::time::Instant;

use gridwind::mpi::{self, Decomposition, World};
use gridwind::{Axis, Device, Halo, Result};

const HALO: usize = 2;
const ROUNDS: usize = 9;
const EXCHANGES: u64 = 50;

/// The bytes that a rank sends in one exchange, and the least seconds that it takes.
///
/// The tiles form a ring along J, and each exchange fills both ends of the ring from the other
/// rank: it packs, downloads, sends, uploads and unpacks, and computes nothing.
fn measure(world: &World, device: &Device, [columns, levels]: [usize; 2]) -> Result<(u64, f64)> {
    let rows = 2 * columns;
    let ring = Decomposition::new(world, device, [columns, rows, levels], &[Axis::J])?;
    let field = ring.storage([columns, rows + 2 * HALO, levels]).origin([0, HALO, 0]);
    let field = field.zeros::<f64>()?;
    let mut program = ring.program().fill_halo(&field, &Halo::periodic([Axis::J])).build()?;
    program.run(1, ())?;
    let (bytes, mut least) = (ring.sent().bytes, f64::INFINITY);
    for _ in 0..ROUNDS {
        device.synchronize()?;
        world.barrier()?;
        let start = Instant::now();
        program.run(EXCHANGES, ())?;
        device.synchronize()?;
        least = least.min(start.elapsed().as_secs_f64() / EXCHANGES as f64);
    }
    Ok((bytes, least))
}

fn main() -> ExitCode {
    mpi::run(|world| -> std::result::Result<(), Box<dyn std::error::Error>> {
        if world.size() != 2 {
            return Err("error: launch this with `mpirun -n 2`".into());
        }
        for device in [world.gpu()?, world.named("cpu")?] {
            if world.rank() == 0 {
                println!("{device}\n{:>12} {:>14}", "bytes", "microseconds");
            }
            for size in [[4, 1], [64, 16], [128, 80], [512, 80]] {
                let (bytes, seconds) = measure(world, &device, size)?;
                if world.rank() == 0 {
                    println!("{bytes:>12} {:>14.1}", 1e6 * seconds);
                }
            }
        }
        Ok(())
    })
}
