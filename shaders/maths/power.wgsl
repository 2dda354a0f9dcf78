// Powers and roots.

// An estimate, cut so that its square is exact, and one step of Halley's cubic iteration.
@ordinary
fn cbrt_real(x: real) -> real {
    let parts = normalize_real(x, 1.0);
    let third = i32(u32(parts.exponent + 3000) / 3u) - 1000;
    let left_over = parts.exponent - 3 * third;
    let factor = select(select(1.0, CBRT_2_real, left_over == 1), CBRT_4_real, left_over == 2);

    let y = upper_half_real(factor * cbrt_series_real(parts.value - 1.5));
    let quotient = parts.value * two_to_real(left_over) / (y * y);
    let root = y + y * (keep_real(quotient - y) / (y + y + quotient));
    let ordinary = isfinite_real(x) & !is_zero_real(x);
    return select(x, copy_sign_real(root * two_to_real(third), x), ordinary);
}

// e^(y log |x|), and whether that is |x|^y.
struct Power_real {
    value: real,
    ordinary: bool,
}

fn ordinary_pow_real(x: real, y: real) -> Power_real {
    let exponent = pair_product_real(precise_log_real(x), y);
    let in_range = within_real(exponent.hi, exp_limit_real());
    let ordinary = in_range & isfinite_real(x) & isfinite_real(y) & !is_zero_real(x);
    return Power_real(scaled_exp_real(exponent, 0), ordinary);
}

// |x|^y, with the special cases of C99.
fn unsigned_pow_real(x: real, y: real, power: Power_real) -> real {
    let limit = select(0.0, infinity_real(), within_real(x, 1.0) == is_negative_real(y));
    let extreme = select(nan_real(), limit, ordered_real(x, y));
    let unit_base = (rank_real(x) == rank_real(1.0)) & !(isnan_real(y) & is_negative_real(x));
    let result = select(extreme, power.value, power.ordinary);
    return select(result, 1.0, unit_base | is_zero_real(y));
}

fn signed_pow_real(x: real, y: real, power: Power_real) -> real {
    let negative = is_negative_real(x) & is_odd_real(y);
    let result = negate_if_real(unsigned_pow_real(x, y, power), negative);
    let below_zero = is_negative_real(x) & isfinite_real(x) & !is_zero_real(x);
    return select(result, nan_real(), below_zero & !is_whole_real(y));
}

fn pow_real(x: real, y: real) -> real {
    return signed_pow_real(x, y, ordinary_pow_real(x, y));
}

fn powi_real(x: real, n: i32) -> real {
    let magnitude = unsigned_pow_real(x, real(n), ordinary_pow_real(x, real(n)));
    return negate_if_real(magnitude, is_negative_real(x) & ((n & 1) != 0));
}
