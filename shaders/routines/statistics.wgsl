// Reduces each stretch of LANES * PASSES elements of a J row to its sum, minimum and maximum.
//
// All arithmetic is software f64 in a fixed order, so every device gives the same bits, whatever
// its driver does to NaN, subnormals and the grouping of sums.

struct Params {
    // Along I, K and the data components, of which a row consists. Strides are in elements.
    size: vec3<u32>,
    zero: u32,
    strides: vec3<u32>,
    row_stride: u32,
    first_element: u32,
    first_result: u32,
    groups_per_row: u32,
    groups: u32,
}

struct Partial {
    sum: vec2<u32>,
    least: vec2<u32>,
    greatest: vec2<u32>,
}

const INT32 = 0;
const INT64 = 1;
const FLOAT32 = 2;
const FLOAT64 = 3;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> field: array<u32>;
@group(0) @binding(2) var<storage, read_write> results: array<vec2<u32>>;

var<workgroup> partials: array<Partial, LANES>;

fn load(dtype: i32, at: u32) -> vec2<u32> {
    switch dtype {
        case INT32: { return i32_to_f64(bitcast<i32>(field[at])); }
        case INT64: { return i64_to_f64(vec2(field[2u * at], field[2u * at + 1u])); }
        case FLOAT32: { return f32_to_f64(bitcast<f32>(field[at])); }
        default: { return vec2(field[2u * at], field[2u * at + 1u]); }
    }
}

fn merge(a: Partial, b: Partial) -> Partial {
    let sum = add_f64(a.sum, b.sum);
    return Partial(sum, min_f64(a.least, b.least), max_f64(a.greatest, b.greatest));
}

fn reduce(dtype: i32, workgroup: vec3<u32>, lane: u32) {
    let group = workgroup.y * GROUPS_ALONG_X + workgroup.x;
    let row = params.first_element + group / params.groups_per_row * params.row_stride;
    let start = group % params.groups_per_row * LANES * PASSES;
    let size = params.size;
    let row_length = select(0u, size.x * size.y * size.z, group < params.groups);
    let end = min(start + LANES * PASSES, row_length);

    let nothing = Partial(vec2(0u), infinity_f64(), neg_f64(infinity_f64()));
    var own = nothing;
    for (var element = start + lane; element < end; element += LANES) {
        let line = element / size.x;
        let index = vec3(element % size.x, line % size.y, line / size.y);
        let value = load(dtype, row + dot(index, params.strides));
        own = merge(own, Partial(value, value, value));
    }
    partials[lane] = own;
    workgroupBarrier();

    if lane == 0u && group < params.groups {
        var total = nothing;
        for (var other = 0u; other < LANES; other++) {
            total = merge(total, partials[other]);
        }
        let at = params.first_result + 3u * group;
        results[at] = total.sum;
        results[at + 1u] = total.least;
        results[at + 2u] = total.greatest;
    }
}

@compute @workgroup_size(LANES)
fn statistics_int32(
    @builtin(workgroup_id) workgroup: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    reduce(INT32, workgroup, lane);
}

@compute @workgroup_size(LANES)
fn statistics_int64(
    @builtin(workgroup_id) workgroup: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    reduce(INT64, workgroup, lane);
}

@compute @workgroup_size(LANES)
fn statistics_float32(
    @builtin(workgroup_id) workgroup: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    reduce(FLOAT32, workgroup, lane);
}

@compute @workgroup_size(LANES)
fn statistics_float64(
    @builtin(workgroup_id) workgroup: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    reduce(FLOAT64, workgroup, lane);
}
