//! Vertical slices of a dry atmosphere, periodic along I, between the ground and a rigid lid.

use gridwind::ndarray::Array1;
use gridwind::{
    Arg, Args, Axis, Boundary, Compiler, Device, Halo, Program, Result, Stencil, Storage, args,
};

pub const GRAVITY: f64 = 9.81;
pub const GAMMA: f64 = 1.4;
/// The potential temperature of the atmosphere at rest, in K.
pub const THETA: f64 = 300.0;
/// The width and the height in metres.
pub const EXTENT: [f64; 2] = [20e3, 10e3];
const GAS_CONSTANT: f64 = 287.0;
const SURFACE_PRESSURE: f64 = 1e5;
const NEWTON_ITERATIONS: usize = 3;
const HALO: usize = 4;

#[derive(Clone, Copy)]
pub struct Setup {
    /// The cells along I, J and K. Slices along J are independent, and only add work.
    pub domain: [usize; 3],
    /// Whether each Newton iteration factorises the matrix, instead of only the first.
    pub refactor_always: bool,
    /// Whether a step is plain calls of stencils whose statements are not fused.
    pub unfused: bool,
}

/// Density, density times potential temperature, and the two momenta.
type State = [Storage; 4];

pub struct Model {
    pub setup: Setup,
    /// The size of a step in seconds. Only the width of the cells limits it, not their height.
    pub dt: f64,
    /// As departures from [`at_rest`].
    pub state: State,
    guess: State,
    step: Vec<Operation>,
    program: Option<Program>,
    rho_rest: Storage,
    /// The centres of the cells.
    positions: [Storage; 2],
    /// The excess of potential temperature, and the vertical velocity.
    diagnosed: [Storage; 2],
    diagnose: Stencil,
    warm: Stencil,
}

/// The density and the pressure of a neutral atmosphere at a height.
pub fn at_rest(z: f64) -> [f64; 2] {
    let kappa = 1.0 - 1.0 / GAMMA;
    let exner = 1.0 - GRAVITY * z * kappa / (GAS_CONSTANT * THETA);
    let pressure = SURFACE_PRESSURE * exner.powf(1.0 / kappa);
    [pressure / (GAS_CONSTANT * THETA * exner), pressure]
}

/// One part of a step, which can go into a program or run by itself.
enum Operation {
    FillHalo(Storage, Halo),
    Call(Call),
}

struct Call {
    stencil: Stencil,
    /// Every field of the stencil, in the order of its signature.
    fields: Vec<Storage>,
    scalars: Vec<(&'static str, f64)>,
    origin: [usize; 3],
    domain: [usize; 3],
}

impl Call {
    fn arguments(&self) -> Args<Vec<(&str, Arg<'_>)>> {
        let mut arguments = Args::new().origin(self.origin).domain(self.domain);
        for (parameter, field) in self.stencil.fields().iter().zip(&self.fields) {
            arguments = arguments.with(&parameter.name, field);
        }
        self.scalars.iter().fold(arguments, |arguments, &(name, value)| arguments.with(name, value))
    }
}

impl Setup {
    fn compile(&self, name: &str) -> Result<Stencil> {
        let compiler = Compiler::new()
            .external("GRAVITY", GRAVITY)
            .external("GAMMA", GAMMA)
            .external("THETA", THETA)
            .external("HALO", HALO);
        let compiler = if self.unfused { compiler.disable_pass("fuse") } else { compiler };
        compiler.compile_source(include_str!("stencils.py"), name)
    }

    /// The width and the height of a cell.
    pub fn spacing(&self) -> [f64; 2] {
        [EXTENT[0] / self.domain[0] as f64, EXTENT[1] / self.domain[2] as f64]
    }

