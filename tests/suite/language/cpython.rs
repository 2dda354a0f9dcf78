//! In random modules, each constant has CPython's value or is refused.
//!
//! `GRIDWIND_MODULES=20000` asks for a longer run, and `GRIDWIND_FIRST_MODULE` for other seeds.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use gridwind::{Compiler, Scalar};

/// The least share of constants that must have a value, in percent, for each style of module.
const LEAST_KNOWN: [(&str, usize); 2] = [("plain", 95), ("wild", 30)];

/// A variable with the value that CPython gives it.
struct Constant<'a> {
    seed: &'a str,
    style: &'a str,
    name: &'a str,
    annotation: &'a str,
    value: Scalar,
}

impl<'a> Constant<'a> {
    fn parse(line: &'a str) -> Self {
        let words: Vec<_> = line.split(' ').collect();
        let [seed, style, name, annotation, bits] = words[..] else { panic!("{line}") };
        let bits: i64 = bits.parse().unwrap();
        let value = match annotation {
            "bool" => Scalar::from(bits != 0),
            "int" => Scalar::from(bits),
            _ => Scalar::from(f64::from_bits(bits as u64)),
        };
        Self { seed, style, name, annotation, value }
    }

    /// Two stencils that have it as a default. Only an integer fits the second.
    fn stencils(&self) -> String {
        let stencil = |prefix, annotation| {
            format!(
                "def {prefix}{0}(out: Field[float], x: {annotation} = {0}):\n    \
                 with computation(PARALLEL), interval(...):\n        out = x\n",
                self.name
            )
        };
        stencil("value_", self.annotation) + &stencil("integer_", "int")
    }
}

fn setting(variable: &str, default: u64) -> String {
    std::env::var(variable).unwrap_or(default.to_string())
}

fn run_cpython(folder: &Path) -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/language/cpython.py");
    let output = Command::new("python3")
        .args([&script, folder])
        .args([setting("GRIDWIND_FIRST_MODULE", 0), setting("GRIDWIND_MODULES", 150)])
        .output()
        .expect("this test needs `python3`");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// How many of the constants of one module are known.
fn check(folder: &Path, constants: &[Constant]) -> Result<usize, String> {
    let path = folder.join(format!("module{}.py", constants[0].seed));
    let text = fs::read_to_string(&path).unwrap();
    let stencils: String = constants.iter().map(Constant::stencils).collect();
    fs::write(&path, format!("{text}{stencils}")).unwrap();
    let outcomes =
        Compiler::new().compile_all(&path).map_err(|error| format!("{error}\n{text}"))?;
    assert_eq!(outcomes.len(), 2 * constants.len());

    let mut known = 0;
    for (Constant { seed, name, annotation, value, .. }, pair) in
        constants.iter().zip(outcomes.chunks(2))
    {
        let fault = match &pair[0].1 {
            Ok(_) if pair[1].1.is_ok() != (*annotation == "int") => "of another type".to_owned(),
            // The text tells all floats apart, other than NaNs.
            Ok(stencil) => match stencil.scalars()[0].default.unwrap().to_string() {
                found if found == value.to_string() => {
                    known += 1;
                    continue;
                }
                found => found,
            },
            Err(error) if error.to_string().contains("--define") => continue,
            Err(error) => format!("refused\n{error}"),
        };
        return Err(format!("in module {seed}, {name} is {value}, but here it is {fault}\n{text}"));
    }
    Ok(known)
}

#[test]
fn constants_are_those_of_cpython_or_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let output = run_cpython(folder.path());
    let constants: Vec<_> = output.lines().map(Constant::parse).collect();
    let (mut counts, mut faults) = (BTreeMap::<_, (usize, usize)>::new(), Vec::new());
    for module in constants.chunk_by(|a, b| a.seed == b.seed) {
        let (known, all) = counts.entry(module[0].style).or_default();
        *all += module.len();
        match check(folder.path(), module) {
            Ok(count) => *known += count,
            Err(fault) => faults.push(fault),
        }
    }
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults[..faults.len().min(20)].join("\n")
    );
    for (style, least) in LEAST_KNOWN {
        let (known, all) = counts[style];
        println!("{style} modules: {known} of {all} constants are known");
        assert!(100 * known >= least * all, "{style} modules: only {known} of {all} are known");
    }
}
