//! Matches the arguments of a call to the parameters of a stencil.

use super::super::args::{Arg, Given, Origin};
use super::super::stencil::Compiled;
use crate::ir::*;
use crate::{Error, ErrorKind, Result, Storage};

/// For each parameter, the index of its argument.
pub(super) struct Matching {
    fields: Vec<Option<usize>>,
    scalars: Vec<Option<usize>>,
}

impl Compiled {
    pub(super) fn refuse(&self, diagnostic: Diagnostic) -> Error {
        self.error(ErrorKind::Call, diagnostic)
    }

    /// Fails unless `errors` is empty.
    pub(super) fn refuse_any(&self, errors: &[Diagnostic]) -> Result<()> {
        if errors.is_empty() {
            return Ok(());
        }
        Err(Error::rendered(ErrorKind::Call, errors, &self.sources))
    }

    pub(super) fn missing(&self, parameter: Parameter) -> Diagnostic {
        let (kind, span) = match parameter {
            Parameter::Field(id) => ("field", self.ir.fields[id].span),
            Parameter::Scalar(id) => ("scalar", self.ir.scalars[id].span),
        };
        let name = self.ir.parameter_name(parameter);
        Diagnostic::error(span, format!("the call lacks the {kind} `{name}`"))
    }

    /// `value` as the scalar `id`. One that the stencil never reads is not checked.
    pub(super) fn scalar(&self, id: ScalarId, value: Scalar) -> Result<Scalar> {
        let ScalarParameter { name, dtype, span, .. } = &self.ir.scalars[id];
        match value.passed_as(*dtype) {
            Some(converted) => Ok(converted),
            None if !self.summary.scalars_used[id] => Ok(Scalar::zero(*dtype)),
            None => {
                let message = format!("the scalar `{name}` is {dtype}, so it cannot be {value}");
                Err(self.refuse(Diagnostic::error(*span, message)))
            }
        }
    }

    fn unknown(&self, name: &str) -> Error {
        let message = format!("`{}` has no parameter `{name}`", self.ir.name);
        let hint = did_you_mean(name, self.parameters.keys().map(String::as_str));
        self.refuse(Diagnostic::error(self.ir.span, message).notes(hint))
    }
}

impl Matching {
    pub fn new(compiled: &Compiled, list: &[(&str, Arg)]) -> Result<Self> {
        let fields = vec![None; compiled.ir.arguments().len()];
        let mut matching = Self { fields, scalars: vec![None; compiled.ir.scalars.len()] };
        matching.refill(compiled, list)?;
        Ok(matching)
    }

    /// Allocates only to report an error.
    pub fn refill(&mut self, compiled: &Compiled, list: &[(&str, Arg)]) -> Result<()> {
        self.fields.fill(None);
        self.scalars.fill(None);
        for (index, (name, Arg(given))) in list.iter().enumerate() {
            let refuse = |mistake: &str| {
                let message = format!("`{name}` is {mistake}");
                Err(compiled.refuse(Diagnostic::error(compiled.ir.span, message)))
            };
            let slot = match (compiled.parameters.get(*name), given) {
                (Some(Parameter::Field(id)), Given::Field(..)) => &mut self.fields[*id],
                (Some(Parameter::Scalar(id)), Given::Scalar(_)) => &mut self.scalars[*id],
                (Some(Parameter::Field(_)), _) => {
                    return refuse("a field, but it is given a scalar");
                }
                (Some(Parameter::Scalar(_)), _) => {
                    return refuse("a scalar, but it is given a field");
                }
                (None, _) => return Err(compiled.unknown(name)),
            };
            if slot.replace(index).is_some() {
                return refuse("given twice");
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
