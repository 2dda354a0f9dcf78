//! The options of `gridwind run` that make a time loop of the call.

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use gridwind::Axis;

#[derive(Args)]
#[command(next_help_heading = "Time steps")]
pub struct Stepping {
    /// The number of calls
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    pub steps: u64,
    /// Let two fields trade their contents after each step; several swaps apply in order
    #[arg(long, value_name = "A,B", value_parser = pair)]
    pub swap: Vec<[String; 2]>,
    /// Before each step, fill the halos that the stencil reads from the opposite side
    #[arg(long, value_name = "i,j,k", value_delimiter = ',', value_parser = axis)]
    pub periodic: Vec<Axis>,
    /// Also write the output and the pictures after every M steps, with the step in their names
    #[arg(long, value_name = "M", value_parser = value_parser!(u64).range(1..))]
    pub every: Option<u64>,
    /// Draw a field with a colour scale; levels count from 0 at the bottom of the domain
    #[arg(long, value_name = "FIELD[:LEVEL]=FILE", value_parser = picture)]
    pub png: Vec<PictureRequest>,
}

impl Stepping {
    /// The steps with a snapshot whose numbers stand in the name of this file.
    pub fn snapshots_in(&self, path: &Path) -> Vec<u64> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let has_snapshot = |step: &u64| {
            (1..=self.steps).contains(step) && self.every.is_some_and(|m| step.is_multiple_of(m))
        };
        name.split('.').filter_map(|part| part.parse().ok()).filter(has_snapshot).collect()
    }

    /// `out.npz` becomes `out.050.npz`, with zeros so that the names of a run sort in order.
    pub fn numbered(&self, path: &Path, step: u64) -> PathBuf {
        let digits = self.steps.to_string().len();
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!(".{step:0digits$}"));
        if let Some(extension) = path.extension() {
            name.push(".");
            name.push(extension);
        }
        path.with_file_name(name)
    }
}

#[derive(Clone)]
pub struct PictureRequest {
    pub field: String,
    pub level: Option<usize>,
    pub path: PathBuf,
}

fn pair(text: &str) -> Result<[String; 2], String> {
    match text.split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [a, b] if !a.is_empty() && !b.is_empty() && a != b => Ok([a.into(), b.into()]),
        _ => Err("expected the names of two fields, as in `phi,phi_new`".into()),
    }
}

pub fn axis(text: &str) -> Result<Axis, String> {
    match text.trim() {
        "i" | "I" => Ok(Axis::I),
        "j" | "J" => Ok(Axis::J),
        "k" | "K" => Ok(Axis::K),
        _ => Err("expected i, j or k".into()),
    }
}

fn picture(text: &str) -> Result<PictureRequest, String> {
    let parts = text.split_once('=').filter(|(what, path)| !what.is_empty() && !path.is_empty());
    let (what, path) = parts.ok_or("expected FIELD=FILE or FIELD:LEVEL=FILE")?;
    let (field, level) = match what.split_once(':') {
        None => (what, None),
        Some((field, level)) => {
            let refusal = |_| format!("the level `{level}` is not a whole number from 0 up");
            (field, Some(level.trim().parse().map_err(refusal)?))
        }
    };
    Ok(PictureRequest { field: field.trim().into(), level, path: path.into() })
}
