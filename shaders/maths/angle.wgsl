// Reduces an angle to the nearest multiple of pi / 2.
//
// Cody and Waite's method subtracts that multiple in three parts. Payne and Hanek's serves where
// that is not enough. The angle in turns is x / (2 pi), and only its fraction matters. The early
// bits of 1 / (2 pi) make whole turns and the late ones nothing, so a window chosen by the exponent
// of x is enough.

// quadrant * pi / 2 + rest, with |rest| <= pi / 4.
struct Angle_real {
    quadrant: u32,
    rest: real,
}

// The 128 bits of the table from bit `start` on, high word first.
fn turn_window_real(start: u32) -> vec4<u32> {
    let row = turn_bits_real(start >> 7u);
    let next = turn_bits_real((start >> 7u) + 1u);

    let skip_two = (start & 64u) != 0u;
    let coarse = select(row, vec4(row.zw, next.xy), skip_two);
    let after_coarse = select(next.xy, next.zw, skip_two);

    let skip_one = (start & 32u) != 0u;
    let words = select(coarse, vec4(coarse.yzw, after_coarse.x), skip_one);
    let following = vec4(words.yzw, select(after_coarse.x, after_coarse.y, skip_one));

    let bits = vec4(start & 31u);
    return (words << bits) | ((following >> vec4(1u)) >> (31u - bits));
}

// |x| >= 1/2 as a 128-bit fraction of a turn, low word first. No f32 is nearer than 2^-32 turns to
// a multiple of pi / 2, so half of the bits will do.
fn turns_f32(x: f32) -> vec4<u32> {
    let window = turn_window_f32(u32(exponent_field_f32(x) - BIAS_f32 + 33));
    let significand = significand_f32(x).y;
    let ends = vec2(word_product_high_u32(significand, window.z), significand * window.x);
    return vec4(0u, 0u, wide_add_u32(word_product_u32(significand, window.y), ends));
}

// The same for an f64, which can come within 2^-64 turns.
fn turns_f64(x: f64) -> vec4<u32> {
    let start = u32(exponent_field_f64(x) - BIAS_f64 + 1);
    let window = turn_window_f64(start);
    let significand = significand_f64(x);
    let first = wide_product_low_u32(significand, window.yx);
    let second = wide_product_u32(significand, window.wz);
    let third = wide_product_high_u32(significand, turn_window_f64(start + 128u).yx);

    let low = wide_add_u32(second.xy, third);
    let carry = vec2(u32(wide_less_u32(low, third)), 0u);
    return vec4(low, wide_add_u32(wide_add_u32(first, second.zw), carry));
}

// Reduces a finite |x|. Below pi / 4 it is its own rest, and what the table gave is ignored.
fn reduce_any_angle_real(x: real) -> Angle_real {
    let turns = turns_real(x);
    let quadrant = (turns.w + (1u << 29u)) >> 30u;
    let top = i32(turns.w - (quadrant << 30u));
    let distance = vec4(turns.xyz, u32(top)) ^ vec4(u32(top >> 31u));

    // Back to radians in fixed point, so that the rest is rounded only once.
    let zeros = wide_leading_zeros_u32(distance.zw);
    let leading = wide_shift_left_u32(distance.zw, zeros);
    let fraction = leading | wide_shift_right_u32(distance.xy, 64u - zeros);
    let radians = align_u32(wide_product_high_u32(fraction, QUARTER_PI_u32), 2 - i32(zeros));
    let magnitude = encode_real(radians.significand, radians.exponent + BIAS_real);
    let rest = negate_if_real(magnitude, top < 0);

    let small = within_real(x, 0.785);
    return Angle_real(select(quadrant, 0u, small), select(rest, abs(x), small));
}

// Up to here the count of quadrants makes exact products with the first two parts of pi / 2.
const MODEST_ANGLE_f32: f32 = 2048.0f;
const MODEST_ANGLE_f64: f64 = 1048576.0lf;

// For a rest that is a smaller part of the angle, the rounding of the last product would matter.
const LEAST_REST_f32: f32 = 2e-6f;
const LEAST_REST_f64: f64 = 7e-15lf;

// Reduces a finite |x|.
fn reduce_angle_real(x: real) -> Angle_real {
    let a = abs(x);
    let count = nearest_integer_real(a * PER_QUADRANT_real);
    let n = real(count);
    let exact = keep_real(keep_real(a - n * QUADRANT_1_real) - n * QUADRANT_2_real);
    let rest = exact - n * QUADRANT_3_real;
    var angle = Angle_real(u32(count), rest);
    if (abs(rest) < a * LEAST_REST_real) | !within_real(x, MODEST_ANGLE_real) {
        angle = reduce_any_angle_real(x);
    }
    return angle;
}
