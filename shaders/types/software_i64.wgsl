// i64 on a device without it. Here the type is vec2<u32>, in two's complement, low word first.

fn words_i64(n: i64) -> vec2<u32> {
    return n;
}

fn from_words_i64(words: vec2<u32>) -> i64 {
    return words;
}

fn add_i64(a: i64, b: i64) -> i64 {
    return wide_add_u32(a, b);
}

fn sub_i64(a: i64, b: i64) -> i64 {
    return wide_sub_u32(a, b);
}

fn mul_i64(a: i64, b: i64) -> i64 {
    return wide_product_low_u32(a, b);
}

fn neg_i64(n: i64) -> i64 {
    return wide_sub_u32(vec2(0u), n);
}

fn is_negative_i64(n: i64) -> bool {
    return n.y >= SIGN_u32;
}

fn abs_i64(n: i64) -> i64 {
    return wide_negate_if_u32(n, is_negative_i64(n));
}

fn eq_i64(a: i64, b: i64) -> bool {
    return all(a == b);
}

fn ne_i64(a: i64, b: i64) -> bool {
    return any(a != b);
}

fn lt_i64(a: i64, b: i64) -> bool {
    return wide_less_u32(a ^ vec2(0u, SIGN_u32), b ^ vec2(0u, SIGN_u32));
}

fn le_i64(a: i64, b: i64) -> bool {
    return !lt_i64(b, a);
}

fn min_i64(a: i64, b: i64) -> i64 {
    return select(a, b, vec2(lt_i64(b, a)));
}

fn max_i64(a: i64, b: i64) -> i64 {
    return select(a, b, vec2(lt_i64(a, b)));
}

// The leading 28 bits of the quotient of two magnitudes, or a little less.
fn estimate_i64(n: i64, divisor: i64) -> i64 {
    let zeros = wide_leading_zeros_u32(divisor);
    let inverse = word_reciprocal_u32(wide_shift_left_u32(divisor, zeros).y);
    let scaled = wide_product_u32(n, vec2(0u, inverse)).zw;
    return wide_shift_right_u32(scaled, 63u - zeros);
}

// Moves a multiple of the divisor from the remainder, `zw`, to the quotient, `xy`.
fn reduce_i64(parts: vec4<u32>, divisor: i64) -> vec4<u32> {
    let more = estimate_i64(parts.zw, divisor);
    return vec4(add_i64(parts.xy, more), sub_i64(parts.zw, mul_i64(more, divisor)));
}

// The quotient and the remainder of two magnitudes.
fn divide_i64(n: i64, divisor: i64) -> vec4<u32> {
    let near = reduce_i64(reduce_i64(reduce_i64(vec4(0u, 0u, n), divisor), divisor), divisor);
    let next = vec4(add_i64(near.xy, vec2(1u, 0u)), sub_i64(near.zw, divisor));
    return select(next, near, vec4(wide_less_u32(near.zw, divisor)));
}

fn floor_div_i64(a: i64, b: i64) -> i64 {
    let parts = divide_i64(abs_i64(a), select(abs_i64(b), vec2(1u, 0u), vec2(wide_is_zero_u32(b))));
    let is_negative = is_negative_i64(a ^ b);
    let magnitude = add_i64(parts.xy, vec2(u32(is_negative & !wide_is_zero_u32(parts.zw)), 0u));
    return select(wide_negate_if_u32(magnitude, is_negative), b, vec2(wide_is_zero_u32(b)));
}

fn mod_i64(a: i64, b: i64) -> i64 {
    let divisor = select(abs_i64(b), vec2(1u, 0u), vec2(wide_is_zero_u32(b)));
    let remainder = divide_i64(abs_i64(a), divisor).zw;
    let reflect = is_negative_i64(a ^ b) & !wide_is_zero_u32(remainder);
    let magnitude = select(remainder, sub_i64(divisor, remainder), vec2(reflect));
    return wide_negate_if_u32(magnitude, is_negative_i64(b));
}

fn pow_i64(base: i64, exponent: i64) -> i64 {
    // Only 1 and -1 have whole negative powers, and parity decides those.
    let one = vec2(1u, 0u);
    var power = vec2(u32(!is_negative_i64(exponent) | eq_i64(abs_i64(base), one)), 0u);
    var bits = select(exponent, exponent & one, vec2(is_negative_i64(exponent)));
    var square = base;
    loop {
        power = mul_i64(power, select(one, square, vec2((bits.x & 1u) != 0u)));
        continuing {
            square = mul_i64(square, square);
            bits = wide_shift_right_u32(bits, 1u);
            break if wide_is_zero_u32(bits);
        }
    }
    return power;
}

fn i32_to_i64(n: i32) -> i64 {
    return vec2(u32(n), u32(n >> 31u));
}

fn i64_to_i32(n: i64) -> i32 {
    return i32(n.x);
}

fn i64_to_f32(n: i64) -> f32 {
    return from_integer_f32(n);
}

fn f32_to_i64(x: f32) -> i64 {
    return to_integer_f32(x);
}
