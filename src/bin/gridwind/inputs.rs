//! The arguments of a call, from the input and the command line.

use std::path::Path;

use gridwind::{Args, Device, FieldInfo, Scalar, Stencil, Storage, Tuning};

use crate::data::file::DataFile;
use crate::data::saving::{Extra, State};
use crate::failure::{Failure, Result};
use crate::kept;
use crate::loaded::{AXES, Loaded};
use crate::options::{self, Call, Origin};
use crate::output::Output;
use crate::readback::{self, Later, Read};
use crate::streams::tell;

pub struct Inputs<'a> {
    call: &'a Call,
    /// Until the output is written.
    file: Option<DataFile>,
    fields: Vec<Loaded<'a>>,
    scalars: Vec<(&'a str, Scalar)>,
    kept: Vec<(&'a FieldInfo, Storage)>,
    /// Unless it is left to the call.
    domain: Option<[usize; 3]>,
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

        let (mut file, mut fields) = (DataFile::open(&call.input, &call.dims())?, Vec::new());
        for info in stencil.fields() {
            match file.names().iter().position(|name| *name == info.name) {
                Some(entry) => {
                    let is_swapped = |it: &&FieldInfo| swapped.as_flattened().contains(&it.name);
                    let model =
                        stencil.fields().iter().find(is_swapped).filter(|_| is_swapped(&info));
                    let origin = origin(call, model.unwrap_or(info));
                    fields.push(Loaded::new(&mut file, entry, info, device, origin, single)?);
                }
                None if info.optional => {}
                None => {
                    let (path, names) = (call.input.display(), file.names().join(", "));
                    return Err(Failure::new(format!(
                        "{path} has no array `{}`, which `{}` takes\n = it has: {names}",
                        info.name,
                        stencil.name()
                    )));
                }
            }
        }
        Ok(Self { call, file: Some(file), fields, scalars, kept: Vec::new(), domain: call.domain })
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
        for (info, storage) in &self.kept {
            args = args.with(&info.name, storage.at(&[0; 3][..info.axes.len()]));
        }
        for origin in &self.call.origin {
            if let Origin::All(index) = origin {
                args = args.origin(*index);
            }
        }
        self.domain.into_iter().fold(args, Args::domain)
    }

    /// The field that `option` names.
    pub fn field(&self, option: &str, name: &str) -> Result<Field<'_>> {
        if let Some((info, storage)) = self.kept.iter().find(|(info, _)| info.name == name) {
            return Ok(Field { info, storage, origin: [0; 3] });
        }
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

    /// Adds a storage for each of these `temporaries`. The `domain` stays what it is.
    pub fn keep(
        &mut self,
        temporaries: &'a [FieldInfo],
        domain: [usize; 3],
        device: &Device,
        output: &Path,
    ) -> Result {
        let file = self.file.as_ref().expect("the output is yet to be written");
        for info in temporaries {
            kept::check_name(&info.name, file, output)?;
            self.kept.push((info, kept::blank(info, domain, device)?));
            self.domain = Some(domain);
        }
        Ok(())
    }

    pub fn kept(&self) -> &[(&'a FieldInfo, Storage)] {
        &self.kept
    }

    fn state(&self, read: Read) -> Result<Later<State>> {
        let used = self.fields.iter().filter(|field| field.info.read || field.info.written);
        let fields: Vec<_> = used.map(|field| field.entry(read)).collect::<Result<_>>()?;
        let mut extras = Vec::new();
        for (info, storage) in &self.kept {
            let (name, axes, later) = (info.name.clone(), info.axes.clone(), read(storage)?);
            extras.push(move || Ok(Extra { name, axes, source: later()? }));
        }
        Ok(Box::new(|| {
            Ok(State {
                fields: fields.into_iter().map(|wait| wait()).collect::<Result<_>>()?,
                extras: extras.into_iter().map(|wait| wait()).collect::<Result<_>>()?,
            })
        }))
    }

    /// Starts to read the fields as they are now.
    pub fn read_later(&self) -> Result<Later<State>> {
        self.state(readback::read_later)
    }

    /// Writes the input again, with the fields as they are now.
    pub fn save(&mut self, output: &Output) -> Result {
        let file = self.file.take().expect("a command has one output");
        self.state(readback::read_on_demand)?()?.save(file, &self.call.dims(), output)
    }
}
