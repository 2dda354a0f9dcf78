"""From whatever a program has to arrays on a device."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _device
from .._dimensions import sizes
from .._errors import ArgumentError
from .._native import Buffer, Device
from .._numbers import as_numbers
from ._array import Array

DType: TypeAlias = DTypeLike | None
DeviceLike: TypeAlias = Device | str | None
Shape: TypeAlias = int | Sequence[int]

#: For operands on the host whose own types no array has.
_WIDER = {"uint8": "int16", "uint16": "int32", "uint32": "int64", "float16": "float32"}


def as_tuple(numbers: Any) -> tuple[Any, ...]:
    """One number, or a sequence of them."""
    if type(numbers) is tuple:
        return numbers
    is_several = (
        type(numbers) is not int
        and isinstance(numbers, Iterable)
        and getattr(numbers, "ndim", 1) > 0
    )
    return tuple(numbers) if is_several else (numbers,)


def as_shape(shape: Shape) -> tuple[int, ...]:
    items = as_tuple(shape)
    for size in items:
        if type(size) is not int or size >> 62:
            return sizes("the shape", items)
    return items


def as_axis(axis: int, ndim: int) -> int:
    if not -ndim <= (axis := operator.index(axis)) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return axis % ndim


def as_axes(axes: int | Iterable[int] | None, ndim: int) -> tuple[int, ...]:
    """`None` stands for all."""
    if axes is None:
        return tuple(range(ndim))
    found = tuple(as_axis(axis, ndim) for axis in as_tuple(axes))
    if len(set(found)) != len(found):
        raise ArgumentError(f"the axes {axes} name a dimension twice")
    return found


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def on_device(value: Any) -> Array | None:
    """`value` if it is an array, or the array of a storage or within a wrapper such as xarray's."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Buffer):
        return value._view()
    held = getattr(value, "data", None) if hasattr(value, "dims") else None
    return held if isinstance(held, Array) else None


def device_among(values: Iterable[Any]) -> Device | None:
    """That of the first which is on one, also within lists."""
    for value in values:
        if isinstance(value, float | int):
            continue
        if isinstance(value, list | tuple):
            if device := device_among(value):
                return device
        elif (array := on_device(value)) is not None:
            return array._device
    return None


def allocate(
    shape: Sequence[int], dtype: DType, device: DeviceLike, order: str | None, model: Any = None
) -> Array:
    """With arbitrary elements. The order `"K"` is that of `model`, which has as many dimensions."""
    if order == "C" or (len(shape) < 2 and order in ("K", None)):
        return Array._empty(_device.device(device), shape, np.dtype(dtype))
    dimensions = list(range(len(shape)))
    if order == "F":
        dimensions.reverse()
    elif order in ("K", "A", None) and model is not None:
        strides = model.strides
        moving = [at for at in dimensions if model.shape[at] > 1 and strides[at]]
        for place, at in zip(moving, sorted(moving, key=lambda at: -abs(strides[at])), strict=True):
            dimensions[place] = at
    elif order not in ("K", "A", None):
        raise ArgumentError(f"the order is 'C', 'F' or 'K', not {order!r}")
    stored = [shape[at] for at in dimensions]
    made = Array._empty(_device.device(device), stored, np.dtype(dtype))
    return made._permuted(inverse(dimensions))


def has_order(x: Array, order: str | None) -> bool:
    if order not in ("C", "F"):
        return True
    flat = (x if order == "C" else x.T)._reshaped([x.size])
    return flat is not None and (x.size < 2 or flat.strides[0] == max(x.itemsize, 4))


def asarray(
    obj: Any,
    /,
    dtype: DType = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Array:
    """`obj` as an array. That of a storage shares its memory, and anything on the host is uploaded.

    `copy=True` always copies, and `copy=False` raises `ArgumentError` instead of copying.
    """
    if isinstance(obj, Array) and dtype is None and order is device is None and not copy:
        return obj
    x = on_device(obj)
    if x is not None and (device is None or _device.device(device) == x._device):
        if not copy and (dtype is None or np.dtype(dtype) == x.dtype) and has_order(x, order):
            return x
        if copy is not False and order is None:
            return x._converted(np.dtype(dtype or x.dtype))
        device = x._device
    if copy is False:
        raise ArgumentError("only a copy can make this an array with these options")
    if x is None and isinstance(obj, list | tuple) and (found := device_among(obj)):
        items = [asarray(item, dtype, device=device or found) for item in obj]
        if len({item.shape for item in items}) > 1:
            raise ArgumentError("the items of a list that becomes an array must have one shape")
        common = np.result_type(*(item.dtype for item in items))
        made = allocate((len(items), *items[0].shape), common, device or found, order)
        for number, item in enumerate(items):
            made[number] = item
        return made
    source = as_numbers("an array", obj, dtype) if x is None else x
    made = allocate(source.shape, dtype or source.dtype, device, order, source)
    made[...] = source if x is None or x._device == made._device else x.get()
    return made


def as_arrays(*values: Any) -> list[Array]:
    """Those on the host go to the device of the others."""
    device = device_among(values)
    return [value if isinstance(value, Array) else _beside(value, device) for value in values]


def _beside(value: Any, device: Device | None) -> Array:
    array = on_device(value)
    return asarray(value, device=device) if array is None else array


def as_operand(value: Any, device: Device) -> Array | np.generic | None:
    """For an operator. `None` for what is no array, or has operators of its own."""
    if isinstance(value, np.ndarray | np.number):
        value = as_numbers("an operand", value, _WIDER.get(value.dtype.name))
        if value.ndim == 0:
            return value.flat[0]
    return _beside(value, device) if isinstance(value, np.ndarray | Buffer | list | tuple) else None


def as_value(value: Any, target: Array) -> Array | NDArray[Any]:
    """What to assign to some of `target`. If it is on the host, it has the type of that."""
    if isinstance(value, Array):
        return value
    if isinstance(value, list | tuple) and device_among(value):
        return asarray(value)
    array = on_device(value)
    return as_numbers("an array", value, target.dtype) if array is None else array


def assign(target: Array, value: Any) -> None:
    given = as_value(value, target)
    if isinstance(given, Array):
        target[...] = given
    elif given.ndim == 0:
        target[...] = given[()]
    elif given.shape != target.shape:
        target[...] = asarray(given, device=target._device)
    else:
        # Rust's bools are exactly 0 or 1; those that come from C or Fortran need not be.
        given = given.view(np.uint8) != 0 if given.dtype == np.bool_ else given
        target._write(given if given.flags.aligned else given.copy())
