// Cheaper software f64 for the inside of the maths library. Drivers inline every call, so the size
// of these functions decides how long exp, log and pow take to compile.

fn normalize_f64(x: f64, lowest: f64) -> Scaled_f64 {
    let p = unpack_f64(x);
    let words = encode_exact_f64(p.significand, BIAS_f64);
    let n = i32(words.y - lowest.y) >> 20u;
    return Scaled_f64(words - vec2(0u, u32(n) << 20u), p.exponent + n);
}

fn scale_f64(x: f64, n: i32) -> f64 {
    let p = unpack_f64(x);
    return pack_f64(Unpacked_u32(p.significand, p.exponent + n), is_negative_f64(x));
}

// Arithmetic for @ordinary functions
//
// A result that is representable is exact, and others are within 0.51 ulp. Underflow gives zero and
// overflow something huge. Subnormals, infinities and NaN give no particular value.

// Like encode_f64, but ties go up. The sign is the top bit of `sign`.
fn ordinary_encode_f64(significand: vec2<u32>, field: i32, sign: u32, zero: bool) -> f64 {
    let halves = short_shift_right_u32(significand, 10u);
    let rounded = short_shift_right_u32(wide_add_u32(halves, vec2(1u, 0u)), 1u);
    let head = (sign & SIGN_u32) | (u32(min(field, 2 * BIAS_f64) - 1) << 20u);
    return select(vec2(rounded.x, rounded.y + head), vec2(0u), vec2(zero | (field <= 0)));
}

fn ordinary_add_f64(a: f64, b: f64) -> f64 {
    let swap = vec2(wide_less_u32(abs_f64(a), abs_f64(b)));
    let large = select(a, b, swap);
    let small = select(b, a, swap);
    let fields = (vec2(large.y, small.y) >> vec2(20u)) & vec2(0x7ffu);

    // With the leading ones at bit 62, the sum cannot overflow.
    let ones = min(fields, vec2(1u)) << vec2(30u);
    let fraction = vec2(~0u, 0xfffffu);
    let first = short_shift_left_u32(large & fraction, 10u) | vec2(0u, ones.x);
    let second = short_shift_left_u32(small & fraction, 10u) | vec2(0u, ones.y);
    let term = wide_shift_right_u32(second, min(fields.x - fields.y, 63u));
    let sum = wide_add_u32(first, wide_negate_if_u32(term, (a.y ^ b.y) >= SIGN_u32));

    let aligned = align_u32(sum, i32(fields.x) + 1);
    let zero = wide_is_zero_u32(sum);
    return ordinary_encode_f64(aligned.significand, aligned.exponent, large.y, zero);
}

fn ordinary_sub_f64(a: f64, b: f64) -> f64 {
    return ordinary_add_f64(a, neg_f64(b));
}

fn ordinary_mul_f64(a: f64, b: f64) -> f64 {
    let fields = (vec2(a.y, b.y) >> vec2(20u)) & vec2(0x7ffu);
    let product = wide_product_high_u32(significand_f64(a), significand_f64(b));
    let long = product.y >> 31u;
    let significand = select(product, short_shift_left_u32(product, 1u), vec2(long == 0u));
    let field = i32(fields.x + fields.y + long) - BIAS_f64;
    return ordinary_encode_f64(significand, field, a.y ^ b.y, min(fields.x, fields.y) == 0u);
}

// Polynomials
//
// Horner's rule in fixed point is a fraction of the code of a multiplication and an addition per
// term, and no less accurate. Sums and coefficients are signed, with 62 bits after the point.

// Sign and magnitude of an |x| < 1, the magnitude with 64 bits after the point.
struct Fixed_f64 {
    magnitude: vec2<u32>,
    sign_mask: u32,
}

fn to_fixed_f64(x: f64) -> Fixed_f64 {
    let shift = min(u32(BIAS_f64 - 1 - exponent_field_f64(x)), 63u);
    return Fixed_f64(wide_shift_right_u32(significand_f64(x), shift), u32(i32(x.y) >> 31u));
}

// sum * x + coefficient. Flipping bits negates, to within the last place.
fn horner_step_f64(sum: vec2<u32>, x: Fixed_f64, coefficient: vec2<u32>) -> vec2<u32> {
    let sign_mask = u32(i32(sum.y) >> 31u);
    let product = wide_product_high_u32(sum ^ vec2(sign_mask), x.magnitude);
    return wide_add_u32(product ^ vec2(sign_mask ^ x.sign_mask), coefficient);
}

fn from_fixed_f64(sum: vec2<u32>) -> f64 {
    let p = align_u32(sum ^ vec2(u32(i32(sum.y) >> 31u)), 1 + BIAS_f64);
    return ordinary_encode_f64(p.significand, p.exponent, sum.y, wide_is_zero_u32(p.significand));
}

// In software, the way for modest angles is no shorter.
fn reduce_angle_f64(x: f64) -> Angle_f64 {
    return reduce_any_angle_f64(x);
}
