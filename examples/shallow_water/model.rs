//! Shallow water on a rotating plane that is periodic in both directions.

use std::f64::consts::TAU;

use gridwind::ndarray::{Array1, Array3};
use gridwind::{Axis, Compiler, Device, Halo, Program, Result, Stencil, Storage, args};

pub const GRAVITY: f64 = 9.81;
pub const CORIOLIS: f64 = 1e-4;
/// The mean depth in metres.
pub const DEPTH: f64 = 400.0;
/// The size of the plane in metres.
pub const EXTENT: [f64; 2] = [6e6, 3e6];
const JET_SPEED: f64 = 30.0;
const JET_WIDTH: f64 = 1.1e5;
const HALO: usize = 2;

/// The height of the surface and the two velocities, in that order.
type State = [Storage; 3];

pub struct Model {
    pub state: State,
    /// The size of a cell in metres, and that of a step in seconds.
    pub dx: f64,
    pub dt: f64,
    program: Program,
    rossby: Storage,
    /// The centres of the cells.
    positions: [Storage; 2],
    vorticity: Stencil,
    bump: Stencil,
}

fn compile(name: &str) -> Result<Stencil> {
    Compiler::new()
        .external("GRAVITY", GRAVITY)
        .external("CORIOLIS", CORIOLIS)
        .external("DEPTH", DEPTH)
        .compile_source(include_str!("stencils.py"), name)
}

fn periodic() -> Halo {
    Halo::periodic([Axis::I, Axis::J])
}

/// Two opposite jets in geostrophic balance, with slight meanders that will grow.
pub fn jets(x: f64, y: f64) -> [f64; 3] {
    let [south, north] = [0.25, 0.75].map(|axis| (y - axis * EXTENT[1]) / JET_WIDTH);
    let profile = |across: f64| JET_SPEED / across.cosh().powi(2);
    let wave = |number: f64, phase: f64| (TAU * number * x / EXTENT[0] + phase).sin();
    let meander = 0.01 * (wave(7.0, 0.0) + wave(8.0, 2.0) + wave(11.0, 4.0));
    let drop = CORIOLIS * JET_SPEED * JET_WIDTH / GRAVITY;
    [
        drop * (north.tanh() - south.tanh() + 1.0),
        profile(south) - profile(north),
        meander * profile(south) + 0.02 * wave(6.0, 1.0) * profile(north),
    ]
}

impl Model {
    /// A model of `rows` by `2 * rows` cells, at rest.
    pub fn new(device: &Device, rows: usize) -> Result<Self> {
        let (domain, dx) = ([2 * rows, rows, 1], EXTENT[1] / rows as f64);
        let dt = 0.5 * dx / ((GRAVITY * DEPTH).sqrt() + JET_SPEED);
        let shape = [domain[0] + 2 * HALO, domain[1] + 2 * HALO, 1];
        let grid = device.storage(shape).origin([HALO, HALO, 0]);
        let zeros = || {
            Result::<State>::Ok([grid.zeros::<f32>()?, grid.zeros::<f32>()?, grid.zeros::<f32>()?])
        };
        let (state, first, second) = (zeros()?, zeros()?, zeros()?);

        // The three stages of Wicker and Skamarock's Runge-Kutta scheme.
        let stages = [(&state, &first, 3.0), (&first, &second, 2.0), (&second, &first, 1.0)];
        let (stage, [eta_old, u_old, v_old]) = (compile("stage")?, &state);
        let mut step = Program::builder();
        for ([eta, u, v], [eta_new, u_new, v_new], divisor) in stages {
            for field in [eta, u, v] {
                step = step.fill_halo(field, &periodic());
            }
            let dt = dt / divisor;
            let arguments =
                args! { eta_old, u_old, v_old, eta, u, v, eta_new, u_new, v_new, dt, dx };
            step = step.call(&stage, arguments.domain(domain));
        }
        for (old, new) in state.iter().zip(&first) {
            step = step.swap(old, new);
        }

        let centres = |axis: Axis, cells: usize| {
            let centres = Array1::from_shape_fn(cells, |n| ((n as f64 + 0.5) * dx) as f32);
            device.storage([cells]).dims([axis]).from_array(&centres)
        };
        Ok(Self {
            program: step.build()?,
            rossby: grid.zeros::<f32>()?,
            positions: [centres(Axis::I, domain[0])?, centres(Axis::J, domain[1])?],
            vorticity: compile("vorticity")?,
            bump: compile("bump")?,
            state,
            dx,
            dt,
        })
    }

    /// Samples the state from a function of x and y, each variable at its own place in the cell.
    pub fn set(&self, state_at: impl Fn(f64, f64) -> [f64; 3]) -> Result<()> {
        let places = [[0.5, 0.5], [0.0, 0.5], [0.5, 0.0]];
        for (variable, (field, [right, up])) in self.state.iter().zip(places).enumerate() {
            let inside = field.interior();
            let shape = (inside.shape()[0], inside.shape()[1], 1);
            inside.assign(&Array3::from_shape_fn(shape, |(i, j, _)| {
                state_at((i as f64 + right) * self.dx, (j as f64 + up) * self.dx)[variable] as f32
            }))?;
        }
        Ok(())
    }

    pub fn run(&mut self, steps: u64) -> Result<()> {
        self.program.run(steps, ())
    }

    /// The volume of the water in cubic metres.
    pub fn volume(&self) -> Result<f64> {
        let surface = self.state[0].interior().statistics()?;
        Ok((DEPTH * surface.count as f64 + surface.sum) * self.dx * self.dx)
    }

    /// The relative vorticity, in units of the Coriolis parameter.
    pub fn vorticity(&self) -> Result<&Storage> {
        let Self { state: [_, u, v], rossby, dx, .. } = self;
        u.fill_halo(&periodic())?;
        v.fill_halo(&periodic())?;
        self.vorticity.call(args! { u, v, rossby, dx = *dx })?;
        Ok(rossby)
    }

    pub fn drop_bump(&self, [at_x, at_y]: [f64; 2]) -> Result<()> {
        let [x, y] = &self.positions;
        self.bump.call(args! { eta = self.state[0], x, y, at_x, at_y })
    }
}
