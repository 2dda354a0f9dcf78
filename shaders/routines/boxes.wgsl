// Copies boxes from one storage to another, with one invocation for each 32-bit word. This packs
// the boundary strips of a field into a message, and unpacks them.

struct Move {
    // The words of a run along I, then the levels, the components and the J rows.
    size: vec4<u32>,
    // The first word, then the strides of the levels, the components and the rows.
    source: vec4<u32>,
    destination: vec4<u32>,
}

struct Params {
    words: u32,
    moves: array<Move, 16>,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> destination: array<u32>;

@compute @workgroup_size(LANES)
fn copy_boxes(@builtin(global_invocation_id) id: vec3<u32>) {
    var rest = id.y * GROUPS_ALONG_X * LANES + id.x;
    if rest >= params.words {
        return;
    }
    var index = 0;
    for (; index < 15; index++) {
        let size = params.moves[index].size;
        let words = size.x * size.y * size.z * size.w;
        if rest < words {
            break;
        }
        rest -= words;
    }
    let part = params.moves[index];
    let line = rest / part.size.x;
    let plane = line / part.size.y;
    let run = vec4(1u, line % part.size.y, plane % part.size.z, plane / part.size.z);
    let along = rest % part.size.x;
    destination[dot(run, part.destination) + along] = source[dot(run, part.source) + along];
}
