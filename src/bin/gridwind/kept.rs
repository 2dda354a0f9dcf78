//! The temporaries of `--keep`, which are saved although they are not loaded.

use std::path::Path;

use gridwind::{Axis, DType, Device, FieldInfo, Storage};

use crate::data::array::with_type;
use crate::data::file::{DataFile, Format};
use crate::failure::{Failure, Result};
use crate::loaded::AXES;
use crate::streams::tell;

/// A storage as large as the `domain`, which shows where a call has assigned nothing.
pub fn blank(info: &FieldInfo, domain: [usize; 3], device: &Device) -> Result<Storage> {
    let data = info.data_shape.iter().enumerate().map(|(n, &size)| (Axis::Data(n), size));
    let along = AXES.into_iter().zip(domain).filter(|(axis, _)| info.axes.contains(axis));
    let (dims, shape): (Vec<_>, Vec<_>) = along.chain(data).unzip();
    let builder = device.storage(shape).dims(dims);
    Ok(match info.dtype {
        DType::F32 => builder.full(f32::NAN),
        DType::F64 => builder.full(f64::NAN),
        other => with_type!(other, T => builder.zeros::<T>()),
    }?)
}

/// Says before the run, not after it, what has this `name` in the `input` already.
pub fn check_name(name: &str, input: &DataFile, output: &Path) -> Result {
    let path = input.path().display();
    if let (DataFile::NetCdf(file), Format::NetCdf) = (input, input.format_of(output))
        && let Some(role) = file.fixed_role(name)
    {
        let failure = Failure::new(format!("`--keep {name}` would replace a {role} of {path}"));
        return Err(failure.note("rename the temporary, or write an .npz file"));
    }
    if input.names().iter().any(|it| it == name) {
        tell(format_args!("warning: the kept `{name}` takes the place of the `{name}` of {path}"));
    }
    Ok(())
}
