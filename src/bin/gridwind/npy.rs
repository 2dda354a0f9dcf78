//! One array in NumPy's .npy format.

use std::io::{self, Read, Write};

use gridwind::ndarray::{ArrayD, ShapeBuilder};
use gridwind::{DType, Element};
use ndarray_npy::npy::header::{Header, Layout};

/// NumPy's own default limit.
const LONGEST_HEADER: usize = 10_000;
/// The header of a plain array has two. The parser for nested ones takes exponential time.
const MOST_BRACKETS: usize = 4;

/// An array of numbers in native byte order.
pub struct Npy {
    /// NumPy's code for the type, without the byte order: `f8`.
    code: String,
    fortran_order: bool,
    pub shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// An element type with its bytes in a file.
pub trait Encoded: Element {
    fn decode(bytes: &[u8]) -> Self;
    fn encode(self, bytes: &mut Vec<u8>);
}

impl Encoded for bool {
    fn decode(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }

    fn encode(self, bytes: &mut Vec<u8>) {
        bytes.push(self.into());
    }
}

macro_rules! impl_encoded {
    ($($number:ty),*) => {$(
        impl Encoded for $number {
            fn decode(bytes: &[u8]) -> Self {
                bytemuck::pod_read_unaligned(bytes)
            }

            fn encode(self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_ne_bytes());
            }
        }
    )*};
}

impl_encoded!(i8, i16, i32, i64, f32, f64);

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::npy::with_type!(
            $dtype, $T => $body; Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64
        )
    };
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $dtype {
            $(gridwind::DType::$variant => {
                type $T = $type;
                $body
            })*
            other => unreachable!("the command line is built with the library, and knows {other}"),
        }
    };
}
pub(crate) use with_type;

const CODES: [(&str, DType); 7] = [
    ("b1", DType::Bool),
    ("i1", DType::I8),
    ("i2", DType::I16),
    ("i4", DType::I32),
    ("i8", DType::I64),
    ("f4", DType::F32),
    ("f8", DType::F64),
];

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

/// The bytes of an array, if ndarray can address it. That limits empty arrays too.
fn byte_count(shape: &[usize], element_size: usize) -> Option<usize> {
    let bound = shape.iter().try_fold(element_size, |bytes, &n| bytes.checked_mul(n.max(1)))?;
    isize::try_from(bound).ok()?;
    Some(if shape.contains(&0) { 0 } else { bound })
}

impl Npy {
    /// Reads an entry that claims to have `length` bytes. `None` if it holds no plain numbers.
    ///
    /// Memory grows only as data really arrives, whatever the header says.
    pub fn read(mut entry: impl Read, length: u64) -> io::Result<Option<Self>> {
        let mut start = Vec::new();
        entry.by_ref().take(LONGEST_HEADER as u64).read_to_end(&mut start)?;
        let Some((header, header_length)) = header(&start)? else { return Ok(None) };
        let Header { type_descriptor, layout, shape } = header;
        let descriptor = type_descriptor.as_string().map_or("", String::as_str);
        let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
        let Some(Ok(size @ 1..)) = code.strip_prefix(['b', 'i', 'u', 'f']).map(str::parse) else {
            return Ok(None);
        };
        let Some(wanted) = byte_count(&shape, size) else {
            return Err(invalid(format!("its shape {shape:?} is impossibly large")));
        };
        let mismatch = |found| {
            invalid(format!("its shape {shape:?} needs {wanted} bytes, but it has {found}"))
        };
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
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(Some(Self { code: code.to_owned(), fortran_order: layout.is_fortran(), shape, bytes }))
    }

    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let order = if &self.code[1..] == "1" { '|' } else { NATIVE };
        let type_descriptor = format!("'{order}{}'", self.code).parse().map_err(invalid)?;
        let layout = if self.fortran_order { Layout::Fortran } else { Layout::Standard };
        let header = Header { type_descriptor, layout, shape: self.shape.clone() };
        header.write(&mut out).map_err(invalid)?;
        out.write_all(&self.bytes)
    }

    /// `None` if stencils have no such type.
    pub fn dtype(&self) -> Option<DType> {
        CODES.iter().find(|(code, _)| *code == self.code).map(|(_, dtype)| *dtype)
    }

    pub fn type_name(&self) -> String {
        let (letter, size) = self.code.split_at(1);
        let bits = size.parse::<u32>().unwrap_or(0).saturating_mul(8);
        match letter {
            "u" => format!("uint{bits}"),
            "i" => format!("int{bits}"),
            "f" => format!("float{bits}"),
            _ => "bool".to_owned(),
        }
    }

    /// `T` must be its [type](Self::dtype).
    pub fn to_array<T: Encoded>(&self) -> ArrayD<T> {
        let elements = self.bytes.chunks_exact(size_of::<T>()).map(T::decode).collect();
        ArrayD::from_shape_vec(self.shape.as_slice().set_f(self.fortran_order), elements)
            .expect("the length was checked against the shape")
    }

    pub fn from_array<T: Encoded>(array: &ArrayD<T>) -> Self {
        let mut bytes = Vec::with_capacity(array.len() * size_of::<T>());
        array.iter().for_each(|element| element.encode(&mut bytes));
        let code = CODES.iter().find(|(_, dtype)| *dtype == T::DTYPE).map_or("", |(code, _)| code);
        Self { code: code.to_owned(), fortran_order: false, shape: array.shape().to_vec(), bytes }
    }

    pub fn len_bytes(&self) -> u64 {
        self.bytes.len() as u64
    }
}
