//! The check for the first NaN or infinity.

use gridwind::ndarray::{Array3, ArrayD, s};
use gridwind::{Args, Compiler, Device, ErrorKind, Program, Stencil, Storage, args, check_finite};

use super::devices;

const SHAPE: [usize; 3] = [8, 7, 4];

/// `body` with the fields `a`, `b` and `out`, after these `functions`.
fn compiled(compiler: &Compiler, functions: &str, body: &str) -> Stencil {
    let head = "def f(a: Field[float], b: Field[float], out: Field[float], *, s: float = 2.0):";
    compiler.compile_source(&format!("{head}{body}\n{functions}"), "f").unwrap()
}

fn parallel(lines: &str) -> String {
    let lines: String = lines.lines().map(|line| format!("\n  {line}")).collect();
    format!("\n with computation(PARALLEL), interval(...):{lines}")
}

fn ones_but(device: &Device, others: &[([usize; 3], f64)]) -> Storage {
    let mut values = Array3::ones(SHAPE);
    others.iter().for_each(|&(index, value)| values[index] = value);
    device.storage(SHAPE).origin([2, 2, 0]).from_array(&values).unwrap()
}

type Elements<'a> = &'a [([usize; 3], f64)];

/// The message, if any, which is the same on every device. The domain is 4 by 3 by 4 points.
fn finding(stencil: &Stencil, in_a: Elements, in_b: Elements) -> Option<String> {
    let [first, others @ ..] = devices().map(|device| {
        let [a, b, out] = [in_a, in_b, &[]].map(|others| ones_but(&device, others));
        let _check = check_finite();
        let error = stencil.call(args! { a, b, out }.domain([4, 3, 4])).err()?;
        assert_eq!(error.kind(), ErrorKind::NotFinite, "{error}");
        assert_eq!(out.to_array::<f64, _>().unwrap(), Array3::<f64>::ones(SHAPE), "on {device}");
        Some(error.to_string())
    });
    others.iter().for_each(|other| assert_eq!(*other, first));
    first
}

#[track_caller]
fn assert_finds(stencil: &Stencil, [in_a, in_b]: [Elements; 2], parts: &[&str]) {
    let message = finding(stencil, in_a, in_b).expect("nothing is found");
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in:\n{message}");
    }
}

fn plain(body: &str) -> Stencil {
    compiled(&Compiler::new(), "", body)
}

#[test]
fn the_message_has_the_statement_the_point_and_the_operands() {
    let stencil =
        plain(&parallel("out = 7.0\nspeed = s + sqrt(s * a[1, 0, 0]) + b\nout = speed / b"));
    let message = finding(&stencil, &[([5, 3, 2], -4.0)], &[([2, 2, 0], 0.0)]).unwrap();
    let expected = "\
error: this statement makes a NaN in `speed` at the point [2, 1, 2] of the domain
  ┌─ <source>:4:3
  │
4 │   speed = s + sqrt(s * a[1, 0, 0]) + b
  │   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  │               │
  │               this gives NaN for -8.0
  │
  = s is 2.0
  = a[1, 0, 0] is -4.0
  = b is 1.0";
    assert_eq!(message, expected);
    assert_finds(
        &stencil,
        [&[], &[([3, 4, 1], 0.0)]],
        &["infinity in `out` at the index [3, 4, 1]"],
    );
}

#[test]
fn a_halo_counts_only_where_it_is_used() {
    let stencil = plain(&parallel("t = 1.0 / a\nout = t[1, 0, 0] + t[-1, 0, 0] + t[0, 1, 0]"));
    assert_eq!(
        finding(&stencil, &[([1, 5, 0], 0.0), ([6, 5, 3], 0.0), ([3, 1, 0], 0.0)], &[]),
        None
    );
    assert_finds(&stencil, [&[([1, 4, 0], 0.0)], &[]], &["`t` at the point [-1, 2, 0]"]);
}

