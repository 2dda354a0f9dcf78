// f32 and i32, which every device has.

fn words_f32(x: f32) -> vec2<u32> {
    return vec2(0u, bitcast<u32>(x));
}

fn from_words_f32(words: vec2<u32>) -> f32 {
    return bitcast<f32>(words.y);
}

// The run-time zero hides the value from the driver, which could otherwise assume it finite.
fn from_bits_f32(bits: u32) -> f32 {
    return bitcast<f32>(bits ^ params.zero);
}

// x, hidden from the driver's algebra, which turns (x + y) - y into x.
fn keep_f32(x: f32) -> f32 {
    return from_bits_f32(bitcast<u32>(x));
}

// WGSL lets a / b be 2.5 ulp off. This is correctly rounded if a, b and the result are normal.
fn div_f32(a: f32, b: f32) -> f32 {
    let divisor = i32(significand_f32(b).y >> 8u);
    let significand = i32(significand_f32(a).y >> 8u);
    let doubled = significand < divisor;
    let dividend = significand << u32(doubled);

    // The remainders are small, so the products may wrap.
    let inverse = 1.0 / f32(divisor);
    let estimate = i32(f32(dividend) * 0x1p23 * inverse);
    let remainder = (dividend << 23u) - estimate * divisor;
    let correction = i32(floor(f32(remainder) * inverse));
    let quotient = estimate + correction + i32(2 * (remainder - correction * divisor) > divisor);

    let field = exponent_field_f32(a) - exponent_field_f32(b) + BIAS_f32 - i32(doubled);
    let fields = vec3(exponent_field_f32(a), exponent_field_f32(b), field);
    let normal = all((fields > vec3(0)) & (fields < vec3(255)));
    let magnitude = bitcast<f32>(((field - 1) << 23u) + quotient);
    let negative = is_negative_f32(a) != is_negative_f32(b);
    return select(a / b, negate_if_f32(magnitude, negative), normal);
}

// Drivers disagree on the signed % of negative numbers, so this divides magnitudes.
fn mod_i32(a: i32, b: i32) -> i32 {
    let divisor = max(u32(abs(b)), 1u);
    let remainder = u32(abs(a)) % divisor;
    let magnitude = i32(select(remainder, divisor - remainder, ((a ^ b) < 0) & (remainder != 0u)));
    return select(magnitude, -magnitude, b < 0);
}

fn pow_i32(base: i32, exponent: i32) -> i32 {
    // Only 1 and -1 have whole negative powers, and parity decides those.
    var power = i32((exponent >= 0) | (abs(base) == 1));
    var bits = select(exponent, exponent & 1, exponent < 0);
    var square = base;
    loop {
        power *= select(1, square, (bits & 1) != 0);
        continuing {
            square *= square;
            bits >>= 1u;
            break if bits == 0;
        }
    }
    return power;
}

fn i32_to_f32(n: i32) -> f32 {
    return f32(n);
}

// Mesa turns a conversion there and back into trunc, which keeps the sign of zero.
fn f32_to_i32(x: f32) -> i32 {
    return i32(x) ^ i32(params.zero);
}
