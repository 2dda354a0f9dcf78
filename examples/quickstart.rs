//! Spreads two hot spots over a plate, and prints it: `cargo run --example quickstart`

use gridwind::ndarray::{Array2, Array3, s};
use gridwind::{Device, Stencil, args};

fn main() -> gridwind::Result<()> {
    let device = Device::new()?; // The best GPU, or the processor if there is none.
    let diffuse = Stencil::from_source(include_str!("quickstart.py"), "diffuse")?;

    let mut start = Array3::<f32>::zeros((50, 22, 1));
    (start[[17, 10, 0]], start[[34, 12, 0]]) = (1500.0, 1000.0);
    let grid = device.storage([50, 22, 1]).origin([1, 1, 0]); // With a halo of one point.
    let (a, b) = (grid.from_array(&start)?, grid.zeros::<f32>()?);

    let step = diffuse.freeze(args! { heat = a, heat_new = b, rate = 0.2 })?;
    for _ in 0..30 {
        step.call(())?;
        step.call(args! { heat = b, heat_new = a })?;
    }

    let plate: Array2<f32> = a.slice(s![.., .., 0])?.to_array()?;
    let shades = [' ', '.', ':', '-', '=', '+', '*', '#', '%', '@'];
    for row in plate.columns() {
        let line: String = row.iter().map(|&heat| shades[(heat as usize).min(9)]).collect();
        println!("{line}");
    }
    println!("60 steps on {device}; the hottest point has {:.2}", plate.fold(0.0, |a, b| b.max(a)));
    Ok(())
}
