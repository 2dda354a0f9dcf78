//! The functions of floats that arrays have and stencils lack, in terms of those that both have.
//! They count on strict floats.

use std::f64::consts::{FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2};

use crate::ir::{DType, Math, Op, Term, Whole};

/// The bits of the significand that are stored, and the bias of the exponent.
fn format(x: &Term) -> (i32, i32) {
    if x.dtype == DType::F32 { (23, 127) } else { (52, 1023) }
}

pub(super) fn signbit(x: &Term) -> Term {
    let bits = x.reinterpreted();
    bits.lt(&bits.like(0))
}

pub(super) fn copysign(magnitude: &Term, x: &Term) -> Term {
    let sign = x.reinterpreted().whole(Whole::Xor, &x.abs().reinterpreted());
    magnitude.abs().reinterpreted().whole(Whole::Or, &sign).reinterpreted()
}

pub(super) fn nextafter(x: &Term, toward: &Term) -> Term {
    let bits = x.reinterpreted();
    let grows = x.lt(toward).compare(Op::NotEqual, &signbit(x));
    let next = (&bits + grows.select(&bits.like(1), &bits.like(-1))).reinterpreted();
    let next = x.is(0).select(&copysign(&bits.like(1).reinterpreted(), toward), &next);
    let is_nan = x.test(Op::IsNan) | toward.test(Op::IsNan);
    is_nan.select(&(x + toward), &x.eq(toward).select(toward, &next))
}

pub(super) fn atan2(y: &Term, x: &Term) -> Term {
    let angle = (y.abs() / x.abs()).math(Math::Atan);
    let angle = (y.test(Op::IsInf) & x.test(Op::IsInf)).select(&x.like(FRAC_PI_4), &angle);
    let angle = (y.is(0) & x.is(0)).select(&x.like(0), &angle);
    copysign(&signbit(x).select(&(x.like(PI) - &angle), &angle), y)
}

/// Powers of two bring the squares into range without rounding.
pub(super) fn hypot(a: &Term, b: &Term) -> Term {
    let (largest, (_, bias)) = (a.abs().with(Op::Max, &b.abs()), format(a));
    let power = |share: f64| a.like((f64::from(bias) * share).round().exp2());
    let scale = power(0.4).lt(&largest).select(&power(-0.7), &a.like(1));
    let scale = largest.lt(&power(-0.3)).select(&power(0.7), &scale);
    let [x, y] = [a, b].map(|side| side * &scale);
    let length = (&x * &x + &y * &y).math(Math::Sqrt) / scale;
    (a.test(Op::IsInf) | b.test(Op::IsInf)).select(&a.like(f64::INFINITY), &length)
}

/// By Kahan's way, in which the rounding of `1 + x` cancels.
pub(super) fn log1p(x: &Term) -> Term {
    let sum = x.like(1) + x;
    let corrected = sum.math(Math::Log) * (x / (&sum - x.like(1)));
    (sum.is(1) | sum.is(f64::INFINITY)).select(x, &corrected)
}

/// The same, for the rounding of `exp(x)`. Away from 0 that does no harm.
pub(super) fn expm1(x: &Term) -> Term {
    let power = x.math(Math::Exp);
    let plain = &power - x.like(1);
    let corrected = power.is(1).select(x, &(&plain * (x / power.math(Math::Log))));
    x.abs().lt(&x.like(1)).select(&corrected, &plain)
}

/// Exact for powers of two.
pub(super) fn log2(x: &Term) -> Term {
    let (digits, bias) = format(x);
    let is_tiny = x.lt(&x.like(f64::from(1 - bias).exp2()));
    let bits = is_tiny.select(&(x * x.like(f64::from(digits).exp2())), x).reinterpreted();
    let lowest = x.like(SQRT_2 / 2.0).reinterpreted();
    let exponent = (&bits - lowest).whole(Whole::ShiftRight, &bits.like(digits));
    let significand =
        (&bits - exponent.whole(Whole::ShiftLeft, &bits.like(digits))).reinterpreted();
    let whole = exponent.cast(x.dtype) - is_tiny.select(&x.like(digits), &x.like(0));
    let is_ordinary = x.like(0).lt(x) & x.test(Op::IsFinite);
    let logarithm = is_ordinary.select(&significand, x).math(Math::Log) * x.like(LOG2_E);
    is_ordinary.select(&whole, &x.like(0)) + logarithm
}

pub(super) fn logaddexp(a: &Term, b: &Term) -> Term {
    let rest = log1p(&(-&(a - b).abs()).math(Math::Exp));
    a.with(Op::Max, b) + a.eq(b).select(&a.like(LN_2), &rest)
}

/// So that `a` is this times `b`, plus `a % b`.
pub(super) fn floor_divide(a: &Term, b: &Term) -> Term {
    let (plain, truncated) = (a / b, copysign(&a.abs().with(Op::Mod, &b.abs()), a));
    let was_raised = !truncated.is(0) & signbit(a).compare(Op::NotEqual, &signbit(b));
    let near = (a - &truncated) / b - was_raised.cast(a.dtype);
    let floor = near.math(Math::Floor);
    let whole = &floor + a.like(0.5).lt(&(&near - &floor)).cast(a.dtype);
    b.is(0).select(&plain, &whole.is(0).select(&copysign(&whole, &plain), &whole))
}
