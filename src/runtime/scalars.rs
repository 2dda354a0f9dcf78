//! The scalars of a call, some of which are given anew for each run.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::matching::missing;
use super::{Arg, Settings};
use crate::analysis::Checked;
use crate::ir::{
    ByScalar, Diagnostic, Error, ErrorKind, Parameter, Result, Scalar, ScalarId, ScalarParameter,
    Sources, did_you_mean,
};

/// Nothing here allocates, except to report an error.
#[derive(Clone)]
pub(crate) struct Scalars {
    stencil: Arc<Checked>,
    /// What each is in a run that does not give it; `None` if a run must.
    settled: ByScalar<Option<Scalar>>,
    /// Those that the call itself does not give.
    open: Vec<ScalarId>,
    /// For the next run.
    pub values: ByScalar<Scalar>,
}

/// `value` as the scalar `id`. One that the stencil never reads is not checked.
fn converted(stencil: &Checked, id: ScalarId, value: Scalar) -> Result<Scalar> {
    let ScalarParameter { name, dtype, span, .. } = &stencil.ir.scalars[id];
    match value.passed_as(*dtype) {
        Some(converted) => Ok(converted),
        None if !stencil.summary.scalars_used[id] => Ok(Scalar::zero(*dtype)),
        None => {
            let message = format!("the scalar `{name}` is {dtype}, so it cannot be {value}");
            Err(stencil.refuse(Diagnostic::error(*span, message)))
        }
    }
}

impl Scalars {
    pub(super) fn new(
        stencil: &Arc<Checked>,
        given: impl Fn(ScalarId) -> Option<Scalar>,
    ) -> Result<Self> {
        let (mut settled, mut open, mut values) = (ByScalar::new(), Vec::new(), ByScalar::new());
        for (id, scalar) in stencil.ir.scalars.iter_enumerated() {
            let otherwise = scalar.default.unwrap_or(Scalar::zero(scalar.dtype));
            let given = given(id).map(|value| converted(stencil, id, value)).transpose()?;
            settled.push(given.or(stencil.is_optional(Parameter::Scalar(id)).then_some(otherwise)));
            open.extend(given.is_none().then_some(id));
            values.push(given.unwrap_or(otherwise));
        }
        Ok(Self { stencil: stencil.clone(), settled, open, values })
    }

    /// Fails with all that a run must give.
    pub(super) fn require_all(&self) -> Result<()> {
        let lacking = self.open.iter().filter(|&&id| self.settled[id].is_none());
        let errors = lacking.map(|&id| missing(&self.stencil, Parameter::Scalar(id)));
        self.stencil.refuse_any(&Vec::from_iter(errors))
    }

    fn value(&self, id: ScalarId, given: Option<Scalar>) -> Result<Scalar> {
        let lacking = || self.stencil.refuse(missing(&self.stencil, Parameter::Scalar(id)));
        match given {
            Some(value) => converted(&self.stencil, id, value),
            None => self.settled[id].ok_or_else(lacking),
        }
    }

    /// Any of them may be `given`.
    pub(super) fn set(&mut self, given: impl Fn(ScalarId) -> Option<Scalar>) -> Result<()> {
        for id in self.values.indices() {
            self.values[id] = self.value(id, given(id))?;
        }
        Ok(())
    }

    /// Takes those that are open from `list`, which may have others too.
    pub fn set_open(&mut self, list: &[(&str, Arg)]) -> Result<()> {
        for &id in &self.open {
            let given = list.iter().find(|(name, _)| *name == self.stencil.ir.scalars[id].name);
            self.values[id] = self.value(id, given.and_then(|(_, Arg(given))| given.scalar()))?;
        }
        Ok(())
    }
}

/// The names of the scalars that the calls of a program leave to each run.
pub(crate) struct OpenScalars(BTreeSet<String>);

impl OpenScalars {
    pub fn of<'a>(calls: impl Iterator<Item = &'a Scalars>) -> Self {
        let names =
            |call: &'a Scalars| call.open.iter().map(|&id| &call.stencil.ir.scalars[id].name);
        Self(calls.flat_map(names).cloned().collect())
    }

    /// Whether a run can take these arguments.
    pub fn check(&self, list: &[(&str, Arg)], settings: Settings) -> Result<()> {
        let refuse = |error| Err(Error::rendered(ErrorKind::Call, &[error], &Sources::default()));
        let is_field = |(_, Arg(given)): &(&str, Arg)| given.scalar().is_none();
        if settings.domain.or(settings.origin).is_some() || list.iter().any(is_field) {
            return refuse(
                Diagnostic::unplaced("the fields, domains and origins of a program cannot change")
                    .note("a run takes only scalars"),
            );
        }
        for (index, (name, _)) in list.iter().enumerate() {
            if list[..index].iter().any(|(earlier, _)| earlier == name) {
                return refuse(Diagnostic::unplaced(format!("`{name}` is given twice")));
            }
            if !self.0.contains(*name) {
                return refuse(
                    Diagnostic::unplaced(format!("no call of the program lacks a scalar `{name}`"))
                        .note("a scalar that a call was given when the program was built is fixed")
                        .notes(did_you_mean(name, self.0.iter().map(String::as_str))),
                );
            }
        }
        Ok(())
    }
}
