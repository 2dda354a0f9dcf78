//! Fields that are spread over the ranks.

use std::cell::{RefCell, RefMut};
use std::fmt;
use std::rc::Rc;

use super::Decomposition;
use super::ledger::Ledger;
use super::network::Word;
use crate::ir::{Axes, Cuboid, Field, I, J, K};
use crate::plan::View;
use crate::runtime::{self, Form, Given, Operand};
use crate::{
    Arg, Axis, DType, Device, Dim, Element, Error, ErrorKind, Result, Scalar, Storage,
    StorageBuilder, ToArg,
};

/// What would be one [`Storage`] on a single rank, spread over all.
///
/// Each element has one owner. The outer halo, which lies beyond the global domain, belongs to the
/// ranks on the edges. A rank keeps its own elements in a local storage, with an
/// [overlap](GlobalStorageBuilder::overlap) of copies from its neighbours around them. A storage
/// that lacks I or J is repeated along that axis.
///
/// Clones are handles to the same elements. [`Decomposition::storage`] makes them, and they are
/// passed to the calls of a [`GlobalProgram`](super::GlobalProgram) with [`args!`](crate::args).
#[derive(Clone)]
pub struct GlobalStorage(Rc<Shared>);

struct Shared {
    decomposition: Decomposition,
    /// With the global shape. Calls are checked against it.
    form: Form,
    overlap: [i64; 2],
    /// Those that the local storage has.
    cells: Cuboid,
    local: RefCell<Local>,
}

/// What a swap moves from one storage to the other.
pub(super) struct Local {
    pub storage: Storage,
    pub ledger: Ledger,
}

/// The global shape, dimensions, origin and overlap of storages that are yet to be made.
///
/// # Errors
/// Each method that makes a storage fails as those of [`StorageBuilder`] do.
#[derive(Clone, Debug)]
#[must_use]
pub struct GlobalStorageBuilder {
    decomposition: Decomposition,
    global: StorageBuilder,
    overlap: Option<[usize; 2]>,
}

/// All elements of a storage like `global`, counted from its origin.
fn extent(global: &Form) -> Cuboid {
    let spec = &global.spec;
    let size = spec.layout.size.map(|size| size as i64);
    Cuboid::of_size(size).shifted(spec.origin.map(|at| -(at as i64)))
}

/// The elements of a storage like `global` in `columns`.
fn within(global: &Form, columns: Cuboid) -> Cuboid {
    let extent = extent(global);
    let clipped = extent.intersection(columns);
    global.spec.layout.axes.iter().fold(extent, |cells, axis| cells.with(axis, clipped.range(axis)))
}

impl Decomposition {
    /// Starts to describe storages of this global shape, which includes the outer halos.
    pub fn storage(&self, shape: impl AsRef<[usize]>) -> GlobalStorageBuilder {
        let global = Device::reference().storage(shape);
        GlobalStorageBuilder { decomposition: self.clone(), global, overlap: None }
    }

    /// The storage of this decomposition that an argument stands for, or else what that is.
    pub(super) fn take(&self, given: Given) -> Result<GlobalStorage, &'static str> {
        let found = match given {
            Given::StandIn(form) => self.find(|known: &Shared| std::ptr::eq(form, &known.form)),
            _ => None,
        };
        found.map(GlobalStorage).ok_or("not a storage of the program's decomposition")
    }
}

impl GlobalStorageBuilder {
    /// For a temporary that has the cells `extent`.
    pub(super) fn for_temporary(
        decomposition: &Decomposition,
        field: &Field,
        extent: Cuboid,
    ) -> Self {
        let extent = extent.hull(Cuboid::of_size([1; 3]));
        let sizes = field.axes.iter().map(|axis| extent.len(axis) as usize);
        let shape: Vec<_> = sizes.chain(field.data_shape.iter().copied()).collect();
        let axes = field.axes.iter().map(|axis| Axis::SPATIAL[axis]);
        let origin: Vec<_> = field.axes.iter().map(|axis| -extent.start[axis] as usize).collect();
        let dims = axes.chain((0..field.data_shape.len()).map(Axis::Data));
        decomposition.storage(shape).dims(dims).origin(origin)
    }

    /// Names the dimensions, as [`StorageBuilder::dims`] does.
    pub fn dims(self, dims: impl IntoIterator<Item: Into<Dim>>) -> Self {
        Self { global: self.global.dims(dims), ..self }
    }

    /// The index of the global domain's first point, as for [`StorageBuilder::origin`].
    pub fn origin(self, origin: impl AsRef<[usize]>) -> Self {
        Self { global: self.global.origin(origin), ..self }
    }

    /// The points along I and J that a rank keeps room for on each side of its own. Only those
    /// that are read are ever sent. Without this it is as wide as the outer halo, which is too
    /// little only for a stencil that needs less at the edges than inside;
    /// [`Decomposition::overlap_for`] knows.
    pub fn overlap(self, overlap: [usize; 2]) -> Self {
        Self { overlap: Some(overlap), ..self }
    }

    /// A storage of zeros.
    pub fn zeros<T: Element>(&self) -> Result<GlobalStorage> {
        self.filled(Scalar::zero(T::DTYPE))
    }

    /// A storage with `value` everywhere.
    pub fn full<T: Element>(&self, value: T) -> Result<GlobalStorage> {
        self.filled(value.into())
    }

