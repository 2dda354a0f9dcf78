//! Matches arguments to parameters, deduces origins and the domain, and validates the call.

use std::sync::Arc;

use super::super::args::{Arg, Given, Origin, Settings};
use super::super::stencil::{Compiled, Stencil};
use super::super::storage::Spec;
use crate::ir::*;
use crate::{Device, Error, ErrorKind, Result, Storage};

/// Leaves room for halos and offsets in an `i32`.
const LARGEST_INDEX: usize = 1 << 30;

/// A call, apart from which storages and scalars it has.
#[derive(Debug, PartialEq)]
pub(super) struct Resolved {
    pub device: Device,
    pub domain: [i64; 3],
    /// By field; `None` for those that the stencil does not use.
    pub fields: Vec<Option<Placed>>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Placed {
    pub spec: Arc<Spec>,
    pub origin: [i64; 3],
}

/// For each parameter, the index of its argument.
pub(super) struct Matching {
    pub fields: Vec<Option<usize>>,
    pub scalars: Vec<Option<usize>>,
}

impl Compiled {
    pub(super) fn refuse(&self, diagnostic: Diagnostic) -> Error {
        self.error(ErrorKind::Call, diagnostic)
    }

    pub(super) fn missing(&self, parameter: Parameter) -> Diagnostic {
        let (kind, span) = match parameter {
            Parameter::Field(id) => ("field", self.ir.fields[id].span),
            Parameter::Scalar(id) => ("scalar", self.ir.scalars[id].span),
        };
        Diagnostic::error(
            span,
            format!("the call lacks the {kind} `{}`", self.ir.parameter_name(parameter)),
        )
    }

    /// `value` as the scalar `id`. One that the stencil never reads is not checked.
    pub(super) fn scalar(&self, id: ScalarId, value: Scalar) -> Result<Scalar> {
        let ScalarParameter { name, dtype, span, .. } = &self.ir.scalars[id];
        let unread = || (!self.summary.scalars_used[id]).then(|| Scalar::zero(*dtype));
        value.passed_as(*dtype).or_else(unread).ok_or_else(|| {
            self.refuse(Diagnostic::error(
                *span,
                format!("the scalar `{name}` is {dtype}, so it cannot be {value}"),
            ))
        })
    }
}

impl Matching {
    pub fn new(compiled: &Compiled) -> Self {
        Self {
            fields: vec![None; compiled.ir.arguments().len()],
            scalars: vec![None; compiled.ir.scalars.len()],
        }
    }

    /// Allocates only to report an error.
    pub fn fill(&mut self, compiled: &Compiled, list: &[(&str, Arg)]) -> Result<()> {
        self.fields.fill(None);
        self.scalars.fill(None);
        for (index, (name, Arg(given))) in list.iter().enumerate() {
            let refuse =
                |message: String| compiled.refuse(Diagnostic::error(compiled.ir.span, message));
            let slot = match (compiled.parameters.get(*name), given) {
                (Some(Parameter::Field(id)), Given::Field(..)) => &mut self.fields[*id],
                (Some(Parameter::Scalar(id)), Given::Scalar(_)) => &mut self.scalars[*id],
                (Some(Parameter::Field(_)), _) => {
                    return Err(refuse(format!("`{name}` is a field, but it is given a scalar")));
                }
                (Some(Parameter::Scalar(_)), _) => {
                    return Err(refuse(format!("`{name}` is a scalar, but it is given a field")));
                }
                (None, _) => {
                    let error = Diagnostic::error(
                        compiled.ir.span,
                        format!("`{}` has no parameter `{name}`", compiled.ir.name),
                    );
                    return Err(compiled.refuse(error.notes(did_you_mean(
                        name,
                        compiled.parameters.keys().map(String::as_str),
                    ))));
                }
            };
            if slot.replace(index).is_some() {
                return Err(refuse(format!("`{name}` is given twice")));
            }
        }
        Ok(())
    }

