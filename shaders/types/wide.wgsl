// Unsigned 64-bit arithmetic on pairs of words: x is the low word, y the high one.
//
// Selections have vector conditions, here and in all that software f64 is built on. A scalar one
// becomes a branch in GLSL, which makes Mesa several times slower to compile.

fn wide_add_u32(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

fn wide_sub_u32(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn wide_negate_if_u32(a: vec2<u32>, negate: bool) -> vec2<u32> {
    return select(a, vec2(0u - a.x, 0u - a.y - min(a.x, 1u)), vec2(negate));
}

fn wide_less_u32(a: vec2<u32>, b: vec2<u32>) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn wide_is_zero_u32(a: vec2<u32>) -> bool {
    return (a.x | a.y) == 0u;
}

// For counts from 1 to 31. A driver compiles a general shift slowly even if the count is constant.
fn short_shift_left_u32(a: vec2<u32>, count: u32) -> vec2<u32> {
    return vec2(a.x << count, (a.y << count) | (a.x >> (32u - count)));
}

fn short_shift_right_u32(a: vec2<u32>, count: u32) -> vec2<u32> {
    return vec2((a.x >> count) | (a.y << (32u - count)), a.y >> count);
}

// The count is taken modulo 64.
fn wide_shift_left_u32(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    let near = vec2(a.x << n, (a.y << n) | ((a.x >> 1u) >> (31u - n)));
    return select(near, vec2(0u, near.x), vec2((count & 32u) != 0u));
}

// The count is taken modulo 64.
fn wide_shift_right_u32(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    let near = vec2((a.x >> n) | ((a.y << 1u) << (31u - n)), a.y >> n);
    return select(near, vec2(near.y, 0u), vec2((count & 32u) != 0u));
}

// Shifts right by any count and sets the last bit if ones fell off, as rounding needs to know.
fn wide_shift_sticky_u32(a: vec2<u32>, count: u32) -> vec2<u32> {
    let words = select(vec3(0u, a), vec3(a, 0u), vec3(count >= 32u));
    let n = min(count, 63u);
    let spilled = (words.yz << vec2(1u)) << vec2(~n & 31u);
    let kept = words.yz >> vec2(n & 31u);
    return vec2(kept.x | spilled.y | min(words.x | spilled.x, 1u), kept.y);
}

fn wide_leading_zeros_u32(a: vec2<u32>) -> u32 {
    let word_and_offset = select(vec2(a.y, 0u), vec2(a.x, 32u), vec2(a.y == 0u));
    return countLeadingZeros(word_and_offset.x) + word_and_offset.y;
}

// The whole product of two words. WGSL only offers its low half.
fn word_product_u32(a: u32, b: u32) -> vec2<u32> {
    let p = vec2(a & 0xffffu, a >> 16u);
    let q = vec2(b & 0xffffu, b >> 16u);
    let first = p.y * q.x + ((p.x * q.x) >> 16u);
    let second = p.x * q.y + (first & 0xffffu);
    return vec2(a * b, p.y * q.y + (first >> 16u) + (second >> 16u));
}

// The high word of a product, too small by at most 2.
fn word_product_high_u32(a: u32, b: u32) -> u32 {
    let p = vec2(a & 0xffffu, a >> 16u);
    let q = vec2(b & 0xffffu, b >> 16u);
    return p.y * q.y + ((p.y * q.x) >> 16u) + ((p.x * q.y) >> 16u);
}

// All 128 bits of a product, low word first.
fn wide_product_u32(a: vec2<u32>, b: vec2<u32>) -> vec4<u32> {
    let low = word_product_u32(a.x, b.x);
    let first = wide_add_u32(word_product_u32(a.y, b.x), vec2(low.y, 0u));
    let second = wide_add_u32(word_product_u32(a.x, b.y), vec2(first.x, 0u));
    let high = wide_add_u32(word_product_u32(a.y, b.y), vec2(first.y, 0u));
    return vec4(low.x, second.x, wide_add_u32(high, vec2(second.y, 0u)));
}

fn wide_product_low_u32(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let low = word_product_u32(a.x, b.x);
    return vec2(low.x, low.y + a.x * b.y + a.y * b.x);
}

// The high half of a product, too small by at most 6, for half the work of the exact one.
fn wide_product_high_u32(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let high = wide_add_u32(word_product_u32(a.y, b.y), vec2(word_product_high_u32(a.y, b.x), 0u));
    return wide_add_u32(high, vec2(word_product_high_u32(a.x, b.y), 0u));
}

// 2^63 / (d + 1) for d >= 2^31, from below and to 29 bits: a 15-bit quotient and a Newton step.
fn word_reciprocal_u32(d: u32) -> u32 {
    let rough = (0xffffffffu / ((d >> 16u) + 1u)) << 15u;
    let product = wide_add_u32(word_product_u32(rough, d), vec2(rough, 0u));
    let shortfall = short_shift_right_u32(~product, 17u).x;
    return rough + (word_product_high_u32(rough, shortfall) >> 14u);
}
