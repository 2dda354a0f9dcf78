//! A whole stencil.

use index_vec::IndexSlice;

use super::diagnostic::Diagnostic;
use super::field::{ByScalar, Field, FieldId, Fields, Parameter, ScalarParameter};
use super::source::Span;
use super::stmt::{Block, Node};

#[derive(Debug)]
pub(crate) struct Stencil {
    pub name: String,
    pub span: Span,
    /// Each argument and each scalar once, in the order of the signature and of their ids.
    pub parameters: Vec<Parameter>,
    /// Those with the default `None`, in the same order. A call may leave them out if the stencil
    /// does not use them.
    pub defaults_to_none: Vec<Parameter>,
    /// The arguments, and then the temporaries.
    pub fields: Fields,
    pub scalars: ByScalar<ScalarParameter>,
    pub blocks: Vec<Block>,
    /// Arguments that must not be one storage: a function changes the first, and then reads at
    /// this place an expression of the second as it was before.
    pub distinct: Vec<([FieldId; 2], Span)>,
    /// Whether GT4Py's front end may make something else of its source.
    pub departs_from_gt4py: bool,
}

impl Stencil {
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        self.blocks.iter().for_each(|block| block.walk(visit));
    }

    pub fn arguments(&self) -> &IndexSlice<FieldId, [Field]> {
        &self.fields[..FieldId::new(self.fields.raw.partition_point(Field::is_argument))]
    }

    /// The error for an argument of a function, read at `span`, whose `field` has changed.
    pub fn stale_argument(&self, field: FieldId, span: Span) -> Diagnostic {
        let name = &self.fields[field].name;
        let message = format!(
            "this reads an argument at another point, but a function has changed `{name}` \
             since that argument was computed from it"
        );
        Diagnostic::error(span, message).note("assign the argument to a temporary, and pass that")
    }

    pub fn parameter_name(&self, parameter: Parameter) -> &str {
        match parameter {
            Parameter::Field(field) => &self.fields[field].name,
            Parameter::Scalar(scalar) => &self.scalars[scalar].name,
        }
    }
}
