//! A call that is checked, but neither compiled nor bound.

use std::sync::Arc;

use super::bounds::{check_bounds, checked_domain, largest_domain, place};
use super::matching::{Matching, missing};
use super::scalars::Scalars;
use super::site::Site;
use super::storage::Operand;
use super::{Arg, Compiled, Device, Given, Settings, Storage};
use crate::ir::{Axes, ByField, Diagnostic, ErrorKind, FieldId, Parameter, Result};

#[derive(Clone)]
pub(crate) struct Call<S = Storage> {
    pub site: Arc<Site>,
    /// `None` for those that the stencil does not use.
    pub fields: ByField<Option<S>>,
    pub scalars: Scalars,
}

impl Call {
    /// A call without fields runs on `otherwise`.
    pub fn on_storages(
        stencil: &Arc<Compiled>,
        arguments: (&[(&str, Arg)], Settings),
        otherwise: &Device,
    ) -> Result<Self> {
        Self::new(stencil, arguments, otherwise, |given, axes| given.storage(axes).cloned())
    }
}

impl<S: Operand> Call<S> {
    /// Reports all that is wrong with the fields at once. `take` finds what an argument stands for,
    /// or says what it is instead.
    pub fn new(
        compiled: &Arc<Compiled>,
        (list, settings): (&[(&str, Arg)], Settings),
        otherwise: &Device,
        take: impl Fn(Given, Axes) -> Result<S, &'static str>,
    ) -> Result<Self> {
        let stencil = &compiled.checked;
        let matching = Matching::new(stencil, list)?;
        let (mut errors, mut fields, mut placed) = (Vec::new(), ByField::new(), ByField::new());
        let mut first = None;
        for (id, field) in stencil.ir.arguments().iter_enumerated() {
            let (name, given) = (&field.name, matching.field(list, id));
            if given.is_none() && !stencil.is_optional(Parameter::Field(id)) {
                errors.push(missing(stencil, Parameter::Field(id)));
            }
            let Some(given) = given.filter(|_| stencil.summary.uses(id)) else {
                fields.push(None);
                placed.push(None);
                continue;
            };
            let refuse = |kind, what: &str| {
                stencil.error(kind, Diagnostic::error(field.span, format!("`{name}` is {what}")))
            };
            let operand = take(given, field.axes).map_err(|what| refuse(ErrorKind::Call, what))?;
            let device = operand.device();
            let (other, its_device) = first.get_or_insert_with(|| (name, device.clone()));
            if device != its_device {
                let what = format!("on another device ({device}) than `{other}` ({its_device})");
                return Err(refuse(ErrorKind::WrongDevice, &what));
            }
            let place = place(field, operand.form(), given.origin(), settings.origin);
            placed.push(place.map_err(|error| errors.push(error)).ok());
            fields.push(Some(operand));
        }
        stencil.refuse_any(&errors)?;

        let domain = settings.domain.map_or_else(|| largest_domain(stencil, &placed), Ok)?;
        let domain = checked_domain(stencil, domain, !settings.unchecked)?;
        check_bounds(stencil, &placed, domain, settings)?;
        let device = first.map_or_else(|| otherwise.clone(), |(_, device)| device);
        let site =
            Site::new(compiled.clone(), device, domain, placed, |id| stencil.summary.written[id]);
        let scalars = Scalars::new(stencil, |id| matching.scalar(list, id))?;
        Ok(Self { site: Arc::new(site), fields, scalars })
    }

    pub fn field(&self, id: FieldId) -> &S {
        self.fields[id].as_ref().expect("a field that is used is given")
    }

    /// The same call on other operands, which are like its own.
    pub fn on(&self, replacement: impl Fn(&S) -> S) -> Self {
        let fields = self.fields.iter().map(|own| own.as_ref().map(&replacement)).collect();
        Self { fields, site: self.site.clone(), scalars: self.scalars.clone() }
    }
}
