// Copies boxes of elements, or fills them with a constant. This fills halos, packs and unpacks
// messages, and puts part of an array in its place. Elements are moved as 32-bit words.
//
// Each row of workgroups takes one box, and each invocation several of its elements, because a
// software driver loads `moves` lane by lane. Vectors run along I, K, the data components and J.

struct Move {
    size: vec4<u32>,
    // In words. A constant has its own two words in place of the source's strides.
    source_strides: vec4<u32>,
    destination_strides: vec4<u32>,
    source_first: u32,
    destination_first: u32,
    // 1 if an element has two words, else 0.
    last_word: u32,
    is_constant: u32,
}

struct Params {
    moves: array<Move, MOVES_PER_DISPATCH>,
}

@group(0) @binding(0) var<uniform> params: Params;
// Two bindings even for one storage, whose opposite side may be out of the reach of one.
@group(0) @binding(1) var<storage, read_write> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> destination: array<u32>;

@compute @workgroup_size(LANES)
fn copy_boxes(
    @builtin(global_invocation_id) id: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let part = params.moves[id.y];
    let size = part.size;
    let is_constant = part.is_constant != 0u;
    let source_strides = select(part.source_strides, vec4(0u), is_constant);
    let count = size.x * size.y * size.z * size.w;
    for (var element = id.x; element < count; element += groups.x * LANES) {
        let line = element / size.x;
        let plane = line / size.y;
        let row = plane / size.z;
        let index = vec4(element, line, plane, row) - vec4(line, plane, row, 0u) * size;

        let read = part.source_first + dot(index, source_strides);
        let copied = vec2(source[read], source[read + part.last_word]);
        let value = select(copied, part.source_strides.xy, is_constant);
        let written = part.destination_first + dot(index, part.destination_strides);
        // In this order, the low word is what remains of an element that has only one.
        destination[written + part.last_word] = value.y;
        destination[written] = value.x;
    }
}
