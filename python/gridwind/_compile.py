"""Making stencils, from a live function or from a file."""

import functools
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType
from typing import Any, overload

import numpy as np

from . import _native
from ._capture import Definition, capture
from ._errors import ArgumentError, StencilWarning, reworded
from ._spelling import spell
from ._stencil import Stencil


@overload
def stencil(
    definition: Callable[..., Any],
    *,
    externals: Mapping[str, Any] | None = None,
    dtypes: Mapping[Any, Any] | None = None,
    literal_float_precision: int | None = None,
    literal_int_precision: int | None = None,
) -> Stencil: ...


@overload
def stencil(
    definition: None = None,
    *,
    externals: Mapping[str, Any] | None = None,
    dtypes: Mapping[Any, Any] | None = None,
    literal_float_precision: int | None = None,
    literal_int_precision: int | None = None,
) -> Callable[[Callable[..., Any]], Stencil]: ...


def stencil(
    definition: Callable[..., Any] | None = None,
    *,
    externals: Mapping[str, Any] | None = None,
    dtypes: Mapping[Any, Any] | None = None,
    literal_float_precision: int | None = None,
    literal_int_precision: int | None = None,
) -> Stencil | Callable[[Callable[..., Any]], Stencil]:
    """Compiles a GTScript definition with gridwind's own front end. It is also a decorator.

    Globals and closure variables have the values that they have now, in the functions that the
    stencil calls too. The options are GT4Py's.

        @gridwind.stencil(externals={"RATE": 0.5})
        def damp(q: Field[float]):
            from __externals__ import RATE
            with computation(PARALLEL), interval(...):
                q *= 1.0 - RATE

    Raises:
        SourceError: with every mistake that was found, each with its file and line.
    """
    given = {
        "externals": externals and dict(externals),
        "dtypes": dtypes and dict(dtypes),
        "literal_float_precision": literal_float_precision,
        "literal_int_precision": literal_int_precision,
    }
    options = {key: value for key, value in given.items() if value is not None}
    if definition is not None:
        return _from_function(definition, options)
    return lambda function: _from_function(function, options)


def _from_function(definition: Callable[..., Any], options: Mapping[str, Any]) -> Stencil:
    function = inspect.unwrap(getattr(definition, "__func__", definition))
    if not isinstance(function, FunctionType):
        raise ArgumentError(f"a stencil is defined by a function, not by {definition!r}")
    # Postponed annotations leave no closure, so only the frame that ran the `def` has their names.
    caller = sys._getframe(2)
    made_it = any(constant is function.__code__ for constant in caller.f_code.co_consts)
    surroundings = {}
    if made_it and caller.f_code.co_flags & inspect.CO_OPTIMIZED:
        surroundings = dict(caller.f_locals)
    compiled = capture(Definition(function, options, surroundings)).compile()
    functools.update_wrapper(compiled, function, updated=())
    _warn(compiled, stacklevel=4)
    return compiled


def load(
    path: str | os.PathLike[str],
    name: str | None = None,
    *,
    externals: Mapping[str, Any] | None = None,
    dtypes: Mapping[Any, Any] | None = None,
    literal_float_precision: int | None = None,
    literal_int_precision: int | None = None,
    defines: Mapping[str, Any] | None = None,
    paths: Iterable[str | os.PathLike[str]] = (),
) -> Stencil:
    """Compiles the stencil `name` of a Python file, or its only one, without running the file.

    The options add to those in the file, or override them. Their values are constants and types.

    Args:
        defines: replacements for module-level names, as `NAME` or `module.NAME`. They supply what
            only running Python would give.
        paths: more folders to search for imports.

    Raises:
        SourceError: with every mistake that was found, each with its file and line.
    """
    types = {getattr(key, "__name__", key): value for key, value in (dtypes or {}).items()}
    for kind, bits in (("float", literal_float_precision), ("int", literal_int_precision)):
        if bits not in (None, 32, 64):
            raise ArgumentError(f"`literal_{kind}_precision` must be 32 or 64, not {bits!r}")
        if bits is not None:
            types[kind] = np.dtype(f"{kind}{bits}")
    options = (_expressions(externals or {}), _expressions(types), _expressions(defines or {}))
    compiled = Stencil(_native.Stencil.from_file(path, name, *options, list(paths)))
    _warn(compiled, stacklevel=3)
    return compiled


def _expressions(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    def refuse(value: Any) -> str:
        raise ArgumentError(
            f"`load` takes constants and types as options, not {value!r}; "
            "import the definition and pass it to `gridwind.stencil`"
        )

    return [(name, spell(value, refuse)) for name, value in values.items()]


def _warn(compiled: Stencil, stacklevel: int) -> None:
    for warning in compiled._native.warnings:
        warnings.warn(reworded(warning), StencilWarning, stacklevel)
