//! The options of the compiler.

use std::path::{Path, PathBuf};

use super::stencil::Stencil;
use crate::analysis::Checked;
use crate::front::{self, Input, Lowered, Outcome, Reading};
use crate::ir::{DType, Diagnostic, Error, ErrorKind, Result, Scalar, did_you_mean};
use crate::plan::{Floats, Options, Pass};
use crate::transform;

/// A width of floats and integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

impl Precision {
    fn choose(self, single: DType, double: DType) -> DType {
        if self == Self::Single { single } else { double }
    }
}

/// Compiles stencils, with options that add to the file's own or override them.
///
/// Values are Python expressions. They are read in the scope of the file, where `np` and
/// GTScript's names are known too.
///
/// ```
/// use gridwind::{Compiler, DType};
///
/// let source = r#"
/// def damp(q: Field["real"]):
///     from __externals__ import RATE
///     with computation(PARALLEL), interval(...):
///         q *= 1.0 - RATE
/// "#;
/// let compiler = Compiler::new().external("RATE", 0.25).dtype("real", DType::F64);
/// let damp = compiler.compile_source(source, "damp")?;
/// assert_eq!(damp.fields()[0].dtype, DType::F64);
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compiler {
    front: front::Amendments,
    options: Options,
    /// Whether floats are strict whatever `options` says.
    reproducible: bool,
    kept: Vec<String>,
    /// The first name that was given for a pass and is none. Compiling reports it.
    unknown_pass: Option<String>,
}

/// A Python expression: text, or a value that stands for its literal.
#[derive(Clone, Debug)]
pub struct Expression(String);

macro_rules! expressions {
    ($($type:ty => $spell:expr,)*) => {$(
        impl From<$type> for Expression {
            fn from(value: $type) -> Self {
                Self($spell(value))
            }
        }
    )*};
}

expressions! {
    &str => str::to_owned,
    &String => String::clone,
    String => String::from,
    bool => |value| Scalar::from(value).to_string(),
    i32 => |value| format!("{value}"),
    i64 => |value| format!("{value}"),
    usize => |value| format!("{value}"),
    f32 => |value: f32| format!("gtscript.float32('{:?}')", f64::from(value)),
    f64 => |value| format!("float('{value:?}')"),
    DType => |dtype| match dtype {
        DType::Bool => "bool".to_owned(),
        number => format!("gtscript.{number}"),
    },
}

impl Compiler {
    /// A compiler that takes files as they are.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a value to a name that stencils import from `__externals__`.
    pub fn external(mut self, name: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.front.externals.push((name.into(), value.into().0));
        self
    }

    /// Replaces a module-level name: `NAME` in every module, or `module.NAME` in one. This supplies
    /// what only running Python would give.
    pub fn define(mut self, name: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.front.defines.push((name.into(), value.into().0));
        self
    }

    /// Gives the type that annotations name by the string `name`, as GT4Py's `dtypes` does.
    /// The names `float` and `int` retype literals too, unless they are in double quotes.
    pub fn dtype(mut self, name: impl Into<String>, dtype: impl Into<Expression>) -> Self {
        self.front.dtypes.push((name.into(), dtype.into().0));
        self
    }

    /// Sets the type of float and integer literals, as GT4Py's `literal_*_precision` options do.
    pub fn literal_precision(self, precision: Precision) -> Self {
        self.literal_float_precision(precision).literal_int_precision(precision)
    }

    /// The same for floats alone.
    pub fn literal_float_precision(mut self, precision: Precision) -> Self {
        self.front.float_literals = Some(precision.choose(DType::F32, DType::F64));
        self
    }

    /// The same for integers alone.
    pub fn literal_int_precision(mut self, precision: Precision) -> Self {
        self.front.integer_literals = Some(precision.choose(DType::I32, DType::I64));
        self
    }

    /// Takes files and environment variables from the record of an earlier compilation.
    pub(crate) fn replaying(mut self, record: front::Record) -> Self {
        self.front.replay = Some(record);
        self
    }

