//! The arguments of a call, from an .npz file and the command line.

use gridwind::{Args, Axis, DType, Device, FieldInfo, Scalar, Stencil, Storage};

use crate::npy::{Npy, with_type};
use crate::npz::{Npz, Output};
use crate::options::{self, Backend, Call, Origin};
use crate::{Failure, Result};

pub struct Inputs<'a> {
    call: &'a Call,
    archive: Npz,
    fields: Vec<Loaded<'a>>,
    scalars: Vec<(&'a str, Scalar)>,
}

struct Loaded<'a> {
    info: &'a FieldInfo,
    entry: usize,
    storage: Storage,
    /// Whether the file has `float64` where the stencil has been narrowed to `float32`.
    narrowed: bool,
}

pub fn device(call: &Call) -> Result<Device> {
    Ok(match call.backend {
        None => Device::new()?,
        Some(Backend::Gpu) => Device::gpu()?,
        Some(Backend::Reference) => Device::reference(),
    })
}

fn load<'a>(
    archive: &mut Npz,
    entry: usize,
    info: &'a FieldInfo,
    device: &Device,
    single: bool,
) -> Result<Loaded<'a>> {
    // A field that the stencil never uses is not checked, so any storage stands in for it.
    if !info.read && !info.written {
        return Ok(Loaded {
            info,
            entry,
            storage: device.storage([0]).empty::<bool>()?,
            narrowed: false,
        });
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
    }
    let narrowed = single && (dtype, info.dtype) == (DType::F64, DType::F32);
    let storage = match narrowed {
        true => builder.from_array(&array.to_array::<f64>().mapv(|x| x as f32))?,
        false => with_type!(dtype, T => builder.from_array(&array.to_array::<T>())?),
    };
    Ok(Loaded { info, entry, storage, narrowed })
}

impl<'a> Inputs<'a> {
    pub fn load(
        stencil: &'a Stencil,
        call: &'a Call,
        device: &Device,
        single: bool,
    ) -> Result<Self> {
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
        let scalars: Vec<_> = call
            .set
            .iter()
            .enumerate()
            .filter(is_last)
            .map(|(_, given)| scalar(given))
            .collect::<Result<_>>()?;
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
                Some(entry) => fields.push(load(&mut archive, entry, info, device, single)?),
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
        Ok(Self { call, archive, fields, scalars })
    }

    pub fn args(&self) -> Args<Vec<(&str, gridwind::Arg<'_>)>> {
        let mut args =
            self.scalars.iter().fold(Args::new(), |args, &(name, value)| args.with(name, value));
        for Loaded { info, storage, .. } in &self.fields {
            let own = self.call.origin.iter().rev().find_map(|origin| match origin {
                Origin::Field(name, index) if *name == info.name => Some(index),
                _ => None,
            });
            args = match own {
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

    /// Writes the input again, with the fields as they are now.
    pub fn save(&mut self, output: &Output) -> Result {
        let fields = &self.fields;
        self.archive.save(output, |archive, index| {
            match fields.iter().find(|field| field.entry == index) {
                None => Ok(None),
                Some(field) if !field.info.written => archive.read(index),
                Some(Loaded { storage, narrowed: true, .. }) => {
                    let (mut wide, narrow) = (
                        archive.read(index)?.map(|old| old.to_array::<f64>()).unwrap_or_default(),
                        storage.to_array::<f32, _>()?,
                    );
                    // What the stencil left alone, such as the halo, keeps all its digits.
                    gridwind::ndarray::Zip::from(&mut wide)
                        .and(&narrow as &gridwind::ndarray::ArrayD<f32>)
                        .for_each(|old, &new| {
                            *old = if (*old as f32).to_bits() == new.to_bits() {
                                *old
                            } else {
                                new.into()
                            };
                        });
                    Ok(Some(Npy::from_array(&wide)))
                }
                Some(Loaded { storage, .. }) => Ok(Some(
                    with_type!(storage.dtype(), T => Npy::from_array::<T>(&storage.to_array()?)),
                )),
            }
        })
    }
}
