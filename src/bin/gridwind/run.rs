//! `gridwind run`

#[cfg(feature = "mpi")]
pub mod distributed;
mod plane;
mod snapshots;

use std::time::{Duration, Instant};

use gridwind::{Axis, Device, ErrorKind, FieldInfo, Halo, Program, Stencil};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::failure::{Failure, Result};
use crate::files::check_run;
use crate::inputs::{self, Inputs};
use crate::kept;
use crate::options::Run;
use crate::output::Output;
use crate::profile::{Stopwatch, timed};
use crate::stepping::Stepping;
use crate::streams::tell;
use plane::Plane;
use snapshots::Snapshots;

/// Steps are recorded in stretches that grow until they take this long.
const STRETCH_TIME: Duration = Duration::from_millis(100);

pub fn run(options: &Run) -> Result {
    if options.distributed {
        return Err(Failure::new(
            "this gridwind is built without MPI\n = build it with `--features mpi`",
        ));
    }
    let Run { source, call, stepping, profiling, .. } = options;
    let (compiled, stencil) = timed(|| source.compile_quietly(&options.keep))?;
    source.warn(&stencil);
    check_run(options, &stencil)?;
    let (output, device) = (Output::new(&options.output)?, inputs::device(call)?);
    let stopwatch = profiling.start(&device, &stencil, compiled)?;
    let plain = without_kept(&stencil, options)?;
    let (inputs, domain) = load([&plain, &stencil], options, &device, &stopwatch)?;
    inputs.tune(&stencil, &device)?;
    let planes = stepping.png.iter().map(|request| Plane::new(request, &inputs, domain));
    let planes: Vec<_> = planes.collect::<Result<_>>()?;
    let mut program = program(&stencil, &inputs, stepping, domain)?;

    let mut snapshots = Snapshots::new(options, &inputs, &planes, &stopwatch);
    step(&mut program, &device, options, &mut snapshots)?;
    snapshots.finish()?;
    drop(snapshots);

    device.synchronize()?;
    finish(options, inputs, &output, &planes, stopwatch)
}

/// The stencil whose fields the input has, and which decides the domain.
fn without_kept(stencil: &Stencil, Run { source, keep, .. }: &Run) -> Result<Stencil> {
    if keep.is_empty() { Ok(stencil.clone()) } else { source.compile_quietly(&[]) }
}

/// The arguments of `stencil`, which is `plain` with its kept temporaries, and the domain.
fn load<'a>(
    [plain, stencil]: [&'a Stencil; 2],
    Run { source, call, stepping, output, .. }: &'a Run,
    device: &Device,
    stopwatch: &Stopwatch,
) -> Result<(Inputs<'a>, [usize; 3])> {
    let read = || Inputs::load(plain, call, &stepping.swap, device, source.is_single());
    let mut inputs = stopwatch.file(&call.input, read)?;
    let domain = plain.freeze(inputs.args())?.domain();
    if domain.contains(&0) {
        tell(format_args!("warning: the domain {domain:?} is empty, so nothing is computed"));
    }
    inputs.keep(&stencil.fields()[plain.fields().len()..], domain, device, output)?;
    Ok((inputs, domain))
}

/// Writes the output, the pictures and the profile.
fn finish(
    options: &Run,
    mut inputs: Inputs,
    output: &Output,
    planes: &[Plane],
    stopwatch: Stopwatch,
) -> Result {
    stopwatch.file(&options.output, || inputs.save(output))?;
    for plane in planes {
        let picture = plane.read_later(options.stepping.steps)?()?;
        stopwatch.file(&plane.path, || picture.save(&plane.path))?;
    }
    options.profiling.finish(stopwatch)
}

/// Those along which `--periodic` fills the halo of a field.
fn periodic_axes(info: &FieldInfo, stepping: &Stepping, domain: [usize; 3]) -> Vec<Axis> {
    if !info.read || domain.contains(&0) {
        return Vec::new();
    }
    let reaching = info.axes.iter().zip(&info.halo).filter(|(_, halo)| halo[0].max(halo[1]) > 0);
    reaching.map(|(&axis, _)| axis).filter(|axis| stepping.periodic.contains(axis)).collect()
}

