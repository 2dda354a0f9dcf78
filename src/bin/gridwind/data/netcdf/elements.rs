//! NetCDF's types of numbers, and elements of any of them as bits in a `u64`.

use std::ops::RangeInclusive;

use bytemuck::{cast_slice, pod_read_unaligned};
use netcdf_reader::{NcAttrValue, NcType, NcVariable};

use crate::data::array::{Kind, Number};

/// With the bits that stand for an element that was never written.
const TYPES: [(NcType, Number, u64); 10] = [
    (NcType::Byte, Number::new(Kind::Signed, 1), 0x81),
    (NcType::Short, Number::new(Kind::Signed, 2), 0x8001),
    (NcType::Int, Number::new(Kind::Signed, 4), 0x8000_0001),
    (NcType::Int64, Number::new(Kind::Signed, 8), 0x8000_0000_0000_0002),
    (NcType::UByte, Number::new(Kind::Unsigned, 1), 0xff),
    (NcType::UShort, Number::new(Kind::Unsigned, 2), 0xffff),
    (NcType::UInt, Number::new(Kind::Unsigned, 4), 0xffff_ffff),
    (NcType::UInt64, Number::new(Kind::Unsigned, 8), 0xffff_ffff_ffff_fffe),
    (NcType::Float, Number::new(Kind::Float, 4), 0x7cf0_0000),
    (NcType::Double, Number::new(Kind::Float, 8), 0x479e_0000_0000_0000),
];

pub fn number_of(nc_type: &NcType) -> Option<Number> {
    TYPES.into_iter().find(|row| row.0 == *nc_type).map(|row| row.1)
}

pub fn nc_type_of(number: Number) -> Option<NcType> {
    TYPES.into_iter().find(|row| row.1 == number).map(|row| row.0)
}

pub fn default_fill(number: Number) -> u64 {
    TYPES.into_iter().find(|row| row.1 == number).map_or(0, |row| row.2)
}

/// The type and the native bytes of an attribute, if the classic formats can hold it.
pub fn attribute_bytes(value: &NcAttrValue) -> Option<(NcType, &[u8])> {
    Some(match value {
        NcAttrValue::Chars(text) => (NcType::Char, text.as_bytes()),
        NcAttrValue::Bytes(values) => (NcType::Byte, cast_slice(values)),
        NcAttrValue::Shorts(values) => (NcType::Short, cast_slice(values)),
        NcAttrValue::Ints(values) => (NcType::Int, cast_slice(values)),
        NcAttrValue::Int64s(values) => (NcType::Int64, cast_slice(values)),
        NcAttrValue::UBytes(values) => (NcType::UByte, cast_slice(values)),
        NcAttrValue::UShorts(values) => (NcType::UShort, cast_slice(values)),
        NcAttrValue::UInts(values) => (NcType::UInt, cast_slice(values)),
        NcAttrValue::UInt64s(values) => (NcType::UInt64, cast_slice(values)),
        NcAttrValue::Floats(values) => (NcType::Float, cast_slice(values)),
        NcAttrValue::Doubles(values) => (NcType::Double, cast_slice(values)),
        NcAttrValue::Strings(_) | NcAttrValue::UserDefined { .. } => return None,
    })
}

/// An attribute that holds a word, in lower case.
pub fn word(variable: &NcVariable, attribute: &str) -> Option<String> {
    Some(variable.attribute(attribute)?.value.as_string()?.trim().to_lowercase())
}

pub fn elements(number: Number, bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(number.size).map(|element| match element.len() {
        1 => element[0].into(),
        2 => pod_read_unaligned::<u16>(element).into(),
        4 => pod_read_unaligned::<u32>(element).into(),
        _ => pod_read_unaligned(element),
    })
}

pub fn push(number: Number, bits: u64, bytes: &mut Vec<u8>) {
    match number.size {
        1 => bytes.push(bits as u8),
        2 => bytes.extend_from_slice(&(bits as u16).to_ne_bytes()),
        4 => bytes.extend_from_slice(&(bits as u32).to_ne_bytes()),
        _ => bytes.extend_from_slice(&bits.to_ne_bytes()),
    }
}

pub fn value(number: Number, bits: u64) -> f64 {
    let unused = 64 - 8 * number.size;
    match number.kind {
        Kind::Float if number.size == 4 => f32::from_bits(bits as u32).into(),
        Kind::Float => f64::from_bits(bits),
        Kind::Signed => ((bits << unused) as i64 >> unused) as f64,
        Kind::Unsigned | Kind::Bool => bits as f64,
    }
}

/// The nearest float, or the low bits of an integer.
pub fn bits(number: Number, value: f64) -> u64 {
    match number.kind {
        Kind::Float if number.size == 4 => (value as f32).to_bits().into(),
        Kind::Float => value.to_bits(),
        _ => value as i128 as u64 & u64::MAX >> (64 - 8 * number.size),
    }
}

/// The finite values of a type.
pub fn range(number: Number) -> RangeInclusive<f64> {
    let count = 2f64.powi(8 * number.size as i32);
    match number.kind {
        Kind::Float if number.size == 4 => f32::MIN.into()..=f32::MAX.into(),
        Kind::Float => f64::MIN..=f64::MAX,
        Kind::Signed => -count / 2.0..=(count / 2.0).next_down().floor(),
        Kind::Unsigned | Kind::Bool => 0.0..=count.next_down().floor(),
    }
}
