"""NumPy's functions, when they are given an array on a device. They run there, or not at all."""

import functools
import inspect
import sys
from collections.abc import Callable, Collection
from types import ModuleType
from typing import Any

import numpy as np

from .._errors import ArgumentError
from .._native import ArrayBase, Buffer

#: The reduction that repeats each function.
_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "minimum": "min",
    "maximum": "max",
    "logical_and": "all",
    "logical_or": "any",
}
#: Other libraries spell these defaults out.
_IDLE = {"out": None, "dtype": None, "subok": False, "casting": "unsafe", "where": True}


def namespace() -> ModuleType:
    """`gridwind.array`, which imports this module."""
    return sys.modules[__package__]


def _ours(name: str, full_name: str) -> Callable[..., Any]:
    if name not in namespace().__all__:
        raise ArgumentError(
            f"`{full_name}` does not run on a device; `x.get()` copies an array to the host"
        )
    found: Callable[..., Any] = getattr(namespace(), name)
    return found


def call(ours: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Calls one of our functions with the arguments of NumPy's."""
    if kwargs.keys().isdisjoint(_IDLE):
        return ours(*args, **kwargs)
    out = kwargs.pop("out", None)
    given = {key: value for key, value in kwargs.items() if _IDLE.get(key, _IDLE) is not value}
    result = ours(*args, **given)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ArgumentError(f"the result has the shape {result.shape}, but `out` has {out.shape}")
    return _stored(result, out)


def _stored(result: Any, out: Any) -> Any:
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise ArgumentError(f"the result is {result.dtype}, which `out` of {out.dtype} cannot take")
    out[...] = result
    return out


def ufunc(function: np.ufunc, method: str, args: Any, kwargs: dict[str, Any]) -> Any:
    (out, *_), name = kwargs.pop("out", (None,)), function.__name__
    if any(_overrides(type(value), "__array_ufunc__") for value in (*args, out)):
        return NotImplemented
    if method == "reduce":
        ours = _ours(_REDUCTIONS.get(name, ""), f"{name}.reduce")
        return call(ours, args, {"axis": 0, "out": out} | kwargs)
    ours = _ours(name, name) if method == "__call__" else _ours("", f"{name}.{method}")
    if out is None:
        return call(ours, args, kwargs)
    if (mask := kwargs.pop("where", True)) is not True:
        return _stored(namespace().where(mask, call(ours, args, kwargs), out), out)
    if isinstance(out, ArrayBase) and not kwargs and hasattr(ours, "takes_out"):
        return ours(*args, out=out)
    return _stored(call(ours, args, kwargs), out)


def function(numpys: Any, types: Collection[type], args: Any, kwargs: dict[str, Any]) -> Any:
    if any(_overrides(kind, "__array_function__") for kind in types):
        return NotImplemented
    name = numpys.__name__ if numpys.__module__ == "numpy" else ""
    ours, named = _ours(name, f"{numpys.__module__}.{numpys.__name__}"), dict(kwargs)
    if len(args) > 2 and "out" in (names := _parameters(numpys)):
        named |= dict(list(zip(names, args, strict=False))[names.index("out") :])
        args = args[: names.index("out")]
    return call(ours, args, named)


@functools.cache
def _parameters(numpys: Any) -> list[str]:
    try:
        return list(inspect.signature(numpys).parameters)
    except ValueError:  # Older versions do not tell for those that are written in C.
        return []


def _overrides(kind: type, protocol: str) -> bool:
    """Whether another library, such as xarray, should answer."""
    return hasattr(kind, protocol) and not issubclass(kind, ArrayBase | Buffer | np.ndarray)
