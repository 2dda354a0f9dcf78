//! One array in NumPy's .npy format.

use std::io::{self, Read, Write};

use ndarray_npy::npy::header::{Header, Layout};

use super::array::{Array, Kind, Number};

/// NumPy's own default limit.
const LONGEST_HEADER: usize = 10_000;
/// The header of a plain array has two. The parser for nested ones takes exponential time.
const MOST_BRACKETS: usize = 4;

const LETTERS: [(Kind, char); 4] =
    [(Kind::Bool, 'b'), (Kind::Signed, 'i'), (Kind::Unsigned, 'u'), (Kind::Float, 'f')];
const NATIVE: char = if cfg!(target_endian = "big") { '>' } else { '<' };

fn invalid(message: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

/// The header at the start of an entry and its length, unless it describes records.
fn header(start: &[u8]) -> io::Result<Option<(Header, usize)>> {
    let (before, declared) = match start.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, a, b, ..]) => (10, u16::from_le_bytes([a, b]) as usize),
        Some(&[_, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(invalid("it is not an .npy array")),
    };
    let Some(text) = start[before..].get(..declared) else {
        return Err(invalid("its header is cut off or too long"));
    };
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
        return Ok(None);
    }
    match Header::from_reader(&mut &*start) {
        Ok(header) => Ok(Some((header, before + declared))),
        Err(error) => Err(invalid(format!("its header is damaged: {error}"))),
    }
}

/// The type that a descriptor such as `<f8` names.
fn number(descriptor: &str) -> Option<Number> {
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    LETTERS.iter().find_map(|&(kind, letter)| {
        let size = code.strip_prefix(letter)?.parse().ok().filter(|&size| size > 0)?;
        Some(Number::new(kind, size))
    })
}

/// Reads an entry that claims to have `length` bytes. `None` if it holds no plain numbers.
///
/// Memory grows only as data really arrives, whatever the header says.
pub fn read(mut entry: impl Read, length: u64) -> io::Result<Option<Array>> {
    let mut start = Vec::new();
    entry.by_ref().take(LONGEST_HEADER as u64).read_to_end(&mut start)?;
    let Some((header, header_length)) = header(&start)? else { return Ok(None) };
    let Header { type_descriptor, layout, shape } = header;
    let descriptor = type_descriptor.as_string().map_or("", String::as_str);
    let Some(number) = number(descriptor) else { return Ok(None) };
    let Some(wanted) = number.bytes_for(&shape) else {
        return Err(invalid(format!("its shape {shape:?} is impossibly large")));
    };
    let mismatch =
        |found| invalid(format!("its shape {shape:?} needs {wanted} bytes, but it has {found}"));
    let claimed = length.saturating_sub(header_length as u64);
    if claimed != wanted as u64 {
        return Err(mismatch(claimed));
    }
    let mut bytes = start.split_off(header_length);
    // One more, so that the reader reaches the end and checks the checksum.
    entry.take(claimed + 1).read_to_end(&mut bytes)?;
    if bytes.len() != wanted {
        return Err(mismatch(bytes.len() as u64));
    }
    if descriptor.starts_with(['<', '>']) && !descriptor.starts_with(NATIVE) {
        number.swap_bytes(&mut bytes);
    }
    Ok(Some(Array { number, shape, fortran_order: layout.is_fortran(), bytes }))
}

pub fn write(array: &Array, mut out: impl Write) -> io::Result<()> {
    let Number { kind, size } = array.number;
    let order = if size == 1 { '|' } else { NATIVE };
    let (_, letter) = LETTERS.iter().find(|(known, _)| *known == kind).expect("each has a letter");
    let type_descriptor = format!("'{order}{letter}{size}'").parse().map_err(invalid)?;
    let layout = if array.fortran_order { Layout::Fortran } else { Layout::Standard };
    let header = Header { type_descriptor, layout, shape: array.shape.clone() };
    header.write(&mut out).map_err(invalid)?;
    out.write_all(&array.bytes)
}
