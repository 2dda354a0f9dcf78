// f64 on a device without it. Here the type is vec2<u32>: the IEEE 754 bits, low word first.
//
// Everything is integer arithmetic without branches or loops, and rounds to nearest, ties to even.
// A function replaces the generic one of its name.

fn words_f64(x: f64) -> vec2<u32> {
    return x;
}

fn from_words_f64(words: vec2<u32>) -> f64 {
    return words;
}

fn from_bits_f64(low: u32, high: u32) -> f64 {
    return vec2(low, high);
}

fn keep_f64(x: f64) -> f64 {
    return x;
}

fn neg_f64(x: f64) -> f64 {
    return vec2(x.x, x.y ^ SIGN_u32);
}

fn abs_f64(x: f64) -> f64 {
    return vec2(x.x, x.y & ~SIGN_u32);
}

// Comparisons

fn both_zero_f64(a: f64, b: f64) -> bool {
    return is_zero_f64(a | b);
}

fn eq_f64(a: f64, b: f64) -> bool {
    return (all(a == b) & !isnan_f64(a)) | both_zero_f64(a, b);
}

fn lt_f64(a: f64, b: f64) -> bool {
    // Bits order like their values, but backwards once a sign is set.
    let reversal = vec2(u32(i32(a.y | b.y) >> 31u));
    return wide_less_u32(a ^ reversal, b ^ reversal) & ordered_f64(a, b) & !both_zero_f64(a, b);
}

fn le_f64(a: f64, b: f64) -> bool {
    return ordered_f64(a, b) & !lt_f64(b, a);
}

// Arithmetic

// The significand of a magnitude, leading one at bit 62, given its exponent field (at least 1).
fn addend_f64(magnitude: f64, field: i32) -> vec2<u32> {
    return short_shift_left_u32(magnitude - vec2(0u, u32(field - 1) << 20u), 10u);
}

fn add_f64(a: f64, b: f64) -> f64 {
    let swap = wide_less_u32(abs_f64(a), abs_f64(b));
    let large = select(a, b, vec2(swap));
    let small = select(b, a, vec2(swap));
    let opposed = is_negative_f64(a ^ b);

    let field = max(exponent_field_f64(large), 1);
    let small_field = max(exponent_field_f64(small), 1);
    let term = wide_shift_sticky_u32(addend_f64(small, small_field), u32(field - small_field));
    let sum = wide_add_u32(addend_f64(large, field), wide_negate_if_u32(term, opposed));

    // Stopping at the smallest exponent leaves a subnormal sum as it should be.
    let shift = min(wide_leading_zeros_u32(sum), u32(field));
    let magnitude = encode_f64(wide_shift_left_u32(sum, shift), field + 1 - i32(shift));

    let cancels = opposed & wide_is_zero_u32(sum);
    let finite = negate_if_f64(magnitude, is_negative_f64(large) & !cancels);
    return select(select(large, nan_f64(), vec2(cancels)), finite, vec2(isfinite_f64(large)));
}

fn sub_f64(a: f64, b: f64) -> f64 {
    return add_f64(a, neg_f64(b));
}

fn mul_f64(a: f64, b: f64) -> f64 {
    let p = unpack_f64(a);
    let q = unpack_f64(b);
    let product = wide_product_u32(p.significand, q.significand);
    let short = product.w < SIGN_u32;
    let sticky = vec2(min(product.x | product.y, 1u), 0u);
    let significand = select(product.zw, short_shift_left_u32(product.zw, 1u), vec2(short));
    let result = Unpacked_u32(significand | sticky, p.exponent + q.exponent + 1 - i32(short));

    let high = max(rank_f64(a), rank_f64(b));
    let low = min(rank_f64(a), rank_f64(b));
    let infinite = high == EXPONENT_MASK_f64;
    let invalid = (high > EXPONENT_MASK_f64) | (infinite & (low == 0u));
    return conclude_f64(result, is_negative_f64(a ^ b), infinite, invalid);
}

// A quotient in the making. The remainder stays below twice the divisor.
struct Division_f64 {
    quotient: vec2<u32>,
    remainder: vec2<u32>,
}

// Finds 27 more bits of the quotient by a 53-bit divisor; they may be one too small.
fn divide_step_f64(so_far: Division_f64, divisor: vec2<u32>, inverse: u32) -> Division_f64 {
    let leading = short_shift_right_u32(so_far.remainder, 22u).x;
    let digit = vec2(word_product_u32(leading, inverse).y >> 3u, 0u);
    let quotient = wide_add_u32(short_shift_left_u32(so_far.quotient, 27u), digit);
    let shifted = short_shift_left_u32(so_far.remainder, 27u);
    return Division_f64(quotient, wide_sub_u32(shifted, wide_product_low_u32(digit, divisor)));
}

