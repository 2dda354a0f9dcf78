//! The command line.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, ValueEnum};
use gridwind::{Axis, Compiler, Precision, Scalar, Stencil};

use crate::data::netcdf::axes::Dims;
use crate::externals;
use crate::failure::Result;
use crate::profile::Profiling;
use crate::stepping::{Stepping, axis};
use crate::streams::tell;

/// Runs GTScript stencils on any GPU, and on the processor.
#[derive(Parser)]
#[command(name = "gridwind", version)]
pub enum Command {
    /// Check stencils, and show their signatures, halos, dispatches and warnings
    Check(Check),
    /// Show the generated shader
    Wgsl(Wgsl),
    /// Run a stencil on the arrays of an .npz or NetCDF file
    Run(Run),
    /// Time a stencil on the arrays of an .npz or NetCDF file
    Bench(Bench),
    /// List the GPU adapters, best first, and the processor; say which is the default
    Adapters,
    /// Compare a device with the reference backend on a built-in set of stencils
    Selftest(Selftest),
}

#[derive(Args)]
pub struct Selftest {
    /// The device to test [possible values: gpu, gpu:N, cpu]
    #[arg(long, value_parser = backend(&["gpu", "cpu"]), default_value = "gpu")]
    pub backend: String,
    /// Also time a few stencils against a copy, and save that with the device and the checks
    #[arg(long, value_name = "FILE.json")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub preview: Preview,
}

#[derive(Args)]
pub struct Wgsl {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub preview: Preview,
    /// Translate the shader with naga; SPIR-V is binary
    #[arg(long, value_name = "LANGUAGE", default_value = "wgsl")]
    pub emit: Language,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub call: Call,
    /// Where to write the input with the stencil's results, as .npz or .nc; it may be the input itself
    #[arg(long, value_name = "FILE")]
    pub output: PathBuf,
    /// Divide the domain among the ranks that `mpirun` launches; needs a build with the feature `mpi`
    #[arg(long, conflicts_with = "tune")]
    pub distributed: bool,
    /// Stop at the first statement that makes a NaN or an infinity from finite values
    #[arg(long)]
    pub check_finite: bool,
    /// Also save the last values of this temporary over the domain
    #[arg(long, value_name = "NAME")]
    pub keep: Vec<String>,
    #[command(flatten)]
    pub stepping: Stepping,
    #[command(flatten)]
    pub profiling: Profiling,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub call: Call,
    /// The number of timed calls
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: u32,
    /// Where to write the fields as they are after the first call, as .npz or .nc
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub profiling: Profiling,
}

#[derive(Args)]
pub struct Source {
    /// A Python file; `check` also takes a folder
    pub file: PathBuf,
    /// A function, `Class.method`, or a name bound to `gtscript.stencil(...)`; optional if there is one
    #[arg(long, value_name = "NAME")]
    pub stencil: Option<String>,
    /// The value of an external, as a Python expression
    #[arg(long, value_name = "NAME=EXPR", value_parser = assignment)]
    external: Vec<(String, String)>,
    /// A JSON or TOML file of externals; it overrides the decorator, and `--external` overrides it
    #[arg(long, value_name = "FILE")]
    pub externals: Vec<PathBuf>,
    /// Replace a module-level name, in every module unless one is named
    #[arg(long, value_name = "[MODULE.]NAME=EXPR", value_parser = assignment)]
    define: Vec<(String, String)>,
    /// The type that annotations name by a string, as GT4Py's `dtypes`
    #[arg(long, value_name = "NAME=TYPE", value_parser = assignment)]
    dtype: Vec<(String, String)>,
    /// The bits of float and integer literals
    #[arg(long, value_name = "BITS", value_parser = ["32", "64"])]
    literal_precision: Option<String>,
    /// `single` turns every float64 into float32, and converts arrays on the way in and out
    #[arg(long, value_parser = ["single", "double"], default_value = "double")]
    precision: String,
    /// A further folder to search for imports
    #[arg(long, value_name = "DIR")]
    path: Vec<PathBuf>,
    /// The passes after which a loop counts as endless [default: 4194304]
    #[arg(long, value_name = "N")]
    loop_limit: Option<u32>,
    /// Treat floats as real numbers: faster division, but NaN and the last digits may change
    #[arg(long)]
    fast_math: bool,
    /// Compute floats as they are written, which is the default
    #[arg(long, conflicts_with = "fast_math")]
    reproducible: bool,
    /// Use this one of the strategies that `--tune` tries; 0 is the default
    #[arg(long, value_name = "N")]
    strategy: Option<usize>,
    /// Switch off an optimisation
    #[arg(long, value_name = "PASS", value_parser = PossibleValuesParser::new(Compiler::passes()))]
    disable_pass: Vec<String>,
}

