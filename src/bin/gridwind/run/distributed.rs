//! `gridwind run --distributed`
//!
//! Only rank 0 touches data files. It keeps the fields on the host as the reference backend does,
//! so the checks, snapshots and pictures are those of any run.

use std::process::ExitCode;

use gridwind::mpi::{self, Decomposition, GlobalProgram, GlobalStorage, World};
use gridwind::ndarray::IxDyn;
use gridwind::{Args, Axis, Device, FieldInfo, Halo, Stencil};

use super::plane::Plane;
use super::snapshots::Snapshots;
use super::{finish, load, periodic_axes, program, without_kept};
use crate::data::array::with_type;
use crate::failure::{Failure, Result};
use crate::files::check_run;
use crate::inputs::{self, Inputs};
use crate::options::Run;
use crate::output::Output;
use crate::profile::{Stopwatch, timed};

pub fn run(options: &Run) -> ExitCode {
    mpi::run(|world| {
        let (compiled, stencil) = timed(|| options.source.compile_quietly(&options.keep))?;
        let _check = options.check_finite.then(gridwind::check_finite);
        let device = world.named(options.call.device_name())?;
        if world.rank() > 0 {
            let mut model = Model::new(world, &device, &stencil, options, None)?;
            return model.run(None, |_| Ok(()));
        }
        options.source.warn(&stencil);
        check_run(options, &stencil)?;
        let stopwatch = options.profiling.start(&device, &stencil, compiled)?;
        lead(world, &device, &stencil, options, stopwatch)
    })
}

fn lead(
    world: &World,
    device: &Device,
    stencil: &Stencil,
    options: &Run,
    stopwatch: Stopwatch,
) -> Result {
    let (stepping, output) = (&options.stepping, Output::new(&options.output)?);
    let plain = without_kept(stencil, options)?;
    let (inputs, domain) = load([&plain, stencil], options, &Device::reference(), &stopwatch)?;
    let planes = stepping.png.iter().map(|request| Plane::new(request, &inputs, domain));
    let planes: Vec<_> = planes.collect::<Result<_>>()?;
    let period = program(stencil, &inputs, stepping, domain)?.period() as usize;

    let lead = Lead { inputs: &inputs, domain, period };
    let mut model = Model::new(world, device, stencil, options, Some(lead))?;
    let mut snapshots = Snapshots::new(options, &inputs, &planes, &stopwatch);
    model.run(Some(&inputs), |step| snapshots.write(snapshots.take(step)?))?;
    snapshots.finish()?;
    drop(snapshots);
    finish(options, inputs, &output, &planes, stopwatch)
}

/// What only rank 0 knows at first.
#[derive(Clone, Copy)]
struct Lead<'a> {
    inputs: &'a Inputs<'a>,
    domain: [usize; 3],
    /// The steps after which the swaps repeat.
    period: usize,
}

/// The `numbers` of rank 0.
fn share(world: &World, numbers: Option<&[usize]>) -> Result<Vec<usize>> {
    let numbers: Vec<_> = numbers.into_iter().flatten().map(|&number| number as i64).collect();
    Ok(world.broadcast(&numbers)?.into_iter().map(|number| number as usize).collect())
}

struct Field<'a> {
    info: &'a FieldInfo,
    storage: GlobalStorage,
    /// What a kept temporary starts each step as.
    blank: Option<GlobalStorage>,
    /// Those along which `--periodic` fills its halo.
    periodic: Vec<Axis>,
}

impl<'a> Field<'a> {
    fn scatter(
        world: &World,
        (decomposition, overlap): (&Decomposition, [usize; 2]),
        info: &'a FieldInfo,
        inputs: Option<&Inputs>,
        periodic: Vec<Axis>,
    ) -> Result<Self> {
        let whole = inputs.map(|inputs| inputs.field("--input", &info.name)).transpose()?;
        let shape = share(world, whole.as_ref().map(|whole| whole.storage.shape()))?;
        let origin = share(world, whole.as_ref().map(|whole| &whole.origin[..]))?;
        let along = [Axis::I, Axis::J, Axis::K].into_iter().zip(origin);
        let origin = along.filter(|(axis, _)| info.axes.contains(axis)).map(|(_, index)| index);
        let dims = info.axes.iter().copied().chain((0..info.data_shape.len()).map(Axis::Data));
        let builder = decomposition.storage(shape).dims(dims).origin(Vec::from_iter(origin));
        let storage = with_type!(info.dtype, T => {
            let storage = builder.overlap(overlap).zeros::<T>()?;
            let array = whole.map(|whole| whole.storage.to_array::<T, IxDyn>()).transpose()?;
            storage.scatter(array.as_ref().map(|array| array.view()))?;
            storage
        });
        Ok(Self { info, storage, blank: None, periodic })
    }

