//! Snapshots of whole shaders, each validated by naga.

use gridwind::{Compiler, Target};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::case;

fn shader(name: &str, target: Target, domain: [usize; 3]) -> String {
    let wgsl = case(&Compiler::new(), name).preview(target, domain).unwrap().wgsl;
    let capabilities = match target {
        Target::Vulkan => Capabilities::FLOAT64 | Capabilities::SHADER_INT64,
        _ => Capabilities::default(),
    };
    let module = naga::front::wgsl::parse_str(&wgsl).unwrap();
    Validator::new(ValidationFlags::all(), capabilities).validate(&module).unwrap();
    wgsl
}

/// Without the linked library, which follows the last entry point and has tests of its own.
fn generated(wgsl: &str) -> &str {
    let last_entry = wgsl.rfind("@compute").unwrap();
    &wgsl[..last_entry + wgsl[last_entry..].find("\n}\n").unwrap() + 2]
}

/// Small enough for one point per invocation.
const SMALL: [usize; 3] = [40, 30, 20];

#[test]
fn vulkan() {
    let models = ["hdiff", "heat", "remap", "saturation", "tridiagonal"].map(|x| ("models", x));
    let beyond = ["back_and_forth_forward", "region_reads_temporary", "smooth_in_place"];
    for (folder, name) in models.into_iter().chain(beyond.map(|x| ("beyond", x))) {
        let wgsl = shader(&format!("{folder}/{name}"), Target::Vulkan, SMALL);
        insta::assert_snapshot!(name, generated(&wgsl));
    }
}

#[test]
fn tiles_and_vectors() {
    let wgsl = shader("models/heat", Target::Vulkan, super::DOMAIN);
    insta::assert_snapshot!("heat_in_tiles", generated(&wgsl));
}

#[test]
fn baseline() {
    for name in ["hdiff", "tridiagonal_f32"] {
        let wgsl = shader(&format!("models/{name}"), Target::Baseline, SMALL);
        insta::assert_snapshot!(format!("{name}_baseline"), generated(&wgsl));
    }
}

#[test]
fn every_strategy_gives_valid_shaders() {
    for strategy in 0..8 {
        for name in super::MODELS {
            let stencil = case(&Compiler::new().strategy(strategy), &format!("models/{name}"));
            let wgsl = stencil.preview(Target::Vulkan, [130, 50, 20]).unwrap().wgsl;
            let module = naga::front::wgsl::parse_str(&wgsl).unwrap();
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
        }
    }
}