#[derive(Args)]
pub struct Preview {
    /// The kind of GPU to plan for
    #[arg(long, default_value = "vulkan")]
    pub target: Target,
    /// The domain to plan for [default: 256,256,80]
    #[arg(long, value_name = "I,J,K", value_parser = triple)]
    pub domain: Option<[usize; 3]>,
}

#[derive(Args)]
pub struct Call {
    /// An .npz or NetCDF file with an array for each field, under the field's name
    #[arg(long, value_name = "FILE")]
    pub input: PathBuf,
    /// The NetCDF dimensions along the axes, where their names and attributes do not tell
    #[arg(long, value_name = "I=NAME,J=NAME,K=NAME", value_delimiter = ',', value_parser = dimension)]
    dims: Vec<(Axis, String)>,
    /// Where to run; `gridwind adapters` numbers the GPUs [default: GRIDWIND_DEVICE, or else a hardware GPU, or else cpu] [possible values: gpu, gpu:N, cpu, reference]
    #[arg(long, value_parser = backend(&["gpu", "cpu", "reference"]))]
    backend: Option<String>,
    /// The size of the domain [default: as large as the fields allow]
    #[arg(long, value_name = "I,J,K", value_parser = triple)]
    pub domain: Option<[usize; 3]>,
    /// The index of the domain's first point in every field, or in one, with a number for each axis that it has
    #[arg(long, value_name = "[FIELD=]I,J,K", value_parser = origin)]
    pub origin: Vec<Origin>,
    /// The value of a scalar, as Python writes it
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Time a few strategies first, and remember the fastest for this device and domain
    #[arg(long, conflicts_with = "strategy")]
    pub tune: bool,
}

impl Call {
    pub fn device_name(&self) -> &str {
        self.backend.as_deref().unwrap_or("default")
    }

    pub fn dims(&self) -> Dims {
        Dims(self.dims.clone())
    }
}

#[derive(Clone)]
pub enum Origin {
    All([usize; 3]),
    Field(String, Vec<usize>),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Target {
    Vulkan,
    Metal,
    Dx12,
    Baseline,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Wgsl,
    Spirv,
    Msl,
    Hlsl,
    Glsl,
}

/// One of `names`, or a GPU by its number.
fn backend(names: &'static [&str]) -> impl Fn(&str) -> std::result::Result<String, String> + Clone {
    |text| {
        let is_numbered = text.strip_prefix("gpu:").is_some_and(|n| n.parse::<usize>().is_ok());
        match is_numbered || names.contains(&text) {
            true => Ok(text.to_owned()),
            false => Err(format!("possible values: {}, gpu:N", names.join(", "))),
        }
    }
}

fn assignment(text: &str) -> std::result::Result<(String, String), String> {
    match text.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => {
            Ok((name.into(), value.into()))
        }
        _ => Err("expected NAME=VALUE".into()),
    }
}

fn dimension(text: &str) -> std::result::Result<(Axis, String), String> {
    let (letter, name) = assignment(text).map_err(|_| "expected I=NAME, J=NAME or K=NAME")?;
    Ok((axis(&letter)?, name))
}

fn numbers(text: &str) -> std::result::Result<Vec<usize>, String> {
    let bare = text
        .trim()
        .trim_start_matches(['(', '['])
        .trim_end_matches([')', ']'])
        .trim_end_matches(',');
    bare.split(',')
        .map(|part| {
            part.trim().parse().map_err(|_| format!("`{part}` is not a whole number from 0 up"))
        })
        .collect()
}

