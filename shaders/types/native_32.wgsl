// f32 and i32, which every device has.

fn words_f32(x: f32) -> vec2<u32> {
    return vec2(0u, bitcast<u32>(x));
}

fn from_words_f32(words: vec2<u32>) -> f32 {
    return bitcast<f32>(words.y);
}

// Hidden from the driver, which could otherwise assume it finite.
fn from_bits_f32(bits: u32) -> f32 {
    return hide_f32(bitcast<f32>(bits));
}

// The significand of p / q, or of 2 p / q if p is `short`. Its last bit stands for all lower ones.
// The device's own division gives an estimate, and the remainder, which may wrap, corrects it.
fn quotient_f32(p: vec2<u32>, q: vec2<u32>, short: u32) -> vec2<u32> {
    let dividend = i32(p.y >> (8u - short));
    let divisor = i32(q.y >> 8u);
    let inverse = 1.0 / f32(divisor);
    let estimate = i32(f32(dividend) * 0x1p24 * inverse);
    let remainder = (dividend << 24u) - estimate * divisor;
    let correction = i32(floor(f32(remainder) * inverse + 0.5));
    let rest = remainder - correction * divisor;
    return vec2(0u, (u32(estimate + correction - i32(rest < 0)) << 7u) | u32(rest != 0));
}

// The rounded root of p, or of 2 p if `odd`, with its leading one above the fraction of an f32.
fn root_f32(p: vec2<u32>, odd: u32) -> vec2<u32> {
    let n = i32(p.y >> (8u - odd));
    let estimate = i32(sqrt(f32(n) * 0x1p23));
    let remainder = (n << 23u) - estimate * estimate;
    let root = estimate + i32(floor(f32(remainder) / f32(2 * estimate)));
    // It is now the right one or its neighbour, and (root + 1/2)^2 is root (root + 1) + 1/4.
    let rest = (n << 23u) - root * root;
    return vec2(0u, u32(root + i32(rest > root) - i32(rest <= -root)));
}

// For fast-math. The device's own power is NaN for a negative base, and undefined for 0 ** 0.
fn fast_pow_f32(x: f32, y: f32) -> f32 {
    let magnitude = select(exp2(y * log2(abs(x))), 1.0, y == 0.0);
    return negate_if_f32(magnitude, (x < 0.0) & (fract(0.5 * y) == 0.5));
}

fn fast_log10_f32(x: f32) -> f32 {
    return log2(x) * 0.30102999566;
}

// Drivers disagree on the signed % of negative numbers, so this divides magnitudes.
fn mod_i32(a: i32, b: i32) -> i32 {
    let divisor = max(u32(abs(b)), 1u);
    let remainder = u32(abs(a)) % divisor;
    let magnitude = i32(select(remainder, divisor - remainder, ((a ^ b) < 0) & (remainder != 0u)));
    return select(magnitude, -magnitude, b < 0);
}

fn floor_div_i32(a: i32, b: i32) -> i32 {
    let divisor = max(u32(abs(b)), 1u);
    let quotient = u32(abs(a)) / divisor;
    let rounded_up = quotient + u32(quotient * divisor != u32(abs(a)));
    return select(select(i32(quotient), -i32(rounded_up), (a ^ b) < 0), 0, b == 0);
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
    return select(i32(beyond_integers_f32(x).y), i32(x) ^ i32(params.zero), within_f32(x, 0x1p31));
}