#[test]
fn only_what_is_chosen_counts_as_a_cause_or_as_an_excuse() {
    let stencil =
        plain(&parallel("out = b if a > 0.0 else min(b, 1.0) / a if a < 0.0 else log(a)"));
    let at = [3, 3, 3];
    assert_eq!(finding(&stencil, &[], &[(at, f64::NAN)]), None);
    assert_eq!(finding(&stencil, &[(at, -1e-300)], &[(at, f64::NAN)]), None);
    assert_finds(&stencil, [&[(at, 0.0)], &[(at, f64::NAN)]], &["this gives -inf for 0.0"]);

    let bounded = plain(&parallel("t = min(1.0 / a, 9.0) if b > 0.0 else np.inf\nout = t / b"));
    assert_eq!(finding(&bounded, &[(at, 0.0)], &[([4, 3, 3], 0.0)]), None);
    let absorbing = plain(&parallel("out = min(b, 1.0) / a"));
    assert_finds(&absorbing, [&[(at, 0.0)], &[(at, f64::INFINITY)]], &["for 1.0 and 0.0"]);
}

#[test]
fn a_function_counts_only_where_its_result_is_used() {
    let functions = "
@gtscript.function
def height(p):
    logarithm = log(p)
    return -8.0 * logarithm

@gtscript.function
def rise(p):
    root = sqrt(p)
    return root[1, 0, 0] - root
";
    let stencil = |lines| compiled(&Compiler::new(), functions, &parallel(lines));
    let (at, before) = ([3, 3, 1], [2, 3, 1]);
    assert_finds(
        &stencil("out = height(a)"),
        [&[(at, 0.0)], &[]],
        &["`logarithm`", "<source>:7:5"],
    );

    let chosen = stencil("out = height(a) if b > 0.0 else 0.0");
    assert_eq!(finding(&chosen, &[(at, 0.0), (before, f64::NAN)], &[(at, 0.0)]), None);
    assert_finds(
        &chosen,
        [&[(at, 0.0)], &[]],
        &["`out` at the index [3, 3, 1]", "logarithm is -inf"],
    );

    let masked = stencil("if b > 0.0:\n out = rise(a)");
    assert_eq!(finding(&masked, &[(at, -1.0)], &[(at, 0.0), (before, 0.0)]), None);
    assert_finds(&masked, [&[(at, -1.0)], &[(at, 0.0)]], &["`out` at the index [2, 3, 1]"]);
}

#[test]
fn a_sweep_is_stopped_on_its_first_level_and_a_loop_in_its_first_pass() {
    let sweep = plain(
        "
 with computation(BACKWARD), interval(1, None):
  t = 1.0 / a
  out[0, 0, -1] = t / b",
    );
    let zeros = [&[([2, 2, 1], 0.0)][..], &[([5, 4, 2], 0.0)]];
    assert_finds(&sweep, zeros, &["`out` at the index [5, 4, 1]"]);

    let growing = plain(&parallel("t = a\nfor n in range(40):\n t = t * t\nout = t"));
    assert_finds(
        &growing,
        [&[([4, 2, 3], 10.0)], &[]],
        &["[2, 0, 3]", "t is 1.0000000000000", "e256"],
    );
}

#[test]
fn a_nan_is_found_although_it_keeps_a_loop_from_ending() {
    let lines =
        "x = a\nwhile not abs(x * x - 4.0) < 1e-9:\n x -= (x * x - 4.0) / (2.0 * x)\nout = x";
    assert_finds(
        &plain(&parallel(lines)),
        [&[([3, 3, 3], 0.0)], &[]],
        &["`x`", "for -4.0 and 0.0"],
    );
}

#[test]
fn a_temporary_that_nothing_has_written_is_to_blame_for_nothing() {
    let stencil = plain(&parallel("if a > 5.0:\n t = 2.0\nu = 1.0 / t\nif a > 5.0:\n out = u"));
    assert_eq!(finding(&stencil, &[], &[]), None);
}

#[test]
fn a_counter_is_an_operand_whether_or_not_its_loop_is_unrolled() {
    for stop in [3, 30] {
        let stencil = plain(&parallel(&format!("for n in range(-1, {stop}):\n out += a / n")));
        let message = finding(&stencil, &[], &[]).unwrap();
        assert!(message.contains("= out is 0.0\n  = a is 1.0\n  = n is 0"), "{message}");
    }
}

