//! Calls on views that kernels cannot use where they are.
//!
//! Such a view runs backwards, say, or shares elements with another that is written. The call is
//! [cut](sharing) into legs, mostly one, and each leg works on copies of what stands in its way.

use std::sync::Arc;

use index_vec::index_vec;

use super::allocation::GRAIN;
use super::batch::Batch;
use super::binding::{ByAddress, Direct};
use super::bounds::Placed;
use super::form::Form;
use super::launch::Input;
use super::site::Site;
use super::storage::Operand;
use super::strided::Strided;
use super::variant::Variant;
use super::{Array, Blueprint, Compiled, Storage};
use crate::analysis::sharing::{self, Cells, Footprint};
use crate::analysis::{Alias, Body};
use crate::backend::Life;
use crate::ir::{ByField, Cuboid, Diagnostic, Field, FieldId, I, J, K, Result, Role, Scalar};

/// It keeps no storage alive.
pub(super) struct Detour {
    legs: Vec<Leg>,
    /// The temporaries that go from leg to leg, with their origins.
    stored: Vec<(FieldId, Form, [i64; 3])>,
}

struct Leg {
    /// With the forms of the copies.
    site: Site,
    copies: Vec<Copy>,
    /// The fields that are the same view as one that is copied, each with that one.
    aliases: Vec<[FieldId; 2]>,
    bindings: ByAddress<Direct>,
}

struct Copy {
    field: FieldId,
    form: Form,
    /// In the indices of the field.
    touched: Cuboid,
    written: Option<Cuboid>,
}

/// The part of the array of a field that has these `indices` along I, J and K.
fn part(storage: &Storage, indices: Cuboid) -> Array {
    let (array, spec) = (storage.array(), storage.spec());
    let indices = indices.intersection(Cuboid::of_size(spec.layout.size.map(|size| size as i64)));
    let spatial =
        spec.order.iter().enumerate().filter_map(|(at, axis)| Some((at, axis.spatial()?)));
    let place = spatial.fold(array.place.clone(), |place, (dimension, axis)| {
        let [start, end] =
            [indices.start[axis], indices.end[axis]].map(|index| index.max(0) as usize);
        place.narrowed(dimension, start.min(end)..end)
    });
    array.view(place)
}

/// The fields of a call, as they lie in memory.
struct Survey<'a> {
    site: &'a Site,
    storage: &'a dyn Fn(FieldId) -> &'a Storage,
    /// Whether fields may be staged for want of bindings, a band of rows at a time.
    is_crowded: bool,
}

impl<'a> Survey<'a> {
    fn new(site: &'a Site, storage: &'a dyn Fn(FieldId) -> &'a Storage, fields: usize) -> Self {
        Self { site, storage, is_crowded: fields > site.device.info().separate_fields }
    }

    fn is_argument(&self, id: FieldId) -> bool {
        id < self.site.fields.len()
    }

    fn indices(&self, (id, cells): Cells) -> Cuboid {
        cells.shifted(self.site.placed(id).origin)
    }

    fn overlap(&self, a: Cells, b: Cells) -> bool {
        let part = |cells: Cells| part((self.storage)(cells.0), self.indices(cells));
        self.share_memory(a.0, b.0) && part(a).place.overlaps(&part(b).place)
    }

    fn share_memory(&self, a: FieldId, b: FieldId) -> bool {
        self.is_argument(a)
            && self.is_argument(b)
            && (self.storage)(a).address() == (self.storage)(b).address()
    }

    /// Whether no kernel can work on it where it is, whatever the other fields are.
    fn is_unfit(&self, id: FieldId) -> bool {
        let spec = (self.storage)(id).spec();
        let (layout, limit) = (spec.layout, self.site.device.info().row_bytes);
        let needs_bands = layout.bytes(spec.dtype) > limit || self.is_crowded && layout.axes.has(J);
        let has_bands = layout.has_bands()
            && (layout.band(0..1).len() * spec.dtype.widened().size()) as u64 <= limit / 16;
        spec.view.as_ref().is_some_and(|view| {
            !view.is_laid_out || layout.len > i32::MAX as usize || needs_bands && !has_bands
        })
    }

    /// All that a kernel may store to when it writes the field: it puts back the other lanes of a
    /// vector, and the gaps in a copy.
    fn disturbed(&self, id: FieldId) -> Strided {
        let storage = (self.storage)(id);
        let (layout, mut place) = (storage.spec().layout, storage.array().place);
        let lanes = [GRAIN, 2].into_iter().find(|&lanes| layout.suits_vectors(lanes));
        let along_i = storage.spec().order.iter().position(|axis| axis.spatial() == Some(I));
        let is_bridged = self.site.device.info().binds_apart || storage.array().allocation.is_split;
        if self.is_crowded || is_bridged {
            let (span, grain) = (place.span(), if self.is_crowded { 1 } else { GRAIN });
            let (start, end) = (span.start / grain * grain, span.end.next_multiple_of(grain));
            return Strided::dense(&[end - start], 0..1).moved(start as isize);
        } else if let Some((lanes, dimension)) = lanes.zip(along_i) {
            let lead = place.first as usize % lanes;
            place.first -= lead as isize;
            place.shape[dimension] = (lead + place.shape[dimension]).next_multiple_of(lanes);
            place.strides[dimension] = 1;
        }
        place
    }

