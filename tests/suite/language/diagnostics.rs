//! Messages, as the user sees them.

use gridwind::{Args, Device, ErrorKind, Stencil, Storage, args};

use super::cases;

/// The message for each case of `file`, under its title.
fn messages(file: &str, message: impl Fn(gridwind::Result<Stencil>) -> Option<String>) -> String {
    let mut all = String::new();
    for case in cases(file) {
        let message = message(Stencil::from_source(&case.text, "main"));
        let message = message.unwrap_or_else(|| panic!("`{}` has another outcome", case.title));
        all += &format!("=== {}\n{message}\n\n", case.title);
    }
    all
}

#[test]
fn errors_name_place_cause_and_remedy() {
    let errors = messages("errors.txt", |outcome| {
        let error = outcome.err().filter(|error| error.kind() == ErrorKind::Source)?;
        Some(error.to_string())
    });
    insta::assert_snapshot!("errors", errors);
}

#[test]
fn silent_mistakes_get_a_warning() {
    let warnings = messages("warnings.txt", |outcome| {
        Some(outcome.ok()?.warnings().join("\n\n")).filter(|text| !text.is_empty())
    });
    insta::assert_snapshot!("warnings", warnings);
}

#[test]
fn sound_stencils_get_no_warning() {
    for case in cases("no_warnings.txt") {
        let stencil = Stencil::from_source(&case.text, "main").unwrap();
        assert_eq!(stencil.warnings(), [""; 0], "{}", case.title);
    }
}

#[test]
fn call_errors_show_shapes_origins_and_halos() -> gridwind::Result<()> {
    let stencil = Stencil::from_source(
        "def smooth(q: Field[float], out: Field[float], *, steps: np.int32):
    with computation(PARALLEL), interval(1, -1):
        out = steps * (q[-1, 0, 0] + q[0, 2, 0])
",
        None,
    )?;
    let grid = Device::reference().storage([6, 5, 4]);
    let (q, out, single) = (grid.zeros::<f64>()?, grid.zeros::<f64>()?, grid.zeros::<f32>()?);
    let flat = Device::reference().storage([6, 5]).zeros::<f64>()?;
    let with = |q: &Storage, origin, domain| {
        let args = Args::new().with("q", q).with("out", &out).with("steps", 1);
        stencil.call(args.origin(origin).domain(domain))
    };
    with(&q, [1, 0, 0], [5, 3, 4])?;
    let outcomes = [
        with(&q, [0, 0, 0], [5, 3, 4]),
        with(&q, [1, 0, 0], [5, 4, 4]),
        with(&q, [1, 0, 0], [5, 3, 2]),
        with(&single, [1, 0, 0], [5, 3, 4]),
        with(&flat, [1, 0, 0], [5, 3, 4]),
        stencil.call(args! { q, steps = 1 }),
        stencil.call(args! { q, out, step = 1 }),
        stencil.call(args! { q, out, steps = 0.5 }.origin([1, 0, 0])),
    ];
    let errors = outcomes.map(Result::unwrap_err);
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Call));
    insta::assert_snapshot!("calls", errors.map(|error| error.to_string()).join("\n\n"));
    Ok(())
}
