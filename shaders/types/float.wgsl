// What the bits of a float say. Fast-math may assume that NaN and infinity never occur, but it
// leaves integers alone.
//
// Each float type supplies words_real and from_words_real. The sign and the exponent are in the
// high word, y. The low word of an f32 is zero, so the code for it folds away.

const SIGN_u32: u32 = 0x80000000u;

const PRECISION_f32: i32 = 24;
const EXPONENT_BITS_f32: u32 = 8u;
const UPPER_HALF_f32 = vec2(0u, 0xfffff000u);

const PRECISION_f64: i32 = 53;
const EXPONENT_BITS_f64: u32 = 11u;
const UPPER_HALF_f64 = vec2(0xf8000000u, 0xffffffffu);

const EXPONENT_SHIFT_real: u32 = 31u - EXPONENT_BITS_real;
const EXPONENT_MASK_real: u32 = SIGN_u32 - (1u << EXPONENT_SHIFT_real);
const BIAS_real: i32 = (1i << (EXPONENT_BITS_real - 1u)) - 1;

// value * 2^exponent
struct Scaled_real {
    value: real,
    exponent: i32,
}

// A magnitude whose leading one, of weight 2^exponent, is the top bit of the significand.
struct Unpacked_u32 {
    significand: vec2<u32>,
    exponent: i32,
}

// Classes

// Orders magnitudes by their high words, and tells zero and infinity from their neighbours.
fn rank_real(x: real) -> u32 {
    let words = words_real(x);
    return (words.y & ~SIGN_u32) | min(words.x, 1u);
}

fn isnan_real(x: real) -> bool {
    return rank_real(x) > EXPONENT_MASK_real;
}

fn isinf_real(x: real) -> bool {
    return rank_real(x) == EXPONENT_MASK_real;
}

fn isfinite_real(x: real) -> bool {
    return (words_real(x).y & EXPONENT_MASK_real) != EXPONENT_MASK_real;
}

fn is_zero_real(x: real) -> bool {
    return rank_real(x) == 0u;
}

fn infinity_real() -> real {
    return keep_real(from_words_real(vec2(0u, EXPONENT_MASK_real)));
}

fn nan_real() -> real {
    return keep_real(from_words_real(vec2(0u, EXPONENT_MASK_real | (EXPONENT_MASK_real >> 1u))));
}

// Comparisons

// |x| < |bound|, and false for NaN. Only the high word of the bound counts.
fn within_real(x: real, bound: real) -> bool {
    return (words_real(x).y & ~SIGN_u32) < (words_real(bound).y & ~SIGN_u32);
}

fn ordered_real(a: real, b: real) -> bool {
    return max(rank_real(a), rank_real(b)) <= EXPONENT_MASK_real;
}

fn eq_real(a: real, b: real) -> bool {
    return ordered_real(a, b) & (a == b);
}

fn ne_real(a: real, b: real) -> bool {
    return !eq_real(a, b);
}

fn lt_real(a: real, b: real) -> bool {
    return ordered_real(a, b) & (a < b);
}

fn le_real(a: real, b: real) -> bool {
    return ordered_real(a, b) & (a <= b);
}

fn min_real(a: real, b: real) -> real {
    return select(b, a, lt_real(a, b) | isnan_real(a));
}

fn max_real(a: real, b: real) -> real {
    return select(b, a, lt_real(b, a) | isnan_real(a));
}

// Signs

// True for -0 too.
fn is_negative_real(x: real) -> bool {
    return words_real(x).y >= SIGN_u32;
}

fn negate_if_real(x: real, negate: bool) -> real {
    return from_words_real(words_real(x) ^ vec2(0u, u32(negate) << 31u));
}

fn copy_sign_real(magnitude: real, x: real) -> real {
    let words = words_real(magnitude);
    return from_words_real(vec2(words.x, (words.y & ~SIGN_u32) | (words_real(x).y & SIGN_u32)));
}

// Exponents

// 0 for zero and subnormals.
fn exponent_field_real(x: real) -> i32 {
    return i32((words_real(x).y & EXPONENT_MASK_real) >> EXPONENT_SHIFT_real);
}

// 2^n, which must be normal.
fn two_to_real(n: i32) -> real {
    return from_words_real(vec2(0u, u32(n + BIAS_real) << EXPONENT_SHIFT_real));
}

// x * 2^n, rounded once, for a modest x and n up to twice the range of exponents.
fn scale_real(x: real, n: i32) -> real {
    let first = n >> 1u;
    return keep_real(x * two_to_real(first)) * two_to_real(n - first);
}