    /// Whether writes to the two could undo each other.
    fn clash(&self, a: FieldId, b: FieldId) -> bool {
        a != b && self.share_memory(a, b) && self.disturbed(a).overlaps(&self.disturbed(b))
    }

    /// Whether a kernel can take every field as it is, whichever of their elements it touches.
    fn is_plain(&self, aliases: &[Alias]) -> bool {
        let is_own = |id: &FieldId| aliases.iter().all(|alias| alias.field != *id);
        let (used, written) = (&self.site.used, &self.site.written);
        let hinders = |a: FieldId, b: FieldId| match written.contains(&b) {
            true => self.clash(a, b),
            false => self.overlap((a, Cuboid::ALL), (b, Cuboid::ALL)),
        };
        let is_hindered = |&a: &FieldId| used.iter().copied().filter(is_own).any(|b| hinders(a, b));
        !used.iter().any(|&id| self.is_unfit(id))
            && !written.iter().copied().filter(is_own).any(|a| is_hindered(&a))
    }

    fn copies(&self, footprint: &Footprint) -> Result<Vec<Copy>> {
        let mut copies = Vec::new();
        for (&field, &touched) in footprint.touched.iter().filter(|(id, _)| self.is_argument(**id))
        {
            let written = footprint.written.get(&field).map(|&cells| self.indices((field, cells)));
            let clashes = || footprint.written.keys().any(|&other| self.clash(field, other));
            if self.is_unfit(field)
                || footprint.overwrites((field, touched), &|a, b| self.overlap(a, b))
                || written.is_some() && clashes()
            {
                let original = (self.storage)(field);
                let form = original
                    .form()
                    .blueprint
                    .form(original.spec().dtype, self.site.device.info().pads_rows)?;
                copies.push(Copy { field, form, touched: self.indices((field, touched)), written });
            }
        }
        Ok(copies)
    }
}

/// The form of a temporary that has the cells `extent`, with its origin.
fn stored(field: &Field, extent: Cuboid, site: &Site) -> Result<(Form, [i64; 3])> {
    let sizes = field.axes.iter().map(|axis| extent.len(axis) as usize);
    let shape: Vec<_> = sizes.chain(field.data_shape.iter().copied()).collect();
    let form = Arc::new(Blueprint::along(field.axes, &shape))
        .form(field.dtype, site.device.info().pads_rows)?;
    Ok((form, [I, J, K].map(|axis| -extent.start[axis])))
}

