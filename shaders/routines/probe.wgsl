// Counts the types in which fma rounds its product. (1 + x)(1 - x) - 1 then loses x^2 and is zero.

struct Params {
    // So small that 1 - x^2 rounds to 1, in f32 and in the widest type.
    narrow: f32,
    wide: f32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(2) var<storage, read_write> unfused: u32;

@compute @workgroup_size(1)
fn probe_fma() {
    let x = params.narrow;
    let y = Widest(params.wide);
    unfused = u32(fma(1 + x, 1 - x, -1) == 0) + u32(fma(1 + y, 1 - y, -1) == 0);
}
