// f64 on a device without it. Here the type is vec2<u32>: the IEEE 754 bits, low word first.
//
// Integer arithmetic decides every bit, without branches or loops, and rounds to nearest, ties to even.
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

fn hide_f64(x: f64) -> f64 {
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

// Rounds a significand whose leading one is at bit 62, or lower if the exponent field is 1. That one
// is added to the field, so subnormals and carries need no cases.
fn join_f64(significand: vec2<u32>, field: i32) -> f64 {
    let half = vec2(0x1ffu + ((significand.x >> 10u) & 1u), 0u);
    let words = short_shift_right_u32(wide_add_u32(significand, half), 10u);
    return vec2(words.x, words.y + (u32(field - 1) << 20u));
}

// The significand of a magnitude, leading one at bit 61, given its exponent field (at least 1).
fn addend_f64(magnitude: f64, field: u32) -> vec2<u32> {
    return short_shift_left_u32(magnitude - vec2(0u, (field - 1u) << 20u), 9u);
}

fn add_f64(a: f64, b: f64) -> f64 {
    let swap = wide_less_u32(abs_f64(a), abs_f64(b));
    let large = select(abs_f64(a), abs_f64(b), vec2(swap));
    let small = select(abs_f64(b), abs_f64(a), vec2(swap));
    let opposed = u32(i32(a.y ^ b.y) >> 31u);

    // The one that completes a negation goes into the spare bits of the other term.
    let fields = max(vec2(large.y, small.y) >> vec2(20u), vec2(1u));
    let term = wide_shift_sticky_u32(addend_f64(small, fields.y), fields.x - fields.y);
    let sum = wide_add_u32(addend_f64(large, fields.x) - vec2(opposed, 0u), term ^ vec2(opposed));

    // Stopping at the smallest exponent leaves a subnormal sum as it should be.
    let far = ((sum.y | (sum.x >> 31u)) == 0u) & (fields.x >= 32u);
    let moved = select(sum, vec2(0u, sum.x), vec2(far));
    let room = select(fields.x, fields.x - 32u, far);
    let n = min(countLeadingZeros(moved.y) - 1u, room);
    let significand = vec2(moved.x << n, (moved.y << n) | ((moved.x >> 1u) >> (31u - n)));
    let is_zero = wide_is_zero_u32(sum);
    let words = join_f64(significand, i32(select(room - n, 0u, is_zero)) + 1);

    let is_special = large.y >= EXPONENT_MASK_f64;
    let is_nan = isnan_f64(large) | (is_special & is_zero);
    let overflows = is_special | (words.y >= EXPONENT_MASK_f64);
    let extreme = vec2(0u, select(EXPONENT_MASK_f64, ~SIGN_u32, is_nan));
    let sign = select(select(a.y, b.y, swap), a.y & b.y, is_zero) & SIGN_u32;
    return select(words, extreme, vec2(overflows)) | vec2(0u, sign);
}

fn sub_f64(a: f64, b: f64) -> f64 {
    return add_f64(a, neg_f64(b));
}

// A magnitude whose leading one is so many bits `above` bit 62, whatever its exponent field. If it is
// `special`, it is infinite or NaN.
fn finish_f64(significand: vec2<u32>, above: u32, field: i32, special: bool, nan: bool) -> f64 {
    let shifted = wide_shift_sticky_u32(significand, above + u32(max(1 - field, 0)));
    let extreme = vec2(0u, select(EXPONENT_MASK_f64, ~SIGN_u32, nan));
    return select(join_f64(shifted, max(field, 1)), extreme, vec2(special | (field > 2 * BIAS_f64)));
}

fn sign_of_product_f64(a: f64, b: f64) -> vec2<u32> {
    return vec2(0u, (a.y ^ b.y) & SIGN_u32);
}

// A product in which b is not subnormal, unless a is too.
fn mul_by_f64(a: f64, b: f64) -> f64 {
    let p = unpack_f64(a);
    let product = wide_product_u32(p.significand, significand_f64(b));
    let long = product.w >> 31u;
    let field = select(p.exponent + exponent_field_f64(b) + i32(long), 0, p.significand.y == 0u);
    let sticky = product.zw | vec2(min(product.x | product.y, 1u), 0u);

    let rank = max(rank_f64(a), rank_f64(b));
    let is_special = rank >= EXPONENT_MASK_f64;
    let is_nan = (rank > EXPONENT_MASK_f64) | (is_special & (p.significand.y == 0u));
    return finish_f64(sticky, long, field, is_special, is_nan) | sign_of_product_f64(a, b);
}

fn mul_f64(a: f64, b: f64) -> f64 {
    let swap = vec2(rank_f64(a) > rank_f64(b));
    return mul_by_f64(select(a, b, swap), select(b, a, swap));
}

// A product with a power of two from 2 to 2^20, of either sign. Only a subnormal is shifted.
fn scale_up_f64(a: f64, b: f64) -> f64 {
    let magnitude = abs_f64(a);
    let power = u32(exponent_field_f64(b) - BIAS_f64);
    let n = min(countLeadingZeros(min(magnitude.y, 1u << 20u)) - 11u, power);
    let high = (magnitude.y << n) | ((magnitude.x >> 1u) >> (31u - n));
    let words = vec2(magnitude.x << n, high + ((power - n) << 20u));
    let extreme = select(vec2(0u, EXPONENT_MASK_f64), magnitude, vec2(!isfinite_f64(a)));
    let result = select(words, extreme, vec2(words.y >= EXPONENT_MASK_f64));
    return result | sign_of_product_f64(a, b);
}

// The same from 1/2 to 2^-20.
fn scale_down_f64(a: f64, b: f64) -> f64 {
    let power = select(0, BIAS_f64 - exponent_field_f64(b), isfinite_f64(a));
    let lowered = clamp(exponent_field_f64(a) - 1, 0, power);
    let words = abs_f64(a) - vec2(0u, u32(lowered) << 20u);
    let n = u32(power - lowered);
    let spilled = (words << vec2(1u)) << vec2(31u - n);
    let kept = (words >> vec2(n)) | vec2(spilled.y, 0u);
    let up = (spilled.x | (kept.x & 1u)) > SIGN_u32;
    return wide_add_u32(kept, vec2(u32(up), 0u)) | sign_of_product_f64(a, b);
}

// A quotient in the making. The remainder stays below twice the divisor.
struct Division_f64 {
    quotient: vec2<u32>,
    remainder: vec2<u32>,
}

// A little less than 2^41 / divisor. The device's division need not be exact.
fn rough_inverse_f64(divisor: vec2<u32>) -> f32 {
    return (0x1p19 - 0.5) / f32(short_shift_right_u32(divisor, 22u).x);
}

// Finds 18 more bits of the quotient by a 54-bit divisor; they may be one too small.
fn divide_step_f64(so_far: Division_f64, divisor: vec2<u32>) -> Division_f64 {
    let leading = f32(short_shift_right_u32(so_far.remainder, 23u).x);
    let digit = vec2(u32(leading * rough_inverse_f64(divisor)), 0u);
    let quotient = wide_add_u32(short_shift_left_u32(so_far.quotient, 18u), digit);
    let shifted = short_shift_left_u32(so_far.remainder, 18u);
    return Division_f64(quotient, wide_sub_u32(shifted, wide_product_low_u32(digit, divisor)));
}

// With 54 bits after the point, the last of which may be one too small.
fn divide_f64(dividend: vec2<u32>, divisor: vec2<u32>) -> Division_f64 {
    let first = divide_step_f64(Division_f64(vec2(0u), dividend), divisor);
    return divide_step_f64(divide_step_f64(first, divisor), divisor);
}

fn div_f64(a: f64, b: f64) -> f64 {
    let p = unpack_f64(a);
    let q = unpack_f64(b);
    let short = u32(wide_less_u32(p.significand, q.significand));
    let divisor = short_shift_right_u32(q.significand, 10u);
    let division = divide_f64(short_shift_right_u32(p.significand, 10u - short), divisor);
    let one_more = !wide_less_u32(division.remainder, divisor);
    let exact = all(division.remainder == select(vec2(0u), divisor, vec2(one_more)));
    let quotient = wide_add_u32(division.quotient, vec2(u32(one_more), 0u));
    let significand = short_shift_left_u32(quotient, 8u) | vec2(u32(!exact), 0u);

    let vanishes = (p.significand.y == 0u) | !isfinite_f64(b);
    let is_infinite = (q.significand.y == 0u) | !isfinite_f64(a);
    let field = select(p.exponent - q.exponent - i32(short) + BIAS_f64, -64, vanishes);
    let is_nan = !ordered_f64(a, b) | (vanishes & is_infinite);
    return finish_f64(significand, 0u, field, is_infinite | is_nan, is_nan) | sign_of_product_f64(a, b);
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