    fn gather(&self, inputs: Option<&Inputs>) -> Result {
        with_type!(self.info.dtype, T => {
            if let Some((array, inputs)) = self.storage.gather::<T, IxDyn>()?.zip(inputs) {
                inputs.field("--input", &self.info.name)?.storage.assign(&array)?;
            }
        });
        Ok(())
    }
}

/// The fields and the step, on all ranks.
struct Model<'a> {
    options: &'a Run,
    world: &'a World,
    device: Device,
    fields: Vec<Field<'a>>,
    program: GlobalProgram,
    period: u64,
}

impl<'a> Model<'a> {
    fn new(
        world: &'a World,
        device: &Device,
        stencil: &'a Stencil,
        options: &'a Run,
        lead: Option<Lead>,
    ) -> Result<Self> {
        let numbers = lead.map(|Lead { domain: [i, j, k], period, .. }| [i, j, k, period]);
        let numbers = share(world, numbers.as_ref().map(|numbers| &numbers[..]))?;
        let (domain, period) = ([numbers[0], numbers[1], numbers[2]], numbers[3] as u64);
        let mut horizontal = options.stepping.periodic.clone();
        horizontal.retain(|&axis| axis != Axis::K);
        let decomposition = Decomposition::new(world, device, domain, &horizontal)?;
        let layout = (&decomposition, decomposition.overlap_for(stencil)?);

        let (inputs, mut fields) = (lead.map(|lead| lead.inputs), Vec::new());
        for info in stencil.fields().iter().filter(|info| info.read || info.written) {
            let periodic = periodic_axes(info, &options.stepping, domain);
            let scatter = || Field::scatter(world, layout, info, inputs, periodic.clone());
            let blank = options.keep.contains(&info.name).then(scatter).transpose()?;
            fields.push(Field { blank: blank.map(|it| it.storage), ..scatter()? });
        }
        let program = Self::program(&decomposition, stencil, options, &fields)?;
        Ok(Self { options, world, device: device.clone(), fields, program, period })
    }

    fn program(
        decomposition: &Decomposition,
        stencil: &Stencil,
        options: &Run,
        fields: &[Field],
    ) -> Result<GlobalProgram> {
        let mut builder = decomposition.program();
        for field in fields.iter().filter(|field| field.periodic.contains(&Axis::K)) {
            builder = builder.fill_halo(&field.storage, &Halo::periodic([Axis::K]));
        }
        for field in fields {
            if let Some(blank) = &field.blank {
                builder = builder.copy(blank, &field.storage);
            }
        }
        let named = |name: &str| {
            let field = fields.iter().find(|field| field.info.name == name);
            field.map(|field| &field.storage)
        };
        let unused = Device::reference().storage([0]).empty::<bool>()?;
        let scalars = inputs::scalars(&options.call)?.into_iter();
        let mut args = scalars.fold(Args::new(), |args, (name, value)| args.with(name, value));
        for FieldInfo { name, .. } in stencil.fields() {
            args = match named(name) {
                Some(storage) => args.with(name, storage),
                None => args.with(name, &unused),
            };
        }
        builder = builder.call(stencil, args);
        for [first, second] in &options.stepping.swap {
            let missing = || Failure::new(format!("cannot swap `{first}` with `{second}`"));
            let (a, b) = named(first).zip(named(second)).ok_or_else(missing)?;
            builder = builder.swap(a, b);
        }
        Ok(builder.build()?)
    }

    /// Runs all steps. `inputs` has the fields at each `snapshot`, and afterwards.
    fn run(&mut self, inputs: Option<&Inputs>, mut snapshot: impl FnMut(u64) -> Result) -> Result {
        let (steps, every) = (self.options.stepping.steps, self.options.stepping.every);
        let mut done = 0;
        while done < steps {
            let count = every.unwrap_or(steps).min(steps - done);
            self.advance(count)?;
            done += count;
            self.gather(inputs)?;
            if every == Some(count) {
                snapshot(done)?;
            }
        }
        Ok(())
    }

    /// A step fetches only the part of a periodic halo that it reads, but a file shows all of it.
    /// So the last steps fill the halos whole, until the swaps have brought each storage by.
    fn advance(&mut self, steps: u64) -> Result {
        let filling = steps.min(self.period);
        self.program.run(steps - filling, ())?;
        for _ in 0..filling {
            for field in self.fields.iter().filter(|field| !field.periodic.is_empty()) {
                field.storage.fill_halo(&Halo::periodic(field.periodic.iter().copied()))?;
            }
            self.program.run(1, ())?;
        }
        Ok(self.device.synchronize()?)
    }

    fn gather(&self, inputs: Option<&Inputs>) -> Result {
        let swapped = self.options.stepping.swap.as_flattened();
        let changes = |field: &&Field| {
            field.info.written || !field.periodic.is_empty() || swapped.contains(&field.info.name)
        };
        self.fields.iter().filter(changes).try_for_each(|field| field.gather(inputs))?;
        // No file is written unless all ranks have come this far, even those with nothing to send.
        Ok(self.world.barrier()?)
    }
}
