//! `gridwind wgsl`. Each translation has the options that wgpu gives naga for our shaders.

use std::error::Error;

use gridwind::Schedule;
use naga::Module;
use naga::back::{glsl, hlsl, msl};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use crate::failure::{Failure, Result};
use crate::options::{Language, Target, Wgsl};
use crate::streams::print;

type Translation = std::result::Result<Vec<u8>, Box<dyn Error>>;

pub fn show(options: &Wgsl) -> Result {
    let stencil = options.source.compile()?;
    let (_, schedule) = options.preview.of(&stencil, stencil.least_domain())?;
    match translate(schedule, options.preview.target, options.emit) {
        Ok(shader) => print(shader),
        Err(cause) => Err(Failure::new(format!("naga cannot translate the shader: {cause}"))),
    }
}

fn translate(schedule: Schedule, target: Target, language: Language) -> Translation {
    let (supported, write): (_, fn(&Module, &ModuleInfo) -> Translation) = match language {
        Language::Wgsl => return Ok(schedule.wgsl.into_bytes()),
        Language::Spirv => return Ok(bytemuck::pod_collect_to_vec(&schedule.spirv()?)),
        Language::Msl => (msl::supported_capabilities() - Capabilities::FLOAT64, write_msl),
        Language::Hlsl => (hlsl::supported_capabilities(), write_hlsl),
        Language::Glsl => (glsl::supported_capabilities(), write_glsl),
    };
    let lacking = match target {
        Target::Vulkan => Capabilities::empty(),
        Target::Metal => Capabilities::FLOAT64,
        Target::Dx12 | Target::Baseline => Capabilities::FLOAT64 | Capabilities::SHADER_INT64,
    };
    let module = naga::front::wgsl::parse_str(&schedule.wgsl)?;
    match Validator::new(ValidationFlags::all(), supported - lacking).validate(&module) {
        Ok(info) => write(&module, &info),
        Err(error) => {
            let remedy = "if this language lacks a 64-bit type, choose `--target baseline`";
            Err(format!("{error}; {remedy}").into())
        }
    }
}

fn write_msl(module: &Module, info: &ModuleInfo) -> Translation {
    let clamp = BoundsCheckPolicy::Restrict;
    let options = msl::Options {
        lang_version: (2, 3),
        bounds_check_policies: BoundsCheckPolicies {
            index: clamp,
            buffer: clamp,
            ..<_>::default()
        },
        force_loop_bounding: false,
        zero_initialize_workgroup_memory: false,
        ..Default::default()
    };
    let (text, _) = msl::write_string(module, info, &options, &Default::default())?;
    Ok(text.into_bytes())
}

fn write_hlsl(module: &Module, info: &ModuleInfo) -> Translation {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_0,
        force_loop_bounding: false,
        zero_initialize_workgroup_memory: false,
        ..Default::default()
    };
    let mut text = String::new();
    hlsl::Writer::new(&mut text, &options, &Default::default()).write(module, info, None)?;
    Ok(text.into_bytes())
}

/// GLSL has one entry point to a shader, so each dispatch starts with its own `#version`.
fn write_glsl(module: &Module, info: &ModuleInfo) -> Translation {
    let bound = module.global_variables.iter().filter_map(|(_, global)| global.binding);
    let options = glsl::Options {
        version: glsl::Version::Desktop(450),
        binding_map: bound.map(|binding| (binding, binding.binding as u8)).collect(),
        zero_initialize_workgroup_memory: false,
        ..Default::default()
    };
    let mut text = String::new();
    for entry in &module.entry_points {
        let pipeline = glsl::PipelineOptions {
            shader_stage: entry.stage,
            entry_point: entry.name.clone(),
            multiview: None,
        };
        glsl::Writer::new(&mut text, module, info, &options, &pipeline, Default::default())?
            .write()?;
    }
    Ok(text.into_bytes())
}
