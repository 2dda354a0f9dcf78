// For software f64 on a device that has i64, as Apple's do.

// Compilers make two instructions of this, in place of ten.
fn word_product_u32(a: u32, b: u32) -> vec2<u32> {
    return vec2(a * b, word_product_high_u32(a, b));
}

fn word_product_high_u32(a: u32, b: u32) -> u32 {
    return u32((u64(a) * u64(b)) >> 32u);
}
