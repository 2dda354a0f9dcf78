//! The arguments of a call.

use super::array::DeviceArray;
use super::storage::Storage;
use crate::ir::Scalar;
use crate::runtime::{Arg, Element, Given, Settings};

/// What can be passed to a stencil: a reference to a [`Storage`] or a [`DeviceArray`], a number, a
/// `bool`, a [`Scalar`] or an [`Arg`].
pub trait ToArg<'a> {
    /// The value as an argument.
    fn to_arg(self) -> Arg<'a>;
}

impl<'a> ToArg<'a> for &'a Storage {
    fn to_arg(self) -> Arg<'a> {
        Arg(Given::Field(&self.held, None))
    }
}

impl<'a> ToArg<'a> for &'a DeviceArray {
    fn to_arg(self) -> Arg<'a> {
        Arg(Given::Array(&self.0, None))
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

mod sealed {
    use super::{Arg, Args, Settings};

    pub trait Listed {
        fn parts(&self) -> (&[(&str, Arg<'_>)], Settings);
    }

    impl Listed for () {
        fn parts(&self) -> (&[(&str, Arg<'_>)], Settings) {
            (&[], Settings::default())
        }
    }

    impl<T: Listed> Listed for &T {
        fn parts(&self) -> (&[(&str, Arg<'_>)], Settings) {
            T::parts(self)
        }
    }

    impl Listed for Args<Vec<(&str, Arg<'_>)>> {
        fn parts(&self) -> (&[(&str, Arg<'_>)], Settings) {
            (&self.list, self.settings)
        }
    }

    impl<const N: usize> Listed for Args<[(&str, Arg<'_>); N]> {
        fn parts(&self) -> (&[(&str, Arg<'_>)], Settings) {
            (&self.list, self.settings)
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
