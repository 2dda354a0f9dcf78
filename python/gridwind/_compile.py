"""Making stencils, from a live function or from a file."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType
from typing import Any, Unpack, overload

from ._capture import Captured, Definition
from ._errors import ArgumentError, reworded
from ._notices import warn
from ._numbers import require_numbers
from ._options import Options, checked
from ._source import Source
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
    keep: Iterable[str] = (),
    **options: Unpack[Options],
) -> Stencil: ...


@overload
def stencil(
    definition: None = None,
    *,
    externals: Mapping[str, Any] | None = None,
    dtypes: Mapping[Any, Any] | None = None,
    literal_float_precision: int | None = None,
    literal_int_precision: int | None = None,
    keep: Iterable[str] = (),
    **options: Unpack[Options],
) -> Callable[[Callable[..., Any]], Stencil]: ...


def stencil(
    definition: Callable[..., Any] | None = None,
    *,
    externals: Mapping[str, Any] | None = None,
    dtypes: Mapping[Any, Any] | None = None,
    literal_float_precision: int | None = None,
    literal_int_precision: int | None = None,
    keep: Iterable[str] = (),
    **options: Unpack[Options],
) -> Stencil | Callable[[Callable[..., Any]], Stencil]:
    """Compiles a GTScript definition with gridwind's own front end. It is also a decorator.

    Globals and closure variables have the values that they have now, in the functions that the
    stencil calls too. The named options are GT4Py's.

        @gridwind.stencil(externals={"RATE": 0.5})
        def damp(q: Field[float]):
            from __externals__ import RATE
            with computation(PARALLEL), interval(...):
                q *= 1.0 - RATE

    The others are gridwind's. They hold for the stencils that this one calls too.

    Args:
        keep: temporaries that become further field parameters, after all others. A call writes
            their last values there, at the points of the domain where the stencil assigns them.
        fast_math: lets floats be treated as real numbers. The last digits may then change with the
            device and the strategy, and NaN and infinity may be lost.
        loop_limit: the passes after which a loop counts as endless; 4,194,304 by default.
        strategy: fixes one of the strategies that `Stencil.tune` tries. It changes only speed.
        precision: with `"single"`, every `float64` becomes `float32`, that of fields too.
        disable_passes: the names of optimisations to switch off.

    Raises:
        ArgumentError: for an option that does not exist, or a value that it does not take.
        SourceError: with every mistake that was found, each with its file and line.
    """
    given = {
        "externals": externals and dict(externals),
        "dtypes": dtypes and dict(dtypes),
        "literal_float_precision": _bits("float", literal_float_precision),
        "literal_int_precision": _bits("int", literal_int_precision),
    }
    of_gt4py = {key: value for key, value in given.items() if value is not None}
    own, kept = checked(options), _names(keep)
    if definition is not None:
        return _from_function(definition, of_gt4py, own, kept)
    return lambda function: _from_function(function, of_gt4py, own, kept)


def _from_function(
    definition: Callable[..., Any],
    of_gt4py: Mapping[str, Any],
    own: dict[str, Any],
    kept: tuple[str, ...],
) -> Stencil:
    function = inspect.unwrap(getattr(definition, "__func__", definition))
    if not isinstance(function, FunctionType):
        raise ArgumentError(f"a stencil is defined by a function, not by {definition!r}")
    source = Captured(Definition(function, of_gt4py)).source
    compiled = Stencil(dataclasses.replace(source, kept=kept), own)
    functools.update_wrapper(compiled, function, updated=())
    _warn(compiled)
    return compiled


def load(
    path: str | os.PathLike[str],
    name: str | None = None,
    *,
    externals: Mapping[str, Any] | None = None,
    dtypes: Mapping[Any, Any] | None = None,
    literal_float_precision: int | None = None,
    literal_int_precision: int | None = None,
    keep: Iterable[str] = (),
    defines: Mapping[str, Any] | None = None,
    paths: Iterable[str | os.PathLike[str]] = (),
    **options: Unpack[Options],
) -> Stencil:
    """Compiles the stencil `name` of a Python file, or its only one, without running the file.

    The options are those of `stencil`. GT4Py's add to those in the file, or override them, and
    their values are constants and types. gridwind's own are not read from the file.

    Args:
        defines: replacements for module-level names, as `NAME` or `module.NAME`. They supply what
            only running Python would give.
        paths: more folders to search for imports.

    Raises:
        ArgumentError: for an option that does not exist, or a value that it does not take.
        SourceError: with every mistake that was found, each with its file and line.
    """
    types = {_type_name(key): value for key, value in (dtypes or {}).items()}
    source = Source(
        name=name,
        path=os.fspath(path),
        externals=_expressions(externals or {}),
        dtypes=_expressions(types),
        defines=_expressions(defines or {}),
        folders=[os.fspath(folder) for folder in paths],
        kept=_names(keep),
        float_bits=_bits("float", literal_float_precision),
        int_bits=_bits("int", literal_int_precision),
    )
    compiled = Stencil(source, checked(options))
    _warn(compiled)
    return compiled


def _names(keep: Iterable[str]) -> tuple[str, ...]:
    names = (keep,) if isinstance(keep, str) or not isinstance(keep, Iterable) else tuple(keep)
    if not all(isinstance(name, str) for name in names):
        raise ArgumentError(f"`keep` must be a list of the names of temporaries, not {keep!r}")
    return names


def _type_name(key: Any) -> str:
    """As in GT4Py, the type `float` retypes literals, but the string only names a type."""
    return f'"{key}"' if key in ("float", "int") else str(getattr(key, "__name__", key))


def _bits(kind: str, bits: int | None) -> int | None:
    option = f"`literal_{kind}_precision`"
    require_numbers(option, bits)
    if bits not in (None, 32, 64):
        raise ArgumentError(f"{option} must be 32 or 64, not {bits!r}")
    return None if bits is None else int(bits)


def _expressions(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    def refuse(value: Any) -> str:
        raise ArgumentError(
            f"`load` takes constants and types as options, not {value!r}; "
            "import the definition and pass it to `gridwind.stencil`"
        )

    return [(name, spell(value, refuse)) for name, value in values.items()]


def _warn(compiled: Stencil) -> None:
    for warning in compiled._native.warnings:
        warn(reworded(warning))
