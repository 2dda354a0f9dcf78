"""Lets GT4Py's `function` decorator pass a definition that has a `for` loop.

It refuses every name that only Python's builtins have, before any backend is known. On GT4Py's own
backends the loop is still refused, when the stencil is built.
"""

import functools
from typing import Any

from gt4py.cartesian.utils import meta


def allow_range() -> None:
    original: Any = meta.get_closure

    @functools.wraps(original)
    def get_closure(*args: Any, **kwargs: Any) -> Any:
        context, unbound = original(*args, **kwargs)
        return context, set(unbound) - {"range"}

    meta.get_closure = get_closure
