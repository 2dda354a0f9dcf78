// Arithmetic for a driver that would otherwise regroup it, fuse it, or assume finite numbers.
//
// Each operand passes through an integer operation with a zero that is known only at run time. The
// two operands take different ones, so that not even x - x can be recognised.

// x, hidden from the driver's algebra, which turns (x + y) - y into x. Unlike an XOR, an addition
// does not cancel when it is applied twice.
fn hide_real(x: real) -> real {
    return from_words_real(words_real(x) + vec2(0u, params.zero));
}

fn hide_other_real(x: real) -> real {
    return from_words_real(words_real(x) ^ vec2(0u, params.zero));
}

// For a result of the library that must be rounded just as it is written.
fn keep_real(x: real) -> real {
    return hide_real(x);
}

fn sum_real(a: real, b: real) -> real {
    return hide_real(a) + hide_other_real(b);
}

fn difference_real(a: real, b: real) -> real {
    return hide_real(a) - hide_other_real(b);
}

fn product_real(a: real, b: real) -> real {
    return hide_real(a) * hide_other_real(b);
}
