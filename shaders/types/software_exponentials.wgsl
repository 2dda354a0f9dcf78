// exp, log and powers in software f64. In fixed point they are a third of the generic code, which
// rounds after every step. Qn means n bits after the point. A long number has three words.

fn long_add_u32(a: vec3<u32>, b: vec3<u32>) -> vec3<u32> {
    let low = a.x + b.x;
    let middle = wide_add_u32(vec2(a.y, a.z + b.z), vec2(b.y, 0u));
    return vec3(low, wide_add_u32(middle, vec2(u32(low < a.x), 0u)));
}

// A count beyond 95 leaves the top bit.
fn long_shift_right_u32(a: vec3<u32>, count: u32) -> vec3<u32> {
    let near = select(a, vec3(a.yz, 0u), vec3(count >= 32u));
    let words = select(near, vec3(a.z, 0u, 0u), vec3(count >= 64u));
    let n = min(count, 95u) & 31u;
    return (words >> vec3(n)) | ((vec3(words.yz, 0u) << vec3(1u)) << vec3(31u - n));
}

// A signed number whose significand has 64 bits.
struct Precise_f64 {
    magnitude: Unpacked_u32,
    negative: bool,
}

// 1 / n in Q64.
fn unit_fraction_u32(n: u32) -> vec2<u32> {
    let high = 0xffffffffu / n;
    let rest = 0u - high * n;
    return vec2(rest * high + rest * rest / n, high);
}

// 1/3 + z/5 + z^2/7 + ..., for z up to 0.03, in Q64. The later terms need only one word.
fn atanh_series_u32(z: vec2<u32>) -> vec2<u32> {
    var tail = unit_fraction_u32(25u).y;
    tail = word_product_high_u32(tail, z.y) + unit_fraction_u32(23u).y;
    tail = word_product_high_u32(tail, z.y) + unit_fraction_u32(21u).y;
    tail = word_product_high_u32(tail, z.y) + unit_fraction_u32(19u).y;
    tail = word_product_high_u32(tail, z.y) + unit_fraction_u32(17u).y;
    tail = word_product_high_u32(tail, z.y) + unit_fraction_u32(15u).y;
    var sum = wide_add_u32(word_product_u32(tail, z.y), unit_fraction_u32(13u));
    sum = wide_add_u32(wide_product_high_u32(sum, z), unit_fraction_u32(11u));
    sum = wide_add_u32(wide_product_high_u32(sum, z), unit_fraction_u32(9u));
    sum = wide_add_u32(wide_product_high_u32(sum, z), unit_fraction_u32(7u));
    sum = wide_add_u32(wide_product_high_u32(sum, z), unit_fraction_u32(5u));
    return wide_add_u32(wide_product_high_u32(sum, z), unit_fraction_u32(3u));
}

// log |x| for a finite x other than 0. With x = m 2^n and m between sqrt(1/2) and sqrt(2), it is
// n log 2 + 2 atanh(s), where s = (m - 1) / (m + 1).
fn long_log_f64(x: f64) -> Precise_f64 {
    let p = unpack_f64(x);
    let halved = p.significand.y > 0xb504f333u;
    let n = p.exponent + i32(halved);
    let m = short_shift_right_u32(p.significand, 11u);
    let one = vec2(0u, select(1u << 20u, 1u << 21u, halved));
    let excess = align_u32(wide_negate_if_u32(m - one, halved), 63);
    let divisor = m + one;

    // |s| = ratio 2^(-2 - gap), with the ratio between 1/2 and 2, in Q84.
    let division = divide_f64(short_shift_right_u32(excess.significand, 10u), divisor);
    let last = divide_step_f64(Division_f64(vec2(0u), division.remainder), divisor);
    let digit = last.quotient.x + u32(!wide_less_u32(last.remainder, divisor));
    let leading = division.quotient;
    let spread = vec3(short_shift_left_u32(leading, 30u), leading.y >> 2u);
    let ratio = long_add_u32(spread, vec3(digit << 12u, 0u, 0u));
    let gap = u32(51 - excess.exponent);

    let four_s = long_shift_right_u32(ratio, gap + 20u).xy;
    let sixteen_z = wide_product_high_u32(four_s, four_s);
    let series = atanh_series_u32(short_shift_right_u32(sixteen_z, 4u));
    let factor = wide_product_high_u32(sixteen_z, series);
    let more = wide_product_high_u32(long_shift_right_u32(ratio, 21u).xy, factor);
    let log_m = long_add_u32(ratio, vec3(short_shift_left_u32(more, 17u), more.y >> 15u));

    // The sum is in Q85, but near 1 it stays scaled, to keep its digits.
    let scale = select(0u, gap, n == 0);
    let negative = select(n < 0, halved, n == 0);
    let count = u32(abs(n)) & 0x7ffu;
    let outer = vec3(word_product_u32(count, LONG_LN_2_u32.x), count * LONG_LN_2_u32.z);
    let whole = long_add_u32(outer, vec3(0u, word_product_u32(count, LONG_LN_2_u32.y)));
    let flip = vec3(select(0u, ~0u, halved != negative));
    let sum = long_add_u32(whole, long_shift_right_u32(log_m, gap - scale) ^ flip);
    let zeros = countLeadingZeros(sum.z | 2u);
    let significand = (sum.yz << vec2(zeros)) | (sum.xy >> vec2(32u - zeros));
    return Precise_f64(Unpacked_u32(significand, 10 - i32(zeros + scale)), negative);
}

