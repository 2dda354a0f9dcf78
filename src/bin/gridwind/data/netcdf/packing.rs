//! Between the numbers in a file and those that a stencil sees: CF's packing and missing values.

use std::ops::RangeInclusive;

use gridwind::DType;
use netcdf_reader::{NcAttribute, NcVariable};

use super::elements::{self, attribute_bytes, bits, elements, number_of, push, value, word};
use super::store::Outcome;
use crate::data::array::{Array, Kind, Number};

const SCALING: [&str; 2] = ["scale_factor", "add_offset"];
const MARKERS: [&str; 2] = ["_FillValue", "missing_value"];
const LIMITS: [&str; 3] = ["valid_range", "valid_min", "valid_max"];

pub struct Packing {
    /// The variable's type, with the sign that `_Unsigned` gives it.
    stored: Number,
    /// The type that the stencil gets.
    seen: Number,
    scaling: Option<Scaling>,
    /// The stored elements that mean a missing value.
    missing: Vec<u64>,
    /// The first of them that an attribute declares. xarray knows no others.
    marker: Option<u64>,
    /// The stored values that readers accept.
    valid: RangeInclusive<f64>,
    /// What an element holds until it is written.
    pub fill: u64,
}

struct Scaling {
    scale: f64,
    offset: f64,
    /// The type that values are unpacked in, by CF's rule.
    float: Number,
}

/// The type and the elements of an attribute, if it holds numbers.
fn numbers(variable: &NcVariable, name: &str) -> Option<(Number, Vec<u64>)> {
    let (nc_type, bytes) = attribute_bytes(&variable.attribute(name)?.value)?;
    number_of(&nc_type).map(|number| (number, elements(number, bytes).collect()))
}

/// The stored elements that an attribute names. Writers are careless about its type.
fn stored_elements(variable: &NcVariable, name: &str, stored: Number) -> Vec<u64> {
    let is_float = |number: Number| number.kind == Kind::Float;
    let converted = |value: f64| {
        let is_whole = value.fract() == 0.0 && elements::range(stored).contains(&value);
        (is_float(stored) || is_whole).then(|| bits(stored, value))
    };
    match numbers(variable, name) {
        Some((own, all)) if (is_float(own), own.size) == (is_float(stored), stored.size) => all,
        Some((own, all)) => all.iter().filter_map(|&it| converted(value(own, it))).collect(),
        None => Vec::from_iter(word(variable, name).and_then(|it| converted(it.parse().ok()?))),
    }
}

/// Whether an attribute limits the stored integers, and not the values that they stand for.
fn limits_integers(variable: &NcVariable, name: &str) -> bool {
    LIMITS.contains(&name)
        && number_of(&variable.dtype).is_some_and(|stored| stored.kind != Kind::Float)
        && numbers(variable, name).is_some_and(|(own, _)| own.kind != Kind::Float)
}

impl Scaling {
    fn of(variable: &NcVariable, stored: Number) -> Outcome<Option<Self>> {
        let (mut values, mut types) = ([1.0, 0.0], Vec::new());
        for (name, slot) in SCALING.into_iter().zip(&mut values) {
            match numbers(variable, name) {
                Some((own, all)) if all.len() == 1 && value(own, all[0]).is_finite() => {
                    *slot = value(own, all[0]);
                    types.push(own);
                }
                _ if variable.attribute(name).is_none() => {}
                _ => return Err(format!("its `{name}` is not one finite number").into()),
            }
        }
        let single = Number::of(DType::F32);
        let is_single = types.iter().all(|&own| own == single)
            && variable.attribute("scale_factor").is_some()
            && (stored == single || stored.size <= 2);
        let float = if is_single { single } else { Number::of(DType::F64) };
        Ok((values != [1.0, 0.0]).then_some(Self { scale: values[0], offset: values[1], float }))
    }

    fn apply(&self, stored: f64) -> f64 {
        match self.float.size {
            4 => (stored as f32 * self.scale as f32 + self.offset as f32).into(),
            _ => stored * self.scale + self.offset,
        }
    }
}

impl Packing {
    /// `number` is the variable's type, and `wanted` that of the field, if it is one.
    pub fn of(variable: &NcVariable, number: Number, wanted: Option<DType>) -> Outcome<Self> {
        let kind = match (number.kind, word(variable, "_Unsigned").as_deref()) {
            (Kind::Signed, Some("true")) => Kind::Unsigned,
            (Kind::Unsigned, Some("false")) => Kind::Signed,
            (kind, _) => kind,
        };
        let stored = Number::new(kind, number.size);
        let scaling = Scaling::of(variable, stored)?;

        let [fills, others] = MARKERS.map(|name| stored_elements(variable, name, stored));
        let fill = fills.first().copied().unwrap_or(elements::default_fill(number));
        let mut missing = [&fills[..], &others].concat();
        let marker = missing.first().copied();
        // Bytes are too few to give one up, and with another sign it lies amid the values.
        if fills.is_empty() && number.size > 1 && stored == number {
            missing.push(fill);
        }

        let has = |name: &&str| variable.attribute(name).is_some();
        let may_be_float = SCALING.iter().chain(&MARKERS).any(has);
        let is_bool = wanted == Some(DType::Bool) || word(variable, "dtype") == Some("bool".into());
        let float = wanted.map(Number::of).filter(|wanted| wanted.kind == Kind::Float);
        let seen = match &scaling {
            Some(scaling) => float.unwrap_or(scaling.float),
            None if kind == Kind::Float => stored,
            None if is_bool && stored.size == 1 => Number::of(DType::Bool),
            None => float.filter(|_| may_be_float).unwrap_or(stored),
        };

        let [range, least, most] = LIMITS.map(|name| match limits_integers(variable, name) {
            true => stored_elements(variable, name, stored),
            false => Vec::new(),
        });
        let limit = |own: Option<&u64>, widest: f64| own.map_or(widest, |&it| value(stored, it));
        let (lowest, highest) = elements::range(stored).into_inner();
        let valid = limit(range.first().or(least.first()), lowest)
            ..=limit(range.get(1).or(most.first()), highest);
        Ok(Self { stored, seen, scaling, missing, marker, valid, fill })
    }

