//! What a stencil declares: fields and scalar parameters.

use index_vec::IndexVec;

use super::axes::Axes;
use super::scalar::{DType, Scalar};
use super::source::Span;

index_vec::define_index_type! {
    /// Arguments come before temporaries.
    pub(crate) struct FieldId = u32;
    DISPLAY_FORMAT = "{}";
}

index_vec::define_index_type! {
    pub(crate) struct ScalarId = u32;
    DISPLAY_FORMAT = "{}";
}

/// One for each field, or for each argument.
pub(crate) type ByField<T> = IndexVec<FieldId, T>;
pub(crate) type ByScalar<T> = IndexVec<ScalarId, T>;
pub(crate) type Fields = ByField<Field>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameter {
    Field(FieldId),
    Scalar(ScalarId),
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub dtype: DType,
    /// A temporary has I and J.
    pub axes: Axes,
    /// No size is 0.
    pub data_shape: Vec<usize>,
    pub role: Role,
    pub provenance: Provenance,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Argument,
    /// A temporary that the user named.
    Temporary,
    /// A temporary of the compiler's own: a mask, an argument of a function, a snapshot.
    Internal,
    /// A temporary that the runtime keeps in a storage, and passes like an argument.
    Stored,
}

/// The code for which a field was declared, from the nearest to what the stencil says to the furthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Provenance {
    Stencil,
    Function,
    /// It also runs where its result is not wanted, as the `f` of `f(x) if c else y` does.
    Speculation,
    /// It evaluates something again, for another point.
    Repetition,
}

impl Field {
    pub fn internal(name: &str, dtype: DType, span: Span) -> Self {
        let (axes, role, provenance) = (Axes::IJK, Role::Internal, Provenance::Stencil);
        Self { name: name.to_owned(), dtype, axes, data_shape: Vec::new(), role, provenance, span }
    }

    pub fn is_argument(&self) -> bool {
        matches!(self.role, Role::Argument | Role::Stored)
    }

    /// What arguments have in common that one storage can be passed for.
    pub fn storage_type(&self) -> (DType, Axes, &[usize]) {
        (self.dtype, self.axes, &self.data_shape)
    }

    /// The number of values at each point.
    pub fn components(&self) -> usize {
        self.data_shape.iter().product()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ScalarParameter {
    pub name: String,
    pub dtype: DType,
    /// Of type `dtype`.
    pub default: Option<Scalar>,
    pub span: Span,
}
