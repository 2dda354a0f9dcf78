//! Expands `return polynomial(x, c0, c1, …);` to Horner's rule.

use super::declaration::Declaration;
use super::token::{f64_value, words_literal};

/// The expansion of a function that ends by returning a polynomial, or `None` for any other.
/// For `software` f64 the sum is formed in fixed point, by a second function with `fixed_` before
/// its name.
pub(super) fn expand(
    function: &Declaration,
    software: bool,
    fma: bool,
) -> Option<Vec<Declaration>> {
    let (head, call) = function.text().split_once("return polynomial(")?;
    let (arguments, tail) = call.split_once(");")?;
    let mut arguments = arguments.split(',').map(str::trim).filter(|argument| !argument.is_empty());
    let x = arguments.next()?;
    let highest = arguments.next_back()?;
    let others = arguments.rev();

    let with_body = |body: &str| function.with_text([head, body, tail].concat());
    if software {
        let fixed = format!("fixed_{}", function.name());
        let step = |c| format!("    sum = horner_step_f64(sum, x, {});\n", fixed_point(c));
        let (first, steps) = (fixed_point(highest), others.map(step).collect::<String>());
        let in_fixed_point = function.with_text(format!(
            "fn {fixed}(x: Fixed_f64) -> vec2<u32> {{\n    var sum = {first};\n{steps}    return sum;\n}}"
        ));
        let call = format!("return from_fixed_f64({fixed}(to_fixed_f64({x})));");
        return Some(vec![in_fixed_point, with_body(&call)]);
    }
    let step = |c| match fma {
        true => format!("    sum = fma(sum, {x}, {c});\n"),
        false => format!("    sum = sum * {x} + {c};\n"),
    };
    let steps: String = others.map(step).collect();
    Some(vec![with_body(&format!("var sum = {highest};\n{steps}    return sum;"))])
}

/// A coefficient in two's complement, with 62 bits after the point.
fn fixed_point(literal: &str) -> String {
    let value = f64_value(literal).expect("coefficients are f64 literals");
    let scaled = (value * (1u64 << 62) as f64).round() as i64;
    words_literal(scaled.cast_unsigned())
}