    pub(super) fn filled(&self, value: Scalar) -> Result<GlobalStorage> {
        let (decomposition, form) =
            (&self.decomposition, self.global.blueprint.form(value.dtype(), false)?);
        let (tiling, extent, spec) = (decomposition.tiling(), extent(&form), &form.spec);
        let outer_halo =
            |axis: usize| (-extent.start[axis]).max(extent.end[axis] - tiling.domain[axis]);
        let overlap = [I, J].map(|axis| match self.overlap {
            _ if !spec.layout.axes.has(axis) => 0,
            Some(given) => given[axis].min(i32::MAX as usize) as i64,
            None => outer_halo(axis),
        });
        let (mut cells, mut first) = (Cuboid::of_size([0; 3]), [0; 3]);
        if let Some(position) = decomposition.position() {
            let (own, [i, j]) = (tiling.territory(position), overlap);
            cells = within(&form, own.shifted([-i, -j, 0]).hull(own.shifted([i, j, 0])));
            first = tiling.tile(position).with(K, 0..1).start;
        }
        let size = |(axis, &size): (&Axis, &usize)| {
            axis.spatial().map_or(size, |axis| cells.len(axis) as usize)
        };
        let shape: Vec<_> = spec.order.iter().zip(&spec.shape).map(size).collect();
        let index = |axis: usize| (first[axis] - cells.start[axis]).clamp(0, cells.len(axis));
        let aligned: Vec<_> = spec.layout.axes.iter().map(|axis| index(axis) as usize).collect();
        let local = decomposition.device().storage(shape).dims(spec.order.iter().copied());
        let storage = local.aligned_index(aligned).filled(value)?;

        let local = RefCell::new(Local { storage, ledger: Ledger::default() });
        let decomposition = decomposition.clone();
        let shared = Rc::new(Shared { decomposition, form, overlap, cells, local });
        self.decomposition.register(Rc::<Shared>::downgrade(&shared));
        Ok(GlobalStorage(shared))
    }
}

impl GlobalStorage {
    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.0.form.spec.dtype
    }

    /// Its global size along each dimension, outer halos included.
    pub fn shape(&self) -> &[usize] {
        &self.0.form.spec.shape
    }

    pub(super) fn decomposition(&self) -> &Decomposition {
        &self.0.decomposition
    }

    pub(super) fn axes(&self) -> Axes {
        self.0.form.spec.layout.axes
    }

    pub(super) fn overlap(&self) -> [i64; 2] {
        self.0.overlap
    }

    /// All its cells, on any rank.
    pub(super) fn extent(&self) -> Cuboid {
        extent(&self.0.form)
    }

    /// Those of its cells that are in `columns`.
    pub(super) fn within(&self, columns: Cuboid) -> Cuboid {
        within(&self.0.form, columns)
    }

    /// The cells of the local storage.
    pub(super) fn local_cells(&self) -> Cuboid {
        self.0.cells
    }

    pub(super) fn local(&self) -> RefMut<'_, Local> {
        self.0.local.borrow_mut()
    }

    /// The index in the local storage at which `point` is or would be.
    pub(super) fn local_index(&self, point: [i64; 3]) -> [i64; 3] {
        let start = self.0.cells.start;
        [I, J, K].map(|axis| if self.axes().has(axis) { point[axis] - start[axis] } else { 0 })
    }

    /// The words of `cells` in the local storage.
    pub(super) fn locate(&self, cells: Cuboid) -> View {
        assert!(self.0.cells.contains(cells), "calls are checked against the overlap");
        let corner = self.local_index(cells.start).map(|index| index as usize);
        let points = [I, J, K].map(|axis| corner[axis]..corner[axis] + cells.len(axis) as usize);
        let View { first, mut size, strides } =
            self.local().storage.held.spec().layout.view(points);
        let words = self.dtype().widened().size() / size_of::<Word>();
        let mut strides = strides.map(|stride| words * stride);
        (size[0], strides[0]) = (words * size[0], 1);
        View { first: words * first, size, strides }
    }

    pub(super) fn check_belongs_to(&self, decomposition: &Decomposition) -> Result<()> {
        if self.decomposition().is(decomposition) {
            return Ok(());
        }
        let message = format!("{self:?} belongs to another decomposition than the program");
        Err(Error::new(ErrorKind::WrongDevice, message))
    }
}

impl Operand for GlobalStorage {
    fn form(&self) -> &Form {
        &self.0.form
    }

    fn device(&self) -> &runtime::Device {
        &self.decomposition().device().0
    }

    fn address(&self) -> u64 {
        Rc::as_ptr(&self.0).addr() as u64
    }

    fn check_alike(&self, other: &Self, action: &str) -> Result<()> {
        if self.form().spec == other.form().spec && self.overlap() == other.overlap() {
            return Ok(());
        }
        let message = format!("cannot {action} {self:?} and {other:?}: they are not alike");
        Err(Error::new(ErrorKind::Storage, message))
    }
}

impl<'a> ToArg<'a> for &'a GlobalStorage {
    fn to_arg(self) -> Arg<'a> {
        Arg(Given::StandIn(self.form()))
    }
}

impl fmt::Debug for GlobalStorage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GlobalStorage({:?}, overlap {:?})", self.form(), self.overlap())
    }
}