// No logarithm is subnormal or overflows.
fn round_log_f64(x: Precise_f64) -> f64 {
    let field = x.magnitude.exponent + BIAS_f64;
    return negate_if_f64(encode_f64(x.magnitude.significand, field), x.negative);
}

fn finite_log_f64(x: f64) -> f64 {
    return round_log_f64(long_log_f64(x));
}

fn log10_f64(x: f64) -> f64 {
    let natural = long_log_f64(x);
    let product = wide_product_high_u32(natural.magnitude.significand, LOG10_E_u32);
    let decimal = align_u32(product, natural.magnitude.exponent);
    return finish_log_f64(x, round_log_f64(Precise_f64(decimal, natural.negative)));
}

// e^z = e^r 2^n, with r = z - n log 2. The top bit of |z| has the weight 2^exponent, up to 2^10.
fn long_exp_f64(z: vec3<u32>, exponent: i32, negative: bool) -> f64 {
    let rough = z.z >> min(u32(10 - exponent), 31u);
    let n = ((word_product_high_u32(rough, HALF_LOG2_E_u32) + (1u << 19u)) >> 20u) & 0xfffu;
    // In Q62, where the whole parts wrap and cancel.
    let ln_2 = long_shift_right_u32(LONG_LN_2_u32, 23u).xy;
    let beyond = (n * ((LONG_LN_2_u32.x >> 3u) & 0xfffffu)) >> 20u;
    let multiple = wide_add_u32(wide_product_low_u32(vec2(n, 0u), ln_2), vec2(beyond, 0u));
    let r = wide_sub_u32(long_shift_right_u32(z, u32(33 - exponent)).xy, multiple);

    let sign_mask = u32(i32(r.y) >> 31u);
    let magnitude = short_shift_left_u32(r ^ vec2(sign_mask), 2u);
    let point = Fixed_f64(magnitude, sign_mask ^ select(0u, ~0u, negative));
    let one = vec2(0u, 1u << 30u);
    let sum = horner_step_f64(horner_step_f64(fixed_exp_series_f64(point), point, one), point, one);

    let short = sum.y < one.y;
    let field = select(i32(n), -i32(n), negative) - i32(short) + BIAS_f64;
    let significand = select(sum, short_shift_left_u32(sum, 1u), vec2(short));
    return finish_f64(significand, 0u, field, false, false);
}

// A subnormal x or y is taken for a larger one, which is still too small to matter.
fn finite_exp_f64(x: f64) -> f64 {
    let exponent = exponent_field_f64(x) - BIAS_f64;
    return long_exp_f64(vec3(0u, significand_f64(x)), exponent, is_negative_f64(x));
}

fn ordinary_pow_f64(x: f64, y: f64) -> Power_f64 {
    let log_x = long_log_f64(x);
    let z = wide_product_u32(log_x.magnitude.significand, significand_f64(y)).yzw;
    let exponent = log_x.magnitude.exponent + exponent_field_f64(y) - BIAS_f64 + 1;
    let ordinary = (exponent <= 10) & isfinite_f64(x) & isfinite_f64(y) & !is_zero_f64(x);
    return Power_f64(long_exp_f64(z, exponent, log_x.negative != is_negative_f64(y)), ordinary);
}
