//! Assignment, and functions of elements.

use smallvec::SmallVec;

use super::function::{Domain, Elementwise};
use super::promotion::{Value, common_shape, common_type, kind, spelled};
use crate::ir::{DType, ErrorKind, Result, Term};
use crate::runtime::{Array, Input, Launch, Strided};

impl Array {
    pub fn check_writable(&self) -> Result<()> {
        match self.place.is_broadcast() {
            true => {
                ErrorKind::Storage.refuse(format!("{self:?} is broadcast, so it cannot be written"))
            }
            false => Ok(()),
        }
    }

    /// Its place, without the leading dimensions of size 1 that `shape` lacks.
    pub(super) fn fitted(&self, shape: &[usize]) -> Result<Strided> {
        let spare = self.place.rank().saturating_sub(shape.len());
        let spare = self.shape()[..spare].iter().take_while(|&&size| size == 1).count();
        let place = self.place.select(spare..self.place.rank());
        if place.broadcasts_to(shape) { Ok(place) } else { misfit(self.shape(), shape) }
    }
}

fn misfit<T>(from: &[usize], to: &[usize]) -> Result<T> {
    ErrorKind::Storage.refuse(format!(
        "the shape {} does not broadcast to {}",
        spelled(from),
        spelled(to)
    ))
}

/// Converts any type.
pub(crate) fn assign(target: &Array, value: Value) -> Result<()> {
    target.check_writable()?;
    let source = match value {
        Value::Array(source) => source,
        Value::Typed(number) | Value::Number(number) => {
            return target.assign(Value::Number(number).input(target.dtype())?);
        }
    };
    // Python ends `a[i] += b` with this.
    if source.shares_allocation(target) && source.place.is(&target.place) {
        return Ok(());
    } else if source.place.broadcasts_to(target.shape()) {
        return target.assign(Input::Elements(source));
    }
    target.assign(Input::Elements(&source.view(source.fitted(target.shape())?)))
}

/// A function with operands that suit it.
struct Application<'a> {
    function: Elementwise,
    computed: DType,
    inputs: SmallVec<[Input<'a>; 3]>,
}

impl<'a> Application<'a> {
    fn new(mut function: Elementwise, mut values: &[Value<'a>]) -> Result<Self> {
        let (name, arity, domain) = (function.name(), function.arity(), function.domain());
        if values.len() != arity {
            return ErrorKind::Storage
                .refuse(format!("`{name}` takes {arity} operands, not {}", values.len()));
        }
        let conditions = usize::from(domain == Domain::Choice);
        let common = common_type(&values[conditions..]);
        let Some(mut computed) = domain.compute_type(common) else {
            return ErrorKind::Storage.refuse(format!("`{name}` does not take {common}"));
        };
        if domain == Domain::Test && values.iter().any(|value| value.overflows(computed)) {
            computed = DType::I64;
        }
        if let (Elementwise::Pow, &[_, Value::Number(exponent) | Value::Typed(exponent)]) =
            (function, values)
        {
            if exponent.float() == 2.0 && common == common_type(&values[..1]) {
                (function, values) = (Elementwise::Square, &values[..1]);
            } else if exponent.float() < 0.0 && computed.is_integer() {
                return ErrorKind::Storage
                    .refuse(format!("integers have no power {exponent}; convert them to floats"));
            }
        }
        let input = |(at, value): (usize, &Value<'a>)| {
            value.input(if at < conditions { DType::Bool } else { computed })
        };
        let inputs = values.iter().enumerate().map(input).collect::<Result<_>>()?;
        Ok(Self { function, computed, inputs })
    }

    fn result_type(&self) -> DType {
        self.function.domain().result_type(self.computed)
    }

    fn run(&self, target: &Array) -> Result<()> {
        let Self { function, computed, inputs } = self;
        let launch = Launch { dtype: *computed, ..Launch::new(function.name(), target, inputs) };
        launch.run(|formula, terms| {
            let mut operands: Vec<Term> = terms.iter().map(|term| term.cast(*computed)).collect();
            if function.domain() == Domain::Choice {
                operands[0] = terms[0].cast(DType::Bool);
            }
            formula.value = function.term(&operands).cast(target.dtype());
        })
    }
}

/// The result lies in memory as its largest operand does.
pub(crate) fn compute(function: Elementwise, values: &[Value]) -> Result<Array> {
    let application = Application::new(function, values)?;
    let arrays = values.iter().filter_map(|value| value.array());
    let shape = common_shape(arrays.clone(), ErrorKind::Storage)?;
    let Some(model) = arrays.rev().max_by_key(|array| array.place.len()) else {
        return ErrorKind::Storage
            .refuse(format!("`{}` needs an array among its operands", function.name()));
    };
    let order = model.place.broadcast(&shape).order();
    let result = Array::new(model.device(), application.result_type(), &shape, order.into_iter())?;
    application.run(&result).map(|()| result)
}

/// The result may be narrowed, but not to another kind.
pub(crate) fn compute_into(target: &Array, function: Elementwise, values: &[Value]) -> Result<()> {
    let application = Application::new(function, values)?;
    let (name, from, to) = (function.name(), application.result_type(), target.dtype());
    if kind(from) > kind(to) {
        return ErrorKind::Storage
            .refuse(format!("`{name}` gives {from} here, which an array of {to} cannot take"));
    }
    let mut arrays = values.iter().filter_map(|value| value.array());
    if let Some(array) = arrays.find(|array| !array.place.broadcasts_to(target.shape())) {
        return misfit(array.shape(), target.shape());
    }
    target.check_writable()?;
    application.run(target)
}
