//! The elements of a field on the host.

use ndarray::{ArrayView4, ArrayViewMut4, s};

use super::{Address, Index, Row, Store};
use crate::ir::{Cuboid, DType, Field, I, J, K};

/// Elements of a [widened](DType::widened) type, indexed by J, component, K and I.
pub(crate) struct Cells {
    /// Words, so that every element type is aligned.
    words: Vec<u64>,
    shape: [usize; 4],
}

impl Cells {
    /// Zeros, or else the bytes that could not be had.
    pub fn zeros(dtype: DType, size: [usize; 3], components: usize) -> Result<Self, u64> {
        let shape = [size[J], components, size[K], size[I]];
        let bytes = shape.iter().fold(dtype.widened().size(), |bytes, &n| bytes.saturating_mul(n));
        let words =
            bytemuck::allocation::try_zeroed_vec(bytes.div_ceil(8)).map_err(|()| bytes as u64)?;
        Ok(Self { words, shape })
    }

    pub fn fill(&mut self, word: u64) {
        self.words.fill(word);
    }

    pub fn elements<T: bytemuck::Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.words)[..self.shape.iter().product()]
    }

    pub fn elements_mut<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.shape.iter().product()]
    }

    /// The elements as 32-bit words, whatever their type.
    #[cfg(feature = "mpi")]
    pub fn words(&mut self) -> &mut [i32] {
        bytemuck::cast_slice_mut(&mut self.words)
    }

    fn view<T: bytemuck::Pod>(&self) -> ArrayView4<'_, T> {
        ArrayView4::from_shape(self.shape, self.elements())
            .expect("the shape is that of the allocation")
    }

    fn view_mut<T: bytemuck::Pod>(&mut self) -> ArrayViewMut4<'_, T> {
        ArrayViewMut4::from_shape(self.shape, self.elements_mut())
            .expect("the shape is that of the allocation")
    }
}

enum Memory<'a> {
    Argument(&'a mut Cells),
    Temporary(Cells),
}

/// Cells with a place on the grid.
pub(super) struct Grid<'a> {
    memory: Memory<'a>,
    origin: [i64; 3],
}

impl Index {
    fn at(&self, lane: usize) -> i64 {
        match self {
            Self::Same(index) => *index,
            Self::Each(indices) => indices[lane],
        }
    }
}

impl<'a> Grid<'a> {
    pub fn borrowed(cells: &'a mut Cells, origin: [i64; 3]) -> Self {
        Self { memory: Memory::Argument(cells), origin }
    }

    pub fn temporary(field: &Field, extent: Cuboid) -> Result<Self, u64> {
        let cells = Cells::zeros(
            field.dtype,
            [I, J, K].map(|axis| extent.len(axis) as usize),
            field.components(),
        )?;
        Ok(Self { memory: Memory::Temporary(cells), origin: extent.start.map(|start| -start) })
    }

    fn cells(&self) -> &Cells {
        match &self.memory {
            Memory::Argument(cells) => cells,
            Memory::Temporary(cells) => cells,
        }
    }

    /// The element nearest to the one that `lane` addresses, and whether it is that one.
    fn locate(&self, field: &Field, address: &Address, lane: usize) -> ([usize; 4], bool) {
        let mut exact = true;
        let mut clamp = |index: i64, size: usize| {
            exact &= (0..size as i64).contains(&index);
            index.clamp(0, size as i64 - 1) as usize
        };
        let point = [address.i + lane as i64, address.j, address.level.at(lane)];
        let [rows, _, levels, width] = self.cells().shape;
        let [i, j, k] = [(I, width), (J, rows), (K, levels)].map(|(axis, size)| {
            if field.axes.has(axis) {
                clamp(point[axis].saturating_add(self.origin[axis]), size)
            } else {
                0
            }
        });
        let indices = address.data.iter().zip(&field.data_shape);
        let component =
            indices.fold(0, |flat, (index, &size)| flat * size + clamp(index.at(lane), size));
        ([j, component, k, i], exact)
    }

    /// The first element of the strip, if the others follow it in memory.
    fn contiguous(&self, field: &Field, address: &Address, len: usize) -> Option<[usize; 4]> {
        let same = address
            .data
            .iter()
            .chain([&address.level])
            .all(|index| matches!(index, Index::Same(_)));
        let (first, exact) = self.locate(field, address, 0);
        (same && exact && field.axes.has(I) && first[3] + len <= self.cells().shape[3])
            .then_some(first)
    }

    pub fn load(&self, field: &Field, address: &Address, len: usize) -> Row {
        match field.dtype.widened() {
            DType::F64 => Row::Doubles(self.gather(field, address, len, |x: f64| x)),
            DType::F32 => Row::Singles(self.gather(field, address, len, |x: f32| x)),
            DType::I64 => Row::Integers(self.gather(field, address, len, |x: i64| x)),
            _ => Row::Integers(self.gather(field, address, len, |x: i32| x.into())),
        }
    }

    fn gather<T: bytemuck::Pod, U>(
        &self,
        field: &Field,
        address: &Address,
        len: usize,
        widen: impl Fn(T) -> U,
    ) -> Vec<U> {
        let view = self.cells().view::<T>();
        match self
            .contiguous(field, address, len)
            .and_then(|[j, c, k, i]| view.slice_move(s![j, c, k, i..i + len]).to_slice())
        {
            Some(row) => row.iter().map(|&x| widen(x)).collect(),
            None => (0..len).map(|lane| widen(view[self.locate(field, address, lane).0])).collect(),
        }
    }

    pub fn store(&mut self, field: &Field, store: &Store) {
        match &store.values {
            Row::Doubles(values) => self.scatter(field, store, values, |x| x),
            Row::Singles(values) => self.scatter(field, store, values, |x| x),
            Row::Integers(values) if field.dtype == DType::I64 => {
                self.scatter(field, store, values, |x| x)
            }
            Row::Integers(values) => self.scatter(field, store, values, |x| x as i32),
        }
    }

    fn scatter<U: Copy, T: bytemuck::Pod>(
        &mut self,
        field: &Field,
        store: &Store,
        values: &[U],
        narrow: impl Fn(U) -> T,
    ) {
        let (len, active) = (values.len(), store.active.as_deref());
        let first = self.contiguous(field, &store.address, len);
        if let Some(row) = first.and_then(|[j, c, k, i]| {
            self.view_mut().slice_move(s![j, c, k, i..i + len]).into_slice()
        }) {
            let row = row.iter_mut().zip(values);
            return match active {
                None => row.for_each(|(cell, &value)| *cell = narrow(value)),
                Some(active) => row.zip(active).for_each(|((cell, &value), &on)| {
                    *cell = if on { narrow(value) } else { *cell }
                }),
            };
        }
        for (lane, &value) in
            values.iter().enumerate().filter(|(lane, _)| active.is_none_or(|active| active[*lane]))
        {
            if let (index, true) = self.locate(field, &store.address, lane) {
                self.view_mut()[index] = narrow(value);
            }
        }
    }

    fn view_mut<T: bytemuck::Pod>(&mut self) -> ArrayViewMut4<'_, T> {
        match &mut self.memory {
            Memory::Argument(cells) => cells.view_mut(),
            Memory::Temporary(cells) => cells.view_mut(),
        }
    }
}
