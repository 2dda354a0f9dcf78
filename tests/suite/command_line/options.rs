//! The flags reach all of the library's `Options`.

use gridwind::{Compiler, Precision, Target};

use super::Project;

/// Each option changes the shader of one of these.
const SOURCE: &str = "
def halve(q: Field[float]):
    with computation(PARALLEL), interval(...):
        while q > 1.0:
            q = q / 3.0

def slope(h: Field[float], out: Field[float]):
    with computation(PARALLEL), interval(...):
        out = h[1, 0, 0] - h
";

fn fields_of_options() -> Vec<String> {
    let file = syn::parse_file(include_str!("../../../src/plan/options.rs")).unwrap();
    let fields = file.items.into_iter().find_map(|item| match item {
        syn::Item::Struct(it) if it.ident == "Options" => Some(it.fields),
        _ => None,
    });
    fields.unwrap().into_iter().map(|field| field.ident.unwrap().to_string()).collect()
}

#[test]
fn every_option_has_a_flag() {
    let plain = Compiler::new;
    let options = [
        ("single_precision", "--precision single", plain().precision(Precision::Single), "halve"),
        ("floats", "--fast-math", plain().fast_math(true), "halve"),
        ("loop_limit", "--loop-limit 77", plain().loop_limit(77), "halve"),
        ("strategy", "--strategy 1", plain().strategy(1), "slope"),
        ("disabled", "--disable-pass tile", plain().disable_pass("tile"), "slope"),
    ];
    assert_eq!(fields_of_options(), Vec::from_iter(options.iter().map(|option| option.0)));

    let project = Project::new();
    project.write("both.py", SOURCE);
    for (_, flag, compiler, name) in options {
        let [expected, usual] = [compiler, plain()].map(|compiler| {
            let stencil = compiler.compile_source(SOURCE, name).unwrap();
            stencil.preview(Target::Vulkan, [256, 256, 80]).unwrap().wgsl
        });
        let shown = project.gridwind(&format!("wgsl both.py --stencil {name} {flag}")).succeeded();
        let code = |wgsl: &str| -> Vec<String> {
            wgsl.lines().filter(|line| !line.trim().starts_with("//")).map(Into::into).collect()
        };
        assert_eq!(code(&shown.stdout), code(&expected), "{flag}");
        assert_ne!(code(&expected), code(&usual), "{flag}");
    }
}