    /// With [`Precision::Single`], every `float64` of the stencil becomes `float32`: fields,
    /// scalars, temporaries and literals. The stencil carries a warning that says so.
    pub fn precision(mut self, precision: Precision) -> Self {
        self.options.single_precision = precision == Precision::Single;
        self
    }

    /// Adds a folder to search for imports.
    pub fn path(mut self, folder: impl Into<PathBuf>) -> Self {
        self.front.paths.push(folder.into());
        self
    }

    /// Supplies the top-level module `name` as text, which imports find before any file.
    /// Diagnostics attribute it to `file`, which is not read.
    ///
    /// ```
    /// let model = "def heat(t: Field[float]):\n    t += 1.0";
    /// let compiler = gridwind::Compiler::new().module("model", "cell 3", model);
    /// let source = "import model\nheat = stencil(definition=model.heat)";
    /// let error = compiler.compile_source(source, "heat");
    /// assert!(error.unwrap_err().to_string().contains("cell 3:2:5"));
    /// ```
    pub fn module(
        mut self,
        name: impl Into<String>,
        file: impl Into<String>,
        text: impl Into<String>,
    ) -> Self {
        self.front.modules.insert(name.into(), (file.into(), text.into()));
        self
    }

    /// Makes the temporary `name` a further field parameter, after all others. A call writes its last
    /// values there, at the points of the domain where the stencil assigns it.
    ///
    /// Compiling fails with [`ErrorKind::Option`], and lists the temporaries, if there is no such one.
    ///
    /// ```
    /// let source = "
    /// def step(q: Field[float]):
    ///     with computation(PARALLEL), interval(...):
    ///         change = 0.1 * q
    ///         q += change
    /// ";
    /// let step = gridwind::Compiler::new().keep("change").compile_source(source, None)?;
    /// assert!(step.parameters().eq(["q", "change"]));
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    pub fn keep(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        if !self.kept.contains(&name) {
            self.kept.push(name);
        }
        self
    }

    /// The passes that a loop, with the loops inside it, may make at one point before it counts as
    /// [endless](ErrorKind::EndlessLoop). The default is 4,194,304. Those of a `for` loop with
    /// constant bounds do not count.
    pub fn loop_limit(mut self, passes: u32) -> Self {
        self.options.loop_limit = passes;
        self
    }

    /// Lets the compiler and the driver treat floats as real numbers: they may regroup and fuse
    /// operations, multiply by reciprocals, and drop products with zero. Results may then change
    /// with the device, the strategy and the number of ranks, and NaN and infinity may be lost. The
    /// reference device ignores it.
    pub fn fast_math(mut self, fast_math: bool) -> Self {
        self.options.floats = if fast_math { Floats::Fast } else { Floats::Strict };
        self
    }

    /// Keeps floats strict, as they are by default, even if [`fast_math`](Self::fast_math) is set.
    pub fn reproducible(self, reproducible: bool) -> Self {
        Self { reproducible, ..self }
    }

    /// Fixes the strategy: the size of tiles, the width of accesses, and where column temporaries
    /// live. It changes only speed. Number 0 is the adapter's default, the others are those that
    /// [`Stencil::tune`] tries, and past the last the count starts again. What a number stands for
    /// may change in any release. Without this a tuned strategy holds, or else the default.
    pub fn strategy(mut self, number: usize) -> Self {
        self.options.strategy = Some(number);
        self
    }

    /// Switches off one of the [optimisations](Self::passes), to measure it or to find a fault.
    pub fn disable_pass(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        match Pass::ALL.into_iter().find(|(known, _)| *known == name) {
            Some((_, pass)) => self.options.disable(pass),
            None => drop(self.unknown_pass.get_or_insert(name)),
        }
        self
    }

