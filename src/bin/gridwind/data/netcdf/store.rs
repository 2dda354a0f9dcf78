//! What the two containers of NetCDF, classic and HDF5, do for us.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use netcdf_reader::{NcDimension, NcVariable};
use tempfile::NamedTempFile;

use crate::data::array::Array;

/// The error is a cause, to which the caller adds the file and the variable.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub trait Store {
    /// Fills `values`, which has the variable's shape and type. What the file lacks stays as it is.
    fn read(&mut self, variable: &NcVariable, values: &mut Array) -> Outcome;
}

/// A file that is being changed. Values have the variable's shape and type, in C's order.
pub trait Draft {
    fn overwrite(&mut self, variable: &NcVariable, values: Array) -> Outcome;

    fn add_dimension(&mut self, dimension: &NcDimension) -> Outcome;

    /// Adds a variable, or replaces the one of this name.
    fn define(&mut self, variable: NcVariable, values: Array) -> Outcome;

    /// The complete file, which is the one that it started with or else the `spare`.
    fn finish(self: Box<Self>, spare: NamedTempFile) -> Outcome<NamedTempFile>;
}

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a library on a file that may be damaged. A panic becomes an error, and prints nothing.
pub fn guarded<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic);
            }
        }));
    });
    let outer = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(outer);
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(format!("its structure is inconsistent ({text})").into())
    })
}
