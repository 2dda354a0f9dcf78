//! The elements of a field, with their place on the grid.

use std::cell::{Ref, RefCell, RefMut};

use super::row::Row;
use crate::backend::host::{Block, Shared};
use crate::ir::{Cuboid, DType, Field, FieldId, I, J, K, Result};
use crate::plan::{ArgumentShape, Layout};

/// The elements that the points of a strip access.
pub(super) struct Address {
    pub field: FieldId,
    pub i: i64,
    pub j: i64,
    pub level: Index,
    /// One for each data dimension.
    pub data: Vec<Index>,
}

pub(super) enum Index {
    Same(i64),
    Each(Vec<i64>),
}

pub(super) struct Store {
    pub address: Address,
    pub values: Row,
    /// Which points store; `None` for all.
    pub active: Option<Vec<bool>>,
}

impl Index {
    fn at(&self, lane: usize) -> i64 {
        match self {
            Self::Same(index) => *index,
            Self::Each(indices) => indices[lane],
        }
    }
}

enum Words<'a, 'm> {
    Argument(Shared<'a, 'm>),
    Temporary(RefCell<Block>),
}

/// Elements of a [widened](DType::widened) type.
pub(super) struct Grid<'a, 'm> {
    words: Words<'a, 'm>,
    layout: Layout,
    origin: [i64; 3],
}

impl<'a, 'm> Grid<'a, 'm> {
    pub fn borrowed(
        words: Shared<'a, 'm>,
        ArgumentShape { layout, origin }: ArgumentShape,
    ) -> Self {
        Self { words: Words::Argument(words), layout, origin }
    }

    pub fn temporary(field: &Field, extent: Cuboid) -> Result<Self> {
        let size = [I, J, K].map(|axis| extent.len(axis) as usize);
        let layout = Layout::dense(field.axes, size, field.components());
        let words = Words::Temporary(Block::zeros(layout.bytes(field.dtype))?.into());
        Ok(Self { words, layout, origin: extent.start.map(|start| -start) })
    }

    fn elements<T: bytemuck::Pod>(&self) -> Ref<'_, [T]> {
        match &self.words {
            Words::Argument(words) => words.read(),
            Words::Temporary(words) => Ref::map(words.borrow(), |it| bytemuck::cast_slice(it)),
        }
    }

    fn elements_mut<T: bytemuck::Pod>(&self) -> RefMut<'_, [T]> {
        match &self.words {
            Words::Argument(words) => words.write(),
            Words::Temporary(words) => {
                RefMut::map(words.borrow_mut(), |it| bytemuck::cast_slice_mut(it))
            }
        }
    }

    /// The element nearest to the one that `lane` addresses, and whether it is that one.
    fn locate(&self, field: &Field, address: &Address, lane: usize) -> (usize, bool) {
        let mut exact = true;
        let mut clamp = |index: i64, size: usize| {
            exact &= (0..size as i64).contains(&index);
            index.clamp(0, size as i64 - 1) as usize
        };
        let Layout { first, size, strides, component_stride, .. } = self.layout;
        let point = [address.i + lane as i64, address.j, address.level.at(lane)];
        let along = |axis: usize| {
            clamp(point[axis].saturating_add(self.origin[axis]), size[axis]) * strides[axis]
        };
        let position = first + field.axes.iter().map(along).sum::<usize>();
        let indices = address.data.iter().zip(&field.data_shape);
        let component =
            indices.fold(0, |flat, (index, &size)| flat * size + clamp(index.at(lane), size));
        (position + component * component_stride, exact)
    }

    /// The first element of the strip, if the others follow it in memory.
    fn contiguous(&self, field: &Field, address: &Address, len: usize) -> Option<usize> {
        let mut indices = address.data.iter().chain([&address.level]);
        let is_straight = indices.all(|index| matches!(index, Index::Same(_)));
        let [(first, starts), (_, ends)] =
            [0, len - 1].map(|lane| self.locate(field, address, lane));
        (is_straight && starts && ends && self.layout.strides[I] == 1).then_some(first)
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
        let elements = self.elements::<T>();
        match self.contiguous(field, address, len) {
            Some(first) => elements[first..first + len].iter().map(|&x| widen(x)).collect(),
            None => {
                (0..len).map(|lane| widen(elements[self.locate(field, address, lane).0])).collect()
            }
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
        let mut elements = self.elements_mut();
        if let Some(first) = self.contiguous(field, &store.address, len) {
            let row = elements[first..first + len].iter_mut().zip(values);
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
                elements[index] = narrow(value);
            }
        }
    }
}
