//! The arguments of a call.

use super::storage::{Element, Storage};
use crate::ir::Scalar;

/// One argument: a storage, perhaps [with an origin](Storage::at), or a scalar.
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a>(pub(super) Given<'a>);

#[derive(Clone, Copy, Debug)]
pub(super) enum Given<'a> {
    Field(&'a Storage, Option<Origin>),
    Scalar(Scalar),
}

/// A field's own origin, held without allocating. A `count` above 3 is refused later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub values: [usize; 3],
    pub count: usize,
}

impl<'a> Arg<'a> {
    pub(super) fn with_origin(storage: &'a Storage, origin: &[usize]) -> Self {
        let values = [0, 1, 2].map(|at| origin.get(at).copied().unwrap_or(0));
        Self(Given::Field(storage, Some(Origin { values, count: origin.len() })))
    }
}

/// What can be passed to a stencil: a reference to a [`Storage`], a number, a `bool`, a [`Scalar`]
/// or an [`Arg`].
pub trait ToArg<'a> {
    /// The value as an argument.
    fn to_arg(self) -> Arg<'a>;
}

impl<'a> ToArg<'a> for &'a Storage {
    fn to_arg(self) -> Arg<'a> {
        Arg(Given::Field(self, None))
    }
}

impl<'a> ToArg<'a> for Arg<'a> {
    fn to_arg(self) -> Self {
        self
    }
}

impl<'a> ToArg<'a> for Scalar {
    fn to_arg(self) -> Arg<'a> {
        Arg(Given::Scalar(self))
    }
}

impl<'a, T: Element> ToArg<'a> for T {
    fn to_arg(self) -> Arg<'a> {
        Arg(Given::Scalar(self.into()))
    }
}

/// Arguments by name, with the domain and the origin of the call. [`args!`](crate::args) makes
/// them without allocating; [`Args::new`] is for names that are known only at run time.
///
/// ```
/// # use gridwind::{Args, Device, args};
/// # let device = Device::reference();
/// # let u = device.storage([9, 9, 3]).zeros::<f64>()?;
/// # let v = device.storage([8, 8, 3]).zeros::<f64>()?;
/// let dt = 0.1;
/// let fixed = args! { u, v = v.at([0, 0, 0]), dt }.origin([1, 1, 0]).domain([7, 7, 3]);
/// let dynamic = Args::new().with("u", &u).with("dt", dt);
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Args<L> {
    list: L,
    settings: Settings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    pub(super) domain: Option<[usize; 3]>,
    pub(super) origin: Option<[usize; 3]>,
    pub(super) unchecked: bool,
    /// Whether the call is divided among ranks, and so takes stand-ins for storages.
    pub(super) global: bool,
}

impl<'a> Args<Vec<(&'a str, Arg<'a>)>> {
    /// No arguments yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an argument.
    pub fn with(mut self, name: &'a str, value: impl ToArg<'a>) -> Self {
        self.list.push((name, value.to_arg()));
        self
    }
}

impl<'a, const N: usize> From<[(&'a str, Arg<'a>); N]> for Args<[(&'a str, Arg<'a>); N]> {
    fn from(list: [(&'a str, Arg<'a>); N]) -> Self {
        Self { list, settings: Settings::default() }
    }
}

impl<L> Args<L> {
    /// The size of the domain along I, J and K. Without this it is as large as the fields allow.
    pub fn domain(mut self, domain: [usize; 3]) -> Self {
        self.settings.domain = Some(domain);
        self
    }

    /// The origin along I, J and K of every field that the call gives
    /// [none of its own](Storage::at). Without this each storage's origin holds.
    pub fn origin(mut self, origin: [usize; 3]) -> Self {
        self.settings.origin = Some(origin);
        self
    }

    /// Whether to check that the fields cover the domain and its halos, and that there are enough
    /// levels; they do by default. Without the check, a call that would fail it reads arbitrary
    /// values and may overwrite other storages of the device. Names, types and dimensions are
    /// always checked.
    pub fn validate(mut self, validate: bool) -> Self {
        self.settings.unchecked = !validate;
        self
    }
}

/// What a call takes: [`Args`], a reference to them, or `()` for none.
pub trait Arguments: sealed::Listed {}

impl<T: sealed::Listed> Arguments for T {}

pub(super) mod sealed {
    use super::*;

    pub trait Listed {
        fn list(&self) -> &[(&str, Arg<'_>)];
        fn settings(&self) -> Settings;
    }

    impl Listed for () {
        fn list(&self) -> &[(&str, Arg<'_>)] {
            &[]
        }

        fn settings(&self) -> Settings {
            Settings::default()
        }
    }

    impl<T: Listed> Listed for &T {
        fn list(&self) -> &[(&str, Arg<'_>)] {
            T::list(self)
        }

        fn settings(&self) -> Settings {
            T::settings(self)
        }
    }

    impl Listed for Args<Vec<(&str, Arg<'_>)>> {
        fn list(&self) -> &[(&str, Arg<'_>)] {
            &self.list
        }

        fn settings(&self) -> Settings {
            self.settings
        }
    }

    impl<const N: usize> Listed for Args<[(&str, Arg<'_>); N]> {
        fn list(&self) -> &[(&str, Arg<'_>)] {
            &self.list
        }

        fn settings(&self) -> Settings {
            self.settings
        }
    }
}

/// Makes [`Args`] from `name = value` pairs; a bare `name` passes the variable of that name.
/// Storages are borrowed. A parameter that Rust reserves is written `r#type`.
///
/// ```
/// # use gridwind::{Device, args};
/// # let phi = Device::reference().storage([9, 9, 3]).zeros::<f64>()?;
/// # let next = phi.zeros_like()?;
/// let step = args! { phi, phi_new = next, dt = 0.1 };
/// # Ok::<(), gridwind::Error>(())
/// ```
#[macro_export]
macro_rules! args {
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
    ($($name:ident $(= $value:expr)?),* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::ToArg as _;
        $crate::Args::from([$((
            const {
                let name = ::core::stringify!($name);
                if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name }
            },
            $crate::args!(@value $name $($value)?).to_arg(),
        )),*])
    }};
}
