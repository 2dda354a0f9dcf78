//! Calls that are checked and compiled in advance.

use std::sync::Mutex;

use super::super::args::{Arg, Arguments, Given, Settings};
use super::matching::Matching;
use super::resolve::resolve;
use super::*;
use crate::ir::{Diagnostic, Field, Parameter};
use crate::{ScalarInfo, Schedule, Stencil};

/// A stencil with its domain, origins and storages settled, and its pipelines and bind groups
/// built. A call only writes the scalars and records the dispatches. It keeps its storages alive.
///
/// ```
/// use gridwind::{Device, Stencil, args, ndarray::Array3};
///
/// let decay = Stencil::from_source(
///     "
/// def decay(q: Field[np.float32], q_new: Field[np.float32], *, rate: np.float32):
///     with computation(PARALLEL), interval(...):
///         q_new = rate * q
/// ",
///     None,
/// )?;
/// let grid = Device::new()?.storage([8, 8, 4]);
/// let (a, b) = (grid.ones::<f32>()?, grid.zeros::<f32>()?);
/// let step = decay.freeze(args! { q = a, q_new = b, rate = 0.5 })?;
/// step.call(())?;
/// step.call(args! { q = b, q_new = a, rate = 0.25 })?;
///
/// let result: Array3<f32> = a.to_array()?;
/// assert_eq!(result[[0, 0, 0]], 0.125);
/// # Ok::<(), gridwind::Error>(())
/// ```
pub struct FrozenStencil {
    runner: Runner,
    /// By field; `None` for those that the stencil does not use.
    storages: Vec<Option<Storage>>,
    /// By scalar; `None` for those that each call must give.
    scalars: Vec<Option<Scalar>>,
    variant: Arc<Variant>,
    state: Mutex<State>,
}

/// Kept between calls, so that they allocate nothing.
struct State {
    own: Bound,
    others: Cache<Bound>,
    matching: Matching,
    scalars: Vec<Scalar>,
}

impl FrozenStencil {
    pub(in crate::api) fn new(
        stencil: &Stencil,
        list: &[(&str, Arg)],
        settings: Settings,
    ) -> Result<Self> {
        let compiled = &stencil.compiled;
        let matching = Matching::new(compiled, list)?;
        let runner = Runner::new(compiled.clone(), resolve(stencil, &matching, list, settings)?);
        let scalar = |(id, info): (usize, &ScalarInfo)| match matching.scalar(list, id) {
            Some(value) => compiled.scalar(id, value).map(Some),
            None => Ok(info.default.or(info.optional.then_some(Scalar::zero(info.dtype)))),
        };
        let scalars: Vec<_> =
            stencil.scalars().iter().enumerate().map(scalar).collect::<Result<_>>()?;
        let mut storages = vec![None; stencil.fields().len()];
        for &id in &runner.used {
            storages[id] = matching.field(list, id).map(|(storage, _)| storage.clone());
        }
        let own = runner.bind(&|id| own(&storages, id))?;
        let variant = own.variant.clone();
        let state = State {
            own,
            others: Cache::new(CACHED_BINDINGS),
            matching,
            scalars: vec![Scalar::from(false); scalars.len()],
        };
        Ok(Self { runner, storages, scalars, variant, state: Mutex::new(state) })
    }

    /// Runs the stencil. Pass `()` to run it as it was frozen, or arguments that replace some of
    /// its scalars and storages for this call.
    ///
    /// A replacement has the type, shape, dimensions and origin of the storage that it replaces.
    /// The bind groups of each set of storages are kept. Nothing is compiled again, unless the
    /// storages alias in a new way or, in a stencil with more fields than the adapter has bindings,
    /// lie in other slabs.
    ///
    /// # Errors
    /// [`ErrorKind::Call`] or [`ErrorKind::WrongDevice`] if a scalar is missing, a replacement does
    /// not suit, or a domain or origin is given; and whatever the device reports.
    pub fn call(&self, arguments: impl Arguments) -> Result<()> {
        self.call_with(arguments.list(), arguments.settings())
    }

    fn call_with(&self, list: &[(&str, Arg)], settings: Settings) -> Result<()> {
        let compiled = &*self.runner.compiled;
        if settings.domain.or(settings.origin).is_some() {
            return Err(Self::settled());
        }
        let State { own: own_binding, others, matching, scalars } = &mut *lock(&self.state);
        matching.refill(compiled, list)?;
        for (id, scalar) in scalars.iter_mut().enumerate() {
            *scalar = match matching.scalar(list, id) {
                Some(value) => compiled.scalar(id, value)?,
                None => self.scalars[id]
                    .ok_or_else(|| compiled.refuse(compiled.missing(Parameter::Scalar(id))))?,
            };
        }
        if list.iter().all(|(_, Arg(given))| matches!(given, Given::Scalar(_))) {
            return self.runner.run(own_binding, |id| own(&self.storages, id), scalars);
        }
        for &id in &self.runner.used {
            match matching.field(list, id) {
                Some((_, Some(_))) => return Err(Self::settled()),
                Some((replacement, None)) => self.check_replacement(id, replacement)?,
                None => {}
            }
        }
        let storage = |id| {
            matching.field(list, id).map_or_else(|| own(&self.storages, id), |(storage, _)| storage)
        };
        self.runner.run_cached(others, storage, scalars)
    }

    fn settled() -> Error {
        Error::with_remedy(
            ErrorKind::Call,
            "the domain and origins of a frozen stencil cannot change",
            "freeze it again, or use a plain call",
        )
    }

    fn check_replacement(&self, id: FieldId, replacement: &Storage) -> Result<()> {
        let (compiled, original) = (&self.runner.compiled, own(&self.storages, id));
        let kind = if replacement.device() != original.device() {
            ErrorKind::WrongDevice
        } else if replacement.spec() != original.spec() {
            ErrorKind::Call
        } else {
            return Ok(());
        };
        let Field { name, span, .. } = &compiled.ir.fields[id];
        let message = format!("`{name}` is not like the storage that the stencil was frozen with");
        let hint =
            "the aligned index must be the same too; `zeros_like` and its kin make such storages";
        let error = Diagnostic::error(*span, message)
            .note(format!("it was frozen with {original:?}"))
            .note(format!("it is now given {replacement:?}"))
            .note(hint);
        Err(compiled.error(kind, error))
    }

    /// The size of the domain along I, J and K, given or deduced.
    pub fn domain(&self) -> [usize; 3] {
        self.runner.resolved.domain.map(|size| size as usize)
    }

    /// How it runs with the storages that it was frozen with; `None` on the reference device.
    pub fn schedule(&self) -> Option<&Schedule> {
        match &self.variant.code {
            Code::Gpu(_, _, schedule) => Some(schedule),
            Code::Reference(_) => None,
        }
    }

    /// The least traffic of a call in bytes: each input read once and each output written once.
    pub fn least_traffic(&self) -> u64 {
        self.variant.traffic
    }
}

fn own(storages: &[Option<Storage>], id: FieldId) -> &Storage {
    storages[id].as_ref().expect("a field that is used is given")
}

impl std::fmt::Debug for FrozenStencil {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "FrozenStencil({} on {:?})", self.runner.compiled.ir.name, self.domain())
    }
}
