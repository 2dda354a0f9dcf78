//! The arguments of a random call, and the numbers in them.

use super::array::{Array, widened};
use super::choices::scramble;
use super::tree::{Declaration, Name};
use super::value::{FALSE, Type, Value};

const SPECIAL_FLOATS: [f64; 14] = [
    0.0,
    -0.0,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    0.5,
    -2.5,
    49.0,
    0.499_999_999_999_999_94,
    2_147_483_648.0,
    -9.3e18,
    40_000.7,
    3e38,
    1e-12,
];
/// They wrap to the ends of the narrower types too.
const SPECIAL_INTEGERS: [i64; 10] = [
    i64::MIN,
    i64::MAX,
    1 << 31,
    (1 << 31) - 1,
    1 << 15,
    (1 << 15) - 1,
    128,
    127,
    (1 << 24) + 1,
    (1 << 53) + (1 << 29) + 1,
];

#[derive(Clone)]
pub struct Input {
    pub declaration: Declaration,
    /// The first parameter that is passed this storage.
    pub storage: Name,
    pub level_halo: i64,
    pub contents: Contents,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Any,
    /// From 0 to the number of levels.
    Levels,
    Level(i64),
}

#[derive(Clone, Copy, Debug)]
pub struct Data {
    pub seed: u64,
    pub special_percent: u64,
}

impl Input {
    /// A cell's value depends on its place in the domain, and not on the halo.
    pub fn array(&self, domain: [i64; 3], [i, j]: [i64; 2], data: Data) -> Array {
        let Declaration { ty, shape, .. } = self.declaration;
        let mut array = Array::full(ty, shape, widened(domain, [i, j, self.level_halo]), FALSE);
        let mix = |hash: u64, part: u64| scramble(hash ^ part);
        let seed = self.storage.bytes().map(u64::from).fold(scramble(data.seed), mix);
        for ((point, component), cell) in array.places().zip(&mut array.cells) {
            let hash = point.map(|at| at as u64).into_iter().fold(mix(seed, component as u64), mix);
            *cell = match self.contents {
                Contents::Any => any_value(ty, hash, data.special_percent).convert(ty),
                Contents::Levels => Value::Int((hash % (domain[2] as u64 + 1)) as i64),
                Contents::Level(level) => Value::Int(level),
            };
        }
        array
    }
}

fn any_value(ty: Type, hash: u64, special_percent: u64) -> Value {
    let (is_special, bits) = (hash % 100 < special_percent, scramble(hash));
    let (is_float, small) = (ty >= Type::F32, (bits % 13) as i64 - 6);
    match (is_float, is_special) {
        _ if ty == Type::Bool => (bits % 2 == 1).into(),
        (true, true) => Value::Float(SPECIAL_FLOATS[bits as usize % SPECIAL_FLOATS.len()]),
        // Whole numbers make ties, and fractions with all their digits show every rounding.
        (true, false) if hash >> 62 > 0 => Value::Float(bits as i64 as f64 / 2.0_f64.powi(61)),
        (false, true) if hash >> 63 > 0 => Value::Int(bits as i64),
        (false, true) => Value::Int(SPECIAL_INTEGERS[bits as usize % SPECIAL_INTEGERS.len()]),
        _ => Value::Int(small),
    }
}
