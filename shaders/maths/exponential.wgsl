// The exponential and the hyperbolic functions.

// The unevaluated sum hi + lo, for the few steps that need more digits than a float has.
struct Pair_real {
    hi: real,
    lo: real,
}

// (1 + excess) * 2^exponent
struct Exponential_real {
    excess: real,
    exponent: i32,
}

// a * b + c, rounded once or twice.
@ordinary
fn mad_real(a: real, b: real, c: real) -> real {
    return a * b + c;
}

// a * b, where a.hi is an upper half.
@ordinary
fn pair_product_real(a: Pair_real, b: real) -> Pair_real {
    let b_hi = upper_half_real(b);
    return Pair_real(a.hi * b_hi, mad_real(a.hi, keep_real(b - b_hi), a.lo * b));
}

// e^x = e^r 2^n, with r = x - n ln 2 near zero.
@ordinary
fn exponential_real(x: Pair_real) -> Exponential_real {
    let n = nearest_integer_real(x.hi * LOG2_E_real);
    let hi = keep_real(mad_real(real(n), -LN_2_HI_real, x.hi));
    let lo = mad_real(real(n), -LN_2_LO_real, x.lo);
    let r = hi + lo;
    return Exponential_real(hi + mad_real(r * r, exp_series_real(r), lo), n);
}

// e^x 2^n, for an x within exp_limit_real.
@ordinary
fn scaled_exp_real(x: Pair_real, n: i32) -> real {
    let e = exponential_real(x);
    return scale_real(1.0 + keep_real(e.excess), e.exponent + n);
}

// Well before this, e^x has overflowed or vanished.
fn exp_limit_real() -> real {
    return two_to_real(i32(EXPONENT_BITS_real) - 1);
}

fn finite_exp_real(x: real) -> real {
    return scaled_exp_real(Pair_real(x, 0.0), 0);
}

fn exp_real(x: real) -> real {
    let extreme = select(select(infinity_real(), 0.0, is_negative_real(x)), x, isnan_real(x));
    return select(extreme, finite_exp_real(x), within_real(x, exp_limit_real()));
}

// e^|x| / 2, which is finite a little longer than e^|x|.
fn half_exp_real(x: real) -> real {
    let extreme = select(infinity_real(), x, isnan_real(x));
    let ordinary = scaled_exp_real(Pair_real(abs(x), 0.0), -1);
    return select(extreme, ordinary, within_real(x, exp_limit_real()));
}

fn sinh_real(x: real) -> real {
    let z = x * x;
    let small = x + x * z * sinh_series_real(z);
    let half = half_exp_real(x);
    return copy_sign_real(select(half - 0.25 / half, small, within_real(x, 0.875)), x);
}

fn cosh_real(x: real) -> real {
    let half = half_exp_real(x);
    return half + 0.25 / half;
}

// tanh x = t / (t + 2), with t = e^2x - 1.
fn tanh_real(x: real) -> real {
    let e = exponential_real(Pair_real(2.0 * abs(x), 0.0));
    let power = two_to_real(e.exponent);
    let t = power * e.excess + keep_real(power - 1.0);
    let result = copy_sign_real(select(1.0, t / (t + 2.0), within_real(x, 20.0)), x);
    return select(result, x, within_real(x, 1e-9) | isnan_real(x));
}