/// One step: the halo fills, the call, and the swaps.
fn program(
    stencil: &Stencil,
    inputs: &Inputs,
    stepping: &Stepping,
    domain: [usize; 3],
) -> Result<Program> {
    let mut builder = Program::builder();
    for info in stencil.fields() {
        let axes = periodic_axes(info, stepping, domain);
        if !axes.is_empty() {
            let field = inputs.field("--periodic", &info.name)?;
            let halo = Halo::periodic(axes).origin(field.origin).domain(domain);
            builder = builder.fill_halo(field.storage, &halo);
        }
    }
    // A temporary has nothing of the step before.
    for (info, storage) in inputs.kept().iter().filter(|_| stepping.steps > 1) {
        builder = builder.copy(&kept::blank(info, domain, storage.device())?, storage);
    }
    builder = builder.call(stencil, inputs.args());
    for [first, second] in &stepping.swap {
        let (a, b) = (inputs.field("--swap", first)?, inputs.field("--swap", second)?);
        let kind = |field: &inputs::Field| {
            format!(
                "{} {:?} along {:?}",
                field.info.dtype,
                field.storage.shape(),
                field.storage.dims()
            )
        };
        if kind(&a) != kind(&b) {
            return Err(Failure::new(format!(
                "cannot swap `{first}`, which is {}, with `{second}`, which is {}",
                kind(&a),
                kind(&b)
            )));
        }
        builder = builder.swap(a.storage, b.storage);
    }
    Ok(builder.build()?)
}

/// Runs all steps. The host attends to one stretch while the device has the next to work on.
fn step(
    program: &mut Program,
    device: &Device,
    Run { stepping: Stepping { steps, every, .. }, check_finite, .. }: &Run,
    snapshots: &mut Snapshots,
) -> Result {
    let bar = if *steps > 1 { progress_bar(*steps) } else { ProgressBar::hidden() };
    // Reading this waits for the steps before the read, and for no others.
    let milestone = device.storage([1]).zeros::<i32>()?;
    // A check waits for each step anyway, and a single one can be named.
    let check = check_finite.then(gridwind::check_finite);
    let mut stretch = if check.is_some() { 1 } else { program.period() };
    let (mut done, mut behind) = (0, None);
    while done < *steps {
        let started = Instant::now();
        let until_snapshot = every.map_or(u64::MAX, |every| every - done % every);
        let count = stretch.min(until_snapshot).min(steps - done);
        if let Err(error) = program.run(count, ()) {
            if error.kind() != ErrorKind::NotFinite || *steps == 1 {
                return Err(error.into());
            }
            // The last snapshot before it is the one that the user needs.
            behind
                .and_then(|(_, _, snapshot)| snapshot)
                .map(|it| snapshots.write(it))
                .transpose()?;
            return Err(Failure::from(error).note(format_args!("it happens in step {}", done + 1)));
        }
        done += count;

        let snapshot = (count == until_snapshot).then(|| snapshots.take(done)).transpose()?;
        let reached = milestone.read_later::<i32, gridwind::ndarray::Ix1>()?;
        if let Some((step, reached, snapshot)) = behind.replace((done, reached, snapshot)) {
            reached.wait()?;
            bar.set_position(step);
            snapshot.map_or(Ok(()), |snapshot| snapshots.write(snapshot))?;
        }
        if check.is_none() && count == stretch && started.elapsed() < STRETCH_TIME {
            stretch = stretch.saturating_mul(2);
        }
    }
    let Some((_, reached, snapshot)) = behind else { return Ok(()) };
    reached.wait()?;
    snapshot.map_or(Ok(()), |snapshot| snapshots.write(snapshot))
}

/// It shows only if standard error is a terminal.
fn progress_bar(steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} steps, {per_sec}, {eta} left");
    let style = style.expect("the template is valid");
    ProgressBar::new(steps).with_style(style).with_finish(ProgressFinish::AndClear)
}
