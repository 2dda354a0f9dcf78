//! What a reduction makes of some elements.

/// The sum, the minimum and the maximum, as `statistics.wgsl` writes them.
#[derive(Clone, Copy)]
pub(crate) struct Partial(pub [f64; 3]);

impl Partial {
    pub const BYTES: usize = size_of::<Self>();
    pub const NOTHING: Self = Self([0.0, f64::INFINITY, f64::NEG_INFINITY]);

    pub fn merge(self, Self([sum, min, max]): Self) -> Self {
        let [total, least, greatest] = self.0;
        let least = if min < least || min.is_nan() { min } else { least };
        let greatest = if max > greatest || max.is_nan() { max } else { greatest };
        Self([total + sum, least, greatest])
    }
}
