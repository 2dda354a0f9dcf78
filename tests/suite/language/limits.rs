//! Input past a limit is refused, and input just below it works, even on a small stack.

use std::fs;
use std::iter::repeat_n;

use gridwind::{Compiler, Device, Stencil, Target};

use super::{result_at_one, stencil_of};

/// Runs `work` on a thread with the stack that Rust gives threads by default.
fn on_small_stack(work: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(2 << 20);
        thread.spawn_scoped(scope, work).unwrap();
    });
}

fn assert_refused(source: &str, cause: &str) {
    on_small_stack(|| {
        let error = Stencil::from_source(source, "main").unwrap_err().to_string();
        assert!(error.contains(cause) && error.len() < 20_000, "{error}");
    });
}

fn assert_gives(source: &str, expected: f64) {
    on_small_stack(|| {
        let stencil = Stencil::from_source(source, "main").unwrap();
        assert_eq!(result_at_one(&stencil, &Device::reference()), expected);
        let wgsl = stencil.preview(Target::Vulkan, [64, 64, 8]).unwrap().wgsl;
        naga::front::wgsl::parse_str(&wgsl).unwrap();
    });
}

fn sum(terms: usize) -> String {
    stencil_of([format!("out = {}", vec!["a"; terms].join(" + "))])
}

/// Functions that each return `body`, in which `f` is the one before.
fn functions(count: usize, body: &str) -> String {
    let mut source = "@gtscript.function\ndef f0(x):\n    return x\n".to_owned();
    for n in 1..=count {
        let body = body.replace('f', &format!("f{}", n - 1));
        source += &format!("@gtscript.function\ndef f{n}(x):\n    return {body}\n");
    }
    source + &stencil_of([format!("out = f{count}(a)")])
}

/// `header` inside itself, around `out += 1.0`.
fn nested(depth: usize, header: &str) -> String {
    let lines = repeat_n(header, depth).chain(["out += 1.0"]);
    stencil_of(lines.enumerate().map(|(level, line)| " ".repeat(level) + line))
}

fn elif_chain(length: usize) -> String {
    let clauses = (1..length).map(|n| format!("elif a < {n}: out = {n}"));
    stencil_of(["if a < 0: out = 0".to_owned()].into_iter().chain(clauses))
}

#[test]
fn long_expressions() {
    assert_gives(&sum(3000), 3000.0);
    assert_refused(&sum(100_000), "too long or too deep");
}

#[test]
fn deep_expressions() {
    let negated = |depth| stencil_of([format!("out = {}a", "-".repeat(depth))]);
    assert_gives(&negated(3001), -1.0);
    assert_refused(&negated(100_000), "too long or too deep");
    let bracketed = format!("out = {}a{}", "(".repeat(100_000), ")".repeat(100_000));
    assert_refused(&stencil_of([bracketed]), "too long or too deep");
}

#[test]
fn functions_that_double() {
    assert_gives(&functions(10, "f(x) + f(x)"), 1024.0);
    assert_gives(&functions(40, "f(x + x)"), 2_f64.powi(40));
    assert_refused(&functions(40, "f(x) + f(x)"), "limit of 500000 operations");
}

#[test]
fn nested_filters_cost_each_level_once() {
    let smooth = "@gtscript.function\ndef smooth(x):\n    return x[0, 0, -1] + x[0, 0, 1]\n";
    let calls = format!("out = {}a * a{}", "smooth(".repeat(20), ")".repeat(20));
    for source in [stencil_of([calls]), functions(20, "smooth(f(x))")] {
        let stencil = Stencil::from_source(&(smooth.to_owned() + &source), "main").unwrap();
        assert_eq!(stencil.fields()[0].halo[2], [20, 20]);
        assert!(stencil.to_string().lines().count() < 1000);
    }
}

#[test]
fn deep_calls() {
    assert_gives(&functions(60, "f(x) + 1.0"), 61.0);
    assert_refused(&functions(70, "f(x) + 1.0"), "calls nest more than 64");
}

#[test]
fn deep_branches() {
    assert_gives(&nested(250, "if a > 0.0:"), 1.0);
    assert_gives(&elif_chain(250), 2.0);
    assert_refused(&nested(300, "if a > 0.0:"), "nest more than 256");
    assert_refused(&elif_chain(20_000), "nest more than 256");
}

#[test]
fn deep_loops() {
    assert_gives(&nested(16, "while out < 3.0:"), 3.0);
    assert_refused(&nested(17, "while out < 3.0:"), "loops nest more than 16");
}

#[test]
fn long_chains_of_constants() {
    let chain = |length: usize| {
        let links: String = (0..length).map(|n| format!("X{} = X{n} + 1\n", n + 1)).collect();
        format!("X0 = 0\n{links}{}", stencil_of([format!("out = X{length}")]))
    };
    assert_gives(&chain(50_000), 50_000.0);
}

#[test]
fn huge_numbers_and_vectors() {
    assert_refused(&format!("X = 9 ** 9 ** 9 ** 9\n{}", stencil_of(["out = X"])), "`X`");
    assert_refused(&stencil_of(["out = a[2000000, 0, 0]"]), "an offset is at most");
    let vectors = stencil_of(["out = a"]).replace("[float]", "[(float, (100_000_000,))]");
    assert_refused(&vectors, "limit of 500000 operations");
}

#[test]
fn huge_and_binary_files() {
    assert_refused(&"#\n".repeat(3 << 20), "larger than the limit of 4 MiB");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("main.py");
    let noise = (0..1_u32 << 18).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8);
    fs::write(&path, noise.collect::<Vec<_>>()).unwrap();
    let error = Stencil::from_file(&path, None).unwrap_err().to_string();
    assert!(error.contains("saved as UTF-8") && !error.contains('\0'), "{error}");
}

#[test]
fn import_cycles_and_long_chains() {
    let folder = tempfile::tempdir().unwrap();
    let write = |n: usize, text: String| {
        fs::write(folder.path().join(format!("m{n}.py")), text).unwrap();
    };
    let compile = || {
        let source = format!("from m0 import X\n{}", stencil_of(["out = X"]));
        Compiler::new().path(folder.path()).compile_source(&source, None)
    };
    (0..120).for_each(|n| write(n, format!("from m{} import X", n + 1)));
    assert!(compile().unwrap_err().to_string().contains("more than 100 modules"));
    write(90, "X = 2.0".to_owned());
    assert_eq!(result_at_one(&compile().unwrap(), &Device::reference()), 2.0);
    write(3, "from m0 import X".to_owned());
    assert!(compile().unwrap_err().to_string().contains("cycle of imports"));
    write(3, "from m0 import *".to_owned());
    assert!(compile().is_err());
}