    /// The operations of one step. `rest` is the density and the pressure at rest.
    fn step(
        &self,
        dt: f64,
        old: &State,
        mid: &State,
        rest: &[Storage; 2],
    ) -> Result<Vec<Operation>> {
        let ([dx, dz], tau) = (self.spacing(), dt / 2.0);
        let (misses, factors) = (zeros_like::<4>(&old[0])?, zeros_like::<5>(&old[0])?);
        let [factorise, residual, solve, finish] =
            ["factorise", "residual", "solve", "finish"].map(|name| self.compile(name));
        let (factorise, residual, solve, finish) = (factorise?, residual?, solve?, finish?);
        // `ghosts` levels of the halo count as part of the domain.
        let call = |stencil: &Stencil, fields: &[&[Storage]], scalars: &[_], ghosts: usize| {
            let [columns, slices, levels] = self.domain;
            Operation::Call(Call {
                stencil: stencil.clone(),
                fields: fields.concat(),
                scalars: scalars.to_vec(),
                origin: [HALO, 0, HALO - ghosts],
                domain: [columns, slices, levels + 2 * ghosts],
            })
        };

        let walls = |boundary| Halo::periodic([Axis::I]).along(Axis::K, boundary);
        let (slip, closed) = (walls(Boundary::ZeroGradient), walls(Boundary::Constant(0.into())));
        let scalars = [("tau", tau), ("dz", dz), ("dx", dx)];
        let mut step = Vec::new();
        for iteration in 0..NEWTON_ITERATIONS {
            for (field, halo) in mid.iter().zip([&slip, &slip, &slip, &closed]) {
                step.push(Operation::FillHalo(field.clone(), halo.clone()));
            }
            if iteration == 0 || self.refactor_always {
                step.push(call(&factorise, &[&mid[..2], &factors, rest], &scalars[..2], 0));
            }
            step.push(call(&residual, &[old, mid, &misses, rest], &scalars, HALO));
            step.push(call(&solve, &[mid, &misses, &factors], &scalars[..2], 0));
        }
        for (old, mid) in old.iter().zip(mid) {
            step.push(call(&finish, &[&[old.clone(), mid.clone()]], &[], 0));
        }
        Ok(step)
    }
}

fn zeros_like<const N: usize>(model: &Storage) -> Result<[Storage; N]> {
    let all: Vec<_> = (0..N).map(|_| model.zeros_like()).collect::<Result<_>>()?;
    Ok(all.try_into().expect("there are N"))
}

fn program_of(step: &[Operation]) -> Result<Program> {
    let builder = step.iter().fold(Program::builder(), |builder, operation| match operation {
        Operation::FillHalo(field, halo) => builder.fill_halo(field, halo),
        Operation::Call(call) => builder.call(&call.stencil, call.arguments()),
    });
    builder.build()
}

impl Model {
    /// An atmosphere at rest.
    pub fn new(device: &Device, setup: Setup) -> Result<Self> {
        let ([columns, slices, levels], [dx, dz]) = (setup.domain, setup.spacing());
        // Sound crosses 0.7 of a cell in a step.
        let dt = dx / 500.0;
        let shape = [columns + 2 * HALO, slices, levels + 2 * HALO];
        let blank = device.storage(shape).origin([HALO, 0, HALO]).empty::<f32>()?;
        let line = |axis: Axis, cells: usize, size: f64, value_at: fn(f64) -> f64| {
            let value = |n: usize| value_at((n as f64 + 0.5 - HALO as f64) * size) as f32;
            let line = device.storage([cells + 2 * HALO]).dims([axis]).origin([HALO]);
            line.from_array(&Array1::from_shape_fn(cells + 2 * HALO, value))
        };
        let column = |value_at| line(Axis::K, levels, dz, value_at);
        let rest = [column(|z| at_rest(z)[0])?, column(|z| at_rest(z)[1])?];
        let (state, guess) = (zeros_like(&blank)?, zeros_like(&blank)?);
        let step = setup.step(dt, &state, &guess, &rest)?;
        let [rho_rest, _] = rest;
        Ok(Self {
            program: (!setup.unfused).then(|| program_of(&step)).transpose()?,
            positions: [line(Axis::I, columns, dx, |x| x)?, column(|z| z)?],
            diagnosed: zeros_like(&blank)?,
            diagnose: setup.compile("diagnose")?,
            warm: setup.compile("warm")?,
            setup,
            dt,
            state,
            guess,
            step,
            rho_rest,
        })
    }

    /// Starts the dry benchmark of Bryan and Fritsch (2002) afresh.
    pub fn start_benchmark(&self) -> Result<()> {
        self.state.iter().try_for_each(|field| field.fill(0))?;
        self.add_bubble([EXTENT[0] / 2.0, 2e3], 2e3)
    }

    pub fn add_bubble(&self, [at_x, at_z]: [f64; 2], radius: f64) -> Result<()> {
        let Self { state: [rho, heat, ..], positions: [x, z], rho_rest, .. } = self;
        let arguments = args! { rho, heat, rho_rest, x, z, at_x, at_z, radius };
        self.warm.call(arguments.domain(self.setup.domain))
    }

    pub fn run(&mut self, steps: u64) -> Result<()> {
        // The state may have been changed since the last step.
        self.guess.iter().zip(&self.state).try_for_each(|(to, from)| to.copy_from(from))?;
        if let Some(program) = &mut self.program {
            return program.run(steps, ());
        }
        (0..steps).flat_map(|_| &self.step).try_for_each(|operation| match operation {
            Operation::FillHalo(field, halo) => field.fill_halo(halo),
            Operation::Call(call) => call.stencil.call(call.arguments()),
        })
    }

    /// The excess of potential temperature in K, and the vertical velocity in m/s.
    pub fn diagnose(&self) -> Result<&[Storage; 2]> {
        let Self { state: [rho, heat, _, mw], diagnosed: [theta, w], rho_rest, .. } = self;
        self.diagnose
            .call(args! { rho, heat, mw, theta, w, rho_rest }.domain(self.setup.domain))?;
        Ok(&self.diagnosed)
    }

    /// The mean density in kg/m³.
    pub fn mean_density(&self) -> Result<f64> {
        let mean = |field: &Storage| field.interior().statistics().map(|s| s.sum / s.count as f64);
        Ok(mean(&self.rho_rest)? + mean(&self.state[0])?)
    }
}
