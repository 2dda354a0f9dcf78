//! No file that a command writes replaces a source, the input, or another such file.

use std::collections::BTreeMap;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::{Project, SLOPE};

const COMMON: &str = "slope.py --input in.npz --path library --backend reference";

/// `slope.py` imports `constants.py`, which imports from a package in another folder.
fn project() -> Project {
    let project = Project::new();
    let imports = "import unused\nfrom constants import RATE\n";
    project.write("slope.py", format!("{imports}{}", SLOPE.replace("/ dx", "* RATE")));
    project.write("unused.py", "NOTHING = 0");
    project.write("constants.py", "from units.si import HALF\nRATE = 4 * HALF");
    project.write("library/units/__init__.py", "");
    project.write("library/units/si.py", "HALF = 0.5");
    fs::create_dir(project.path("results")).unwrap();
    project
}

/// Each entry of the project, with the content of those that have any.
fn contents(project: &Project) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(project.path("")).into_iter().map(Result::unwrap);
    entries.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).ok())).collect()
}

/// Asserts that `words` are refused for `cause`, and leave every file as it was.
#[track_caller]
fn assert_refused(project: &Project, words: &str, cause: &str) {
    let before = contents(project);
    let outcome = project.gridwind(&format!("{words} {COMMON}"));
    let said = outcome.stderr.replace('\\', "/");
    assert!(outcome.status == Some(1) && said.contains(cause), "{words}: {said}");
    assert!(outcome.stdout.is_empty() && contents(project) == before, "{words}");
}

/// Asserts that no option writes to `path`, because it is `source`.
#[track_caller]
fn assert_protected(project: &Project, path: &str, source: &str) {
    for words in [
        "run --output ",
        "run --output out.npz --png h=",
        "run --output out.npz --trace ",
        "bench --repeat 1 --output ",
        "bench --repeat 1 --trace ",
    ] {
        let cause = format!("{source}, which is one of the stencil's sources");
        assert_refused(project, &format!("{words}{path}"), &cause);
    }
}

#[test]
fn the_source_and_its_imports_are_protected() {
    let project = project();
    let package = ["library/units/__init__.py", "library/units/si.py"];
    for source in ["slope.py", "constants.py", "unused.py"].into_iter().chain(package) {
        assert_protected(&project, source, source);
    }
    assert_protected(&project, "./results/../slope.py", "slope.py");
}

#[test]
fn a_module_that_the_compiler_need_not_read_is_protected() {
    let project = project();
    project.write("slope.py", format!("{SLOPE}\ndef main():\n    import plots\n"));
    project.write("plots.py", "COLOURS = 3");
    let cause = "plots.py, which is a Python module";
    assert_refused(&project, "run --output plots.py", cause);
    #[cfg(unix)]
    {
        symlink("plots.py", project.path("link.json")).unwrap();
        assert_refused(&project, "bench --trace link.json", cause);
    }
}

#[test]
#[cfg(unix)]
fn links_do_not_hide_a_source() {
    let project = project();
    symlink("slope.py", project.path("link.npz")).unwrap();
    symlink("../link.npz", project.path("results/further.npz")).unwrap();
    symlink("library/units", project.path("units")).unwrap();
    assert_protected(&project, "link.npz", "slope.py");
    assert_protected(&project, "results/further.npz", "slope.py");
    assert_protected(&project, "units/../units/si.py", "si.py");

    fs::rename(project.path("constants.py"), project.path("results/real.py")).unwrap();
    symlink("results/real.py", project.path("constants.py")).unwrap();
    assert_protected(&project, "results/real.py", ".py");
}

#[test]
fn a_hard_link_to_the_source_is_replaced_and_the_source_stays() {
    let project = project();
    let before = fs::read(project.path("slope.py")).unwrap();
    fs::hard_link(project.path("slope.py"), project.path("out.npz")).unwrap();
    project.gridwind(&format!("run --output out.npz {COMMON}")).succeeded();
    assert_eq!(project.slopes("out.npz")[0], 0.2);
    assert_eq!(fs::read(project.path("slope.py")).unwrap(), before);
}

#[test]
fn a_snapshot_does_not_take_the_name_of_a_source() {
    let project = project();
    project.write("v.04.py", SLOPE);
    let run = "run v.04.py --input in.npz --backend reference --output v.py --steps 10";
    let before = contents(&project);
    project.gridwind(&format!("{run} --every 2")).refused("a snapshot would replace v.04.py");
    assert!(contents(&project) == before);
    project.gridwind(&format!("{run} --every 3")).succeeded();
    assert_eq!(fs::read_to_string(project.path("v.04.py")).unwrap(), SLOPE);
}

#[test]
#[cfg(unix)]
fn a_late_snapshot_does_not_follow_a_link_to_a_source() {
    let run = "run --output results/out.npz --png h=h.png --steps 1000000000000 --every 1";
    for link in ["results/out.0999999999999.npz", "h.0999999999999.png"] {
        let project = project();
        symlink(project.path("constants.py"), project.path(link)).unwrap();
        assert_refused(&project, run, "constants.py, which is one of the stencil's sources");
    }
}

#[test]
fn results_do_not_replace_each_other_before_they_exist() {
    let project = project();
    for (words, cause) in [
        ("--png h=results/../out.npz", "a picture would replace out.npz"),
        ("--png h=h.png --png out=./h.png", "a picture would replace h.png"),
        ("--png h=h.png --trace h.png", "the trace would replace h.png"),
        ("--steps 3 --every 1 --trace out.2.npz", "a snapshot would replace out.2.npz"),
        ("--steps 3 --every 1 --png h=h.png --png out=h.3.png", "would replace h.3.png"),
    ] {
        assert_refused(&project, &format!("run --output out.npz {words}"), cause);
    }
}

#[test]
#[cfg(unix)]
fn a_dangling_link_stands_for_its_target() {
    let project = project();
    symlink("../out.npz", project.path("results/link")).unwrap();
    symlink("out.2.npz", project.path("h.1.png")).unwrap();
    for (words, cause) in [
        ("--trace results/link", "the trace would replace out.npz"),
        ("--steps 2 --every 1 --png h=h.png", "a snapshot would replace h.1.png"),
    ] {
        assert_refused(&project, &format!("run --output out.npz {words}"), cause);
    }
    project.gridwind(&format!("run --output results/link {COMMON}")).succeeded();
    assert!(project.path("results/link").is_symlink());
    assert_eq!(project.slopes("out.npz")[0], 0.2);
}

#[test]
#[cfg(unix)]
fn a_path_that_names_no_file_is_refused() {
    let project = project();
    symlink("circle", project.path("circle")).unwrap();
    for path in ["circle", "slope.py/", "slope.py/.", "new/", "missing/../slope.py", "results"] {
        assert_refused(&project, &format!("run --output {path}"), &format!("cannot write {path}"));
    }
    fs::create_dir(project.path("out.2.npz")).unwrap();
    assert_refused(&project, "run --output out.npz --steps 2 --every 1", "cannot write out.2.npz");
}
