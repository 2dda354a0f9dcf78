// Still shorter ways on the host's processor, which shifts all lanes of a vector by one count.

fn hide_real(x: real) -> real {
    return x;
}

fn isfinite_f64(x: f64) -> bool {
    return abs(x) < infinity_f64();
}

fn within_f64(x: f64, bound: f64) -> bool {
    return abs(x) < from_words_f64(words_f64(bound) & vec2(0u, ~SIGN_u32));
}

// Whole numbers

fn trunc_real(x: real) -> real {
    return trunc(x);
}

fn round_real(x: real) -> real {
    return round(x);
}

fn is_whole_real(x: real) -> bool {
    return !(floor(x) < x);
}

fn is_odd_real(x: real) -> bool {
    return (floor(x) == x) & (x - 2.0 * floor(0.5 * x) == 1.0);
}

// A branch that is hardly ever taken costs next to nothing.

fn pow_real(x: real, y: real) -> real {
    let power = ordinary_pow_real(x, y);
    var result = power.value;
    if !(power.ordinary & (x > 0.0)) {
        result = signed_pow_real(x, y, power);
    }
    return result;
}

// The bits of an f64, in one piece where that saves taking it apart

fn is_negative_f64(x: f64) -> bool {
    return bitcast<i64>(x) < 0;
}

fn negate_if_f64(x: f64, negate: bool) -> f64 {
    return select(x, -x, negate);
}

fn copy_sign_f64(magnitude: f64, x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(abs(magnitude)) | (bitcast<u64>(x) & (1lu << 63u)));
}

fn upper_half_f64(x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) & bitcast<u64>(from_words_f64(UPPER_HALF_f64)));
}