    pub fn field<'a>(
        &self,
        list: &[(&str, Arg<'a>)],
        id: FieldId,
    ) -> Option<(&'a Storage, Option<Origin>)> {
        match list[self.fields[id]?].1.0 {
            Given::Field(storage, origin) => Some((storage, origin)),
            Given::Scalar(_) => None,
        }
    }

    pub fn scalar(&self, list: &[(&str, Arg)], id: ScalarId) -> Option<Scalar> {
        match list[self.scalars[id]?].1.0 {
            Given::Scalar(value) => Some(value),
            Given::Field(..) => None,
        }
    }
}

/// Reports all that is wrong with the fields at once.
pub(super) fn resolve(
    stencil: &Stencil,
    matching: &Matching,
    list: &[(&str, Arg)],
    settings: Settings,
) -> Result<Resolved> {
    let compiled = &*stencil.compiled;
    let (mut errors, mut fields, mut device) = (Vec::new(), Vec::new(), None::<(&Device, &str)>);
    for (id, field) in compiled.ir.arguments().iter().enumerate() {
        let given = matching.field(list, id);
        if given.is_none() && !stencil.fields()[id].optional {
            errors.push(compiled.missing(Parameter::Field(id)));
        }
        let Some((storage, origin)) = given.filter(|_| compiled.summary.uses(id)) else {
            fields.push(None);
            continue;
        };
        let (first, other) = *device.get_or_insert((storage.device(), &field.name));
        if first != storage.device() {
            let message = format!(
                "`{}` is on another device ({}) than `{other}` ({first})",
                field.name,
                storage.device()
            );
            return Err(
                compiled.error(ErrorKind::WrongDevice, Diagnostic::error(field.span, message))
            );
        }
        fields.push(
            place(field, storage, origin, settings.origin).map_err(|error| errors.push(error)).ok(),
        );
    }
    if !errors.is_empty() {
        return Err(Error::rendered(ErrorKind::Call, &errors, &compiled.sources));
    }

    let domain = settings.domain.map_or_else(|| largest_domain(compiled, &fields), Ok)?;
    let domain = checked_domain(compiled, domain, !settings.unchecked)?;
    let resolved = Resolved {
        device: device.map_or(Device::reference(), |(device, _)| device.clone()),
        domain,
        fields,
    };
    check_bounds(compiled, &resolved, settings)?;
    Ok(resolved)
}

fn place(
    field: &Field,
    storage: &Storage,
    own: Option<Origin>,
    common: Option<[usize; 3]>,
) -> Result<Placed, Diagnostic> {
    let (spec, name, axes) = (storage.spec(), &field.name, field.axes);
    let refuse = |message: String| Diagnostic::error(field.span, message);
    if spec.dtype != field.dtype {
        return Err(refuse(format!(
            "`{name}` must hold {}, but it holds {}",
            field.dtype, spec.dtype
        ))
        .note("nothing is converted"));
    }
    let rank = axes.count() + field.data_shape.len();
    if spec.shape.len() != rank {
        return Err(refuse(format!(
            "`{name}` is a `{}` with {rank} dimensions, but it has the shape {:?}",
            field.annotation(),
            spec.shape
        )));
    }
    if spec.layout.axes != axes {
        let error = refuse(format!(
            "`{name}` is a `{}`, but it has the dimensions {:?}",
            field.annotation(),
            storage.dims()
        ));
        return Err(error.note(
            "a storage's dimensions are I, J, K and then data dimensions, unless `dims` names them",
        ));
    }
    if spec.data_shape != field.data_shape {
        return Err(refuse(format!(
            "`{name}` must have the data dimensions {:?}, but it has {:?}",
            field.data_shape, spec.data_shape
        )));
    }
    let origin = match (own, common) {
        (Some(Origin { values, count }), _) => values.get(..count).and_then(|given| axes.spread(given)).ok_or_else(|| {
            refuse(format!("the origin of `{name}` needs {} numbers, one for each of its axes, not {count}", axes.count()))
        })?,
        (None, Some(common)) => [I, J, K].map(|axis| if axes.has(axis) { common[axis] } else { 0 }),
        (None, None) => spec.origin,
    };
    if origin.iter().any(|&index| index > LARGEST_INDEX) {
        return Err(refuse(format!(
            "the origin {origin:?} of `{name}` is beyond the largest index, {LARGEST_INDEX}"
        )));
    }
    Ok(Placed { spec: spec.clone(), origin: origin.map(|index| index as i64) })
}

/// The shape, origin and halo of a field, for a note.
fn describe(compiled: &Compiled, id: FieldId, placed: &Placed) -> String {
    let Field { name, axes, .. } = &compiled.ir.fields[id];
    let (size, origin): (Vec<_>, Vec<_>) =
        axes.iter().map(|axis| (placed.spec.layout.size[axis], placed.origin[axis])).unzip();
    let halo = |side: usize| {
        axes.iter().map(|axis| compiled.summary.halos[id][axis][side]).collect::<Vec<_>>()
    };
    format!(
        "along {axes}, `{name}` has the shape {size:?} and the origin {origin:?}; it needs a halo of {:?} before the domain and {:?} after it",
        halo(0),
        halo(1)
    )
}

fn largest_domain(compiled: &Compiled, fields: &[Option<Placed>]) -> Result<[usize; 3]> {
    let mut domain = [None; 3];
    for (id, placed) in
        fields.iter().enumerate().filter_map(|(id, placed)| Some((id, placed.as_ref()?)))
    {
        for axis in placed.spec.layout.axes.iter() {
            let room = placed.spec.layout.size[axis] as i64
                - placed.origin[axis]
                - compiled.summary.deduction_halos[id][axis][1];
            let room = usize::try_from(room).map_err(|_| {
                let Field { name, span, .. } = &compiled.ir.fields[id];
                let message =
                    format!("`{name}` leaves no room for a domain along {}", AXIS_NAMES[axis]);
                compiled
                    .refuse(Diagnostic::error(*span, message).note(describe(compiled, id, placed)))
            })?;
            domain[axis] = Some(domain[axis].map_or(room, |size: usize| size.min(room)));
        }
    }
    Ok(domain.map(|size| size.unwrap_or(1)))
}

pub(in crate::api) fn checked_domain(
    compiled: &Compiled,
    domain: [usize; 3],
    validate: bool,
) -> Result<[i64; 3]> {
    let (refuse, least) = (
        |message| Err(compiled.refuse(Diagnostic::error(compiled.ir.span, message))),
        compiled.summary.least_levels,
    );
    if domain.iter().any(|&size| size > LARGEST_INDEX) {
        return refuse(format!(
            "the domain {domain:?} is beyond the largest size, {LARGEST_INDEX}"
        ));
    }
    if validate && domain == [0; 3] {
        return refuse("the domain has the size 0 along every axis".to_owned());
    }
    if validate && (domain[K] as i64) < least {
        return refuse(format!(
            "the intervals of `{}` need at least {least} levels, but the domain {domain:?} has {}",
            compiled.ir.name, domain[K]
        ));
    }
    Ok(domain.map(|size| size as i64))
}

fn check_bounds(compiled: &Compiled, resolved: &Resolved, settings: Settings) -> Result<()> {
    let domain = resolved.domain;
    let reaches =
        if settings.unchecked { Vec::new() } else { compiled.analyse(domain, &[])?.reach() };
    let mut errors = Vec::new();
    for (id, placed) in
        resolved.fields.iter().enumerate().filter_map(|(id, placed)| Some((id, placed.as_ref()?)))
    {
        let (Field { name, span, .. }, reach) =
            (&compiled.ir.fields[id], reaches.get(id).copied().unwrap_or_default());
        let outside = placed.spec.layout.axes.iter().find_map(|axis| {
            let (size, origin, along) =
                (placed.spec.layout.size[axis] as i64, placed.origin[axis], AXIS_NAMES[axis]);
            if let Some((first, at)) = reach.first[axis].filter(|first| origin + first.0 < 0) {
                let message = format!(
                    "`{name}` is accessed at index {} along {along}, before its first element",
                    origin + first
                );
                return Some((
                    at,
                    message,
                    format!("its origin along {along} must be at least {}", -first),
                ));
            }
            let (last, at) = reach.last[axis]
                .or(Some((-origin, *span)).filter(|_| !domain.contains(&0)))
                .filter(|last| origin + last.0 >= size)?;
            let message = format!(
                "`{name}` is accessed at index {} along {along}, but it has only {size} elements",
                origin + last
            );
            Some((
                at,
                message,
                format!(
                    "it needs {} more along {along}, or the domain must shrink",
                    origin + last + 1 - size
                ),
            ))
        });
        errors.extend(outside.map(|(at, message, remedy)| {
            let how = if settings.domain.is_some() { "is" } else { "is deduced as" };
            Diagnostic::error(at, message)
                .note(describe(compiled, id, placed))
                .note(format!("the domain {how} {domain:?}"))
                .note(remedy)
        }));
    }
    if errors.is_empty() {
        Ok(())
    } else {
        Err(Error::rendered(ErrorKind::Call, &errors, &compiled.sources))
    }
}
