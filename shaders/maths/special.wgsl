// The error functions and the gamma function.

// erf x for |x| < 7/8.
fn small_erf_real(x: real) -> real {
    return x * keep_real(1.0 + erf_series_real(x * x));
}

// erfc |x| for |x| >= 1/2. The exponential would magnify the rounding of x^2, hence the pair.
fn large_erfc_real(x: real) -> real {
    let a = abs(x);
    let hi = upper_half_real(a);
    let exponent = pair_product_real(Pair_real(hi, a - hi), -a);
    let e = exponential_real(exponent);

    // (1 + p) (1 + excess), with the 1 added last.
    let p = erfc_series_real((a - 3.0) / (a + 3.0));
    let numerator = 1.0 + keep_real(e.excess + (p + p * e.excess));
    let ordinary = scale_real(numerator / (1.0 + 2.0 * a), e.exponent);
    return select(select(0.0, x, isnan_real(x)), ordinary, within_real(x, ERFC_LIMIT_real));
}

// From here on erfc rounds to zero.
const ERFC_LIMIT_f32: f32 = 10.25f;
const ERFC_LIMIT_f64: f64 = 27.5lf;

fn erf_real(x: real) -> real {
    let small = within_real(x, 0.875);
    return copy_sign_real(select(1.0 - large_erfc_real(x), small_erf_real(x), small), x);
}

fn erfc_real(x: real) -> real {
    let tail = large_erfc_real(x);
    let large = select(tail, 2.0 - tail, is_negative_real(x));
    return select(large, 1.0 - small_erf_real(x), within_real(x, 0.5));
}

// One factor of a falling product, or 1 once the product has come down to 1.5 or below.
@ordinary
fn falling_factor_real(a: real, whole: real, i: real) -> real {
    return select(1.0, a - i, within_real(i, whole));
}

// a! for 0 <= a < 7.5, by recurrence from the whole number nearest to a.
@ordinary
fn small_factorial_real(a: real, whole: real) -> real {
    let product = falling_factor_real(a, whole, 0.0) * falling_factor_real(a, whole, 1.0)
        * falling_factor_real(a, whole, 2.0) * falling_factor_real(a, whole, 3.0)
        * falling_factor_real(a, whole, 4.0) * falling_factor_real(a, whole, 5.0)
        * falling_factor_real(a, whole, 6.0);
    let f = a - whole;
    return product / (1.0 + f * factorial_series_real(f));
}

// a! for a >= 7.5, by Stirling's series. It stays scaled because its reciprocal outlasts it.
@ordinary
fn large_factorial_real(a: real) -> Scaled_real {
    let log_a = precise_log_real(a);
    let power = pair_product_real(Pair_real(keep_real(log_a.hi - 1.0), log_a.lo), a);
    let inverse = 1.0 / a;
    let correction = inverse * stirling_series_real(inverse * inverse);
    let e = exponential_real(Pair_real(power.hi, power.lo + correction));
    return Scaled_real((1.0 + e.excess) * sqrt(TAU_real * a), e.exponent);
}

// From here on gamma overflows, and rounds to zero on the negative side.
const GAMMA_LIMIT_f32: f32 = 44.0f;
const GAMMA_LIMIT_f64: f64 = 192.0lf;

// gamma(a) = a! / a, and by reflection gamma(-a) = -pi / (a! sin(pi a)).
fn gamma_real(x: real) -> real {
    let a = abs(x);
    let negative = is_negative_real(x);
    let whole = round_real(a);
    let f = keep_real(a - whole);
    let sine = negate_if_real(f + f * (f * f) * sin_pi_series_real(f * f), !is_odd_real(whole));

    let small = within_real(x, 7.5);
    let large = large_factorial_real(a);
    let factorial = select(large.value, small_factorial_real(a, whole), small);
    let ratio = select(factorial, 1.0, negative) / select(a, factorial * sine, negative);
    let scaled = scale_real(ratio, select(large.exponent, -large.exponent, negative));
    let ordinary = select(scaled, ratio, small);

    // Factorials are whole, so rounding makes those exact that have digits to spare.
    let tidied = select(ordinary, round_real(ordinary), is_zero_real(f));
    let extreme = select(infinity_real(), copy_sign_real(0.0, sine), negative);
    let result = select(extreme, tidied, within_real(x, GAMMA_LIMIT_real));
    let pole = negative & (is_zero_real(f) | isinf_real(x));
    let defined = select(result, nan_real(), pole | isnan_real(x));
    return select(defined, copy_sign_real(infinity_real(), x), is_zero_real(x));
}
