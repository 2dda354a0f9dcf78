//! The arguments of a call, from an .npz file and the command line.

use gridwind::{Args, Axis, DType, Device, FieldInfo, Scalar, Stencil, Storage, Tuning};

use crate::failure::{Failure, Result};
use crate::npy::with_type;
use crate::npz::Npz;
use crate::options::{self, Call, Origin};
use crate::output::Output;
use crate::state::{self, Entry, Later, State};
use crate::streams::tell;

const AXES: [Axis; 3] = [Axis::I, Axis::J, Axis::K];

pub struct Inputs<'a> {
    call: &'a Call,
    /// Until the output is written.
    archive: Option<Npz>,
    fields: Vec<Loaded<'a>>,
    scalars: Vec<(&'a str, Scalar)>,
}

struct Loaded<'a> {
    info: &'a FieldInfo,
    entry: usize,
    storage: Storage,
    /// That of the storage when it was loaded.
    version: u64,
    /// Whether the file has `float64` where the stencil has been narrowed to `float32`.
    narrowed: bool,
}

/// A field that the stencil uses.
pub struct Field<'a> {
    pub info: &'a FieldInfo,
    pub storage: &'a Storage,
    /// Along I, J and K.
    pub origin: [usize; 3],
}

pub fn device(call: &Call) -> Result<Device> {
    Ok(Device::named(call.device_name())?)
}

/// Those of `--set`.
pub fn scalars<'a>(call: &'a Call) -> Result<Vec<(&'a str, Scalar)>> {
    let scalar = |(name, text): &'a (String, String)| match options::scalar(text) {
        Some(value) => Ok((name.as_str(), value)),
        None => Err(Failure::new(format!(
            "`--set {name}={text}`: the value is not a number, True or False"
        ))),
    };
    // As with every option, the last one holds.
    let is_last = |&(index, (name, _)): &(usize, &(String, String))| {
        call.set[index + 1..].iter().all(|later| later.0 != *name)
    };
    call.set.iter().enumerate().filter(is_last).map(|(_, given)| scalar(given)).collect()
}

fn own_origin<'a>(call: &'a Call, info: &FieldInfo) -> Option<&'a [usize]> {
    call.origin.iter().rev().find_map(|origin| match origin {
        Origin::Field(name, index) if *name == info.name => Some(index.as_slice()),
        _ => None,
    })
}

/// Along I, J and K.
fn origin(call: &Call, info: &FieldInfo) -> [usize; 3] {
    let common = call.origin.iter().rev().find_map(|origin| match origin {
        Origin::All(index) => Some(*index),
        Origin::Field(..) => None,
    });
    std::array::from_fn(|n| {
        let position = info.axes.iter().position(|&axis| axis == AXES[n]);
        let own = own_origin(call, info).zip(position).and_then(|(own, at)| own.get(at));
        own.copied().unwrap_or(common.unwrap_or_default()[n])
    })
}

fn load<'a>(
    archive: &mut Npz,
    entry: usize,
    info: &'a FieldInfo,
    device: &Device,
    origin: [usize; 3],
    single: bool,
) -> Result<Loaded<'a>> {
    // A field that the stencil never uses is not checked, so any storage stands in for it.
    if !info.read && !info.written {
        let storage = device.storage([0]).empty::<bool>()?;
        return Ok(Loaded { info, entry, version: storage.version(), storage, narrowed: false });
    }
    let array = archive.read(entry)?;
    let Some((array, dtype)) = array.as_ref().and_then(|array| Some((array, array.dtype()?)))
    else {
        let found = array
            .map_or_else(|| "something other than numbers".to_owned(), |array| array.type_name());
        return Err(Failure::new(format!(
            "`{}` must hold {}, but in {} it holds {found}",
            info.name,
            info.dtype,
            archive.path.display()
        )));
    };
    let mut builder = device.storage(&array.shape);
    // With any other rank, the call says what is wrong.
    if array.shape.len() == info.axes.len() + info.data_shape.len() {
        builder = builder
            .dims(info.axes.iter().copied().chain((0..info.data_shape.len()).map(Axis::Data)));
        // Vectors then start with the domain. An origin outside the array is for the call to refuse.
        let along = |axis: &Axis| origin[AXES.iter().position(|it| it == axis).unwrap_or(0)];
        let index = info.axes.iter().zip(&array.shape).map(|(axis, &size)| along(axis).min(size));
        builder = builder.aligned_index(Vec::from_iter(index));
    }
    let narrowed = single && (dtype, info.dtype) == (DType::F64, DType::F32);
    let storage = match narrowed {
        true => builder.from_array(&array.to_array::<f64>().mapv(|x| x as f32))?,
        false => with_type!(dtype, T => builder.from_array(&array.to_array::<T>())?),
    };
    Ok(Loaded { info, entry, version: storage.version(), storage, narrowed })
}

