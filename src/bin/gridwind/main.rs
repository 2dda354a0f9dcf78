//! The `gridwind` command: a thin shell over the library.

mod adapters;
mod bench;
mod check;
mod data;
mod externals;
mod failure;
mod files;
mod inputs;
mod kept;
mod loaded;
mod options;
mod output;
mod picture;
mod profile;
mod readback;
mod run;
mod selftest;
mod shader;
mod stepping;
mod streams;

use std::process::ExitCode;

use clap::Parser;
use options::Command;
use streams::{Notices, tell};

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
        Command::Adapters => adapters::adapters(),
        Command::Selftest(options) => selftest::selftest(options),
    };
    outcome.map_or_else(
        |failure| {
            tell(failure);
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
