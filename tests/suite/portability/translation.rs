//! naga validates the shader of every conformance case for every target, and translates it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_dir())
}

/// The `wgsl` command for a case, unless the case is one of a refusal.
fn command(folder: &Path) -> Option<Command> {
    let case: Value = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    if case.get("error").is_some() {
        return None;
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_gridwind"));
    command.arg("wgsl").arg(folder.join("stencil.py"));
    command.args(["--stencil", case["stencil"].as_str().unwrap()]);
    let flags = case["flags"].as_array().into_iter().flatten().filter_map(Value::as_str);
    command.args(flags.map(|flag| flag.replace("{case}", &folder.to_string_lossy())));
    for (name, value) in case["externals"].as_object().into_iter().flatten() {
        let python = match value {
            Value::Bool(true) => "True".to_owned(),
            Value::Bool(false) => "False".to_owned(),
            Value::Null => "None".to_owned(),
            Value::String(expression) => expression.clone(),
            number => number.to_string(),
        };
        command.args(["--external", &format!("{name}={python}")]);
    }
    Some(command)
}

/// `mark` is something that every shader in the language contains.
fn translate_all(target: &str, language: &str, mark: &[u8]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance");
    let mut count = 0;
    for folder in entries(&root).flat_map(|kind| entries(&kind)) {
        let Some(mut command) = command(&folder) else { continue };
        let output = command.args(["--target", target, "--emit", language]).output().unwrap();
        let (name, errors) = (folder.display(), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "{name}: {errors}");
        assert!(output.stdout.windows(mark.len()).any(|bytes| bytes == mark), "{name}");
        count += 1;
    }
    assert!(count > 100, "only {count} cases were found");
}

#[test]
fn vulkan_to_spirv() {
    translate_all("vulkan", "spirv", &0x0723_0203_u32.to_ne_bytes());
}

#[test]
fn metal_to_msl() {
    translate_all("metal", "msl", b"kernel void");
}

#[test]
fn dx12_to_hlsl() {
    translate_all("dx12", "hlsl", b"[numthreads(");
}

#[test]
fn baseline_to_glsl() {
    translate_all("baseline", "glsl", b"local_size_x");
}
