"""The options that say how a stencil is compiled. The extension module has their table."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

import numpy as np

from . import _native


class Options(TypedDict, total=False):
    """The table as type checkers see it. `gridwind.stencil` says what each option does."""

    fast_math: bool | None
    loop_limit: int | None
    strategy: int | None
    precision: Literal["single", "double"] | None
    disable_passes: list[str] | tuple[str, ...] | None


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, as plain data, which pickles and GT4Py's build cache can hold.

    Raises:
        ArgumentError: for an option that does not exist, or a value that it does not take.
    """
    known = _native.option_names()
    plain = {
        name: _plain(value)
        for name, value in options.items()
        if value is not None or name not in known
    }
    _native.check_options(plain)
    return plain


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, np.generic) and value.dtype.kind in "biu":
        return value.item()
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return value
