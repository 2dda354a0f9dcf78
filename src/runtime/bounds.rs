//! Deduces the origins and the domain of a call, and validates them.

use std::sync::Arc;

use super::form::{Form, Spec};
use super::{Origin, Settings};
use crate::analysis::{Checked, Reach};
use crate::ir::{AXIS_NAMES, ByField, Diagnostic, Field, FieldId, I, J, K, Result};

/// Leaves room for halos and offsets in an `i32`.
const LARGEST_INDEX: usize = 1 << 30;

/// A field of a call.
#[derive(Clone)]
pub(crate) struct Placed {
    pub spec: Arc<Spec>,
    pub origin: [i64; 3],
}

pub(super) fn used(fields: &ByField<Option<Placed>>) -> impl Iterator<Item = (FieldId, &Placed)> {
    fields.iter_enumerated().filter_map(|(id, placed)| Some((id, placed.as_ref()?)))
}

fn check_annotation(field: &Field, form: &Form) -> Result<(), Diagnostic> {
    let Field { name, dtype, axes, data_shape, span, .. } = field;
    let (spec, rank) = (&form.spec, axes.count() + data_shape.len());
    let error = |mistake: String| Diagnostic::error(*span, format!("`{name}` {mistake}"));
    if spec.dtype != *dtype {
        let mistake = format!("must hold {dtype}, but it holds {}", spec.dtype);
        return Err(error(mistake).note("nothing is converted"));
    }
    if spec.shape.len() != rank {
        let (annotation, shape) = (field.annotation(), &spec.shape);
        return Err(error(format!(
            "is a `{annotation}` with {rank} dimensions, but it has the shape {shape:?}"
        )));
    }
    if spec.layout.axes != *axes {
        let (annotation, dims) = (field.annotation(), &form.blueprint.dims);
        let mistake = format!("is a `{annotation}`, but it has the dimensions {dims:?}");
        return Err(error(mistake).note(
            "a storage's dimensions are I, J, K and then data dimensions, unless `dims` names them",
        ));
    }
    if spec.data_shape != *data_shape {
        return Err(error(format!(
            "must have the data dimensions {data_shape:?}, but it has {:?}",
            spec.data_shape
        )));
    }
    Ok(())
}

