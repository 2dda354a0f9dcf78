// Shorter ways on a device whose fma rounds only once.
//
// Quotients and roots start from an inverse that is off to a known side. One step of Newton's method then gives the
// right float or the one before it, and exact remainders tell which. There is no branch, and no
// case for subnormals.

fn mad_real(a: real, b: real, c: real) -> real {
    return fma(a, b, c);
}

// The next float away from zero.
fn successor_f32(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) + 1u);
}

fn successor_f64(x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) + 1lu);
}

// x, with its last bit set if that of `other` is.
fn odd_with_real(x: real, other: real) -> real {
    let last_bit = vec2(u32(PRECISION_real > 32), u32(PRECISION_real < 32));
    return from_words_real(words_real(x) | (words_real(other) & last_bit));
}

const LARGEST_f32: f32 = 0x1.fffffep127;
const LARGEST_f64: f64 = 0x1.fffffffffffffp1023lf;

// More than the error of an inverse, which leaves it well over half its digits.
const MARGIN_f32: f32 = 0x1p-20;
const MARGIN_f64: f64 = 0x1p-36lf;

fn high_inverse_f32(x: f32) -> f32 {
    return keep_f32(1.0 / x) * (1.0 + MARGIN_f32);
}

// Drivers build their own from dozens of instructions. Negating the bits gives the first four
// digits, and each step triples them.
fn high_inverse_f64(x: f64) -> f64 {
    let high = words_f64(x).y;
    let seed = from_words_f64(vec2(0u, 0x7fde6238u - high));
    let error = fma(-x, seed, 1.0lf);
    let closer = fma(seed, fma(error, error, error), seed);
    let rest = fma(-x, closer, 1.0lf + MARGIN_f64);
    let step = fma(rest, rest, rest);

    // That fails for infinity, zero and NaN, whose inverses need only their high words.
    let extreme = select((high & 0xfff00000u) ^ 0x7ff00000u, ~0u, isnan_f64(x));
    let inverse = words_f64(fma(closer, step, closer));
    return from_words_f64(select(vec2(0u, extreme), inverse, lt_f64(step, 1.0lf)));
}

// p / q, if the remainders are normal. An inverse that was too small would have the least normal
// quotients flushed to zero.
fn corrected_quotient_real(p: real, q: real, high_inverse: real) -> real {
    let inverse = keep_real(high_inverse);
    let rough = keep_real(p * inverse);
    let finite = keep_real(clamp(rough, -LARGEST_real, LARGEST_real));
    let low = keep_real(fma(fma(-q, finite, p), inverse, finite));
    let high = successor_real(low);
    // Only a subnormal quotient can be a tie, and then both remainders end in a zero bit.
    let below = odd_with_real(fma(-q, low, p), low);
    let nearest = select(low, high, lt_real(abs(fma(-q, high, p)), abs(below)));
    // An estimate that is zero or NaN is right as it is.
    return select(rough, nearest, lt_real(0.0, abs(rough)));
}

// Operands below this are multiplied by it. One factor for both leaves their quotient as it is, so
// a subnormal one is rounded only once.
fn operand_scale_real() -> real {
    return two_to_real(2 * PRECISION_real + 14);
}

// A selection between two floats whose low words are the same.
fn either_real(a: real, b: real, takes_b: bool) -> real {
    return from_words_real(vec2(words_real(a).x, select(words_real(a).y, words_real(b).y, takes_b)));
}

fn div_real(a: real, b: real) -> real {
    // The inverse of the largest numbers would be subnormal.
    let small = within_real(a, operand_scale_real()) & within_real(b, operand_scale_real());
    let scale = either_real(0.125, operand_scale_real(), small);
    let q = keep_real(b * scale);
    return corrected_quotient_real(keep_real(a * scale), q, high_inverse_real(q));
}

// For a constant b between 2^-60 and 2^60, with which the driver does half the work in advance.
fn div_by_real(a: real, b: real) -> real {
    let scale = operand_scale_real();
    let small = within_real(a, scale);
    let inverse = (1.0 + MARGIN_real) / b;
    let p = keep_real(keep_real(a) * either_real(1.0, scale, small));
    let q = -either_real(-b, -b * scale, small);
    return corrected_quotient_real(p, q, either_real(inverse, inverse / scale, small));
}

fn modest_quotient_f64(a: f64, b: f64) -> f64 {
    let seed = f64(1.0f / f32(b));
    let error = fma(-b, seed, 1.0lf);
    return a * fma(seed, fma(error, error, error), seed);
}

fn low_inverse_root_f32(x: f32) -> f32 {
    return keep_f32(inverseSqrt(x)) * (1.0 - MARGIN_f32);
}

// Vulkan promises the device's own only the digits of an f32.
fn low_inverse_root_f64(x: f64) -> f64 {
    let rough = keep_f64(inverseSqrt(x));
    return fma(0.5lf * rough, fma(-x * rough, rough, 1.0lf - MARGIN_f64), rough);
}

fn sqrt_real(x: real) -> real {
    let small = within_real(x, 1.0);
    let p = keep_real(x * either_real(1.0, two_to_real(4 * PRECISION_real), small));

    let inverse = keep_real(low_inverse_root_real(p));
    let rough = keep_real(p * inverse);
    let low = keep_real(fma(fma(-rough, rough, p), 0.5 * inverse, rough));
    let high = successor_real(low);
    // The root exceeds their mean just when its square exceeds their product.
    let nearest = select(low, high, fma(-low, high, p) > 0.0);

    let root = nearest * either_real(1.0, two_to_real(-2 * PRECISION_real), small);
    let ordinary = isfinite_real(p) & !is_zero_real(p);
    return select(select(p, root, ordinary), nan_real(), lt_real(p, 0.0));
}
