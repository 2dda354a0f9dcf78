"""Fields that stay on the device.

The functions have the signatures of the array API standard, and two more keywords:

`dimensions`
    An identifier for each dimension, in the order of the shape, such as `"IJ"` or `("K", "J", "I")`.
    Without it they are I, J, K and then data dimensions. Any hashable value will do: one that does
    not name an axis takes the first that is left, and a dict such as `{"lev": "K"}` gives each its
    axis.
`aligned_index`
    The index of the domain's first point, in the order of the shape. It is aligned in memory, and
    it is the storage's origin in calls that give none.

`device` is a `gridwind.Device`, `"gpu"`, `"gpu:N"`, `"cpu"` or `"reference"`. A `dtype` such as `(np.float64, (3,))`
adds data dimensions to the shape. The `_like` forms take what is not given from their argument.

All raise `ArgumentError` for options that do not fit together, and `OutOfMemoryError`. A
storage has no mask and no unit, so masked values and times are an `ArgumentError` too.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _device, _host
from ._buffer import Storage
from ._dimensions import DATA, axes_of, axis_name, integers, sizes
from ._errors import ArgumentError
from ._native import Device
from ._numbers import as_numbers, require_numbers
from .array._array import Array
from .array._convert import on_device

__all__ = [
    "Storage",
    "asarray",
    "empty",
    "empty_like",
    "from_array",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]

_Shape: TypeAlias = int | Sequence[int]
_DType: TypeAlias = DTypeLike | None
_Device: TypeAlias = Device | str | None
_Dimensions: TypeAlias = Iterable[Hashable] | None
_Index: TypeAlias = Sequence[int] | None
_Number: TypeAlias = bool | int | float | np.generic


def empty(
    shape: _Shape,
    *,
    dtype: _DType = None,
    device: _Device = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """A storage with arbitrary elements, of `float64` unless `dtype` says otherwise."""
    shape = sizes("the shape", shape if isinstance(shape, Iterable) else [shape])
    element = np.dtype(dtype)
    if dimensions is None:
        dimensions = [axis_name(axis) for axis in range(len(shape))]
    names = list(dimensions)
    roles = list(dimensions.values()) if isinstance(dimensions, Mapping) else names
    index = (0,) * len(shape) if aligned_index is None else aligned_index
    index = sizes("the aligned index", index)
    if len(names) != len(shape) or len(index) != len(shape):
        raise ArgumentError(
            f"the shape {shape}, the dimensions {tuple(names)} and the aligned index {index} "
            "must have the same length"
        )
    axes = axes_of(roles)
    first = DATA + sum(axis >= DATA for axis in axes)
    added = range(first, first + element.ndim)
    return Storage(
        _device.device(device),
        element.base,
        shape + element.shape,
        names + [axis_name(axis) for axis in added],
        axes + list(added),
        index + (0,) * element.ndim,
    )


def zeros(
    shape: _Shape,
    *,
    dtype: _DType = None,
    device: _Device = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """A storage of zeros, of `float64` unless `dtype` says otherwise."""
    return _filled(_empty(shape, dtype, device, dimensions, aligned_index), 0)


def ones(
    shape: _Shape,
    *,
    dtype: _DType = None,
    device: _Device = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """A storage of ones, of `float64` unless `dtype` says otherwise."""
    return _filled(_empty(shape, dtype, device, dimensions, aligned_index), 1)


def full(
    shape: _Shape,
    fill_value: _Number,
    *,
    dtype: _DType = None,
    device: _Device = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """A storage with `fill_value` everywhere, of its type unless `dtype` says otherwise."""
    dtype = as_numbers("`fill_value`", fill_value).dtype if dtype is None else dtype
    return _filled(_empty(shape, dtype, device, dimensions, aligned_index), fill_value)


def empty_like(
    x: Any,
    /,
    *,
    dtype: _DType = None,
    device: _Device = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """A storage like `x`, which is a storage or any array, with arbitrary elements."""
    return _like(x, _elements(x), dtype, device, dimensions, aligned_index)


def zeros_like(
    x: Any,
    /,
    *,
    dtype: _DType = None,
    device: _Device = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """A storage like `x`, of zeros."""
    return full_like(
        x, 0, dtype=dtype, device=device, dimensions=dimensions, aligned_index=aligned_index
    )


def ones_like(
    x: Any,
    /,
    *,
    dtype: _DType = None,
    device: _Device = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """A storage like `x`, of ones."""
    return full_like(
        x, 1, dtype=dtype, device=device, dimensions=dimensions, aligned_index=aligned_index
    )


def full_like(
    x: Any,
    /,
    fill_value: _Number,
    *,
    dtype: _DType = None,
    device: _Device = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """A storage like `x`, with `fill_value` everywhere."""
    storage = empty_like(
        x, dtype=dtype, device=device, dimensions=dimensions, aligned_index=aligned_index
    )
    return _filled(storage, fill_value)


def asarray(
    obj: Any,
    /,
    *,
    dtype: _DType = None,
    device: _Device = None,
    copy: bool | None = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """`obj` itself if it is a storage as the options ask for, and otherwise a copy in one.

    `copy=True` always copies, and `copy=False` raises `ArgumentError` instead of copying.
    """
    if dimensions is not None and not isinstance(dimensions, Mapping):
        dimensions = tuple(dimensions)
    if not copy and _suits(obj, dtype, device, dimensions, aligned_index):
        assert isinstance(obj, Storage)
        return obj
    if copy is False:
        raise ArgumentError("only a copy can make this a storage with these options")
    require_numbers("a storage", obj)  # An array made of a list has lost the masks of its items.
    array = _elements(obj)
    storage = _like(obj, array, dtype, device, dimensions, aligned_index)
    is_elsewhere = isinstance(array, Array) and array.device != storage.device
    storage[...] = array.get() if is_elsewhere else array
    return storage


def from_array(
    obj: Any,
    /,
    *,
    dtype: _DType = None,
    device: _Device = None,
    dimensions: _Dimensions = None,
    aligned_index: _Index = None,
) -> Storage:
    """A storage with a copy of `obj`: `asarray` with `copy=True`."""
    return asarray(
        obj,
        dtype=dtype,
        device=device,
        copy=True,
        dimensions=dimensions,
        aligned_index=aligned_index,
    )


def _empty(
    shape: _Shape, dtype: _DType, device: _Device, dimensions: _Dimensions, index: _Index
) -> Storage:
    return empty(shape, dtype=dtype, device=device, dimensions=dimensions, aligned_index=index)


def _elements(value: Any) -> Any:
    """A storage, an array on a device, or one on the host."""
    held = value if isinstance(value, Storage) else on_device(value)
    return _host.as_array(value) if held is None else held


def _filled(storage: Storage, value: _Number) -> Storage:
    storage._fill(as_numbers("`fill_value`", value, storage.dtype).item())
    return storage


def _suits(obj: Any, dtype: _DType, device: _Device, dimensions: Any, index: _Index) -> bool:
    roles = list(dimensions.values()) if isinstance(dimensions, Mapping) else None
    return (
        isinstance(obj, Storage)
        and (roles is None or tuple(axes_of(roles)) == obj._axes)
        and (dtype is None or np.dtype(dtype) == obj.dtype)
        and (device is None or _device.device(device) == obj.device)
        and (dimensions is None or tuple(dimensions) == obj.__gt_dims__)
        and (index is None or tuple(index) == obj._aligned_index)
    )


def _like(
    source: Any, model: Any, dtype: _DType, device: _Device, dimensions: _Dimensions, index: _Index
) -> Storage:
    """An empty storage with the shape and type of `model`, and the rest from `source`."""
    element = np.dtype(model.dtype if dtype is None else dtype)
    # The data dimensions of a `dtype` are the last of the array's own.
    rank = model.ndim - element.ndim
    if model.shape[rank:] != element.shape:
        raise ArgumentError(f"the shape {model.shape} does not end with that of the type {element}")
    if isinstance(source, Storage):
        device = device or source.device
        roles = dict(zip(source.__gt_dims__[:rank], map(axis_name, source._axes), strict=False))
        dimensions = roles if dimensions is None else dimensions
        index = source._aligned_index[:rank] if index is None else index
        return _empty(model.shape[:rank], element, device, dimensions, index)

    device = device or (model.device if isinstance(model, Array) else None)
    own = _host.identifiers_of(source)
    if dimensions is None and own is not None:
        dimensions = own[:rank]
    origin = getattr(source, "__gt_origin__", None)
    if index is None and origin is not None:
        # `__gt_origin__` is in I, J, K order.
        axes = list(range(rank)) if own is None else axes_of(own)[:rank]
        by_axis = dict(zip(sorted(axes), integers("`__gt_origin__`", origin), strict=False))
        index = [by_axis.get(axis, 0) for axis in axes]
    return _empty(model.shape[:rank], element, device, dimensions, index)