fn triple(text: &str) -> std::result::Result<[usize; 3], String> {
    numbers(text)?.try_into().map_err(|_| "expected three numbers, for I, J and K".into())
}

fn origin(text: &str) -> std::result::Result<Origin, String> {
    match text.split_once('=').map(|(name, index)| (name.trim(), index)) {
        None => triple(text).map(Origin::All),
        Some(("_all_", index)) => triple(index).map(Origin::All),
        Some((name, index)) => Ok(Origin::Field(name.into(), numbers(index)?)),
    }
}

/// A Python literal. An integer keeps all its 64 bits.
pub fn scalar(text: &str) -> Option<Scalar> {
    let text = text.replace('_', "").to_lowercase();
    let (sign, digits) =
        text.strip_prefix('-').map_or(("", text.trim_start_matches('+')), |digits| ("-", digits));
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((digits, 10));
    let integer = i64::from_str_radix(&format!("{sign}{digits}"), radix).map(Scalar::from);
    integer
        .ok()
        .or_else(|| text.parse::<bool>().map(Scalar::from).ok())
        .or_else(|| text.parse::<f64>().map(Scalar::from).ok())
}

impl Source {
    pub fn is_single(&self) -> bool {
        self.precision == "single"
    }

    pub fn compiler(&self) -> Result<Compiler> {
        let width = |single| if single { Precision::Single } else { Precision::Double };
        let mut compiler = Compiler::new().precision(width(self.is_single()));
        compiler = externals::all(&self.externals, &self.external)?
            .iter()
            .fold(compiler, |compiler, (name, value)| compiler.external(name, value));
        compiler = self
            .define
            .iter()
            .fold(compiler, |compiler, (name, value)| compiler.define(name, value));
        compiler =
            self.dtype.iter().fold(compiler, |compiler, (name, value)| compiler.dtype(name, value));
        compiler = self
            .literal_precision
            .iter()
            .fold(compiler, |compiler, bits| compiler.literal_precision(width(bits == "32")));
        compiler = self.path.iter().fold(compiler, Compiler::path);
        compiler = compiler.reproducible(self.reproducible);
        compiler = self.loop_limit.into_iter().fold(compiler, Compiler::loop_limit);
        compiler =
            self.strategy.into_iter().fold(compiler.fast_math(self.fast_math), Compiler::strategy);
        Ok(self.disable_pass.iter().fold(compiler, Compiler::disable_pass))
    }

    /// The stencil, once its warnings are shown.
    pub fn compile(&self) -> Result<Stencil> {
        self.compile_quietly(&[]).inspect(|stencil| self.warn(stencil))
    }

    /// With the temporaries `kept` as further fields.
    pub fn compile_quietly(&self, kept: &[String]) -> Result<Stencil> {
        let compiler = kept.iter().fold(self.compiler()?, Compiler::keep);
        Ok(compiler.compile_file(&self.file, self.stencil.as_deref())?)
    }

    pub fn warn(&self, stencil: &Stencil) {
        let warnings = externals::with_unused_joined(stencil.warnings(), &self.external);
        warnings.iter().for_each(|warning| tell(format_args!("{warning}\n")));
    }
}

impl Preview {
    /// The domain that is planned for, and the plan. `least` is the stencil's least domain.
    pub fn of(
        &self,
        stencil: &Stencil,
        least: [usize; 3],
    ) -> gridwind::Result<([usize; 3], gridwind::Schedule)> {
        let target = match self.target {
            Target::Vulkan => gridwind::Target::Vulkan,
            Target::Metal => gridwind::Target::Metal,
            Target::Dx12 => gridwind::Target::Dx12,
            Target::Baseline => gridwind::Target::Baseline,
        };
        let plan = |domain| stencil.preview(target, domain).map(|schedule| (domain, schedule));
        let usual = [0, 1, 2].map(|axis| [256, 256, 80][axis].max(least[axis]));
        match self.domain {
            Some(domain) => plan(domain),
            // Fields with many components can be too large on the usual domain.
            None => plan(usual).or_else(|_| plan(least)),
        }
    }
}
