// Fills a halo with one invocation for each of its points. Every value comes from inside the
// domain, corners too, so the order does not matter. Elements are moved as 32-bit words.
//
// Vectors run along I, J, K and the data components.

// A box of points to fill, with all their components.
struct Side {
    start: vec3<u32>,
    first_invocation: u32,
    size: vec4<u32>,
}

struct Params {
    // The word of each binding at which index 0 is, or would be.
    source_base: u32,
    destination_base: u32,
    words_per_element: u32,
    points: u32,
    strides: vec4<u32>,
    // The domain. Along an axis that is not filled, it is the whole storage.
    start: vec3<u32>,
    size: vec3<u32>,
    // What makes `start` a multiple of `size`.
    phase: vec3<u32>,
    boundaries: vec3<u32>,
    constant_low: vec3<u32>,
    constant_high: vec3<u32>,
    sides: array<Side, 6>,
}

const PERIODIC = 1u;
const CONSTANT = 2u;

@group(0) @binding(0) var<uniform> params: Params;
// Two bindings, because the opposite side of a large field is out of the reach of one.
@group(0) @binding(1) var<storage, read_write> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> destination: array<u32>;

fn if_reached(invocation: u32, side: Side, otherwise: Side) -> Side {
    if invocation >= side.first_invocation {
        return side;
    }
    return otherwise;
}

// Indices into `params` are constant, since software drivers load others lane by lane.
fn point_of(invocation: u32) -> vec4<u32> {
    var side = params.sides[0];
    side = if_reached(invocation, params.sides[1], side);
    side = if_reached(invocation, params.sides[2], side);
    side = if_reached(invocation, params.sides[3], side);
    side = if_reached(invocation, params.sides[4], side);
    side = if_reached(invocation, params.sides[5], side);

    let element = invocation - side.first_invocation;
    let line = element / side.size.x;
    let plane = line / side.size.z;
    let row = plane / side.size.w;
    let within = vec4(element, row, line, plane) - vec4(line, 0u, plane, row) * side.size;
    return vec4(side.start, 0u) + within;
}

@compute @workgroup_size(LANES)
fn fill_halo(@builtin(global_invocation_id) id: vec3<u32>) {
    let invocation = id.y * GROUPS_ALONG_X * LANES + id.x;
    if invocation >= params.points {
        return;
    }
    let point = point_of(invocation);
    let nearest = clamp(point.xyz, params.start, params.start + params.size - 1u);
    let wrapped = params.start + (point.xyz + params.phase) % params.size;
    let twin = select(nearest, wrapped, params.boundaries == vec3(PERIODIC));

    let read = params.source_base + dot(vec4(twin, point.w), params.strides);
    // No branch depends on `params` alone: with one, each dispatch leaks memory in lavapipe 22.
    let last_word = params.words_per_element - 1u;
    var value = vec2(source[read], source[read + last_word]);
    let constant = (params.boundaries == vec3(CONSTANT)) & (point.xyz != nearest);
    value = select(value, vec2(params.constant_low.x, params.constant_high.x), constant.xx);
    value = select(value, vec2(params.constant_low.y, params.constant_high.y), constant.yy);
    value = select(value, vec2(params.constant_low.z, params.constant_high.z), constant.zz);

    let written = params.destination_base + dot(point, params.strides);
    // In this order, the low word is what remains of an element that has only one.
    destination[written + last_word] = value.y;
    destination[written] = value.x;
}
