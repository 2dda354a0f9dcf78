//! Ten times the source costs about ten times as much. The bytes that are allocated stand for the
//! cost, because they do not depend on the machine.

use gridwind::{Stencil, Target};

use crate::allocator::allocated_bytes;

/// `template` for each number below `count`, which replaces its `#`.
fn each(count: usize, template: &str) -> String {
    (0..count).map(|n| template.replace('#', &n.to_string())).collect()
}

/// A computation with these `lines`, each of which ends with a newline.
fn block(order: &str, levels: &str, lines: &str) -> String {
    let lines: String = lines.lines().map(|line| format!("  {line}\n")).collect();
    format!(" with computation({order}), interval({levels}):\n{lines}")
}

fn parallel(lines: &str) -> String {
    block("PARALLEL", "...", lines)
}

/// The bytes allocated for what `gridwind check` does. `v` has `size` components.
fn cost(size: usize, body: &str) -> usize {
    let plain = "a: Field[float], b: Field[float], out: Field[float]";
    let source = format!("def f({plain}, v: Field[IJK, (float, ({size},))]):\n{body}");
    let before = allocated_bytes();
    let stencil = Stencil::from_source(&source, None).unwrap();
    stencil.preview(Target::Vulkan, stencil.least_domain().map(|least| least.max(32))).unwrap();
    allocated_bytes() - before
}

#[track_caller]
fn assert_linear(size: usize, body: impl Fn(usize) -> String) {
    let [small, large] = [size, 10 * size].map(|size| cost(size, &body(size)));
    // Searches and tables that double add a little to the factor of ten.
    assert!(large < 20 * small, "{large} bytes against {small}");
}

#[test]
fn temporaries_that_outlive_many_walks() {
    let up = block("FORWARD", "1, None", "out += t# * out[0, 0, -1]\n");
    let down = block("BACKWARD", "0, -1", "out += out[0, 0, 1]\n");
    assert_linear(50, |n| parallel(&each(n, "t# = a * #.5\n")) + &each(n, &(up.clone() + &down)));
}

#[test]
fn many_loops() {
    let climb = "t# = a\nwhile t# < b:\n t# += 1.0\nout += t#\n";
    assert_linear(100, |n| parallel(&each(n, climb)));
}

#[test]
fn regions_that_riddle_a_temporary() {
    let point = "with horizontal(region[I[0] + #, J[0] + #]):\n t = b\n";
    assert_linear(60, |n| parallel(&format!("t = a\n{}out = t[1, 0, 0]\n", each(n, point))));
}

#[test]
fn regions_that_need_a_wide_domain() {
    let column = "with horizontal(region[I[0] + #, :]):\n out += b[1, 0, 0]\n";
    assert_linear(30, |n| parallel(&each(n, column)));
}

#[test]
fn components_that_shift_in_turn() {
    assert_linear(40, |n| parallel(&each(n, "v[0, 0, 0][#] = v[1, 0, 0][#]\n")));
}

#[test]
fn many_kernels() {
    let shift = "out = out[1, 0, 0] + t#\n";
    assert_linear(60, |n| parallel(&(each(n, "t# = a * #.5\n") + &each(n, shift))));
}

#[test]
fn long_chains_of_branches() {
    let chain = |n| format!("if a < -1.0:\n t = b\n{}", each(n, "elif a < #.0:\n t = b * #.5\n"));
    assert_linear(24, |n| parallel(&(chain(n) + "else:\n t = a\nout = t\n")));
}
