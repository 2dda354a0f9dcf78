"""The check for the first NaN or infinity."""

import contextlib
from collections.abc import Iterator

from . import _native


@contextlib.contextmanager
def check_finite() -> Iterator[None]:
    """Checks every call of a stencil that this thread makes inside the `with` block.

    That includes frozen stencils, programs and GT4Py's stencils that were made before. A checked
    call takes several times as long, and waits for the device. Operations on arrays are not checked.

    Raises:
        NotFiniteError: from the first call in which a statement makes a NaN or an infinity from
            finite values. It names the statement and the point, and shows the operands. That call
            has written nothing.
    """
    _native.start_finite_check()
    try:
        yield
    finally:
        _native.end_finite_check()
