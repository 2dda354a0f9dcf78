//! A stencil with what holds for it on every domain.

use rustc_hash::FxHashMap;

use super::{Alias, Body, Summary, analyse, summarise};
use crate::ir::{Diagnostic, Error, ErrorKind, Parameter, Result, Sources, Stencil};

pub(crate) struct Checked {
    pub ir: Stencil,
    pub sources: Sources,
    pub summary: Summary,
    /// By name, each with whether it defaults to `None`.
    parameters: FxHashMap<String, (Parameter, bool)>,
}

impl Checked {
    pub fn new(ir: Stencil, sources: Sources) -> Result<Self> {
        let summary = summarise(&ir)
            .map_err(|error| Error::rendered(ErrorKind::Source, &[error], &sources))?;
        let all = ir.parameters.iter().map(|&parameter| (parameter, false));
        let optional = ir.defaults_to_none.iter().map(|&parameter| (parameter, true));
        let named = |entry: (Parameter, bool)| (ir.parameter_name(entry.0).to_owned(), entry);
        let parameters = all.chain(optional).map(named).collect();
        Ok(Self { ir, sources, summary, parameters })
    }

    pub fn parameter(&self, name: &str) -> Option<Parameter> {
        self.parameters.get(name).map(|&(parameter, _)| parameter)
    }

    /// Whether a call may leave `parameter` out.
    pub fn is_optional(&self, parameter: Parameter) -> bool {
        let (_, defaults_to_none) = self.parameters[self.ir.parameter_name(parameter)];
        match parameter {
            Parameter::Field(id) => defaults_to_none && !self.summary.uses(id),
            Parameter::Scalar(id) => {
                self.ir.scalars[id].default.is_some()
                    || defaults_to_none && !self.summary.scalars_used[id]
            }
        }
    }

    pub fn analyse(&self, domain: [i64; 3], aliases: &[Alias]) -> Result<Body> {
        analyse(&self.ir, domain, aliases).map_err(|error| {
            let same = |alias: &Alias| {
                let [a, b] = [alias.same_as, alias.field].map(|id| &self.ir.fields[id].name);
                format!("`{a}` and `{b}` are the same storage")
            };
            self.refuse(
                error.note(format!("the domain is {domain:?}")).notes(aliases.iter().map(same)),
            )
        })
    }

    pub fn error(&self, kind: ErrorKind, diagnostic: Diagnostic) -> Error {
        Error::rendered(kind, &[diagnostic], &self.sources)
    }

    /// The error for a call that does not suit the stencil.
    pub fn refuse(&self, diagnostic: Diagnostic) -> Error {
        self.error(ErrorKind::Call, diagnostic)
    }

    /// Fails unless `errors` is empty.
    pub fn refuse_any(&self, errors: &[Diagnostic]) -> Result<()> {
        match errors {
            [] => Ok(()),
            _ => Err(Error::rendered(ErrorKind::Call, errors, &self.sources)),
        }
    }
}