fn quotient_f64(p: vec2<u32>, q: vec2<u32>, short: u32) -> vec2<u32> {
    let dividend = short_shift_right_u32(p, 11u - short);
    let divisor = short_shift_right_u32(q, 11u);

    let inverse = word_reciprocal_u32(q.y);
    let halfway = divide_step_f64(Division_f64(vec2(0u), dividend), divisor, inverse);
    let division = divide_step_f64(halfway, divisor, inverse);
    let one_more = !wide_less_u32(division.remainder, divisor);
    let quotient = wide_add_u32(division.quotient, vec2(u32(one_more), 0u));
    let exact = all(division.remainder == select(vec2(0u), divisor, vec2(one_more)));
    return short_shift_left_u32(quotient, 9u) | vec2(u32(!exact), 0u);
}

// Heron's rule on an integer n in [2^52, 2^54), with the root growing from 16 to 29 to 53 bits.
// Each stage is kept below the true root, so that no remainder is negative.
fn root_f64(p: vec2<u32>, odd: u32) -> vec2<u32> {
    let n = short_shift_right_u32(p, 11u - odd);

    let leading = short_shift_right_u32(n, 22u).x;
    let line = leading / 98304u + 23211u;
    let closer = (line + leading / line) >> 1u;
    let root16 = ((closer + leading / closer) >> 1u) - 1u;

    let rest16 = short_shift_right_u32(n, 10u).x - ((root16 * root16) << 12u);
    let root29 = max((root16 << 13u) + rest16 / root16 - 1u, 1u << 28u);

    let rest29 = (n.x << 4u) - root29 * root29;
    let digits = word_product_u32(rest29, word_reciprocal_u32(root29 << 3u)).y >> 5u;
    let root = wide_add_u32(short_shift_left_u32(vec2(root29, 0u), 24u), vec2(digits, 0u));

    // The true root exceeds root + 1/2 just when n 2^52 exceeds root (root + 1).
    let midpoint = wide_add_u32(wide_product_low_u32(root, root), root);
    let up = wide_sub_u32(midpoint, vec2(0u, n.x << 20u)).y >> 31u;
    return wide_add_u32(root, vec2(up, 0u));
}

// Whole numbers

// Rounds the magnitude of x to a whole number, up or down.
fn whole_f64(x: f64, up: bool) -> f64 {
    let exponent = exponent_field_f64(x) - BIAS_f64;
    let fraction = wide_shift_right_u32(vec2(~0u, 0xfffffu), u32(clamp(exponent, 0, 52)));
    let large = wide_add_u32(x, select(vec2(0u), fraction, vec2(up))) & ~fraction;
    let small = select(vec2(0u), vec2(0u, 0x3ff00000u), vec2(up & !is_zero_f64(x)));
    return select(large, copy_sign_f64(small, x), vec2(exponent < 0));
}

fn floor_f64(x: f64) -> f64 {
    return whole_f64(x, is_negative_f64(x));
}

fn ceil_f64(x: f64) -> f64 {
    return whole_f64(x, !is_negative_f64(x));
}

fn trunc_f64(x: f64) -> f64 {
    return whole_f64(x, false);
}

// Conversions

// encode_f64 for a significand that is not zero and needs no rounding.
fn encode_exact_f64(significand: vec2<u32>, field: i32) -> f64 {
    return short_shift_right_u32(significand, 11u) + vec2(0u, u32(field - 1) << 20u);
}

fn f32_to_f64(x: f32) -> f64 {
    let p = unpack_f32(x);
    let field = select(2047, p.exponent + BIAS_f64, isfinite_f32(x));
    let words = encode_exact_f64(p.significand, field);
    return negate_if_f64(select(words, vec2(0u), vec2(is_zero_f32(x))), is_negative_f32(x));
}

fn f64_to_f32(x: f64) -> f32 {
    let p = Unpacked_u32(significand_f64(x), exponent_field_f64(x) - BIAS_f64);
    return select(pack_f32(p, is_negative_f64(x)), nan_f32(), isnan_f64(x));
}

fn i32_to_f64(n: i32) -> f64 {
    let p = align_u32(vec2(0u, u32(abs(n))), 31);
    let words = encode_exact_f64(vec2(0u, p.significand.y), p.exponent + BIAS_f64);
    return negate_if_f64(select(words, vec2(0u), vec2(n == 0)), n < 0);
}

fn f64_to_i32(x: f64) -> i32 {
    let fits = exponent_field_f64(x) < BIAS_f64 + 31;
    return i32(select(beyond_integers_f64(x).y, to_integer_f64(x).x, fits));
}

fn i64_to_f64(n: i64) -> f64 {
    return from_integer_f64(words_i64(n));
}

fn f64_to_i64(x: f64) -> i64 {
    return from_words_i64(to_integer_f64(x));
}
