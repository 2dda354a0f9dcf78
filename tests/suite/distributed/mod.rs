//! Domain decomposition, under Open MPI's `mpirun` on this machine.

mod agreement;
mod command;
mod exchanges;
mod random;
mod storages;

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, ExitCode, Output};

use gridwind::Device;
use gridwind::mpi::{self, World};

/// Set in the copies of this binary that are ranks.
const IS_RANK: &str = "GRIDWIND_TEST_IS_RANK";

/// Launches `ranks` copies of `program`, with the arguments that `complete` adds.
fn mpirun(
    ranks: usize,
    program: impl AsRef<OsStr>,
    complete: impl FnOnce(&mut Command) -> &mut Command,
) -> Output {
    let session = tempfile::tempdir().unwrap();
    let is_root = session.path().metadata().unwrap().uid() == 0;
    let mut command = Command::new("mpirun");
    command.args(is_root.then_some("--allow-run-as-root"));
    // The time limit turns a hang into a failure.
    command.args(["--oversubscribe", "--bind-to", "none", "--timeout", "600"]);
    // Shared memory only, which also spares looking for networks.
    command.env("OMPI_MCA_pml", "ob1").env("OMPI_MCA_btl", "self,vader");
    command.env("OMPI_MCA_mpi_yield_when_idle", "1").env("TMPDIR", session.path());
    // Without this Mesa prints a line that looks like an error of ours.
    command.env("XDG_RUNTIME_DIR", session.path());
    command.arg("-n").arg(ranks.to_string()).arg(program);
    complete(&mut command).output().expect("mpirun is installed")
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// In a test of this name, runs the test again on `ranks` ranks and returns how that ends. On one
/// of those ranks, runs `body` instead.
fn launch(test: &str, ranks: usize, body: impl FnOnce(&World) -> gridwind::Result<()>) -> Output {
    if std::env::var_os(IS_RANK).is_some() {
        let succeeded = mpi::run(body) == ExitCode::SUCCESS;
        println!("this rank has ended");
        std::process::exit(i32::from(!succeeded));
    }
    let arguments = [&format!("distributed::{test}"), "--exact", "--nocapture"];
    let binary = std::env::current_exe().unwrap();
    mpirun(ranks, binary, |command| command.args(arguments).env(IS_RANK, "1"))
}

/// Asserts that `body` succeeds on each of these numbers of ranks.
fn on_ranks(test: &str, counts: &[usize], body: impl Fn(&World) -> gridwind::Result<()>) {
    for &ranks in counts {
        let output = launch(test, ranks, &body);
        let ended = text(&output).matches("this rank has ended").count();
        assert!(output.status.success() && ended == ranks, "on {ranks} ranks:\n{}", text(&output));
    }
}

fn devices(world: &World) -> gridwind::Result<[Device; 3]> {
    Ok([Device::reference(), world.named("cpu")?, world.gpu()?])
}