// Splits a finite |x| > 0 so that lowest <= value < 2 lowest.
fn normalize_real(x: real, lowest: real) -> Scaled_real {
    // Reading the fraction as that of 1 + f works even where arithmetic flushes subnormals.
    let subnormal = exponent_field_real(x) == 0;
    let magnitude = words_real(x) & vec2(~0u, ~SIGN_u32);
    let lifted = from_words_real(magnitude | words_real(1.0)) - 1.0;
    let words = select(magnitude, words_real(lifted), vec2(subnormal));

    let n = i32(words.y - words_real(lowest).y) >> EXPONENT_SHIFT_real;
    let value = from_words_real(words - vec2(0u, u32(n) << EXPONENT_SHIFT_real));
    return Scaled_real(value, n + i32(subnormal) * (1 - BIAS_real));
}

// Significands

// The leading half of the digits of x. The product of two of these is exact without an fma.
fn upper_half_real(x: real) -> real {
    return from_words_real(words_real(x) & UPPER_HALF_real);
}

// The significand of a normal x, with its leading one in the top bit.
fn significand_real(x: real) -> vec2<u32> {
    return short_shift_left_u32(words_real(x), EXPONENT_BITS_real) | vec2(0u, SIGN_u32);
}

// Moves the leading one to the top bit. Zero stays zero.
fn align_u32(significand: vec2<u32>, exponent: i32) -> Unpacked_u32 {
    let far = significand.y == 0u;
    let words = select(significand, vec2(0u, significand.x), vec2(far));
    let n = countLeadingZeros(words.y);
    let high = (words.y << (n & 31u)) | ((words.x >> 1u) >> (~n & 31u));
    return Unpacked_u32(vec2(words.x << (n & 31u), high), exponent - i32(n) - 32 * i32(far));
}

fn unpack_real(x: real) -> Unpacked_u32 {
    let field = exponent_field_real(x);
    let absent_one = vec2(0u, u32(field == 0) << 31u);
    return align_u32(significand_real(x) ^ absent_one, max(field, 1) - BIAS_real);
}

// The nearest float, ties to even. The last bit of the significand may stand for all lower ones.
fn pack_real(x: Unpacked_u32, negative: bool) -> real {
    let field = x.exponent + BIAS_real;
    let significand = wide_shift_sticky_u32(x.significand, u32(max(1 - field, 0)));
    return negate_if_real(encode_real(significand, max(field, 1)), negative);
}

// A significand rounded to the precision, ties to even, and aligned with the words of the float.
fn round_significand_f32(s: vec2<u32>) -> vec2<u32> {
    let dropped = (s.y & 0xffu) | min(s.x, 1u);
    return vec2(0u, (s.y >> 8u) + ((dropped + 0x7fu + ((s.y >> 8u) & 1u)) >> 8u));
}

fn round_significand_f64(s: vec2<u32>) -> vec2<u32> {
    let up = ((s.x & 0x7ffu) + 0x3ffu + ((s.x >> 11u) & 1u)) >> 11u;
    return wide_add_u32(short_shift_right_u32(s, 11u), vec2(up, 0u));
}

// Rounds a significand and joins it to an exponent field, which is 1 for a subnormal. The leading
// one is added to the field, not masked off, so subnormals and carries need no cases.
fn encode_real(significand: vec2<u32>, field: i32) -> real {
    let exponent = u32(field - 1) << EXPONENT_SHIFT_real;
    let words = round_significand_real(significand) + vec2(0u, exponent);
    let finite = select(words, vec2(0u), vec2(wide_is_zero_u32(significand)));
    let overflows = field > 2 * BIAS_real;
    return from_words_real(select(finite, vec2(0u, EXPONENT_MASK_real), vec2(overflows)));
}

// The float nearest to a signed 64-bit integer.
fn from_integer_real(n: vec2<u32>) -> real {
    let negative = n.y >= SIGN_u32;
    let x = align_u32(wide_negate_if_u32(n, negative), 63);
    return negate_if_real(encode_real(x.significand, x.exponent + BIAS_real), negative);
}

// The 64-bit integer for an x that does not fit: the end of the range on its side, or 0 for NaN.
// The high word is the same for 32 bits.
fn beyond_integers_real(x: real) -> vec2<u32> {
    let end = vec2(~0u, ~SIGN_u32) ^ vec2(u32(i32(words_real(x).y) >> 31u));
    return select(end, vec2(0u), vec2(isnan_real(x)));
}

// x truncated to a signed 64-bit integer, or the nearest that there is.
fn to_integer_real(x: real) -> vec2<u32> {
    let exponent = exponent_field_real(x) - BIAS_real;
    let shifted = wide_shift_right_u32(significand_real(x), u32(63 - exponent));
    let magnitude = select(shifted, vec2(0u), vec2(exponent < 0));
    let whole = wide_negate_if_u32(magnitude, is_negative_real(x));
    return select(beyond_integers_real(x), whole, vec2(exponent < 63));
}
