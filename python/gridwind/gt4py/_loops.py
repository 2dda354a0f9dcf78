"""Lets definitions with `for`, `break` or `continue` past the checks that GT4Py makes by itself.

On GT4Py's own backends they are still refused, at the latest when the stencil is built.
"""

import functools
from typing import Any

from gt4py.cartesian.lazy_stencil import LazyStencil
from gt4py.cartesian.utils import meta

from .._errors import SourceError
from ._backend import GridwindBackend
from ._direct import Direct


def allow_loops() -> None:
    gt4py_closure: Any = meta.get_closure
    gt4py_check = LazyStencil.check_syntax

    # The decorator `function` refuses every name that only Python's builtins have.
    @functools.wraps(gt4py_closure)
    def get_closure(*args: Any, **kwargs: Any) -> Any:
        context, unbound = gt4py_closure(*args, **kwargs)
        return context, unbound - {"range"}

    # The decorator `lazy_stencil` runs GT4Py's front end, whatever the backend.
    @functools.wraps(gt4py_check)
    def check_syntax(self: LazyStencil) -> None:
        try:
            gt4py_check(self)
        except Exception:
            if not (isinstance(self.backend, GridwindBackend) and _is_direct(self)):
                raise

    meta.get_closure = get_closure
    LazyStencil.check_syntax = check_syntax  # type: ignore[method-assign]


def _is_direct(stencil: LazyStencil) -> bool:
    try:
        return Direct.compile(stencil.builder) is not None
    except SourceError:
        return False
