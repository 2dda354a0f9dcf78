//! One call of a stencil on the global domain, as this rank's exchanges and kernels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use index_vec::index_vec;

use super::exchange::{Exchange, Storages, given};
use super::outline::Outline;
use super::segments::Segment;
use super::{Decomposition, GlobalStorage, share};
use crate::analysis::Body;
use crate::ir::{Cuboid, Diagnostic, Field, FieldId, I, J, K};
use crate::runtime::{Bindings, Call, Compiled, Operand, Placed, Scalars, Site, Storage};
use crate::{Arguments, Result, Stencil};

/// A segment on this rank.
struct Leg {
    exchange: Exchange,
    /// It runs while the messages travel.
    interior: Option<Bindings>,
    rim: Option<Bindings>,
    /// What the segment makes stale, on any rank.
    writes: Vec<(FieldId, Cuboid)>,
}

pub(super) struct GlobalCall {
    pub scalars: Scalars,
    storages: Storages,
    legs: Vec<Leg>,
}

/// The local storages as they are now.
fn locals(storages: &Storages) -> BTreeMap<FieldId, Storage> {
    let local = |(id, storage): (_, &Option<GlobalStorage>)| {
        Some((id, storage.as_ref()?.local().storage.held.clone()))
    };
    storages.iter_enumerated().filter_map(local).collect()
}

/// Checks a call as one rank would, and for what only several need.
pub(super) fn check(
    decomposition: &Decomposition,
    stencil: &Stencil,
    arguments: impl Arguments,
) -> Result<Call<GlobalStorage>> {
    let (list, mut settings) = arguments.parts();
    settings.domain.get_or_insert(decomposition.domain());
    // Exchanges rely on the bounds.
    settings.unchecked = false;
    let device = &decomposition.device().0;
    let call = Call::new(stencil.compiled(), (list, settings), device, |given, _| {
        decomposition.take(given)
    })?;

    let (domain, whole) = (call.site.domain, decomposition.tiling().domain);
    let is_cut = |axis: usize| decomposition.periodic()[axis] && domain[axis] != whole[axis];
    for &id in &call.site.used {
        let Field { name, span, .. } = &stencil.checked().ir.fields[id];
        let own_origin = call.field(id).extent().start.map(|start| -start);
        let message =
            if call.site.fields[id].as_ref().is_some_and(|placed| placed.origin != own_origin) {
                format!("`{name}` is divided among ranks, so its origin cannot change")
            } else if is_cut(I) || is_cut(J) {
                format!("the domain {domain:?} is not the periodic domain {whole:?}")
            } else {
                continue;
            };
        return Err(stencil.checked().refuse(Diagnostic::error(*span, message)));
    }
    Ok(call)
}

/// Compiles `body`, which has some steps of the call at `site` and counts points from `anchor`.
fn fragment(
    site: &Arc<Site>,
    body: Body,
    storages: &Storages,
    anchor: [i64; 3],
) -> Result<Bindings> {
    let (locals, mut written) = (locals(storages), BTreeSet::new());
    let mut fields = index_vec![None; body.fields.len()];
    let touches = body.steps().flat_map(|step| &step.touches);
    for touch in touches.filter(|touch| body.fields[touch.field].is_argument()) {
        let (id, origin) = (touch.field, given(storages, touch.field).local_index(anchor));
        fields[id] = Some(Placed { spec: locals[&id].spec().clone(), origin });
        written.extend(touch.writes.then_some(id));
    }
    let (domain, Compiled { checked, options, .. }) = (body.domain, &*site.stencil);
    let stencil = Compiled::new(checked.clone(), *options, Some(body));
    let part = Site::new(stencil, site.device.clone(), domain, fields, |id| written.contains(&id));
    let mut bindings =
        Bindings::new(Arc::new(Site { part_of: Some((site.clone(), anchor)), ..part }));
    bindings.prepare(|id| &locals[&id])?;
    Ok(bindings)
}

impl GlobalCall {
    /// Collective.
    pub fn new(decomposition: &Decomposition, call: Call<GlobalStorage>) -> Result<Self> {
        let aliases = call.site.aliases(|id| call.field(id).address())?;
        let Call { site, fields: mut arguments, scalars } = call;
        aliases.iter().for_each(|alias| arguments[alias.field] = None);
        let body = site.stencil.checked.analyse(site.domain, &aliases)?;
        let outline = Outline::new(decomposition, &site.stencil, body)?;
        let storages = outline.storages(decomposition, &arguments)?;
        let Some(position) = decomposition.position() else {
            return Ok(Self { scalars, storages, legs: Vec::new() });
        };
        let tiling = decomposition.tiling();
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
                fragment(&site, body, &storages, anchor).map(Some)
            };
            let [interior, rim] = outline.divide(segment, [tile, territory], &exchange)?;
            let writes = segment.writes(&outline.body.fields);
            Ok(Leg { exchange, interior: compile(interior)?, rim: compile(rim)?, writes })
        };
        let legs = outline.segments.iter().zip(exchanges).map(leg).collect::<Result<_>>()?;
        Ok(Self { scalars, storages, legs })
    }

    pub fn run(&mut self, decomposition: &Decomposition) -> Result<()> {
        let (locals, scalars) = (locals(&self.storages), &self.scalars.values.raw);
        let run = |fragment: &mut Option<Bindings>| match fragment {
            Some(fragment) => fragment.run(|field| &locals[&field], scalars),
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
