//! Where each statement runs and what it touches.
//!
//! The analysis is exact because it is concrete: [`analyse`] takes the size of the domain, so
//! regions and intervals are plain boxes, however they overlap on a small domain. What holds for
//! every domain, such as the halos, is read off a very large one.

mod body;
mod checked;
mod conditions;
mod extents;
mod flatten;
mod flow;
mod gt4py;
pub(crate) mod probes;
pub(crate) mod sharing;
mod step;
mod stuck;
mod summary;
mod traffic;
mod unwritten;
mod validate;

pub(crate) use body::Body;
pub(crate) use checked::Checked;
pub(crate) use extents::{Reach, narrow};
pub(crate) use flatten::Alias;
pub(crate) use flow::{Demand, Flow, Offset};
#[cfg(feature = "python")]
pub(crate) use gt4py::Interface;
pub(crate) use step::{Action, Stage, Step, Touch};
pub(crate) use summary::{Summary, least_domain, summarise};

use crate::ir::{Diagnostic, Stencil};

/// Flattens `stencil` for `domain`, and narrows each step to the points that something needs.
pub(crate) fn analyse(
    stencil: &Stencil,
    domain: [i64; 3],
    aliases: &[Alias],
) -> Result<Body, Diagnostic> {
    let mut body = flatten::flatten(stencil, domain, aliases)?;
    body.validate_after("flattening");
    narrow(&mut body)?;
    body.validate_after("narrowing");
    Ok(body)
}
