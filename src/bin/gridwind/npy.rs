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

impl_encoded!(i8, i16, i32, i64, f32, f64);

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
use impl_encoded;

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::npy::with_type!($dtype, $T => $body; Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64)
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

impl Npy {
    /// Reads an entry that claims to have `length` bytes. `None` if it holds no plain numbers.
    ///
    /// Memory grows only as data really arrives, whatever the header says.
    pub fn read(mut entry: impl Read, length: u64) -> io::Result<Option<Self>> {
        let mut start = Vec::new();
        entry.by_ref().take(LONGEST_HEADER as u64).read_to_end(&mut start)?;
        let (declared, before) = match *start.as_slice() {
            [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, ..] => {
                (u16::from_le_bytes([a, b]) as usize, 10)
            }
            [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d, ..] => {
                (u32::from_le_bytes([a, b, c, d]) as usize, 12)
            }
            _ => return Err(invalid("it is not an .npy array")),
        };
        let text = start[before..]
            .get(..declared)
            .ok_or_else(|| invalid("its header is cut off or too long"))?;
        if text.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
            return Ok(None);
        }
        let mut rest = start.as_slice();
        let Header { type_descriptor, layout, shape } = Header::from_reader(&mut rest)
            .map_err(|error| invalid(format!("its header is damaged: {error}")))?;
        let descriptor = type_descriptor.as_string().map_or("", String::as_str);
        let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
        let Some(size) = code
            .strip_prefix(['b', 'i', 'u', 'f'])
            .and_then(|size| size.parse::<usize>().ok())
            .filter(|&size| size > 0)
        else {
            return Ok(None);
        };

        let too_many = || invalid(format!("its shape {shape:?} is impossibly large"));
        shape
            .iter()
            .try_fold(size, |bytes, &n| {
                bytes.checked_mul(n.max(1)).filter(|&bytes| bytes <= isize::MAX as usize)
            })
            .ok_or_else(too_many)?;
        let wanted = shape.iter().product::<usize>() * size;
        let mismatch = |found| {
            invalid(format!("its shape {shape:?} needs {wanted} bytes, but it has {found}"))
        };
        let claimed = length.saturating_sub((before + declared) as u64);
        if claimed != wanted as u64 {
            return Err(mismatch(claimed));
        }
        let mut bytes = rest.to_vec();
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
        Header { type_descriptor, layout, shape: self.shape.clone() }
            .write(&mut out)
            .map_err(invalid)?;
        out.write_all(&self.bytes)
    }

    /// `None` if stencils have no such type.
    pub fn dtype(&self) -> Option<DType> {
        CODES.iter().find(|(code, _)| *code == self.code).map(|(_, dtype)| *dtype)
    }

    pub fn type_name(&self) -> String {
        let kind = [("u", "uint"), ("f", "float"), ("i", "int")]
            .into_iter()
            .find(|(letter, _)| self.code.starts_with(letter));
        let bits = self.code[1..].parse::<u32>().unwrap_or(0).saturating_mul(8);
        kind.map_or_else(|| "bool".to_owned(), |(_, name)| format!("{name}{bits}"))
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
