// f64 on a device that has it, and i64 too.

fn words_f64(x: f64) -> vec2<u32> {
    return words_i64(bitcast<i64>(x));
}

fn from_words_f64(words: vec2<u32>) -> f64 {
    return bitcast<f64>(from_words_i64(words));
}

fn from_bits_f64(low: u32, high: u32) -> f64 {
    return keep_f64(from_words_f64(vec2(low, high)));
}

// x, hidden from the driver's algebra, which turns (x + y) - y into x.
fn keep_f64(x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) ^ u64(params.zero));
}

fn div_f64(a: f64, b: f64) -> f64 {
    return a / b;
}

fn f32_to_f64(x: f32) -> f64 {
    return f64(x);
}

// Mesa drops a narrowing that is widened again.
fn f64_to_f32(x: f64) -> f32 {
    return keep_f32(f32(x));
}

fn i32_to_f64(n: i32) -> f64 {
    return f64(n);
}

fn i64_to_f64(n: i64) -> f64 {
    return f64(n);
}

// Mesa turns a conversion there and back into its f64 trunc, which is wrong for large values.
fn f64_to_i32(x: f64) -> i32 {
    return i32(x) ^ i32(params.zero);
}

fn f64_to_i64(x: f64) -> i64 {
    return i64(x) ^ i64(params.zero);
}
