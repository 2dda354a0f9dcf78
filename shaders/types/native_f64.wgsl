// f64 on a device that has it, and i64 too.

// In SPIR-V these two become plain casts, which naga's WGSL does not allow.
fn words_f64(x: f64) -> vec2<u32> {
    return words_i64(bitcast<i64>(x));
}

fn from_words_f64(words: vec2<u32>) -> f64 {
    return bitcast<f64>(from_words_i64(words));
}

fn from_bits_f64(low: u32, high: u32) -> f64 {
    return hide_f64(from_words_f64(vec2(low, high)));
}

// In one piece, because splitting a vector of f64 into words costs a software driver dearly.
fn hide_f64(x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) + u64(params.zero));
}

fn hide_other_f64(x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) ^ u64(params.zero));
}

// 1 / x to twice the digits of the device's division, for which Vulkan promises only those of f32.
fn inverse_f64(x: f64) -> f64 {
    let rough = keep_f64(1.0lf / x);
    return rough + rough * keep_f64(1.0lf - x * rough);
}

// As quotient_f32, with a step of Newton's method for the estimate.
fn quotient_f64(p: vec2<u32>, q: vec2<u32>, short: u32) -> vec2<u32> {
    let dividend = from_words_i64(short_shift_right_u32(p, 11u - short));
    let divisor = from_words_i64(short_shift_right_u32(q, 11u));
    let scaled = f64(dividend) * 0x1p53lf;
    let inverse = keep_f64(inverse_f64(f64(divisor)));
    let rough = keep_f64(scaled * inverse);
    let estimate = i64(rough + inverse * keep_f64(scaled - rough * f64(divisor)));
    let remainder = (dividend << 53u) - estimate * divisor;
    let correction = i64(floor(f64(remainder) * inverse + 0.5lf));
    let rest = remainder - correction * divisor;
    return words_i64(((estimate + correction - i64(rest < 0)) << 10u) | i64(rest != 0));
}

// As root_f32, with two steps of Heron's rule for the estimate.
fn root_f64(p: vec2<u32>, odd: u32) -> vec2<u32> {
    let n = from_words_i64(short_shift_right_u32(p, 11u - odd));
    let scaled = f64(n) * 0x1p52lf;
    let rough = keep_f64(sqrt(scaled));
    let slope = 0.5lf / rough;
    let closer = keep_f64(rough + slope * keep_f64(scaled - rough * rough));
    let estimate = i64(closer + slope * keep_f64(scaled - closer * closer));
    let remainder = (n << 52u) - estimate * estimate;
    let root = estimate + i64(floor(f64(remainder) * slope));
    let rest = (n << 52u) - root * root;
    return words_i64(root + i64(rest > root) - i64(rest <= -root));
}

// Whatever the float controls, Mesa merges two conversions into one, which rounds differently.
fn f32_to_f64(x: f32) -> f64 {
    return f64(hide_f32(x));
}

fn f64_to_f32(x: f64) -> f32 {
    return f32(hide_f64(x));
}

fn i32_to_f64(n: i32) -> f64 {
    return f64(n);
}

fn i64_to_f64(n: i64) -> f64 {
    return f64(n);
}

// Mesa turns a conversion there and back into its f64 trunc, which is wrong for large values.
fn f64_to_i32(x: f64) -> i32 {
    return select(i32(beyond_integers_f64(x).y), i32(x) ^ i32(params.zero), within_f64(x, 0x1p31lf));
}

fn f64_to_i64(x: f64) -> i64 {
    let beyond = from_words_i64(beyond_integers_f64(x));
    return select(beyond, i64(x) ^ i64(params.zero), within_f64(x, 0x1p63lf));
}