impl Loaded<'_> {
    fn changed(&self) -> Option<&Storage> {
        Some(&self.storage).filter(|storage| storage.version() != self.version)
    }
}

impl<'a> Inputs<'a> {
    /// The fields that are `swapped` with each other are laid out alike.
    pub fn load(
        stencil: &'a Stencil,
        call: &'a Call,
        swapped: &[[String; 2]],
        device: &Device,
        single: bool,
    ) -> Result<Self> {
        let scalars = scalars(call)?;
        for origin in &call.origin {
            if let Origin::Field(name, _) = origin
                && stencil.fields().iter().all(|field| field.name != *name)
            {
                let names: Vec<_> =
                    stencil.fields().iter().map(|field| field.name.as_str()).collect();
                return Err(Failure::new(format!(
                    "`--origin` names `{name}`, but the fields of `{}` are {}",
                    stencil.name(),
                    names.join(", ")
                )));
            }
        }

        let (mut archive, mut fields) = (Npz::open(&call.input)?, Vec::new());
        for info in stencil.fields() {
            match archive.names.iter().position(|name| *name == info.name) {
                Some(entry) => {
                    let is_swapped = |it: &&FieldInfo| swapped.as_flattened().contains(&it.name);
                    let model =
                        stencil.fields().iter().find(is_swapped).filter(|_| is_swapped(&info));
                    let origin = origin(call, model.unwrap_or(info));
                    fields.push(load(&mut archive, entry, info, device, origin, single)?);
                }
                None if info.optional => {}
                None => {
                    let (path, names) = (call.input.display(), archive.names.join(", "));
                    return Err(Failure::new(format!(
                        "{path} has no array `{}`, which `{}` takes\n = it has: {names}",
                        info.name,
                        stencil.name()
                    )));
                }
            }
        }
        Ok(Self { call, archive: Some(archive), fields, scalars })
    }

    pub fn args(&self) -> Args<Vec<(&str, gridwind::Arg<'_>)>> {
        let mut args =
            self.scalars.iter().fold(Args::new(), |args, &(name, value)| args.with(name, value));
        for Loaded { info, storage, .. } in &self.fields {
            args = match own_origin(self.call, info) {
                Some(index) => args.with(&info.name, storage.at(index)),
                None => args.with(&info.name, storage),
            };
        }
        for origin in &self.call.origin {
            if let Origin::All(index) = origin {
                args = args.origin(*index);
            }
        }
        self.call.domain.into_iter().fold(args, Args::domain)
    }

    /// The field that `option` names.
    pub fn field(&self, option: &str, name: &str) -> Result<Field<'_>> {
        let used = || self.fields.iter().filter(|field| field.info.read || field.info.written);
        let Some(Loaded { info, storage, .. }) = used().find(|field| field.info.name == name)
        else {
            let names: Vec<_> = used().map(|field| field.info.name.as_str()).collect();
            return Err(Failure::new(format!(
                "`{option}` names `{name}`, but the fields that the stencil uses are {}",
                names.join(", ")
            )));
        };
        Ok(Field { info, storage, origin: origin(self.call, info) })
    }

    /// Starts to read the fields as they are now.
    pub fn read_later(&self) -> Result<Later<State>> {
        let start = |field: &Loaded| {
            Ok((field.entry, field.narrowed, field.changed().map(state::read_later).transpose()?))
        };
        let pending: Vec<_> = self.fields.iter().map(start).collect::<Result<_>>()?;
        Ok(Box::new(|| {
            let entries = pending.into_iter().map(|(index, narrowed, later)| {
                Ok(Entry { index, narrowed, source: later.map(|wait| wait()).transpose()? })
            });
            entries.collect::<Result<_>>().map(State)
        }))
    }

    /// Tunes `stencil` for these arguments, if the command line asks for that.
    pub fn tune(&self, stencil: &Stencil, device: &Device) -> Result {
        if !self.call.tune {
            return Ok(());
        }
        let Tuning { strategy, times, .. } = stencil.tune(self.args())?;
        for (number, time) in &times {
            tell(format_args!("strategy {number}: {:.3} ms", time.as_secs_f64() * 1e3));
        }
        match (*device == Device::reference(), times.is_empty()) {
            (true, _) => tell("note: the reference backend has nothing to tune"),
            (_, true) => {
                tell(format_args!("note: strategy {strategy} is remembered as the fastest"))
            }
            (_, false) => tell(format_args!("note: strategy {strategy} is the fastest")),
        }
        Ok(())
    }

    /// Writes the input again, with the fields as they are now.
    pub fn save(&mut self, output: &Output) -> Result {
        let entry = |field: &Loaded| Entry {
            index: field.entry,
            narrowed: field.narrowed,
            source: field.changed().map(state::read_on_demand),
        };
        let archive = self.archive.take().expect("a command has one output");
        State(self.fields.iter().map(entry).collect()).save(archive, output)
    }
}
