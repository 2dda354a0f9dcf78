// Ends a pass, and signs for it if all passes before it are signed for.

struct Params {
    pass_number: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> forwarded: u32;
@group(0) @binding(2) var<storage, read_write> last_signed: u32;

@compute @workgroup_size(1)
fn sign_for_pass() {
    if forwarded + 1u == params.pass_number {
        last_signed = params.pass_number;
    }
}
