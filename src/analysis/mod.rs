//! Where each statement runs and what it touches.
//!
//! The analysis is exact because it is concrete: [`analyse`] takes the size of the domain, so
//! regions and intervals are plain boxes, however they overlap on a small domain. What holds for
//! every domain, such as the halos, is read off a very large one.

mod checked;
mod conditions;
mod extents;
mod flatten;
mod flow;
mod gt4py;
mod step;
mod stuck;
mod summary;
mod traffic;
mod unwritten;

pub(crate) use checked::Checked;
pub(crate) use extents::{Reach, narrow};
pub(crate) use flatten::Alias;
pub(crate) use flow::{Demand, Flow, Offset};
pub(crate) use step::{Action, Guard, Stage, Step, Touch};
pub(crate) use summary::{Halo, Summary, least_domain, summarise};

use crate::ir::{self, Diagnostic, Field};

/// A stencil on one domain, as a flat list of masked steps.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub domain: [i64; 3],
    /// Those of the stencil, then masks and other additions.
    pub fields: Vec<Field>,
    pub stages: Vec<Stage>,
}

impl Body {
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.stages.iter().flat_map(|stage| &stage.steps)
    }

    /// What runs as a whole: each step of a PARALLEL stage, and each sweep.
    pub fn units(&self) -> impl Iterator<Item = (&Stage, &[Step])> {
        self.stages.iter().flat_map(|stage| {
            let together = if stage.order == ir::Order::Parallel { 1 } else { stage.steps.len() };
            stage.steps.chunks(together).map(move |steps| (stage, steps))
        })
    }

    pub fn add_field(&mut self, field: Field) -> ir::FieldId {
        self.fields.push(field);
        self.fields.len() - 1
    }
}

/// Flattens `stencil` for `domain`, and narrows each step to the points that something needs.
pub(crate) fn analyse(
    stencil: &ir::Stencil,
    domain: [i64; 3],
    aliases: &[Alias],
) -> Result<Body, Diagnostic> {
    let mut body = flatten::flatten(stencil, domain, aliases)?;
    narrow(&mut body)?;
    Ok(body)
}
