"""Types, and what the namespace says of itself and of an array."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _device
from .._errors import ArgumentError
from .._native import Device
from ._array import Array, Scalar
from ._convert import DeviceLike, as_tuple, asarray, on_device

_NAMES = ("bool", "int8", "int16", "int32", "int64", "float32", "float64")
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _type_of(value: Any) -> Any:
    array = on_device(value)
    return value if array is None else array.dtype


def astype(
    x: Any, dtype: DTypeLike, /, order: str = "K", *, copy: bool = True, device: DeviceLike = None
) -> Array:
    """`x` in another type. A float that no integer of it equals becomes the nearest toward 0."""
    return asarray(x, np.dtype(dtype), order, device=device, copy=copy or None)


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The type that they promote to."""
    return np.result_type(*map(_type_of, arrays_and_dtypes))


def can_cast(from_: Any, to: DTypeLike, /, casting: Any = "safe") -> bool:
    """Whether `to` can hold every value of the type `from_`."""
    return np.can_cast(_type_of(from_), to, casting)


def finfo(type: Any, /) -> Any:
    """The limits of a type of floats."""
    limits = np.finfo(_type_of(type))
    names = ("eps", "max", "min", "smallest_normal", "tiny")
    numbers = {name: float(getattr(limits, name)) for name in names}
    return SimpleNamespace(bits=limits.bits, dtype=limits.dtype, **numbers)


def iinfo(type: Any, /) -> Any:
    """The limits of a type of integers."""
    return np.iinfo(_type_of(type))


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether `dtype` is this type or of this kind, or one of several."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(np.dtype(dtype) == kind)
    if kind not in _KINDS:
        raise ArgumentError(f"there is no kind {kind!r}; the kinds are {tuple(_KINDS)}")
    return np.dtype(dtype).kind in _KINDS[kind]


def isscalar(x: Any) -> bool:
    """Whether it is a number, or what NumPy would have given as one."""
    return isinstance(x, Scalar) or np.isscalar(x)


def shape(x: Any) -> tuple[int, ...]:
    """The shape of `x`, wherever that is."""
    array = on_device(x)
    return np.shape(x) if array is None else array.shape


def ndim(x: Any) -> int:
    """The number of its dimensions."""
    return len(shape(x))


def size(x: Any, axis: int | None = None) -> int:
    """The number of its elements, or of those along `axis`."""
    return int(np.prod(shape(x) if axis is None else as_tuple(shape(x)[axis])))


def may_share_memory(a: Any, b: Any) -> bool:
    """Whether two arrays have an element in common, or that is too hard to tell."""
    first, second = on_device(a), on_device(b)
    return first is not None and second is not None and first._overlaps(second)


class Info:
    """What `__array_namespace_info__` gives."""

    def capabilities(self) -> dict[str, Any]:
        # The functions that sort have data-dependent shapes too.
        return {"boolean indexing": True, "data-dependent shapes": False, "max dimensions": 32}

    def default_device(self) -> Device:
        return _device.device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(dict.fromkeys(map(_device.device, (None, "cpu", "reference"))))

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, Any]:
        return {"real floating": np.float64, "integral": np.int64, "indexing": np.int64}

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, Any]:
        names = (name for name in _NAMES if kind is None or isdtype(name, kind))
        return {name: np.dtype(name).type for name in names}
