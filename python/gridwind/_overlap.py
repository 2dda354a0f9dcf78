"""Arrays on the host that are views of the same memory."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from ._native import Device
from ._spelling import ELEMENTS
from .array import Array, asarray

T = TypeVar("T")


def groups(items: Sequence[T], use: Callable[[T], tuple[NDArray[Any], bool]]) -> list[list[T]]:
    """Those items together whose arrays share elements that are written.

    `use` gives the array of an item, and whether that is written.
    """
    found: list[list[T]] = []
    for item in items:
        array, written = use(item)
        own, apart = [], []
        for group in found:
            rivals = (other for other, its in map(use, group) if written or its)
            if any(np.shares_memory(array, other) for other in rivals):
                own += group
            else:
                apart.append(group)
        found = [*apart, [*own, item]]
    return found


def upload_together(arrays: Sequence[NDArray[Any]], device: Device) -> list[Array] | None:
    """The same views of a copy of all the memory that they span, if a device can have them."""
    dtype = arrays[0].dtype
    rising = [np.flip(a, tuple(np.flatnonzero(np.less(a.strides, 0)))) for a in arrays]
    lowest = min(rising, key=_address)
    last = max(_address(a) + int(np.dot(np.subtract(a.shape, 1), a.strides)) for a in rising)
    places = [np.array([_address(a) - _address(lowest), *a.strides]) for a in arrays]
    is_alike = all(a.dtype == dtype for a in arrays) and dtype.name in ELEMENTS
    if not is_alike or any((place % dtype.itemsize).any() for place in places):
        return None
    count = (last - _address(lowest)) // dtype.itemsize + 1
    whole = asarray(as_strided(lowest, (count,), (dtype.itemsize,)), device=device)
    views = []
    for array, place in zip(arrays, places, strict=True):
        first, *strides = (place // dtype.itemsize).tolist()
        if (view := whole._restrided(first, array.shape, strides)) is None:
            return None
        views.append(view)
    return views


def _address(array: NDArray[Any]) -> int:
    return int(array.ctypes.data)
