//! The two ends of a `with gridwind.check_finite()` block.

use std::cell::RefCell;

use pyo3::prelude::*;

use crate::FiniteCheck;

thread_local! {
    static CHECKS: RefCell<Vec<FiniteCheck>> = const { RefCell::new(Vec::new()) };
}

#[pyfunction]
pub(super) fn start_finite_check() {
    CHECKS.with_borrow_mut(|checks| checks.push(crate::check_finite()));
}

#[pyfunction]
pub(super) fn end_finite_check() {
    CHECKS.with_borrow_mut(Vec::pop);
}
