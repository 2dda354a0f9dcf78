// Correctly rounded quotients and square roots, which WGSL does not promise.
//
// Each type supplies quotient_real and root_real, which work on significands alone.

// More than the exponent of any product or quotient can make up for.
const BEYOND_RANGE_i32: i32 = 8192;

// The result of a product or quotient, unless its operands make it infinite or NaN.
fn conclude_real(x: Unpacked_u32, negative: bool, infinite: bool, invalid: bool) -> real {
    let exponent = x.exponent + i32(infinite) * BEYOND_RANGE_i32;
    let result = pack_real(Unpacked_u32(x.significand, exponent), negative);
    return select(result, nan_real(), invalid);
}

fn div_real(a: real, b: real) -> real {
    let p = unpack_real(a);
    let q = unpack_real(b);
    let short = u32(wide_less_u32(p.significand, q.significand));
    let significand = quotient_real(p.significand, q.significand, short);

    let vanishes = is_zero_real(a) | isinf_real(b);
    let infinite = isinf_real(a) | is_zero_real(b);
    let exponent = p.exponent - q.exponent - i32(short) - i32(vanishes) * BEYOND_RANGE_i32;
    let invalid = !ordered_real(a, b) | (vanishes & infinite);
    let negative = is_negative_real(a) != is_negative_real(b);
    return conclude_real(Unpacked_u32(significand, exponent), negative, infinite, invalid);
}

fn sqrt_real(x: real) -> real {
    let p = unpack_real(x);
    let exponent = u32((p.exponent >> 1u) + BIAS_real - 1) << EXPONENT_SHIFT_real;
    let root = root_real(p.significand, u32(p.exponent & 1)) + vec2(0u, exponent);

    let positive = select(x, from_words_real(root), isfinite_real(x));
    let signed = select(positive, nan_real(), is_negative_real(x));
    return select(signed, x, is_zero_real(x));
}
