//! Runs a [`Formula`] on arrays.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::Array;
use super::device::Recipe;
use super::nest::{Nest, Walk};
use super::strided::Strided;
use crate::ir::{ByField, DType, Error, ErrorKind, Formula, Result, Scalar, Term, TermKind};

/// The least and the greatest distance in elements by which a formula may shift a position.
pub(crate) type Shifts = RangeInclusive<isize>;

/// What a formula gets a term for. Each broadcasts to the shape of the target.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Scalar(Scalar),
    /// It is read before anything is written.
    Elements(&'a Array),
    /// Its term is for [shifting](Term::shifted). The formula sees what it writes there, or not.
    Table(&'a Array, &'a Shifts),
    /// All fit an `int32`.
    Positions(&'a Strided),
}

#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    /// With the types, this tells the formula from all others.
    pub name: &'static str,
    /// One more type that the formula may depend on.
    pub dtype: DType,
    pub target: &'a Array,
    pub inputs: &'a [Input<'a>],
    /// For a formula that shifts its target.
    pub shifts: Option<&'a Shifts>,
    /// Whether the last dimension is that of a series. It has 1 to [`Formula::MOST_STEPS`] steps.
    pub has_series: bool,
}

impl Input<'_> {
    fn array(&self) -> Option<&Array> {
        match self {
            Self::Elements(array) | Self::Table(array, _) => Some(array),
            Self::Scalar(_) | Self::Positions(_) => None,
        }
    }

    /// Not 0.
    fn code(&self) -> u8 {
        match self {
            Self::Scalar(value) => 0x10 | value.dtype() as u8,
            Self::Elements(array) | Self::Table(array, _) => 0x20 | array.dtype() as u8,
            Self::Positions(_) => 0x30,
        }
    }
}

impl Array {
    /// Converts as a cast does.
    pub fn assign(&self, source: Input) -> Result<()> {
        Launch::new("assign", self, &[source]).run(|_, _| {})
    }

    /// With the same order in memory.
    pub fn copy(&self, dtype: DType) -> Result<Self> {
        let copy = self.like(dtype)?;
        copy.assign(Input::Elements(self)).map(|()| copy)
    }
}

impl<'a> Launch<'a> {
    pub fn new(name: &'static str, target: &'a Array, inputs: &'a [Input<'a>]) -> Self {
        Self { name, dtype: target.dtype(), target, inputs, shifts: None, has_series: false }
    }

    /// `write` is given a formula that stores the first input, and the term of each. It completes
    /// that, unless the device has it already.
    pub fn run(&self, write: impl FnOnce(&mut Formula, &[Term])) -> Result<()> {
        let Self { name, dtype, target, inputs, .. } = *self;
        let mut devices = inputs.iter().filter_map(Input::array).map(Array::device);
        if let Some(other) = devices.find(|&device| device != target.device()) {
            let message = format!("the arrays are on two devices: {} and {other}", target.device());
            return Err(Error::new(ErrorKind::WrongDevice, message));
        } else if target.place.is_empty() {
            return Ok(());
        }
        let endangered = inputs.iter().enumerate().find_map(|(at, input)| match input {
            Input::Elements(array) if self.may_overwrite(array) => Some((at, array)),
            _ => None,
        });
        if let Some((at, array)) = endangered {
            let (copy, mut inputs) = (array.copy(array.dtype())?, inputs.to_vec());
            inputs[at] = Input::Elements(&copy);
            return Launch { inputs: &inputs, ..*self }.run(write);
        }

        let codes = inputs.iter().fold(0, |codes, input| codes << 8 | u64::from(input.code()));
        let recipe = Recipe { name, dtypes: [dtype, target.dtype()], inputs: codes };
        let executable = target.device().formula(recipe, || self.formula(write))?;
        let (mut walks, mut scalars) = (SmallVec::<[_; 5]>::new(), SmallVec::<[_; 4]>::new());
        walks.push(Walk::over(target, self.shifts));
        for input in inputs {
            match *input {
                Input::Scalar(value) => scalars.push(value),
                Input::Elements(array) => walks.push(Walk::over(array, None)),
                Input::Table(array, shifts) => walks.push(Walk::over(array, Some(shifts))),
                Input::Positions(place) => walks.push(Walk::of_positions(place)),
            }
        }
        let outcome = Nest::new(&walks, self.has_series).run(&executable, &walks, &scalars);
        target.allocation.mark_written();
        outcome
    }

    /// Whether a point may write what another reads of `input`.
    fn may_overwrite(&self, input: &Array) -> bool {
        let (target, place) = (self.target, &input.place);
        let meets =
            || !place.broadcast(target.shape()).is(&target.place) && place.overlaps(&target.place);
        input.shares_allocation(target) && (self.shifts.is_some() || meets())
    }

    fn formula(&self, write: impl FnOnce(&mut Formula, &[Term])) -> Formula {
        let (name, dtype) = (self.name, self.target.dtype());
        let (mut walks, mut scalars) = (ByField::from_iter([Some(dtype)]), Vec::new());
        let term = |input: &Input| match *input {
            Input::Scalar(value) => {
                scalars.push(value.dtype());
                Term::new(TermKind::Scalar(scalars.len() - 1), value.dtype())
            }
            Input::Elements(array) | Input::Table(array, _) => {
                Term::new(TermKind::Element(walks.push(Some(array.dtype())), None), array.dtype())
            }
            Input::Positions(_) => Term::new(TermKind::Position(walks.push(None)), DType::I32),
        };
        let terms: Vec<_> = self.inputs.iter().map(term).collect();
        let value = terms[0].cast(dtype);
        let mut formula =
            Formula { name, walks, scalars, value, shift: None, condition: None, series: None };
        write(&mut formula, &terms);
        formula
    }
}
