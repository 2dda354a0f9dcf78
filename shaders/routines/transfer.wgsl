// Moves the contents of one storage to another that is laid out alike.

struct Params {
    vectors: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> first: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> second: array<vec4<u32>>;

@compute @workgroup_size(LANES)
fn copy(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = id.y * GROUPS_ALONG_X * LANES + id.x;
    if at < params.vectors {
        second[at] = first[at];
    }
}

@compute @workgroup_size(LANES)
fn exchange(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = id.y * GROUPS_ALONG_X * LANES + id.x;
    if at < params.vectors {
        let held = second[at];
        second[at] = first[at];
        first[at] = held;
    }
}
