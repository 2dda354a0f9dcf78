//! `gridwind wgsl`

use naga::back::{glsl, hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::options::{Language, Wgsl};
use crate::{Failure, Result, print};

pub fn show(options: &Wgsl) -> Result {
    let stencil = options.source.compile()?;
    let (_, schedule) = options.preview.of(&stencil, stencil.least_domain())?;
    print(
        translate(schedule.wgsl, options.emit)
            .map_err(|cause| Failure::new(format!("naga cannot translate the shader: {cause}")))?,
    )
}

fn translate(
    wgsl: String,
    language: Language,
) -> std::result::Result<Vec<u8>, Box<dyn std::error::Error>> {
    let capabilities = match language {
        Language::Wgsl => return Ok(wgsl.into_bytes()),
        Language::Spirv => spv::supported_capabilities(),
        Language::Msl => msl::supported_capabilities() - Capabilities::FLOAT64,
        Language::Hlsl => hlsl::supported_capabilities(),
        Language::Glsl => glsl::supported_capabilities(),
    };
    let module = naga::front::wgsl::parse_str(&wgsl)?;
    let info = (Validator::new(ValidationFlags::all(), capabilities).validate(&module)).map_err(
        |error| {
            format!("{error}; if this language lacks a 64-bit type, choose `--target baseline`")
        },
    )?;
    let mut text = String::new();
    match language {
        Language::Wgsl => {}
        Language::Spirv => {
            return Ok(bytemuck::pod_collect_to_vec(&spv::write_vec(
                &module,
                &info,
                &spv::Options::default(),
                None,
            )?));
        }
        Language::Msl => {
            let options = msl::Options { lang_version: (2, 3), ..<_>::default() };
            text = msl::write_string(&module, &info, &options, &<_>::default())?.0;
        }
        Language::Hlsl => {
            let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, ..<_>::default() };
            hlsl::Writer::new(&mut text, &options, &<_>::default()).write(&module, &info, None)?;
        }
        // GLSL has one entry point to a shader, so each dispatch starts with its own `#version`.
        Language::Glsl => {
            let bound = module.global_variables.iter().filter_map(|(_, global)| global.binding);
            let binding_map = bound.map(|binding| (binding, binding.binding as u8)).collect();
            let options = glsl::Options {
                version: glsl::Version::Desktop(450),
                binding_map,
                ..<_>::default()
            };
            for entry in &module.entry_points {
                let pipeline = glsl::PipelineOptions {
                    shader_stage: entry.stage,
                    entry_point: entry.name.clone(),
                    multiview: None,
                };
                glsl::Writer::new(&mut text, &module, &info, &options, &pipeline, <_>::default())?
                    .write()?;
            }
        }
    }
    Ok(text.into_bytes())
}
