//! The `gridwind` command: a thin shell over the library.

mod bench;
mod check;
mod inputs;
mod npy;
mod npz;
mod options;
mod picture;
mod profile;
mod run;
mod selftest;
mod shader;
mod state;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use gridwind::Device;
use options::Command;

/// A refusal, as the text for standard error.
struct Failure(String);

type Result<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    fn new(message: impl std::fmt::Display) -> Self {
        Self(format!("error: {message}"))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<gridwind::Error> for Failure {
    fn from(error: gridwind::Error) -> Self {
        Self(error.to_string())
    }
}

/// Writes a result. A reader that has seen enough, such as `head`, is no fault.
fn print(bytes: impl AsRef<[u8]>) -> Result {
    match std::io::stdout().write_all(bytes.as_ref()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

fn tell(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

/// Shows the library's notices, and none of wgpu's.
struct Notices;

impl log::Log for Notices {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("gridwind")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            tell(format_args!("note: {}", record.args()));
        }
    }

    fn flush(&self) {}
}

fn adapters() -> Result {
    let adapters = Device::adapters();
    if adapters.is_empty() {
        tell("note: found no GPU adapter, so stencils run on the reference backend");
    }
    let support = |native| if native { "native" } else { "emulated" };
    adapters.iter().try_for_each(|adapter| {
        print(format!(
            "{}\n  backend   {}{}\n  driver    {}\n  float64   {}\n  int64     {}\n  bindings  {} of up to {} MiB\n",
            adapter.name,
            adapter.backend,
            if adapter.software { ", in software" } else { "" },
            adapter.driver,
            support(adapter.native_f64),
            support(adapter.native_i64),
            adapter.storage_bindings,
            adapter.binding_bytes >> 20,
        ))
    })
}

fn main() -> ExitCode {
    let command = Command::parse();
    if log::set_logger(&Notices).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
    let outcome = match &command {
        Command::Check(options) => check::check(options),
        Command::Wgsl(options) => shader::show(options),
        #[cfg(feature = "mpi")]
        Command::Run(options) if options.distributed => return run::distributed::run(options),
        Command::Run(options) => run::run(options),
        Command::Bench(options) => bench::bench(options),
        Command::Adapters => adapters(),
        Command::Selftest => selftest::selftest(),
    };
    outcome.map_or_else(
        |Failure(message)| {
            tell(message);
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
