// Shorter ways to the same bits where floats are computed as they are written: comparisons respect
// NaN, and nothing regroups arithmetic.

fn keep_real(x: real) -> real {
    return x;
}

fn isnan_real(x: real) -> bool {
    // To naga, != is false for NaN.
    return !(x == x);
}

fn isinf_real(x: real) -> bool {
    return abs(x) == infinity_real();
}

fn isfinite_f32(x: f32) -> bool {
    return abs(x) < infinity_f32();
}

fn is_zero_real(x: real) -> bool {
    return x == 0.0;
}

fn within_f32(x: f32, bound: f32) -> bool {
    return abs(x) < abs(bound);
}

fn ordered_real(a: real, b: real) -> bool {
    return (a == a) & (b == b);
}

fn eq_real(a: real, b: real) -> bool {
    return a == b;
}

fn lt_real(a: real, b: real) -> bool {
    return a < b;
}

fn le_real(a: real, b: real) -> bool {
    return a <= b;
}
