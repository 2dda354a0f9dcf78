//! Each optimisation, seen in the kernels that it changes.

use gridwind::Compiler;

use super::schedule_with;

/// The generated functions, without their comments and the library.
fn kernels(compiler: &Compiler, body: &str) -> String {
    let wgsl = schedule_with(compiler, body).wgsl;
    let code = &wgsl[wgsl.find("\nfn ").unwrap()..wgsl.find("@compute").unwrap()];
    code.lines().filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn untiled() -> Compiler {
    Compiler::new().disable_pass("tile")
}

fn pointwise(compiler: &Compiler, statements: &[&str]) -> String {
    let lines: String = statements.iter().map(|line| format!("        {line}\n")).collect();
    kernels(compiler, &format!("\n    with computation(PARALLEL), interval(...):\n{lines}"))
}

#[test]
fn a_tile_shares_its_loads() {
    let sum = ["b = a[1, 0, 0] + a[-1, 0, 0] + a[0, 1, 0] + a[0, -1, 0]"];
    let accesses = |compiler| {
        let code = pointwise(&compiler, &sum);
        [" a[", "(a[", " b["].map(|array| code.matches(array).count())
    };
    let [loads, stores] = [0, 1].map(|which| {
        [untiled(), Compiler::new().disable_pass("vector"), Compiler::new()]
            .map(accesses)
            .map(|[a, inner, b]| [a + inner, b][which])
    });
    assert_eq!((loads, stores), ([4, 20, 8], [1, 8, 2]));
}

#[test]
fn constants_common_terms_and_dead_stores_go() {
    let code =
        pointwise(&untiled(), &["b = exp(a)", "b = (a + c) ** 2 * (2.0 + 1.0) + (a + c) / 4.0"]);
    assert!(!code.contains("exp") && !code.contains("pow") && !code.contains("div"), "{code}");
    assert!(code.contains("3.0f") && code.contains("* 0.25f"), "{code}");
    assert_eq!([" b[", " c["].map(|array| code.matches(array).count()), [1, 1], "{code}");
}

#[test]
fn only_fast_math_multiplies_by_an_inexact_reciprocal() {
    let statements = ["b = a / 3.0 + c / s"];
    let strict = pointwise(&untiled(), &statements);
    assert!(strict.contains("div_by_f32(") && strict.contains("div_f32("), "{strict}");
    let fast = pointwise(&untiled().fast_math(true), &statements);
    assert!(fast.contains("* 0.33333334f") && fast.contains("* (1.0f / params.s)"), "{fast}");
}

#[test]
fn only_fast_math_takes_the_devices_own_functions() {
    let statements = ["b = exp(a) + log(c) + a ** c"];
    let [strict, fast] = [false, true].map(|it| pointwise(&untiled().fast_math(it), &statements));
    assert!(["exp_f32(", "log_f32(", " pow_f32("].iter().all(|it| strict.contains(it)), "{strict}");
    assert!(["exp(", "log(", "fast_pow_f32("].iter().all(|it| fast.contains(it)), "{fast}");
}

#[test]
fn fast_math_drops_the_zeros_of_a_constant_matrix() {
    let body = "
    m: Field[IJK, (float32, (2, 2))] = 0.0
    v: Field[IJK, (float32, (2,))] = 0.0
    w: Field[IJK, (float32, (2,))] = 0.0
    with computation(PARALLEL), interval(...):
        m[0, 0, 0][0, 0] = 3.0
        m[0, 0, 0][1, 1] = 5.0
        v[0, 0, 0][0] = a
        v[0, 0, 0][1] = c
        w = m @ v
        b = w[0, 0, 0][0]
";
    // Zero times NaN is NaN, so the exact product needs both inputs.
    assert!(kernels(&untiled(), body).contains("c["));
    assert!(!kernels(&untiled().fast_math(true), body).contains("c["));
}

#[test]
fn the_interior_skips_all_regions_with_one_test() {
    let statements =
        ["b = a", "with horizontal(region[I[0], :], region[:, J[-1]]):", "    b = c * s"];
    assert_eq!(pointwise(&untiled(), &statements).matches("let in_interior").count(), 1);
    assert!(!pointwise(&untiled().disable_pass("interior"), &statements).contains("in_interior"));
}

#[test]
fn a_sweep_keeps_levels_in_registers_and_columns_where_told() {
    let body = "
    with computation(FORWARD):
        with interval(0, 1):
            t = a
        with interval(1, None):
            t = t[0, 0, -1] + a[0, 0, -1] * a
    with computation(BACKWARD), interval(0, -1):
        b = b[0, 0, 1] + t
";
    let in_loop = |compiler: Compiler| {
        let code = kernels(&compiler.disable_pass("load-ahead"), body);
        code.split("while")
            .nth(1)
            .unwrap()
            .split("\n    }")
            .next()
            .unwrap()
            .matches("a[a_at")
            .count()
    };
    assert_eq!([in_loop(Compiler::new()), in_loop(Compiler::new().disable_pass("window"))], [1, 2]);
    assert_eq!(schedule_with(&Compiler::new(), body).stack_bytes, 0);
    let stacked = schedule_with(&Compiler::new().disable_pass("private-columns"), body);
    assert_eq!(stacked.stack_bytes, 4 * 256 * 256 * 80);
}