#[test]
fn whole_vectors_are_shown_by_component() -> gridwind::Result<()> {
    let stencil = Stencil::from_source(
        &format!("def f(v: Field[(float, (2, 3))]):{}", parallel("v = 1.0 / v")),
        None,
    )?;
    let mut values = ArrayD::<f64>::ones(vec![1, 1, 1, 2, 3]);
    values[[0, 0, 0, 1, 2]] = 0.0;
    let v = Device::reference().storage(values.shape()).from_array(&values)?;
    let _check = check_finite();
    let message = stencil.call(args! { v }).unwrap_err().to_string();
    assert!(
        message.contains("[0, 0, 0, 1, 2]") && message.ends_with("│\n  = v[1, 2] is 0.0"),
        "{message}"
    );
    Ok(())
}

#[test]
fn fast_math_hides_nothing() {
    let stencil = compiled(&Compiler::new().fast_math(true), "", &parallel("out = 0.0 * log(a)"));
    assert_finds(&stencil, [&[([2, 2, 0], 0.0)], &[]], &["a NaN in `out`"]);
}

#[test]
fn components_and_narrower_types_are_named() -> gridwind::Result<()> {
    let source = "
def f(v: Field[(np.float32, (12,))], scale: Field[K, float]):
    with computation(PARALLEL), interval(...):
        for n in range(12):
            v[0, 0, 0][n] = scale ** n
";
    let stencil = Stencil::from_source(source, None)?;
    for device in devices() {
        let v = device.storage([2, 1, 2, 12]).zeros::<f32>()?;
        let levels = device.storage([2]).dims([gridwind::Axis::K]);
        let scale = levels.from_array(&gridwind::ndarray::array![1.0, 1e4])?;
        let _check = check_finite();
        let message = stencil.call(args! { v, scale }).unwrap_err().to_string();
        assert!(message.contains("`v` at the index [0, 0, 1, 10]") && message.contains("n is 10"));
    }
    Ok(())
}

#[test]
fn it_covers_what_was_prepared_before_and_changes_no_result() -> gridwind::Result<()> {
    let stencil = plain(&parallel("a = a * a[0, 0, 0] * b\nout = a"));
    for device in devices() {
        let (a, b) = (ones_but(&device, &[([3, 3, 0], 1e30)]), ones_but(&device, &[]));
        let arguments = || args! { a, b, out = a }.domain([4, 3, 4]);
        let frozen = stencil.freeze(arguments())?;
        let mut program = Program::builder().call(&stencil, arguments()).build()?;
        let largest = || a.statistics().map(|statistics| statistics.max);

        let check = check_finite();
        frozen.call(())?;
        assert_eq!(largest()?, 1e30 * 1e30);
        assert_eq!(program.run(9, ()).unwrap_err().kind(), ErrorKind::NotFinite);
        assert!((1e239..1e241).contains(&largest()?));
        assert_eq!(frozen.call(args! { b }).unwrap_err().kind(), ErrorKind::NotFinite);
        std::thread::scope(|scope| scope.spawn(|| frozen.call(())).join().unwrap())?;
        assert_eq!(largest()?, f64::INFINITY);
        drop(check);
        b.fill(0.0)?;
        frozen.call(())?;
        assert!(largest()?.is_nan());
    }
    Ok(())
}

#[test]
fn views_that_overlap_see_each_others_writes() -> gridwind::Result<()> {
    let stencil = plain(&parallel("a = b - 1.0\nout = 1.0 / out"));
    for device in devices() {
        let (all, b) = (ones_but(&device, &[]).view(), ones_but(&device, &[]));
        let (a, out) = (all.slice(s![..4, .., ..])?, all.slice(s![3..7;-1, .., ..])?);
        let _check = check_finite();
        let arguments = Args::new().with("a", &a).with("b", &b).with("out", &out);
        let message = stencil.call(arguments.origin([0; 3])).unwrap_err().to_string();
        assert!(message.contains("`out` at the index [3, 0, 0]"), "{message}");
    }
    Ok(())
}