impl Detour {
    /// `None` if the call needs none.
    pub fn plan<'a>(
        site: &'a Site,
        storage: &'a dyn Fn(FieldId) -> &'a Storage,
    ) -> Result<Option<Self>> {
        if site.used.iter().all(|&id| storage(id).spec().view.is_none()) {
            return Ok(None);
        }
        let stencil = &site.stencil.checked;
        if let Some(&id) =
            site.written.iter().find(|&&id| storage(id).spec().place().is_broadcast())
        {
            let Field { name, span, .. } = &stencil.ir.fields[id];
            let message = format!("the stencil writes `{name}`, which is broadcast");
            return Err(stencil.refuse(Diagnostic::error(*span, message)));
        }
        let aliases = site.aliases_among(storage)?;
        let survey = Survey::new(site, storage, site.used.len() - aliases.len());
        if survey.is_plain(&aliases) {
            return Ok(None);
        }
        Self::cut(&survey, stencil.analyse(site.domain, &aliases)?, Some(&aliases)).map(Some)
    }

    /// Runs `body` in place of the stencil's own steps. It may add stored temporaries to them.
    pub fn through<'a>(
        site: &'a Site,
        storage: &'a dyn Fn(FieldId) -> &'a Storage,
        body: Body,
    ) -> Result<Self> {
        let fields = Footprint::of(body.steps(), &body.fields).touched.len();
        Self::cut(&Survey::new(site, storage, fields), body, None)
    }

    /// If `body` has the stencil's own steps, they are for these `aliases`.
    fn cut(survey: &Survey, mut body: Body, aliases: Option<&Vec<Alias>>) -> Result<Self> {
        let (site, stencil) = (survey.site, &survey.site.stencil.checked);
        let pieces = sharing::cut(&mut body, &|a, b| survey.overlap(a, b));
        let pieces = pieces.map_err(|error| stencil.refuse(error))?;
        let (mut fields, mut temporaries) = (site.fields.clone(), Vec::new());
        fields.resize(body.fields.len(), None);
        for ((id, field), reach) in body.fields.iter_enumerated().zip(body.reach()) {
            let needs_storage = field.role == Role::Stored && fields[id].is_none();
            let extent = reach.of_temporary(field, site.domain[K]).filter(|_| needs_storage);
            if let Some((form, origin)) =
                extent.map(|extent| stored(field, extent, site)).transpose()?
            {
                fields[id] = Some(Placed { spec: form.spec.clone(), origin });
                temporaries.push((id, form, origin));
            }
        }
        let is_whole = pieces.len() == 1;
        let leg = |piece| Leg::new(survey, &fields, piece, aliases.filter(|_| is_whole));
        Ok(Self { legs: pieces.into_iter().map(leg).collect::<Result<_>>()?, stored: temporaries })
    }

    /// That of one of the [`temporaries`](Self::temporaries).
    pub fn origin(&self, field: FieldId) -> [i64; 3] {
        self.stored.iter().find(|stored| stored.0 == field).map_or([0; 3], |stored| stored.2)
    }

    /// Compiles every leg, and returns the code of the first.
    pub fn compile<'a>(&self, storage: &dyn Fn(FieldId) -> &'a Storage) -> Result<Variant> {
        let (site, mut tickets) = (&self.legs[0].site, Vec::new());
        let (mut batch, temporaries) = (Batch::new(&site.device), self.temporaries()?);
        for leg in &self.legs {
            let own = leg.stand_ins(&temporaries)?;
            tickets.push(
                batch.add_call(&leg.site, |id| own[id].as_ref().unwrap_or_else(|| storage(id)))?,
            );
        }
        Ok(batch.compile()?.swap_remove(tickets[0]))
    }

    /// A storage with arbitrary elements for each that is stored.
    pub fn temporaries(&self) -> Result<ByField<Option<Storage>>> {
        let Site { device, fields, .. } = &self.legs[0].site;
        let mut all = index_vec![None; fields.len()];
        for (id, form, _) in &self.stored {
            all[*id] = Some(Storage::allocate(device, form.clone(), Life::Recurring)?);
        }
        Ok(all)
    }

    pub fn run<'a>(
        &mut self,
        storage: &dyn Fn(FieldId) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        self.run_with(&self.temporaries()?, storage, scalars)
    }

    pub fn run_with<'a>(
        &mut self,
        temporaries: &ByField<Option<Storage>>,
        storage: &dyn Fn(FieldId) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        for leg in &mut self.legs {
            let own = leg.stand_ins(temporaries)?;
            let used = |id: FieldId| own[id].as_ref().unwrap_or_else(|| storage(id));
            let copy = |[from, to]: [&Storage; 2], indices| {
                part(to, indices).assign(Input::Elements(&part(from, indices)))
            };
            // Also what is only written: the stencil may leave any point as it is.
            for &Copy { field, touched, .. } in &leg.copies {
                copy([storage(field), used(field)], touched)?;
            }
            let (site, run) = (&leg.site, |binding: &mut Direct| binding.run(used, scalars));
            leg.bindings.with((&site.used, &used), || Direct::of_call(site, used), run)?;
            for &Copy { field, written, .. } in &leg.copies {
                written.map_or(Ok(()), |indices| copy([used(field), storage(field)], indices))?;
            }
        }
        Ok(())
    }
}

impl Leg {
    /// If `piece` is the whole call, that has these `aliases`, and the stencil's own code serves.
    fn new(
        survey: &Survey,
        all: &ByField<Option<Placed>>,
        piece: Body,
        aliases: Option<&Vec<Alias>>,
    ) -> Result<Self> {
        let (Site { stencil, device, domain, .. }, mut fields) = (survey.site, all.clone());
        let footprint = Footprint::of(piece.steps(), &piece.fields);
        let copies = survey.copies(&footprint)?;
        let mut same = Vec::new();
        for Copy { field, form, .. } in &copies {
            let others = aliases.into_iter().flatten().filter(|alias| alias.same_as == *field);
            same.extend(others.clone().map(|alias| [alias.field, *field]));
            for id in others.map(|alias| alias.field).chain([*field]) {
                fields[id].iter_mut().for_each(|placed| placed.spec = form.spec.clone());
            }
        }
        let site = match aliases {
            Some(_) => Site { fields, ..survey.site.clone() },
            None => {
                let idle = all.indices().filter(|id| !footprint.touched.contains_key(id));
                idle.for_each(|id| fields[id] = None);
                let stencil = Compiled::new(stencil.checked.clone(), stencil.options, Some(piece));
                Site::new(stencil, device.clone(), *domain, fields, |id| {
                    footprint.written.contains_key(&id)
                })
            }
        };
        Ok(Self { site, copies, aliases: same, bindings: ByAddress::default() })
    }

    /// `temporaries`, and a storage with arbitrary elements for each field that is copied.
    fn stand_ins(
        &self,
        temporaries: &ByField<Option<Storage>>,
    ) -> Result<ByField<Option<Storage>>> {
        let mut all = temporaries.clone();
        for Copy { field, form, .. } in &self.copies {
            all[*field] =
                Some(Storage::allocate(&self.site.device, form.clone(), Life::Recurring)?);
        }
        self.aliases.iter().for_each(|&[field, same_as]| all[field] = all[same_as].clone());
        Ok(all)
    }
}
