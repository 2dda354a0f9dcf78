// The bits of numbers. A shift by a negative count, or by more than the width, loses them all.

fn and_i32(a: i32, b: i32) -> i32 {
    return a & b;
}

fn or_i32(a: i32, b: i32) -> i32 {
    return a | b;
}

fn xor_i32(a: i32, b: i32) -> i32 {
    return a ^ b;
}

fn shift_left_i32(n: i32, count: i32) -> i32 {
    return select(0, n << (u32(count) & 31u), u32(count) < 32u);
}

fn shift_right_i32(n: i32, count: i32) -> i32 {
    return n >> min(u32(count), 31u);
}

fn and_i64(a: i64, b: i64) -> i64 {
    return a & b;
}

fn or_i64(a: i64, b: i64) -> i64 {
    return a | b;
}

fn xor_i64(a: i64, b: i64) -> i64 {
    return a ^ b;
}

fn is_shift_i64(count: i64) -> bool {
    return (words_i64(count).y == 0u) & (words_i64(count).x < 64u);
}

fn shift_left_i64(n: i64, count: i64) -> i64 {
    let shifted = wide_shift_left_u32(words_i64(n), words_i64(count).x & 63u);
    return from_words_i64(select(vec2(0u), shifted, vec2(is_shift_i64(count))));
}

fn shift_right_i64(n: i64, count: i64) -> i64 {
    let sign = vec2(u32(i32(words_i64(n).y) >> 31u));
    let places = select(63u, words_i64(count).x, is_shift_i64(count));
    return from_words_i64(wide_shift_right_u32(words_i64(n) ^ sign, places) ^ sign);
}

fn reinterpret_f32(x: f32) -> i32 {
    return bitcast<i32>(x);
}

fn reinterpret_i32(n: i32) -> f32 {
    return bitcast<f32>(n);
}

fn reinterpret_f64(x: f64) -> i64 {
    return from_words_i64(words_f64(x));
}

fn reinterpret_i64(n: i64) -> f64 {
    return from_words_f64(words_i64(n));
}
