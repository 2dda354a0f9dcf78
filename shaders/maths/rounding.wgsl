// Whole numbers and remainders.

fn abs_real(x: real) -> real {
    return abs(x);
}

fn floor_real(x: real) -> real {
    return floor(x);
}

fn ceil_real(x: real) -> real {
    return ceil(x);
}

// Mesa gets the builtin trunc and round wrong in double precision.
fn trunc_real(x: real) -> real {
    return copy_sign_real(floor(abs(x)), x);
}

// Ties go to even. From the threshold on, floats are one apart, so the addition does the rounding.
fn round_real(x: real) -> real {
    let threshold = two_to_real(PRECISION_real - 1);
    let rounded = keep_real(abs(x) + threshold) - threshold;
    return select(x, copy_sign_real(rounded, x), within_real(x, threshold));
}

// Ties go away from zero.
fn round_away_real(x: real) -> real {
    let whole = floor(abs(x));
    let rounded = whole + select(1.0, 0.0, within_real(abs(x) - whole, 0.5));
    return select(x, copy_sign_real(rounded, x), isfinite_real(x));
}

// The bits of x from the units down, for |x| from 1 to 2^64.
fn units_and_fraction_real(x: real) -> vec2<u32> {
    return wide_shift_left_u32(significand_real(x), u32(exponent_field_real(x) - BIAS_real));
}

// Infinities and NaN count as whole.
fn is_whole_real(x: real) -> bool {
    let no_fraction = wide_is_zero_u32(units_and_fraction_real(x) & vec2(~0u, ~SIGN_u32));
    return (no_fraction & !within_real(x, 1.0)) | !within_real(x, 1e18) | is_zero_real(x);
}

fn is_odd_real(x: real) -> bool {
    let only_units = wide_is_zero_u32(units_and_fraction_real(x) ^ vec2(0u, SIGN_u32));
    return only_units & !within_real(x, 1.0) & within_real(x, 1e18);
}

// The integer nearest to x, for |x| < 2^21: the addition leaves it in the last bits of the sum.
@ordinary
fn nearest_integer_real(x: real) -> i32 {
    let words = words_real(x + ROUNDING_SHIFT_real);
    return i32(words[u32(PRECISION_real < 32)] << 10u) >> 10u;
}

// Python's %: exact, and with the sign of y. One pass of the long division serves quotients up to
// 2^9 in single precision and 2^23 in double; the largest take 31 and 92 passes.
fn mod_real(x: real, y: real) -> real {
    let defined = isfinite_real(x) & !is_zero_real(y) & !isnan_real(y);
    let opposed = is_negative_real(x) != is_negative_real(y);
    let dividend = normalize_real(x, 1.0);
    let divisor = normalize_real(y, 1.0);
    let hi = upper_half_real(divisor.value);
    let lo = divisor.value - hi;

    var rest = negate_if_real(dividend.value, opposed);
    var gap = select(0, dividend.exponent - divisor.exponent, defined);
    let most_bits = PRECISION_real / 2 - 3;
    // Counted, because with a break at the end Mesa 22's OpenGL gets software float64 wrong.
    for (var passes = max((gap + most_bits - 1) / most_bits, 1); passes > 0; passes -= 1) {
        // The digit is short enough to make both products exact. It may leave a negative rest.
        let bits = clamp(gap, 0, most_bits);
        let shifted = rest * two_to_real(bits);
        let digit = floor(shifted / divisor.value + 0.5);
        rest = keep_real(shifted - digit * hi) - digit * keep_real(lo);
        gap -= bits;
    }
    let divided = scale_real(select(rest, rest + divisor.value, rest < 0.0), divisor.exponent);

    let undivided = select(x, x + y, opposed & !is_zero_real(x));
    let result = select(divided, undivided, (gap < 0) | is_zero_real(x) | isinf_real(y));
    return select(nan_real(), copy_sign_real(result, y), defined);
}
