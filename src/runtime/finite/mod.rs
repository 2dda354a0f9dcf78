//! The check for the first NaN or infinity.
//!
//! Before a call runs, it is rehearsed with [probes](crate::analysis::probes) on copies of what it
//! writes. So its own code is the same with the check as without, and one that fails writes nothing.

mod report;

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::ArrayD;

use super::allocation::Allocation;
use super::detour::Detour;
use super::launch::Input;
use super::site::Site;
use super::storage::Operand;
use super::{Compiled, Element, PendingReduction, Selection, Storage};
use crate::analysis::probes::{self, Probe, Probed, Watch};
use crate::backend::Life;
use crate::ir::{ByField, FieldId, I, J, K, Result, Scalar};
use crate::plan::Floats;

thread_local! {
    /// How many of [`FiniteCheck`] this thread has.
    static CHECKS: Cell<usize> = const { Cell::new(0) };
}

/// While it lives, [calls are checked](check_finite). It belongs to its thread.
#[derive(Debug)]
#[must_use = "the check ends when this is dropped"]
pub struct FiniteCheck(PhantomData<*const ()>);

/// Until the result is dropped, each call of a stencil on this thread fails with
/// [`ErrorKind::NotFinite`](crate::ErrorKind::NotFinite) if a statement makes a NaN or an infinity
/// from finite values. That includes frozen stencils and programs that were made before.
///
/// The error names the first such statement and its point, and shows its operands. The call has then
/// written nothing. A checked call takes several times as long, and waits for the device.
///
/// ```
/// use gridwind::{Device, ErrorKind, Stencil, args};
///
/// let source = "
/// def invert(q: Field[float]):
///     with computation(PARALLEL), interval(...):
///         q = 1.0 / q
/// ";
/// let invert = Stencil::from_source(source, None)?;
/// let q = Device::new()?.storage([4, 4, 2]).zeros::<f64>()?;
/// let _check = gridwind::check_finite();
/// assert_eq!(invert.call(args! { q }).unwrap_err().kind(), ErrorKind::NotFinite);
/// # Ok::<(), gridwind::Error>(())
/// ```
pub fn check_finite() -> FiniteCheck {
    CHECKS.set(CHECKS.get() + 1);
    FiniteCheck(PhantomData)
}

impl Drop for FiniteCheck {
    fn drop(&mut self) {
        CHECKS.set(CHECKS.get() - 1);
    }
}

/// Checks the calls at one site. It keeps no storage alive.
pub(super) struct Inspector {
    pub site: Arc<Site>,
    /// The last, which serves again while the storages share memory in the same way.
    rehearsal: Option<Box<(Sharing, Rehearsal)>>,
}

/// For each used field, the first one in the same allocation, and its own start there.
type Sharing = Vec<(usize, usize)>;

struct Rehearsal {
    detour: Detour,
    probes: Vec<Probe>,
    marks: FieldId,
    record: Option<FieldId>,
}

type Storages<'s, 'a> = &'s dyn Fn(FieldId) -> &'a Storage;

impl Inspector {
    pub fn new(site: Arc<Site>) -> Self {
        Self { site, rehearsal: None }
    }

