//! What a storage is like, apart from its elements and its device.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, Mutex};

use rustc_hash::FxBuildHasher;

use super::cache::Cache;
use super::strided::Strided;
use super::{Axis, Dim};
use crate::backend::lock;
use crate::ir::{Axes, DType, Error, ErrorKind, I, Result};
use crate::plan::Layout;

/// What the user has said of storages that are yet to be made.
#[derive(Clone, Debug)]
pub(crate) struct Blueprint {
    pub shape: Vec<usize>,
    pub dims: Vec<Dim>,
    pub origin: Option<Vec<usize>>,
    pub aligned_index: Option<Vec<usize>>,
}

/// A blueprint that is checked and laid out for one type.
#[derive(Clone)]
pub(crate) struct Form {
    pub spec: Arc<Spec>,
    pub blueprint: Arc<Blueprint>,
}

impl Form {
    /// One number for each of I, J and K that it has.
    pub fn origin(&self) -> Vec<usize> {
        self.spec.layout.axes.iter().map(|axis| self.spec.origin[axis]).collect()
    }
}

impl fmt::Debug for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Spec { dtype, shape, .. }, dims) = (&*self.spec, &self.blueprint.dims);
        write!(f, "{dtype} {shape:?} along {dims:?}, origin {:?}", self.origin())
    }
}

/// All about a storage that a call depends on. Calls compare it, and hash it only once.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Spec {
    /// First, so that unequal specs are told apart at once.
    pub hash: u64,
    pub dtype: DType,
    pub layout: Layout,
    /// Along I, J and K.
    pub origin: [usize; 3],
    pub data_shape: Vec<usize>,
    /// In the storage's own order.
    pub shape: Vec<usize>,
    pub order: Vec<Axis>,
    /// Where the elements are, if it stands for an array in a call.
    pub view: Option<View>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    pub place: Strided,
    /// Whether the layout says the same. If not, a call works on a copy.
    pub is_laid_out: bool,
}

impl Spec {
    /// Equal specs mostly share an allocation, so that comparing them is comparing two pointers.
    fn shared(self) -> Arc<Self> {
        static RECENT: LazyLock<Mutex<Cache<Arc<Spec>>>> =
            LazyLock::new(|| Mutex::new(Cache::new(256)));
        let mut recent = lock(&RECENT);
        match recent.get(self.hash, |known| **known == self) {
            Some(known) => known.clone(),
            None => recent.insert(self.hash, Arc::new(self)).clone(),
        }
    }

    /// In a frozen call. Nobody chooses the strides of an array, so they need not agree, and
    /// it has no origin of its own.
    pub fn can_replace(&self, other: &Self) -> bool {
        let field = |it: &Self| (it.dtype, it.layout.axes, it.layout.size);
        let is_alike = field(self) == field(other) && self.data_shape == other.data_shape;
        self == other
            || is_alike
                && (self.view.is_some() || other.view.is_some() && self.origin == other.origin)
    }

    /// With its dimensions in the storage's own order.
    pub fn place(&self) -> Strided {
        if let Some(view) = &self.view {
            return view.place.clone();
        }
        let strides = self.strides().into_iter().map(|stride| stride as isize).collect();
        Strided { first: self.layout.first as isize, shape: self.shape[..].into(), strides }
    }

    /// For each dimension, in elements.
    pub fn strides(&self) -> Vec<usize> {
        let layout = &self.layout;
        let stride = |axis: &Axis| match (*axis, axis.spatial()) {
            (Axis::Data(n), _) => {
                layout.component_stride * self.data_shape[n + 1..].iter().product::<usize>()
            }
            (_, spatial) => layout.strides[spatial.unwrap_or(I)],
        };
        self.order.iter().map(stride).collect()
    }
}

impl Blueprint {
    /// Along I, J, K and then data dimensions.
    pub fn new(shape: &[usize]) -> Self {
        Self::along(Axes::IJK, shape)
    }

    /// Along `axes`, as far as it has dimensions, and then data dimensions.
    pub fn along(axes: Axes, shape: &[usize]) -> Self {
        let axes = axes.iter().map(|axis| Axis::SPATIAL[axis]).chain((0..).map(Axis::Data));
        let dims = axes.take(shape.len()).map(Dim::from).collect();
        Self { shape: shape.to_vec(), dims, origin: None, aligned_index: None }
    }

    /// `padded` is whether rows start alike in memory.
    pub fn form(self: &Arc<Self>, dtype: DType, padded: bool) -> Result<Form> {
        self.laid_out(dtype, None, |dense @ Layout { axes, size, components, .. }, aligned| {
            match padded {
                true => Layout::padded(axes, size, components, aligned, dtype),
                false => dense,
            }
        })
    }

    /// `lay_out` is given the dense layout, and the index along I that is best aligned.
    pub(super) fn laid_out(
        self: &Arc<Self>,
        dtype: DType,
        view: Option<View>,
        lay_out: impl FnOnce(Layout, usize) -> Layout,
    ) -> Result<Form> {
        let Self { shape, dims, .. } = &**self;
        if dims.len() != shape.len() {
            return ErrorKind::Storage.refuse(format!(
                "the shape {shape:?} and the dimensions {dims:?} differ in length"
            ));
        }
        let order: Vec<_> = dims.iter().map(Dim::axis).collect();
        let size_along = |axis| order.iter().position(|&found| found == axis).map(|at| shape[at]);
        let sizes = Axis::SPATIAL.map(size_along);
        let data_shape: Vec<_> = (0..).map_while(|n| size_along(Axis::Data(n))).collect();
        let axes = Axes(sizes.map(|size| size.is_some()));
        if axes.count() + data_shape.len() != shape.len() {
            return ErrorKind::Storage.refuse(format!(
                "the dimensions {dims:?} must play each axis at most once, \
                 and number data dimensions from 0"
            ));
        }
        check_count(shape)?;

        let size = sizes.map(|size| size.unwrap_or(1));
        let index = |what: &str, given: &[usize]| match axes.spread(given) {
            Some(index) if (0..3).all(|axis| index[axis] <= size[axis]) => Ok(index),
            _ => ErrorKind::Storage.refuse(format!(
                "the {what} {given:?} is no index along {axes} of the shape {shape:?} \
                 with dimensions {dims:?}"
            )),
        };
        let origin = match &self.origin {
            Some(given) => index("origin", given)?,
            None => [0; 3],
        };
        let aligned = match &self.aligned_index {
            Some(given) => index("aligned index", given)?,
            None => origin,
        };
        let components = data_shape.iter().product();
        let layout = lay_out(Layout::dense(axes, size, components), aligned[I]);
        let hash = FxBuildHasher.hash_one((dtype, layout, origin, shape, &order, &view));
        let shape = shape.clone();
        let spec = Spec { hash, dtype, layout, origin, data_shape, shape, order, view };
        Ok(Form { spec: spec.shared(), blueprint: self.clone() })
    }
}

/// The limit of NumPy for the widest type. It ignores the dimensions of size 0.
pub(super) fn check_count(shape: &[usize]) -> Result<()> {
    let elements = shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
    if elements > isize::MAX as usize / size_of::<f64>() {
        let message = format!("the shape {shape:?} has too many elements to address");
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(())
}