    /// Whether a reader takes an element for missing. They compare floats by value.
    fn is_missing(&self, element: u64) -> bool {
        self.missing.iter().any(|&marker| match self.stored.kind {
            Kind::Float => value(self.stored, marker) == value(self.stored, element),
            _ => marker == element,
        })
    }

    /// It reads as false, and is always written, since a result may be false too.
    fn is_unset_bool(&self, element: u64) -> bool {
        self.seen.kind == Kind::Bool
            && element > 1
            && (element == self.fill || self.is_missing(element))
    }

    fn unpacked(&self, element: u64, to: Number) -> u64 {
        match (to.kind, &self.scaling) {
            (Kind::Bool, _) => (element != 0 && !self.is_unset_bool(element)).into(),
            (Kind::Signed | Kind::Unsigned, _) => element,
            _ if self.is_missing(element) => bits(to, f64::NAN),
            (_, Some(scaling)) => bits(to, scaling.apply(value(self.stored, element))),
            (_, None) if to == self.stored => element,
            (_, None) => bits(to, value(self.stored, element)),
        }
    }

    /// `None` if a reader would not get the value back.
    fn packed(&self, new: u64) -> Option<u64> {
        if self.seen.kind != Kind::Float {
            return Some(new);
        }
        let (result, is_float) = (value(self.seen, new), self.stored.kind == Kind::Float);
        if result.is_nan() {
            return self.marker.or(is_float.then(|| bits(self.stored, result)));
        }
        let stored = match &self.scaling {
            None if is_float => return Some(new).filter(|&new| !self.is_missing(new)),
            None => Some(result).filter(|result| result.fract() == 0.0)?,
            Some(Scaling { scale, offset, .. }) if is_float => (result - offset) / scale,
            Some(Scaling { scale, offset, .. }) => ((result - offset) / scale).round_ties_even(),
        };
        let element = bits(self.stored, stored);
        (self.valid.contains(&stored) && !self.is_missing(element)).then_some(element)
    }

    pub fn unpack(&self, raw: Array) -> Array {
        let mut bytes = Vec::with_capacity(raw.bytes.len() / raw.number.size * self.seen.size);
        for element in elements(raw.number, &raw.bytes) {
            push(self.seen, self.unpacked(element, self.seen), &mut bytes);
        }
        Array::new(self.seen, raw.shape, bytes)
    }

    /// Each stored element of `old`, with that of `new` if the stencil has changed it.
    fn changes(&self, old: &Array, new: &Array) -> impl Iterator<Item = (u64, Option<u64>)> {
        let pairs = elements(old.number, &old.bytes).zip(elements(new.number, &new.bytes));
        pairs.map(|(old, new)| {
            let is_changed = self.unpacked(old, self.seen) != new || self.is_unset_bool(old);
            (old, is_changed.then_some(new))
        })
    }

    /// `old` with the changes of `new`, unless one of them would be lost.
    pub fn pack(&self, old: &Array, new: &Array) -> Option<Array> {
        let mut bytes = Vec::with_capacity(old.bytes.len());
        for (old, new) in self.changes(old, new) {
            push(self.stored, new.map_or(Some(old), |new| self.packed(new))?, &mut bytes);
        }
        Some(Array::new(old.number, old.shape.clone(), bytes))
    }

    /// The same as plain floats, which lose nothing.
    pub fn plain(&self, old: &Array, new: &Array) -> Array {
        let own_size = self.scaling.as_ref().map_or(0, |scaling| scaling.float.size);
        let float = Number::new(Kind::Float, self.seen.size.max(own_size));
        let mut bytes = Vec::with_capacity(new.bytes.len() / new.number.size * float.size);
        for (old, new) in self.changes(old, new) {
            let changed = new.map(|new| bits(float, value(self.seen, new)));
            push(float, changed.unwrap_or_else(|| self.unpacked(old, float)), &mut bytes);
        }
        Array::new(float, old.shape.clone(), bytes)
    }

    /// A new integer that readers take for missing. Integers have no NaN, so that may be meant.
    pub fn newly_missing(&self, old: &Array, new: &Array) -> Option<f64> {
        let can_be = self.seen == self.stored && self.seen.kind != Kind::Float;
        let mut changes = self.changes(old, new).take_while(|_| can_be).filter_map(|pair| pair.1);
        changes.find(|&new| self.is_missing(new)).map(|new| value(self.stored, new))
    }
}

/// The attributes that still hold when a variable becomes [plain](Packing::plain).
pub fn plain_attributes(variable: &NcVariable) -> Vec<NcAttribute> {
    let describes_packing = |name: &str| {
        SCALING.contains(&name)
            || MARKERS.contains(&name)
            || name == "_Unsigned"
            || limits_integers(variable, name)
    };
    variable.attributes.iter().filter(|it| !describes_packing(&it.name)).cloned().collect()
}
