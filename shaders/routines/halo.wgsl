// Fills a halo with one invocation for each of its points. Every value comes from inside the
// domain, corners too, so the order does not matter. Elements are moved as 32-bit words.
//
// Vectors run along I, J, K and the data components.

struct Cuboid {
    start: vec4<u32>,
    size: vec4<u32>,
}

struct Params {
    // The word of each binding at which index 0 is, or would be.
    source_base: u32,
    destination_base: u32,
    words_per_element: u32,
    points: u32,
    strides: vec4<u32>,
    // Along an axis that is not filled, the domain is the whole storage.
    domain: Cuboid,
    boundaries: vec4<u32>,
    constant_low: vec4<u32>,
    constant_high: vec4<u32>,
    // The points to fill, in the order of the invocations.
    sides: array<Cuboid, 6>,
}

const PERIODIC = 1u;
const CONSTANT = 2u;

@group(0) @binding(0) var<uniform> params: Params;
// Two bindings, because the opposite side of a large field is out of the reach of one.
@group(0) @binding(1) var<storage, read_write> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> destination: array<u32>;

fn point_of(invocation: u32) -> vec4<u32> {
    var rest = invocation;
    var side = 0;
    for (; side < 5; side++) {
        let size = params.sides[side].size;
        let points = size.x * size.y * size.z * size.w;
        if rest < points {
            break;
        }
        rest -= points;
    }
    let size = params.sides[side].size;
    let line = rest / size.x;
    let plane = line / size.z;
    let within = vec4(rest % size.x, plane / size.w, line % size.z, plane % size.w);
    return params.sides[side].start + within;
}

@compute @workgroup_size(LANES)
fn fill_halo(@builtin(global_invocation_id) id: vec3<u32>) {
    let invocation = id.y * GROUPS_ALONG_X * LANES + id.x;
    if invocation >= params.points {
        return;
    }
    let point = point_of(invocation);
    let start = params.domain.start;
    let size = params.domain.size;
    let nearest = clamp(point, start, start + size - 1u);
    let wrapped = start + (point + size - start % size) % size;
    let twin = select(nearest, wrapped, params.boundaries == vec4(PERIODIC));

    let read = params.source_base + dot(twin, params.strides);
    let last = params.words_per_element - 1u;
    var value = vec2(source[read], source[read + last]);
    for (var axis = 0; axis < 3; axis++) {
        if params.boundaries[axis] == CONSTANT && point[axis] != nearest[axis] {
            value = vec2(params.constant_low[axis], params.constant_high[axis]);
        }
    }

    let written = params.destination_base + dot(point, params.strides);
    destination[written] = value.x;
    if last == 1u {
        destination[written + 1u] = value.y;
    }
}
