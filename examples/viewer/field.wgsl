// Colours the window straight from a storage's buffer, and copies the legend below it.

struct Frame {
    // The picture, in pixels: left, top, width and height.
    picture: vec4<f32>,
    // Rightwards and upwards, in elements of the field.
    cells: vec2<u32>,
    strides: vec2<u32>,
    first: u32,
    legend_top: u32,
    legend_width: u32,
    legend_zoom: u32,
    low: f32,
    high: f32,
    background: u32,
    colours: array<u32, 256>,
    legend: array<u32>,
}

@group(0) @binding(0) var<storage> frame: Frame;
@group(0) @binding(1) var<storage> field: array<f32>;

// One triangle that covers the window.
@vertex
fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

fn cell(index: vec2<u32>) -> f32 {
    return field[frame.first + dot(min(index, frame.cells - 1u), frame.strides)];
}

// Linear between the centres of the cells. `place` runs from 0 to 1.
fn value_at(place: vec2<f32>) -> f32 {
    let position = max(place * vec2<f32>(frame.cells) - 0.5, vec2(0.0));
    let index = vec2<u32>(position);
    let weight = fract(position);
    let below = mix(cell(index), cell(index + vec2(1u, 0u)), weight.x);
    let above = mix(cell(index + vec2(0u, 1u)), cell(index + 1u), weight.x);
    return mix(below, above, weight.y);
}

@fragment
fn colour(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let pixel = vec2<u32>(position.xy);
    if pixel.y >= frame.legend_top {
        let at = (pixel - vec2(0u, frame.legend_top)) / frame.legend_zoom;
        return unpack4x8unorm(frame.legend[at.y * frame.legend_width + at.x]);
    }
    let place = (position.xy - frame.picture.xy) / frame.picture.zw;
    if any(place != saturate(place)) {
        return unpack4x8unorm(frame.background);
    }
    let value = value_at(vec2(place.x, 1.0 - place.y));
    let fraction = saturate((value - frame.low) / (frame.high - frame.low));
    return unpack4x8unorm(frame.colours[u32(fraction * 255.0 + 0.5)]);
}
