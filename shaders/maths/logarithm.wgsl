// Logarithms and the inverse hyperbolic functions.

// a / b to about the last bit, for a b between 1 and 4 and an a below 4.
fn modest_quotient_real(a: real, b: real) -> real {
    return a / b;
}

// Splits x into a value between sqrt(1/2) and sqrt(2) and an exponent, and takes the value's log:
// log(1 + f) = 2 atanh(s) with s = f / (2 + f). As 2s = f - s f, the exact f leads the sum.
@ordinary
fn split_log_real(x: real) -> Scaled_real {
    let parts = normalize_real(x, 0.70710678);
    let f = keep_real(parts.value - 1.0);
    let s = modest_quotient_real(f, 2.0 + f);
    let z = s * s;
    return Scaled_real(f - s * (f - z * log_series_real(z)), parts.exponent);
}

// The logarithm of x, given what it is if x is positive and finite.
fn finish_log_real(x: real, ordinary: real) -> real {
    let signed = select(select(x, ordinary, isfinite_real(x)), nan_real(), is_negative_real(x));
    return select(signed, -infinity_real(), is_zero_real(x));
}

@ordinary
fn finite_log_real(x: real) -> real {
    let parts = split_log_real(x);
    let n = real(parts.exponent);
    let rest = keep_real(mad_real(n, LN_2_LO_real, parts.value));
    return mad_real(n, LN_2_HI_real, rest);
}

fn log_real(x: real) -> real {
    return finish_log_real(x, finite_log_real(x));
}

@ordinary
fn log10_real(x: real) -> real {
    let parts = split_log_real(x);
    let n = real(parts.exponent);
    let rest = keep_real(parts.value * LOG10_E_real + n * LOG10_2_LO_real);
    return finish_log_real(x, n * LOG10_2_HI_real + rest);
}

// log |x| to about ten more bits than a float has, for a finite x other than 0. The high part is
// an upper half.
//
// Measuring from the nearest c = 2^(n/4) makes log(m / c) = 2 atanh(t / 2) so short a series that
// only its first term, t = 2 (m - c) / (m + c), needs the extra bits.
@ordinary
fn precise_log_real(x: real) -> Pair_real {
    let parts = normalize_real(x, 0.917);
    let m = parts.value;
    let past = vec3(!within_real(m, 1.0905), !within_real(m, 1.2968), !within_real(m, 1.5422));
    let n = real(4 * parts.exponent + i32(past.x) + i32(past.y) + i32(past.z));
    let c = pick_real(past, 1.0, CENTRE_1_real, CENTRE_2_real, CENTRE_3_real);
    let c_error = pick_real(
        past,
        0.0,
        CENTRE_1_LOG_ERROR_real,
        CENTRE_2_LOG_ERROR_real,
        CENTRE_3_LOG_ERROR_real,
    );

    let difference = 2.0 * keep_real(m - c);
    let sum = m + c;
    let sum_hi = upper_half_real(sum);
    let sum_lo = m - keep_real(sum_hi - c);
    let inverse = modest_quotient_real(1.0, sum);
    let t_hi = upper_half_real(difference * inverse);
    let remainder = keep_real(mad_real(-t_hi, sum_hi, difference));
    let t_lo = mad_real(-t_hi, keep_real(sum_lo), remainder) * inverse;

    let t = t_hi + t_lo;
    let z = t * t;
    let base = n * QUARTER_LN_2_HI_real;
    let tail = t_lo + mad_real(n, QUARTER_LN_2_LO_real, c_error);
    let rest = mad_real(t * z, precise_log_series_real(z), tail);
    let hi = upper_half_real(base + t_hi + rest);
    return Pair_real(hi, keep_real(keep_real(base - hi) + t_hi) + rest);
}

// The value after as many of the rising thresholds as have been passed.
fn pick_real(past: vec3<bool>, a: real, b: real, c: real, d: real) -> real {
    return select(select(a, b, past.x), select(c, d, past.z), past.y);
}

// log(1 + x), corrected for what the sum rounds away.
fn log1p_real(x: real) -> real {
    let sum = keep_real(1.0 + x);
    let lost = x - keep_real(sum - 1.0);
    return log_real(sum) + select(0.0, lost / sum, within_real(x, 1e18));
}

// Far out, both asinh x and acosh x are log 2x, and the square would overflow.
fn asinh_real(x: real) -> real {
    let near = within_real(x, 1e18);
    let z = x * x;
    let above_one = abs(x) + select(0.0, z / (1.0 + sqrt(1.0 + z)), near);
    return copy_sign_real(log1p_real(above_one) + select(LN_2_real, 0.0, near), x);
}

fn acosh_real(x: real) -> real {
    let near = within_real(x, 1e18);
    let t = keep_real(x - 1.0);
    let above_one = t + select(0.0, sqrt(t * t + 2.0 * t), near);
    let result = log1p_real(above_one) + select(LN_2_real, 0.0, near);
    return select(result, nan_real(), is_negative_real(t));
}

// (1 + a) / (1 - a) = 1 + 2 (a + a^2 / (1 - a)), which keeps the digits of a small a.
fn atanh_real(x: real) -> real {
    let a = abs(x);
    let result = copy_sign_real(0.5 * log1p_real(2.0 * (a + a * a / (1.0 - a))), x);
    return select(nan_real(), result, le_real(a, 1.0));
}
