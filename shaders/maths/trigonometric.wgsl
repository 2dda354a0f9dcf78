// The circular functions and their inverses.

fn small_sin_real(x: real) -> real {
    let z = x * x;
    return x + x * z * sin_series_real(z);
}

@ordinary
fn small_cos_real(x: real) -> real {
    let z = x * x;
    return 1.0 + z * cos_series_real(z);
}

// sin(|x| + quadrants * pi / 2)
fn shifted_sin_real(x: real, quadrants: u32) -> real {
    let angle = reduce_angle_real(x);
    let quadrant = angle.quadrant + quadrants;
    let odd = (quadrant & 1u) != 0u;
    let value = select(small_sin_real(angle.rest), small_cos_real(angle.rest), odd);
    return select(nan_real(), negate_if_real(value, (quadrant & 2u) != 0u), isfinite_real(x));
}

fn sin_real(x: real) -> real {
    return negate_if_real(shifted_sin_real(x, 0u), is_negative_real(x));
}

fn cos_real(x: real) -> real {
    return shifted_sin_real(x, 1u);
}

fn tan_real(x: real) -> real {
    let angle = reduce_angle_real(x);
    let sine = small_sin_real(angle.rest);
    let cosine = small_cos_real(angle.rest);
    let odd = (angle.quadrant & 1u) != 0u;
    let ratio = select(sine, cosine, odd) / select(cosine, sine, odd);
    return select(nan_real(), negate_if_real(ratio, odd != is_negative_real(x)), isfinite_real(x));
}

// asin |x| below 1/2, and from there on acos |x| / 2, which is asin sqrt((1 - |x|) / 2).
fn folded_asin_real(x: real) -> real {
    let small = within_real(x, 0.5);
    let z = select(0.5 - 0.5 * abs(x), x * x, small);
    let s = select(sqrt(z), abs(x), small);
    return select(nan_real(), s + s * z * asin_series_real(z), le_real(abs(x), 1.0));
}

// quadrants * pi / 2 + x, where the factor is 0 or a power of two.
fn add_quadrants_real(quadrants: real, x: real) -> real {
    return quadrants * HALF_PI_HI_real + keep_real(x + quadrants * HALF_PI_LO_real);
}

fn asin_real(x: real) -> real {
    let folded = folded_asin_real(x);
    let large = add_quadrants_real(1.0, -2.0 * folded);
    return copy_sign_real(select(large, folded, within_real(x, 0.5)), x);
}

fn acos_real(x: real) -> real {
    let small = within_real(x, 0.5);
    let quadrants = select(select(0.0, 2.0, is_negative_real(x)), 1.0, small);
    let folded = copy_sign_real(folded_asin_real(x), x);
    return add_quadrants_real(quadrants, select(2.0, -1.0, small) * folded);
}

// Measures from the nearest of 0, pi / 4 and pi / 2. The bounds are tan(pi / 8) and tan(3 pi / 8).
fn atan_real(x: real) -> real {
    let a = abs(x);
    let low = within_real(x, 0.4142135);
    let high = !within_real(x, 2.4142135);
    let t = select(select(a - 1.0, -1.0, high) / select(a + 1.0, a, high), a, low);
    let z = t * t;
    let quadrants = select(select(0.5, 1.0, high), 0.0, low);
    return copy_sign_real(add_quadrants_real(quadrants, t + t * z * atan_series_real(z)), x);
}
