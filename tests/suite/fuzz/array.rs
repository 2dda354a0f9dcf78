//! The evaluator's arrays, indexed from the domain's first point.

use std::ops::Range;

use super::tree::Shape;
use super::value::{Poison, Type, Value};

pub type Point = [i64; 3];
pub type Bounds = [Range<i64>; 3];

/// In row-major order.
pub fn points([i, j, k]: Bounds) -> Vec<Point> {
    let mut points = Vec::new();
    for i in i {
        for j in j.clone() {
            points.extend(k.clone().map(|k| [i, j, k]));
        }
    }
    points
}

/// The domain with this many more points on either side of each axis.
pub fn widened(domain: [i64; 3], halo: [i64; 3]) -> Bounds {
    [0, 1, 2].map(|axis| -halo[axis]..domain[axis] + halo[axis])
}

#[derive(Clone)]
pub struct Array {
    pub ty: Type,
    pub shape: Shape,
    /// `0..1` along an axis that it lacks.
    pub bounds: Bounds,
    /// In row-major order, with the data dimensions last.
    pub cells: Vec<Value>,
}

impl Array {
    pub fn full(ty: Type, shape: Shape, bounds: Bounds, value: Value) -> Self {
        let bounds = [0, 1, 2].map(|at| if shape.axes[at] { bounds[at].clone() } else { 0..1 });
        let count = bounds.iter().map(length).chain(shape.data.iter().copied()).product();
        Self { ty, shape, bounds, cells: vec![value.convert(ty); count] }
    }

    /// The sizes of the axes that it has, and then of its data dimensions.
    pub fn sizes(&self) -> Vec<usize> {
        [&self.shape.along(self.bounds.each_ref().map(length)), self.shape.data].concat()
    }

    pub fn origin(&self) -> Vec<usize> {
        self.shape.along(self.bounds.each_ref().map(|range| -range.start as usize))
    }

    /// The point and the data index of each cell.
    pub fn places(&self) -> impl Iterator<Item = (Point, usize)> + use<> {
        let components: usize = self.shape.data.iter().product();
        let points = points(self.bounds.clone()).into_iter();
        points.flat_map(move |point| (0..components).map(move |component| (point, component)))
    }

    /// `None` beyond the array.
    fn cell(&self, point: Point, data: impl Iterator<Item = i64>) -> Option<usize> {
        let mut cell = 0;
        let mut step = |range: Range<i64>, at: i64| {
            range.contains(&at).then(|| cell = cell * length(&range) + (at - range.start) as usize)
        };
        for axis in (0..3).filter(|&axis| self.shape.axes[axis]) {
            step(self.bounds[axis].clone(), point[axis])?;
        }
        for (&size, at) in self.shape.data.iter().zip(data) {
            step(0..size as i64, at)?;
        }
        Some(cell)
    }

    /// Clamps the level and the data index.
    pub fn read(&self, [i, j, k]: Point, data: &[i64]) -> Value {
        let k = k.clamp(self.bounds[2].start, self.bounds[2].end - 1);
        let data =
            data.iter().zip(self.shape.data).map(|(&at, &size)| at.clamp(0, size as i64 - 1));
        self.cell([i, j, k], data).map_or(Value::Unknown(Poison::Outside), |cell| self.cells[cell])
    }

    /// Writes where `mask` holds, and drops a write beyond the array.
    pub fn write(&mut self, point: Point, data: &[i64], mask: Value, value: Value) {
        if let Some(cell) = self.cell(point, data.iter().copied()) {
            self.cells[cell] = mask.select(value.convert(self.ty), self.cells[cell]);
        }
    }
}

fn length(range: &Range<i64>) -> usize {
    (range.end - range.start) as usize
}
