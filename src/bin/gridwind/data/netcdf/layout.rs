//! Between the order of a variable's dimensions and that of a field's axes.

use gridwind::Axis;
use netcdf_reader::{NcDimension, NcVariable};

use super::axes::{Dims, Meaning};
use super::store::Outcome;
use crate::data::array::Array;
use crate::data::request::Request;

/// The start of the names that we give to dimensions along no axis.
pub const DATA_DIMENSION: &str = "data_";

pub struct Layout {
    /// The dimensions that become the array's axes, and then those of length 1 that it lacks.
    pub order: Vec<usize>,
    rank: usize,
}

/// A dimension that has no axis yet.
struct Free<'a> {
    position: usize,
    dimension: &'a NcDimension,
    meaning: Option<Meaning>,
}

fn dimensions<'a>(variable: &'a NcVariable, dims: &Dims, all: &[NcVariable]) -> Vec<Free<'a>> {
    let free = |(position, dimension): (_, &'a NcDimension)| Free {
        position,
        dimension,
        meaning: dims.meaning(&dimension.name, all),
    };
    variable.dimensions.iter().enumerate().map(free).collect()
}

impl Layout {
    /// For a variable that is no field: I, J and K come first, as far as they are known.
    pub fn natural(variable: &NcVariable, dims: &Dims, all: &[NcVariable]) -> Self {
        let is_instant = |it: &Free| it.meaning == Some(Meaning::Time) && it.dimension.size == 1;
        let mut free = dimensions(variable, dims, all);
        free.sort_by_key(|it| {
            let along = |axis| it.meaning == Some(Meaning::Along(axis));
            (is_instant(it), !along(Axis::I), !along(Axis::J), !along(Axis::K))
        });
        let rank = free.iter().filter(|it| !is_instant(it)).count();
        Self { order: free.iter().map(|it| it.position).collect(), rank }
    }

    /// `all` are the file's variables, among which are the coordinates.
    pub fn of_field(
        variable: &NcVariable,
        request: &Request,
        dims: &Dims,
        all: &[NcVariable],
    ) -> Outcome<Self> {
        let mut free = dimensions(variable, dims, all);
        let rank = request.axes.len() + request.data_shape.len();
        // An array from an .npz file whose axes we did not know. They are in the field's order.
        let is_ours =
            |it: &Free| it.meaning.is_none() && it.dimension.name.starts_with(DATA_DIMENSION);
        if free.len() == rank && free.iter().all(is_ours) {
            return Ok(Self { order: (0..rank).collect(), rank });
        }
        let order = arrange(&mut free, request, dims).map_err(|(cause, remedy)| {
            let listed = variable.dimensions.iter().map(|it| format!("{} = {}", it.name, it.size));
            let listed = Vec::from_iter(listed).join(", ");
            format!("{cause}\n = its dimensions are ({listed})\n = {remedy}")
        })?;
        Ok(Self { order, rank })
    }

    pub fn to_field(&self, array: Array) -> Array {
        let mut array = array.transposed(&self.order);
        array.shape.truncate(self.rank);
        array
    }

    pub fn to_file(&self, mut array: Array) -> Array {
        array.shape.resize(self.order.len(), 1);
        let mut inverse: Vec<_> = (0..self.order.len()).collect();
        inverse.sort_by_key(|&axis| self.order[axis]);
        array.transposed(&inverse)
    }
}

/// A cause and its remedy.
type Mismatch = (String, &'static str);

const NAME_THEM: &str = "say which is which with `--dims I=NAME,J=NAME,K=NAME`";
const NAME_ONE: &str = "say which is which with `--dims I=NAME,J=NAME,K=NAME`; on a grid without \
                        that axis, such as a list of cells, name any dimension of length 1";

fn arrange(free: &mut Vec<Free>, request: &Request, dims: &Dims) -> Result<Vec<usize>, Mismatch> {
    let choices = request.axes.iter().map(|&axis| along(axis, free, dims));
    let mut order = Vec::new();
    // Two dimensions for one axis are the cause when another axis has none.
    for (axis, choice) in request.axes.iter().zip(choices.collect::<Result<Vec<_>, _>>()?) {
        let unknown = || (format!("no dimension is known to run along {axis:?}"), NAME_ONE);
        order.push(choice.ok_or_else(unknown)?);
    }
    free.retain(|it| !order.contains(&it.position));
    for &size in &request.data_shape {
        // Layers of soil are vertical, and may still be the components of a surface field.
        let fits = |it: &Free| {
            it.dimension.size == size as u64
                && matches!(it.meaning, None | Some(Meaning::Along(Axis::K)))
        };
        let Some(found) = free.iter().position(fits) else {
            let cause = format!("no dimension is left for the data shape {:?}", request.data_shape);
            return Err((cause, "each data dimension needs one of its length, other than time"));
        };
        order.push(free.remove(found).position);
    }
    if let Some(Free { dimension, .. }) = free.iter().find(|it| it.dimension.size != 1) {
        let NcDimension { name, size, .. } = dimension;
        let cause = format!("`{name}` has length {size}, and the field has no axis for it");
        return Err((cause, "select one index of it first, as xarray's `isel` does"));
    }
    order.extend(free.iter().map(|it| it.position));
    Ok(order)
}

/// The position of the one dimension along `axis`.
fn along(axis: Axis, free: &[Free], dims: &Dims) -> Result<Option<usize>, Mismatch> {
    let weight = |it: &&Free| (dims.axis_of(&it.dimension.name).is_some(), it.dimension.size != 1);
    let mut found: Vec<_> =
        free.iter().filter(|it| it.meaning == Some(Meaning::Along(axis))).collect();
    let most = found.iter().map(weight).max();
    found.retain(|it| Some(weight(it)) == most);
    match found[..] {
        [a, b, ..] if a.dimension.size != 1 || b.dimension.size != 1 => {
            let [a, b] = [a, b].map(|it| &it.dimension.name);
            Err((format!("both `{a}` and `{b}` run along {axis:?}"), NAME_THEM))
        }
        _ => Ok(found.first().map(|it| it.position)),
    }
}