    /// The names of the optimisations that can be switched off.
    pub fn passes() -> impl Iterator<Item = &'static str> {
        Pass::ALL.into_iter().map(|(name, _)| name)
    }

    /// Compiles the stencil `name` of a Python file, or its only one if `name` is `None`.
    ///
    /// The name is that of a function, decorated or bare, of a method as `Class.method`, or of a
    /// variable that holds the result of `gtscript.stencil(...)`.
    ///
    /// # Errors
    /// [`ErrorKind::Source`], with every mistake that was found.
    pub fn compile_file<'a>(
        &self,
        path: impl AsRef<Path>,
        name: impl Into<Option<&'a str>>,
    ) -> Result<Stencil> {
        self.compile(Input::File(path.as_ref()), name.into())
    }

    /// Like [`compile_file`](Self::compile_file), for Python text. Imports are searched for only
    /// in the folders given to [`path`](Self::path).
    pub fn compile_source<'a>(
        &self,
        source: &str,
        name: impl Into<Option<&'a str>>,
    ) -> Result<Stencil> {
        self.compile(Input::Text(source), name.into())
    }

    /// Compiles every stencil of a Python file, and returns each outcome with the stencil's name.
    ///
    /// # Errors
    /// If the file cannot be read, or is not Python.
    pub fn compile_all(&self, path: impl AsRef<Path>) -> Result<Vec<(String, Result<Stencil>)>> {
        let (reading, outcomes) = front::compile_all(Input::File(path.as_ref()), &self.front);
        let outcomes = outcomes
            .map_err(|errors| Error::rendered(ErrorKind::Source, &errors, &reading.sources))?;
        Ok(outcomes
            .into_iter()
            .map(|(name, outcome)| (name, self.finish(outcome, reading.clone())))
            .collect())
    }

    fn compile(&self, input: Input, name: Option<&str>) -> Result<Stencil> {
        let (reading, outcome) = front::compile(input, name, &self.front);
        self.finish(outcome, reading)
    }

    fn options(&self) -> Result<Options> {
        if let Some(name) = &self.unknown_pass {
            let all = || format!("the passes are {}", Vec::from_iter(Self::passes()).join(", "));
            let remedy = did_you_mean(name, Self::passes()).unwrap_or_else(all);
            let message = format!("there is no pass `{name}`");
            return Err(Error::with_remedy(ErrorKind::Option, message, remedy));
        }
        let mut options = self.options;
        if self.reproducible {
            options.floats = Floats::Strict;
        }
        Ok(options)
    }

    /// Transforms and checks what the front end has made.
    fn finish(&self, outcome: Outcome, Reading { sources, record }: Reading) -> Result<Stencil> {
        let options = self.options()?;
        let Lowered { stencil: mut ir, unread, mut warnings, widening } =
            outcome.map_err(|errors| Error::rendered(ErrorKind::Source, &errors, &sources))?;
        let lost = unread.into_iter().filter(|(name, _)| !self.kept.contains(name));
        warnings.splice(0..0, lost.map(|(_, warning)| warning));
        if !options.single_precision {
            warnings.extend(widening);
        } else if transform::to_single_precision(&mut ir) {
            ir.validate_after("narrowing to single precision");
            let message =
                format!("`{}` computes in float32 wherever its source says float64", ir.name);
            let note = "single precision was asked for; results have about 7 digits";
            warnings.push(Diagnostic::unplaced_warning(message).note(note));
        }
        for name in &self.kept {
            transform::keep(&mut ir, name)
                .map_err(|error| Error::rendered(ErrorKind::Option, &[error], &sources))?;
            ir.validate_after("keeping a temporary");
        }
        Ok(Stencil::new(Checked::new(ir, sources)?, options, &warnings, record))
    }
}

impl Stencil {
    /// [`Compiler::compile_file`] without options.
    pub fn from_file<'a>(path: impl AsRef<Path>, name: impl Into<Option<&'a str>>) -> Result<Self> {
        Compiler::new().compile_file(path, name)
    }

    /// [`Compiler::compile_source`] without options.
    pub fn from_source<'a>(source: &str, name: impl Into<Option<&'a str>>) -> Result<Self> {
        Compiler::new().compile_source(source, name)
    }
}
