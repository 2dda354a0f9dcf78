//! Matches the arguments of a call to the parameters of a stencil.

use index_vec::index_vec;

use super::{Arg, Given};
use crate::analysis::Checked;
use crate::ir::{
    ByField, ByScalar, Diagnostic, FieldId, Parameter, Result, Scalar, ScalarId, did_you_mean,
};

/// For each parameter, the index of its argument.
pub(super) struct Matching {
    fields: ByField<Option<usize>>,
    scalars: ByScalar<Option<usize>>,
}

pub(super) fn missing(stencil: &Checked, parameter: Parameter) -> Diagnostic {
    let (kind, span) = match parameter {
        Parameter::Field(id) => ("field", stencil.ir.fields[id].span),
        Parameter::Scalar(id) => ("scalar", stencil.ir.scalars[id].span),
    };
    let name = stencil.ir.parameter_name(parameter);
    Diagnostic::error(span, format!("the call lacks the {kind} `{name}`"))
}

fn unknown(stencil: &Checked, name: &str) -> Diagnostic {
    let ir = &stencil.ir;
    let hint = did_you_mean(name, ir.parameters.iter().map(|&known| ir.parameter_name(known)));
    Diagnostic::error(ir.span, format!("`{}` has no parameter `{name}`", ir.name)).notes(hint)
}

impl Matching {
    pub fn new(stencil: &Checked, list: &[(&str, Arg)]) -> Result<Self> {
        let fields = index_vec![None; stencil.ir.arguments().len()];
        let mut matching = Self { fields, scalars: index_vec![None; stencil.ir.scalars.len()] };
        matching.refill(stencil, list)?;
        Ok(matching)
    }

    /// Allocates only to report an error.
    pub fn refill(&mut self, stencil: &Checked, list: &[(&str, Arg)]) -> Result<()> {
        self.fields.raw.fill(None);
        self.scalars.raw.fill(None);
        for (index, (name, Arg(given))) in list.iter().enumerate() {
            let refuse = |mistake: &str| {
                let message = format!("`{name}` is {mistake}");
                Err(stencil.refuse(Diagnostic::error(stencil.ir.span, message)))
            };
            let slot = match (stencil.parameter(name), given.scalar().is_some()) {
                (Some(Parameter::Field(id)), false) => &mut self.fields[id],
                (Some(Parameter::Scalar(id)), true) => &mut self.scalars[id],
                (Some(_), true) => return refuse("a field, but it is given a scalar"),
                (Some(_), false) => return refuse("a scalar, but it is given a field"),
                (None, _) => return Err(stencil.refuse(unknown(stencil, name))),
            };
            if slot.replace(index).is_some() {
                return refuse("given twice");
            }
        }
        Ok(())
    }

    pub fn field<'a>(&self, list: &[(&str, Arg<'a>)], id: FieldId) -> Option<Given<'a>> {
        Some(list[self.fields[id]?].1.0)
    }

    pub fn scalar(&self, list: &[(&str, Arg)], id: ScalarId) -> Option<Scalar> {
        list[self.scalars[id]?].1.0.scalar()
    }
}