    /// Does nothing unless this thread checks its calls.
    #[inline]
    pub fn check<'a>(
        &mut self,
        storage: impl Fn(FieldId) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        if CHECKS.get() == 0 { Ok(()) } else { self.inspect(&storage, scalars) }
    }

    #[cold]
    fn inspect(&mut self, storage: Storages, scalars: &[Scalar]) -> Result<()> {
        let site = &*self.site;
        let place = |&id: &FieldId| {
            let is_with = |&other: &FieldId| storage(other).address() == storage(id).address();
            (site.used.iter().position(is_with).unwrap_or(0), storage(id).start())
        };
        let sharing: Sharing = site.used.iter().map(place).collect();
        let (_, rehearsal) = &mut **match &mut self.rehearsal {
            Some(known) if known.0 == sharing => known,
            other => other.insert(Box::new((sharing, Rehearsal::new(site, storage, None)?))),
        };
        let Some(marks) = rehearsal.run(site, storage, scalars, rehearsal.marks)? else {
            return Ok(());
        };
        let [_, _, greatest] = PendingReduction::new(&marks, &Selection::whole(&marks))?.wait()?.0;
        if greatest < 1.0 {
            return Ok(());
        }

        let (marks, origin) = rehearsal.download::<i32>(&marks, rehearsal.marks)?;
        let found = marks.indexed_iter().filter(|(_, number)| **number > 0);
        let found =
            found.map(|(at, &number)| (number, [I, J, K].map(|n| at[n] as i64 - origin[n])));
        let probe = |number: i32| &rehearsal.probes[number as usize - 1];
        let first = found.min_by_key(|&(number, point)| (probe(number).time(point), number));
        let (number, point) = first.expect("the greatest mark is one of them");

        let mut again = Rehearsal::new(site, storage, Some((number, point)))?;
        let id = again.record.expect("the probe is the same");
        let record = again.run(site, storage, scalars, id)?.expect("the probe runs at its point");
        let (record, _) = again.download::<f64>(&record, id)?;
        let values = record.slice(ndarray::s![0, 0, point[K] as usize, ..]).to_vec();
        Err(report::error(site, probe(number), point, &values))
    }
}

impl Rehearsal {
    fn new(site: &Site, storage: Storages, watch: Option<Watch>) -> Result<Self> {
        let aliases = site.aliases_among(storage)?;
        let body = site.stencil.body(site.domain, &aliases)?;
        let Probed { body, probes, marks, record } = probes::probe(body, watch);
        // Fast-math may take every value for finite.
        let (checked, mut options) = (&site.stencil.checked, site.stencil.options);
        options.floats = Floats::Strict;
        let site = Site { stencil: Compiled::new(checked.clone(), options, None), ..site.clone() };
        Ok(Self { detour: Detour::through(&site, &|id| storage(id), body)?, probes, marks, record })
    }

    /// Returns the stored temporary `wanted`, unless no probe writes it.
    fn run(
        &mut self,
        site: &Site,
        storage: Storages,
        scalars: &[Scalar],
        wanted: FieldId,
    ) -> Result<Option<Storage>> {
        let temporaries = self.detour.temporaries()?;
        let Some(marks) = &temporaries[self.marks] else { return Ok(None) };
        marks.fill(0.into())?;
        let copies = copies(site, storage)?;
        let stand_in = |id: FieldId| copies[id].as_ref().unwrap_or_else(|| storage(id));
        self.detour.run_with(&temporaries, &stand_in, scalars)?;
        Ok(temporaries[wanted].clone())
    }

    /// The elements of the stored temporary `id`, and the index of the domain's first point in them.
    fn download<T: Element>(&self, stored: &Storage, id: FieldId) -> Result<(ArrayD<T>, [i64; 3])> {
        Ok((stored.array().download()?.wait()?, self.detour.origin(id)))
    }
}

/// A copy of each field in memory that the call writes. They share elements as the originals do.
fn copies(site: &Site, storage: Storages) -> Result<ByField<Option<Storage>>> {
    let mut all = index_vec::index_vec![None; site.fields.len()];
    for &written in site.written.iter() {
        if all[written].is_some() {
            continue;
        }
        let original = storage(written);
        let sharers =
            || site.used.iter().filter(|&&id| storage(id).address() == original.address());
        let end = |id| {
            let own: &Storage = storage(id);
            own.array().place.span().end.max(own.start() + own.spec().layout.len)
        };
        let len = sharers().copied().map(end).max().unwrap_or(0);
        let memory =
            Allocation::new(original.device(), original.spec().dtype, [len; 2], Life::Recurring)?;
        for &id in sharers() {
            let copy = Storage::of(storage(id).form().clone(), memory.clone(), storage(id).start());
            copy.array().assign(Input::Elements(&storage(id).array()))?;
            all[id] = Some(copy);
        }
    }
    Ok(all)
}
