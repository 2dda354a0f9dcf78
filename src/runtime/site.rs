//! A kind of call: all about it but which storages and scalars it has.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bounds::{Placed, used};
use super::storage::Operand;
use super::variant::Key;
use super::{Compiled, Device, Storage};
use crate::analysis::Alias;
use crate::ir::{ByField, Diagnostic, FieldId, I, J, K, Result};
use crate::plan::{ArgumentShape, CallShape};

#[derive(Clone)]
pub(crate) struct Site {
    pub stencil: Arc<Compiled>,
    pub device: Device,
    pub domain: [i64; 3],
    /// `None` for those that the stencil does not use.
    pub fields: ByField<Option<Placed>>,
    pub used: Vec<FieldId>,
    /// In rising order.
    pub written: Arc<[FieldId]>,
    /// If it is a part of a call, that call and the point of it from which this one counts.
    pub part_of: Option<(Arc<Self>, [i64; 3])>,
}

impl Site {
    pub fn new(
        stencil: Arc<Compiled>,
        device: Device,
        domain: [i64; 3],
        fields: ByField<Option<Placed>>,
        is_written: impl Fn(FieldId) -> bool,
    ) -> Self {
        let used: Vec<_> = used(&fields).map(|(id, _)| id).collect();
        let written = used.iter().copied().filter(|&id| is_written(id)).collect();
        Self { stencil, device, domain, fields, used, written, part_of: None }
    }

    /// Parameters that are given one storage become one field: the one that is written, if any is.
    pub fn aliases<A: Ord>(&self, address: impl Fn(FieldId) -> A) -> Result<Vec<Alias>> {
        let (stencil, is_written) =
            (&self.stencil.checked, |id| self.written.binary_search(&id).is_ok());
        let mut used: Vec<_> = used(&self.fields).map(|(id, placed)| (id, placed.origin)).collect();
        used.sort_by_cached_key(|&(id, _)| (address(id), !is_written(id)));
        let mut aliases = Vec::new();
        for group in used.chunk_by(|a, b| address(a.0) == address(b.0)) {
            let (same_as, base) = group[0];
            for &(field, origin) in &group[1..] {
                if is_written(field) && origin != base {
                    let [first, second] = [same_as, field].map(|id| &stencil.ir.fields[id]);
                    let message = format!(
                        "`{}` and `{}` are the same storage and are both written, \
                         but their origins differ",
                        first.name, second.name
                    );
                    let error = Diagnostic::error(second.span, message);
                    return Err(stencil.refuse(error.note("a point can write only its own column")));
                }
                let shift = [I, J, K].map(|axis| (origin[axis] - base[axis]) as i32);
                aliases.push(Alias { field, same_as, shift });
            }
        }
        aliases.sort_by_key(|alias| alias.field);
        Ok(aliases)
    }

    pub(super) fn aliases_among<'a>(
        &self,
        storage: impl Fn(FieldId) -> &'a Storage,
    ) -> Result<Vec<Alias>> {
        self.aliases(|id| {
            let (storage, spec) = (storage(id), storage(id).spec());
            // A storage is the same as a view of all of it, in the order I, J, K.
            let mut dimensions: Vec<_> = spec
                .order
                .iter()
                .zip(spec.place().dimensions())
                .map(|(&axis, (size, stride))| (axis, size, if size > 1 { stride } else { 0 }))
                .collect();
            dimensions.sort_unstable();
            (storage.address(), storage.start() as isize + spec.place().first, dimensions)
        })
    }

    pub(super) fn placed(&self, id: FieldId) -> &Placed {
        self.fields[id].as_ref().expect("a field that is used is placed")
    }

    /// The shape of the call with these storages.
    pub(super) fn key<'a>(&self, storage: impl Fn(FieldId) -> &'a Storage) -> Result<Key> {
        let aliases = self.aliases_among(&storage)?;
        let argument = |placed: &Option<Placed>| {
            placed
                .as_ref()
                .map(|placed| ArgumentShape { layout: placed.spec.layout, origin: placed.origin })
        };
        let mut shape = CallShape {
            domain: self.domain,
            arguments: self.fields.iter().map(argument).collect(),
        };
        aliases.iter().for_each(|alias| shape.arguments[alias.field] = None);

        // The slab of a storage matters only if bindings are short. Only then is it in the key.
        let (mut slabs, mut numbers) = (ByField::new(), FxHashMap::default());
        if shape.given().count() > self.device.info().separate_fields {
            slabs.resize(self.fields.len(), None);
            for id in shape.given() {
                let next = numbers.len();
                slabs[id] =
                    storage(id).memory().slab().map(|slab| *numbers.entry(slab).or_insert(next));
            }
        }
        Ok(Key { device: self.device.clone(), shape, aliases, slabs })
    }
}
