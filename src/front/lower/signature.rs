//! The parameters of a stencil.

use ruff_python_ast as ast;

use super::frame::Binding;
use super::halt::{Result, refuse, refuse_with};
use super::lowering::Lowering;
use crate::front::python::{Def, Value};
use crate::front::settings::Declared;
use crate::ir::{
    DType, Diagnostic, Expr, ExprKind, Field, Parameter, Role, Scalar, ScalarParameter,
};

/// The parameters of a definition, without the `self` of a method.
pub(super) fn parameters(def: Def<'_>) -> impl Iterator<Item = &ast::ParameterWithDefault> {
    let is_receiver =
        |p: &&ast::ParameterWithDefault| p.name() == "self" && p.annotation().is_none();
    def.ast.parameters.iter_non_variadic_params().skip_while(is_receiver)
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn signature(&mut self, def: Def<'a>) {
        let ast::Parameters { vararg, kwarg, .. } = &*def.ast.parameters;
        for variadic in vararg.iter().chain(kwarg) {
            let message = "a stencil cannot take `*` or `**` parameters";
            self.report(Diagnostic::error(self.span(&**variadic), message));
        }
        for parameter in parameters(def) {
            let binding = self.attempt(|this| this.parameter(def, parameter));
            self.frame_mut().names.insert(parameter.name(), binding.unwrap_or(Binding::Failed));
        }
    }

    pub(super) fn declared(
        &mut self,
        def: Def<'a>,
        parameter: &'a ast::ParameterWithDefault,
    ) -> Result<Declared> {
        let Some(annotation) = parameter.annotation() else {
            let name = parameter.name();
            let message = format!("the argument `{name}` has no type");
            let remedy = format!(
                "write `{name}: Field[np.float64]` for a field or `{name}: float` for a scalar"
            );
            return refuse_with(def.place.span(name), message, remedy);
        };
        let settings = self.frame().settings.clone();
        Ok(settings.declared(self.python, def.place, annotation, &())?)
    }

    /// The value of `default`, which stands in the signature of `def`.
    pub(super) fn default_value(
        &mut self,
        def: Def<'a>,
        default: &'a ast::Expr,
    ) -> Result<Value<'a>> {
        let value = self.python.eval(def.place, default, &());
        Ok(value.map_err(|failure| failure.needed_at(def.place.span(default)))?)
    }

    /// The default of a scalar parameter of a stencil.
    pub(super) fn default(
        &mut self,
        def: Def<'a>,
        parameter: &'a ast::ParameterWithDefault,
        dtype: DType,
    ) -> Result<Option<Scalar>> {
        let Some(default) = parameter.default() else { return Ok(None) };
        let value = self.default_value(def, default)?;
        let scalar = match value.plain() {
            Value::None => return Ok(None),
            Value::Bool(value) => Some(Scalar::from(*value)),
            Value::Int(value) => i64::try_from(*value).ok().map(Scalar::from),
            Value::Float(value) => Some(Scalar::from(*value)),
            Value::Typed(value) => Some(*value),
            _ => None,
        };
        if let Some(scalar) = scalar.and_then(|scalar| scalar.passed_as(dtype)) {
            return Ok(Some(scalar));
        }
        let (name, found) = (parameter.name(), value.describe());
        let message = format!("the default of `{name}` is {found}, which does not fit {dtype}");
        refuse(def.place.span(default), message)
    }

    fn parameter(
        &mut self,
        def: Def<'a>,
        parameter: &'a ast::ParameterWithDefault,
    ) -> Result<Binding> {
        let (name, span) = (parameter.name().to_string(), self.span(parameter.name()));
        if self.frame().names.contains_key(name.as_str()) {
            return refuse(span, format!("there are two arguments `{name}`"));
        }
        let (added, binding) = match self.declared(def, parameter)? {
            Declared::Field { dtype, axes, data_shape } => {
                let role = Role::Argument;
                let plain = Field::internal(&name, dtype, span);
                let id = self.add_field(Field { axes, data_shape, role, ..plain });
                (Parameter::Field(id), Binding::field(id))
            }
            Declared::Scalar(dtype) => {
                let default = self.default(def, parameter, dtype)?;
                let id = self.stencil.scalars.push(ScalarParameter { name, dtype, default, span });
                let value = Expr { kind: ExprKind::Scalar(id), dtype, span };
                (Parameter::Scalar(id), Binding::Uniform(value))
            }
        };
        self.stencil.parameters.push(added);
        if let Some(default) = parameter.default()
            && let Ok(Value::None) = self.default_value(def, default)
        {
            self.stencil.defaults_to_none.push(added);
        }
        Ok(binding)
    }
}
