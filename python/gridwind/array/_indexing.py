"""Indices that are arrays, and the functions that make or take such."""

import operator
from typing import Any

import numpy as np

from .._errors import ArgumentError
from ._array import Array, Scalar
from ._convert import (
    as_arrays,
    as_axis,
    as_shape,
    as_value,
    asarray,
    device_among,
    inverse,
    on_device,
)
from ._creation import count_to, zeros
from ._elementwise import isnan, minimum, where
from ._manipulation import along, expand_dims, ravel, reshape


def _as_item(item: Any, x: Array) -> Any:
    """One part of an index: an array on the device of `x`, or as in a basic index."""
    if item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, Scalar) and item.dtype.kind == "i":
        return operator.index(item)
    if on_device(item) is not None or device_among([item]):
        return asarray(item)
    if not isinstance(item, bool | np.bool_ | np.ndarray) and hasattr(item, "__index__"):
        return operator.index(item)
    given = np.asarray(item)
    if given.dtype.kind == "u" or (given.size == 0 and not isinstance(item, np.ndarray)):
        given = np.minimum(given.astype(np.uint64), 2**63 - 1).astype(np.int64)
    if given.dtype.kind not in "bi":
        raise IndexError(f"an index holds integers or bools, not {given.dtype}")
    return asarray(given, device=x._device)


def _width(item: Any) -> int:
    """The dimensions that it takes."""
    if isinstance(item, Array) and item.dtype == np.bool_:
        return item.ndim
    return 0 if item is None or item is ... else 1


class _Index:
    """An index as the library takes it: arrays for the leading dimensions of a view."""

    def __init__(self, x: Array, index: Any) -> None:
        items = [_as_item(item, x) for item in (index if isinstance(index, tuple) else [index])]
        self.arrays = [item for item in items if isinstance(item, Array)]
        self.basic: list[Any] = []
        indexed: list[int] = []
        # Beside an array, an integer counts as one too.
        numbers = [at for at, item in enumerate(items) if isinstance(item, Array | int)]
        rank, start = 0, 0
        for number, item in enumerate(items):
            start = rank if numbers[:1] == [number] else start
            if isinstance(item, Array):
                self.basic += [slice(None)] * _width(item)
                indexed += range(rank, rank := rank + _width(item))
            else:
                self.basic.append(item)
                spare = x.ndim - sum(map(_width, items))
                rank += spare if item is ... else not isinstance(item, int)
        if not self.arrays:
            return
        view = x[tuple(self.basic if any(item is ... for item in items) else [*self.basic, ...])]
        others = [at for at in range(view.ndim) if at not in indexed]
        self.view = view._permuted(indexed + others)
        # The arrays' dimensions stand where they did, unless something comes between them.
        start = start if numbers[-1] - numbers[0] == len(numbers) - 1 else 0
        own = max(1 if array.dtype == np.bool_ else array.ndim for array in self.arrays)
        #: From the library's order of the result's dimensions to NumPy's.
        self.order = [*range(own, own + start), *range(own), *range(own + start, own + len(others))]


def gather(x: Array, index: Any) -> Array:
    if type(index) is Array:
        return x._take([index])
    found = _Index(x, index)
    if not found.arrays:
        return x[tuple(found.basic)]
    return found.view._take(found.arrays)._permuted(found.order)


def scatter(x: Array, index: Any, value: Any) -> None:
    if type(index) is Array and isinstance(value, Array | float | int):
        x._put([index], value)
        return
    found = _Index(x, index)
    if not found.arrays:
        x[tuple(found.basic)] = value
        return
    given, rank = as_value(value, x), len(found.order)
    if not isinstance(given, Array) and given.ndim == 0:
        found.view._put(found.arrays, given[()])
        return
    array = given if isinstance(given, Array) else asarray(given, device=x._device)
    spare = max(array.ndim - rank, 0)
    order = [*range(spare), *(spare + at for at in inverse(found.order))]
    found.view._put(found.arrays, array[(*[None] * (rank - array.ndim), ...)]._permuted(order))


def take(x: Any, indices: Any, /, axis: int | None = None) -> Array:
    """The elements with `indices` along `axis`, or of `x` flattened."""
    x = asarray(x, device=None if on_device(x) is not None else device_among([indices]))
    if axis is None:
        x, axis = ravel(x), 0
    item = asarray(_as_item(indices, x), device=x._device)
    return x[along(x, axis, item.astype(np.int32) if item.dtype == np.bool_ else item)]


def take_along_axis(x: Any, indices: Any, /, axis: int = -1) -> Array:
    """For each place in `indices`, the element of `x` that has that index along `axis`."""
    x, indices = as_arrays(x, indices)
    if x.ndim != indices.ndim:
        raise ArgumentError(f"the shapes {x.shape} and {indices.shape} differ in length")
    index = [coordinates(x, at) for at in range(x.ndim)]
    index[as_axis(axis, x.ndim)] = indices
    return gather(x, tuple(index))


def coordinates(x: Array, axis: int) -> Array:
    """The indices along `axis`, in a shape that broadcasts to that of `x`."""
    size = x.shape[axis]
    return reshape(count_to(size, x._device), [size if at == axis else 1 for at in range(x.ndim)])


def nonzero(x: Any, /) -> tuple[Array, ...]:
    """For each dimension, the indices of the elements that are not zero."""
    mask = asarray(x, np.bool_)
    if mask.ndim == 0:
        raise ArgumentError("`nonzero` takes an array with dimensions")
    return tuple(coordinates(mask, at)._broadcast(mask.shape)[mask] for at in range(mask.ndim))


def searchsorted(x1: Any, x2: Any, /, side: str = "left", sorter: Any = None) -> Array:
    """Where each of `x2` belongs among `x1`, which rises."""
    table, values = as_arrays(x1, x2)
    if side not in ("left", "right") or table.ndim != 1:
        raise ArgumentError("`searchsorted` takes one dimension, and the side 'left' or 'right'")
    table = table if sorter is None else table[sorter]
    counts = zeros(values.shape, np.int64, device=values._device)
    for bit in reversed(range(table.size.bit_length())):
        tried = minimum(counts + (1 << bit), table.size)
        last = table[tried - 1]
        # NaN comes after all numbers.
        if side == "left":
            counts = where((last < values) | isnan(values) & ~isnan(last), tried, counts)
        else:
            counts = where((last <= values) | isnan(values), tried, counts)
    return counts


def repeat(x: Any, repeats: Any, /, axis: int | None = None) -> Array:
    """Each element along `axis` so many times, or each of `x` flattened."""
    x = asarray(x)
    if axis is None:
        x, axis = ravel(x), 0
    axis = as_axis(axis, x.ndim)
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if isinstance(repeats, int | np.integer):
        (count,) = as_shape(int(repeats))
        spread = expand_dims(x, axis + 1)._broadcast((*before, size, count, *after))
        return reshape(spread, (*before, size * count, *after), copy=True)
    counts = asarray(_as_item(repeats, x), device=x._device)._broadcast([size])
    if (counts < 0).any():
        raise ArgumentError("`repeats` cannot be negative")
    places = count_to(int(counts.sum()), x._device)
    return take(x, searchsorted(counts.cumsum(), places, "right"), axis)
