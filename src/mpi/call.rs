//! One call of a stencil on the global domain, as this rank's exchanges and kernels.

use std::collections::BTreeMap;

use super::exchange::{Exchange, Storages, given};
use super::outline::Outline;
use super::segments::Segment;
use super::{Decomposition, GlobalStorage, share};
use crate::analysis::Body;
use crate::api::call::{Fragment, GlobalCall};
use crate::ir::*;
use crate::{Result, Storage};

/// A segment on this rank.
struct Leg {
    exchange: Exchange,
    /// It runs while the messages travel.
    interior: Option<Fragment>,
    rim: Option<Fragment>,
    /// What the segment makes stale, on any rank.
    writes: Vec<(FieldId, Cuboid)>,
}

pub(super) struct Call {
    pub checked: GlobalCall,
    storages: Vec<Option<GlobalStorage>>,
    legs: Vec<Leg>,
}

/// The local storages as they are now.
fn locals(storages: &Storages) -> BTreeMap<FieldId, Storage> {
    let local = |(id, storage): (_, &Option<GlobalStorage>)| {
        Some((id, storage.as_ref()?.local().storage.clone()))
    };
    storages.iter().enumerate().filter_map(local).collect()
}

impl Call {
    /// The global storages that a call has been given, by field.
    pub fn arguments(
        decomposition: &Decomposition,
        call: &GlobalCall,
    ) -> Result<Vec<Option<GlobalStorage>>> {
        let refuse = |span, message: String| call.stencil.refuse(Diagnostic::error(span, message));
        let (domain, whole) = (call.body.domain, decomposition.tiling().domain);
        let argument = |(given, field): (&Option<(Storage, [i64; 3])>, &Field)| {
            let (Some((stand_in, origin)), Field { name, span, .. }) = (given, field) else {
                return Ok(None);
            };
            let storage = decomposition.find(stand_in).ok_or_else(|| {
                refuse(*span, format!("`{name}` is not a storage of the program's decomposition"))
            })?;
            if *origin != storage.extent().start.map(|start| -start) {
                let message =
                    format!("`{name}` is divided among ranks, so its origin cannot change");
                return Err(refuse(*span, message));
            }
            if [I, J]
                .iter()
                .any(|&axis| decomposition.periodic()[axis] && domain[axis] != whole[axis])
            {
                let message = format!("the domain {domain:?} is not the periodic domain {whole:?}");
                return Err(refuse(*span, message));
            }
            Ok(Some(storage))
        };
        call.arguments.iter().zip(&call.body.fields).map(argument).collect()
    }

    /// Collective.
    pub fn new(
        decomposition: &Decomposition,
        checked: GlobalCall,
        arguments: &Storages,
    ) -> Result<Self> {
        let outline = Outline::new(decomposition, &checked.stencil, checked.body.clone())?;
        let storages = outline.storages(decomposition, arguments)?;
        let Some(position) = decomposition.position() else {
            return Ok(Self { checked, storages, legs: Vec::new() });
        };
        let (tiling, locals) = (decomposition.tiling(), locals(&storages));
        let (tile, territory) = (tiling.tile(position), tiling.territory(position));
        let exchanges = outline.exchanges(decomposition, position, &storages)?;
        let leg = |(segment, exchange): (&Segment, Exchange)| {
            let anchor = [tile.start[I], tile.start[J], segment.base_level()];
            let compile = |body: Option<Body>| {
                let Some(body) = body.filter(|body| !body.stages.is_empty()) else {
                    return Ok(None);
                };
                let mut body = share::rebased(body, anchor);
                body.domain = [tile.len(I), tile.len(J), body.domain[K]];
                let origin = |field| given(&storages, field).local_index(anchor);
                checked.fragment(body, origin, &|field| &locals[&field]).map(Some)
            };
            let [interior, rim] = outline.divide(segment, [tile, territory], &exchange)?;
            let writes = segment.writes(&outline.body.fields);
            Ok(Leg { exchange, interior: compile(interior)?, rim: compile(rim)?, writes })
        };
        let legs = outline.segments.iter().zip(exchanges).map(leg).collect::<Result<_>>()?;
        Ok(Self { checked, storages, legs })
    }

    pub fn run(&mut self, decomposition: &Decomposition) -> Result<()> {
        let (locals, scalars) = (locals(&self.storages), self.checked.scalars());
        let run = |fragment: &mut Option<Fragment>| match fragment {
            Some(fragment) => fragment.run(&|field| &locals[&field], scalars),
            None => Ok(()),
        };
        for Leg { exchange, interior, rim, writes } in &mut self.legs {
            exchange.run(decomposition, &self.storages, || run(interior))?;
            run(rim)?;
            for &mut (field, cells) in writes {
                given(&self.storages, field).local().ledger.forget(cells);
            }
        }
        Ok(())
    }
}
