//! Expands `return polynomial(x, c0, c1, …);` to Horner's rule.

use super::declaration::Declaration;
use super::token::{f64_value, words_literal};

/// The expansion of a function that ends by returning a polynomial, or `None` for any other.
/// For `software` f64 the sum is formed in fixed point.
pub(super) fn expand(function: &Declaration, software: bool) -> Option<Declaration> {
    let (head, call) = function.text().split_once("return polynomial(")?;
    let (arguments, tail) = call.split_once(");")?;
    let mut arguments = arguments.split(',').map(str::trim).filter(|argument| !argument.is_empty());
    let x = arguments.next()?;
    let highest = arguments.next_back()?;
    let others = arguments.rev();

    let mut lines = Vec::new();
    if software {
        lines.push(format!("let point = to_fixed_f64({x});"));
        lines.push(format!("var sum = {};", fixed_point(highest)));
        lines.extend(
            others.map(|c| format!("sum = horner_step_f64(sum, point, {});", fixed_point(c))),
        );
        lines.push("return from_fixed_f64(sum);".into());
    } else {
        lines.push(format!("var sum = {highest};"));
        lines.extend(others.map(|c| format!("sum = sum * {x} + {c};")));
        lines.push("return sum;".into());
    }
    Some(function.with_text([head, &lines.join("\n    "), tail].concat()))
}

/// A coefficient in two's complement, with 62 bits after the point.
fn fixed_point(literal: &str) -> String {
    let value = f64_value(literal).expect("coefficients are f64 literals");
    let scaled = (value * (1u64 << 62) as f64).round() as i64;
    words_literal(scaled.cast_unsigned())
}