pub(super) fn place(
    field: &Field,
    form: &Form,
    own: Option<Origin>,
    common: Option<[usize; 3]>,
) -> Result<Placed, Diagnostic> {
    check_annotation(field, form)?;
    let (spec, name, axes) = (&form.spec, &field.name, field.axes);
    let refuse = |message: String| Diagnostic::error(field.span, message);
    let origin = match (own, common) {
        (Some(Origin { values, count }), _) => {
            let origin = values.get(..count).and_then(|given| axes.spread(given));
            origin.ok_or_else(|| {
                refuse(format!(
                    "the origin of `{name}` needs {} numbers, one for each of its axes, \
                     not {count}",
                    axes.count()
                ))
            })?
        }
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
fn describe(stencil: &Checked, id: FieldId, placed: &Placed) -> String {
    let Field { name, axes, .. } = &stencil.ir.fields[id];
    let (size, origin): (Vec<_>, Vec<_>) =
        axes.iter().map(|axis| (placed.spec.layout.size[axis], placed.origin[axis])).unzip();
    let (before, after): (Vec<i64>, Vec<i64>) =
        axes.iter().map(|axis| stencil.summary.halos[id][axis].into()).unzip();
    format!(
        "along {axes}, `{name}` has the shape {size:?} and the origin {origin:?}; \
         it needs a halo of {before:?} before the domain and {after:?} after it"
    )
}

pub(super) fn largest_domain(
    stencil: &Checked,
    fields: &ByField<Option<Placed>>,
) -> Result<[usize; 3]> {
    let mut domain = [None; 3];
    for (id, placed) in used(fields) {
        let layout = placed.spec.layout;
        for axis in layout.axes.iter() {
            let [_, halo] = stencil.summary.deduction_halos[id][axis];
            let room = layout.size[axis] as i64 - placed.origin[axis] - halo;
            let Ok(room) = usize::try_from(room) else {
                let (Field { name, span, .. }, along) = (&stencil.ir.fields[id], AXIS_NAMES[axis]);
                let message = format!("`{name}` leaves no room for a domain along {along}");
                let error = Diagnostic::error(*span, message);
                return Err(stencil.refuse(error.note(describe(stencil, id, placed))));
            };
            domain[axis] = Some(domain[axis].map_or(room, |size: usize| size.min(room)));
        }
    }
    Ok(domain.map(|size| size.unwrap_or(1)))
}

pub(crate) fn checked_domain(
    stencil: &Checked,
    domain: [usize; 3],
    validate: bool,
) -> Result<[i64; 3]> {
    let (name, least, levels) = (&stencil.ir.name, stencil.summary.least_levels, domain[K]);
    let message = if domain.iter().any(|&size| size > LARGEST_INDEX) {
        format!("the domain {domain:?} is beyond the largest size, {LARGEST_INDEX}")
    } else if validate && domain == [0; 3] {
        "the domain has the size 0 along every axis".to_owned()
    } else if validate && (levels as i64) < least {
        format!(
            "the intervals of `{name}` need at least {least} levels, \
             but the domain {domain:?} has {levels}"
        )
    } else {
        return Ok(domain.map(|size| size as i64));
    };
    Err(stencil.refuse(Diagnostic::error(stencil.ir.span, message)))
}

pub(super) fn check_bounds(
    stencil: &Checked,
    fields: &ByField<Option<Placed>>,
    domain: [i64; 3],
    settings: Settings,
) -> Result<()> {
    let reaches =
        if settings.unchecked { ByField::new() } else { stencil.analyse(domain, &[])?.reach() };
    let mut errors = Vec::new();
    for (id, placed) in used(fields) {
        let (field, mut reach) =
            (&stencil.ir.fields[id], reaches.get(id).copied().unwrap_or_default());
        if !domain.contains(&0) {
            // Even unchecked, a field must have an element that indices can be clamped to.
            for axis in [I, J, K] {
                reach.last[axis].get_or_insert((-placed.origin[axis], field.span));
            }
        }
        let outside = field.axes.iter().find_map(|axis| overrun(&field.name, placed, &reach, axis));
        if let Some((error, remedy)) = outside {
            let how = if settings.domain.is_some() { "is" } else { "is deduced as" };
            let error = error.note(describe(stencil, id, placed));
            errors.push(error.note(format!("the domain {how} {domain:?}")).note(remedy));
        }
    }
    stencil.refuse_any(&errors)
}

/// The error and its remedy, if `reach` leaves the field along `axis`.
fn overrun(
    name: &str,
    placed: &Placed,
    reach: &Reach,
    axis: usize,
) -> Option<(Diagnostic, String)> {
    let (size, origin) = (placed.spec.layout.size[axis] as i64, placed.origin[axis]);
    let along = AXIS_NAMES[axis];
    let error = |span, offset: i64, why: &str| {
        let index = origin + offset;
        Diagnostic::error(
            span,
            format!("`{name}` is accessed at index {index} along {along}, {why}"),
        )
    };
    if let Some((first, span)) = reach.first[axis].filter(|(first, _)| origin + first < 0) {
        let remedy = format!("its origin along {along} must be at least {}", -first);
        return Some((error(span, first, "before its first element"), remedy));
    }
    let (last, span) = reach.last[axis].filter(|(last, _)| origin + last >= size)?;
    let lacking = origin + last + 1 - size;
    let remedy = format!("it needs {lacking} more along {along}, or the domain must shrink");
    Some((error(span, last, &format!("but it has only {size} elements")), remedy))
}
