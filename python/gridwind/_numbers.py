"""Tells numbers from times and masked values, which NumPy would turn into numbers in silence."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import ArgumentError

_TIME = "a time; divide it by its unit, such as `np.timedelta64(1, 's')`"
_MASKED = "a masked value; say what stands for it, as `np.ma.filled(x, np.nan)` does"


def require_numbers(what: str, value: Any) -> None:
    """Refuses a value that is or holds a time or a masked value. `what` names it in the error."""
    if impostor := _impostor(value):
        raise ArgumentError(f"{what} takes only numbers, but it is given {impostor}")


def holds_masked(value: Any) -> bool:
    return _impostor(value) == _MASKED


def as_numbers(what: str, value: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`np.asarray` of a value that passes `require_numbers`."""
    value = _unwrapped(value)
    require_numbers(what, value)
    if dtype is None or np.dtype(dtype).kind != "i":
        return np.asarray(value, dtype)
    try:
        with np.errstate(invalid="raise"):
            return np.asarray(value, dtype)
    except FloatingPointError:
        raise ArgumentError(
            f"{what} holds {np.dtype(dtype)}, but it is given a NaN, a missing value or one that "
            "is too large"
        ) from None


def as_scalar(name: str, value: Any) -> bool | int | float:
    """The number that `value` is, or is a wrapper of."""
    require_numbers(f"`{name}`", value)
    try:
        item = value if isinstance(value, int | float | np.floating) else value.item()
    except Exception:  # noqa: BLE001 - Each library has its own for an array of several elements.
        item = None
    if not isinstance(item, int | float | np.floating):
        raise ArgumentError(f"`{name}` must be a number, but it is of type {type(value).__name__}")
    return item if isinstance(item, int) else float(item)


def _unwrapped(value: Any) -> Any:
    """The array in a wrapper. That of a NetCDF variable is masked, which `np.asarray` drops."""
    is_wrapper = hasattr(value, "__array__") or hasattr(value, "__array_interface__")
    return np.asanyarray(value) if is_wrapper and not isinstance(value, np.generic) else value


def _impostor(value: Any) -> str | None:
    if isinstance(value, list | tuple):
        items = (item for item in value if not isinstance(item, int | float))
        return next(filter(None, (_impostor(_unwrapped(item)) for item in items)), None)
    if isinstance(value, datetime.timedelta | datetime.date):
        return _TIME
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if kind in ("m", "M"):
        return _TIME
    if kind != "V" and np.ma.is_masked(value):
        return _MASKED
    if kind == "O" and isinstance(value, np.ndarray):
        return _impostor(list(value.flat))
    return None
