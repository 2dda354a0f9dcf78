//! The axes I, J and K, and positions along them.

pub(crate) const I: usize = 0;
pub(crate) const J: usize = 1;
pub(crate) const K: usize = 2;
pub(crate) const AXIS_NAMES: [&str; 3] = ["I", "J", "K"];

/// Which of I, J and K a field has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Axes(pub [bool; 3]);

impl Axes {
    pub const IJK: Self = Self([true; 3]);
    pub const IJ: Self = Self([true, true, false]);
    pub const NONE: Self = Self([false; 3]);

    pub fn has(self, axis: usize) -> bool {
        self.0[axis]
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..3).filter(move |&axis| self.has(axis))
    }

    pub fn count(self) -> usize {
        self.iter().count()
    }

    /// One number for each of these axes as one for each of I, J and K, if the count is right.
    pub fn spread(self, values: &[usize]) -> Option<[usize; 3]> {
        let mut all = [0; 3];
        self.iter().zip(values).for_each(|(axis, &value)| all[axis] = value);
        (values.len() == self.count()).then_some(all)
    }
}

impl std::fmt::Display for Axes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.iter().try_for_each(|axis| f.write_str(AXIS_NAMES[axis]))
    }
}

/// An index along one axis, counted from the first point of the domain or from one past its last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub from_end: bool,
    pub offset: i32,
}

impl Position {
    pub const START: Self = Self { from_end: false, offset: 0 };
    pub const END: Self = Self { from_end: true, offset: 0 };

    /// Python's convention: a negative index counts from the end.
    pub fn from_index(index: i32) -> Self {
        Self { from_end: index < 0, offset: index }
    }

    pub fn shifted(self, by: i32) -> Self {
        Self { offset: self.offset + by, ..self }
    }

    pub fn resolve(self, size: i64) -> i64 {
        i64::from(self.offset) + if self.from_end { size } else { 0 }
    }
}
