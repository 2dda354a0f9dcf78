// i64 on a device that has it.

fn words_i64(n: i64) -> vec2<u32> {
    return vec2(u32(u64(n)), u32(u64(n) >> 32u));
}

fn from_words_i64(words: vec2<u32>) -> i64 {
    return i64((u64(words.y) << 32u) | u64(words.x));
}

// Drivers disagree on the signed % of negative numbers, so this divides magnitudes.
fn mod_i64(a: i64, b: i64) -> i64 {
    let divisor = max(u64(abs(b)), 1lu);
    let remainder = u64(abs(a)) % divisor;
    let magnitude = i64(select(remainder, divisor - remainder, ((a ^ b) < 0) & (remainder != 0)));
    return select(magnitude, -magnitude, b < 0);
}

fn floor_div_i64(a: i64, b: i64) -> i64 {
    let divisor = max(u64(abs(b)), 1lu);
    let quotient = u64(abs(a)) / divisor;
    let rounded_up = quotient + u64(quotient * divisor != u64(abs(a)));
    return select(select(i64(quotient), -i64(rounded_up), (a ^ b) < 0), 0li, b == 0);
}

fn pow_i64(base: i64, exponent: i64) -> i64 {
    // Only 1 and -1 have whole negative powers, and parity decides those.
    var power = i64((exponent >= 0) | (abs(base) == 1));
    var bits = select(exponent, exponent & 1, exponent < 0);
    var square = base;
    loop {
        power *= select(1li, square, (bits & 1) != 0);
        continuing {
            square *= square;
            bits >>= 1u;
            break if bits == 0;
        }
    }
    return power;
}

// Mesa 22 forgets the sign of a widened integer when it compares that with a constant.
fn i32_to_i64(n: i32) -> i64 {
    return i64(n) ^ i64(params.zero);
}

fn i64_to_i32(n: i64) -> i32 {
    return i32(n);
}

fn i64_to_f32(n: i64) -> f32 {
    return f32(n);
}

// Mesa turns a conversion there and back into trunc, which keeps the sign of zero.
fn f32_to_i64(x: f32) -> i64 {
    let beyond = from_words_i64(beyond_integers_f32(x));
    return select(beyond, i64(x) ^ i64(params.zero), within_f32(x, 0x1p63));
}
