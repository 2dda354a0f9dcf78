"""Making arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import ArgumentError
from .._numbers import as_numbers, as_scalar
from ._array import Array
from ._convert import DeviceLike, DType, Shape, allocate, as_arrays, as_shape, asarray, on_device
from ._elementwise import where


def array(
    obj: Any, dtype: DType = None, *, copy: bool | None = True, order: str | None = None
) -> Array:
    """`asarray`, but it copies unless it is told otherwise."""
    return asarray(obj, dtype, order, copy=copy)


def copy(x: Any, order: str = "K") -> Array:
    """A copy of `x`."""
    return asarray(x, order=order, copy=True)


def ascontiguousarray(x: Any, dtype: DType = None) -> Array:
    """`x` in row-major order, copied if need be."""
    return asarray(x, dtype, "C")


def asnumpy(x: Any) -> NDArray[Any]:
    """A copy of an array on the host, or `np.asarray` of what is there already."""
    held = on_device(x)
    return np.asarray(x) if held is None else held.get()


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """`asarray` of anything that offers DLPack on the host."""
    return asarray(np.from_dlpack(x) if on_device(x) is None else x, device=device, copy=copy)


def empty(
    shape: Shape, dtype: DType = None, order: str = "C", *, device: DeviceLike = None
) -> Array:
    """An array with arbitrary elements, of `float64` unless `dtype` says otherwise."""
    return allocate(as_shape(shape), dtype, device, order)


def zeros(
    shape: Shape, dtype: DType = None, order: str = "C", *, device: DeviceLike = None
) -> Array:
    """An array of zeros."""
    return _filled(empty(shape, dtype, order, device=device), 0)


def ones(
    shape: Shape, dtype: DType = None, order: str = "C", *, device: DeviceLike = None
) -> Array:
    """An array of ones."""
    return _filled(empty(shape, dtype, order, device=device), 1)


def full(
    shape: Shape,
    fill_value: Any,
    dtype: DType = None,
    order: str = "C",
    *,
    device: DeviceLike = None,
) -> Array:
    """An array with `fill_value` everywhere, of its type unless `dtype` says otherwise."""
    if (held := on_device(fill_value)) is not None:
        dtype, device = dtype or held.dtype, device or held.device
    dtype = dtype or as_numbers("`fill_value`", fill_value).dtype
    return _filled(empty(shape, dtype, order, device=device), fill_value)


def empty_like(
    x: Any, /, dtype: DType = None, order: str = "K", *, device: DeviceLike = None
) -> Array:
    """An array with the shape, type, order in memory and device of `x`."""
    held = on_device(x)
    model = np.asarray(x) if held is None else held
    device = device or (None if held is None else held.device)
    return allocate(model.shape, dtype or model.dtype, device, order, model)


def zeros_like(
    x: Any, /, dtype: DType = None, order: str = "K", *, device: DeviceLike = None
) -> Array:
    """An array like `x`, of zeros."""
    return full_like(x, 0, dtype, order, device=device)


def ones_like(
    x: Any, /, dtype: DType = None, order: str = "K", *, device: DeviceLike = None
) -> Array:
    """An array like `x`, of ones."""
    return full_like(x, 1, dtype, order, device=device)


def full_like(
    x: Any, /, fill_value: Any, dtype: DType = None, order: str = "K", *, device: DeviceLike = None
) -> Array:
    """An array like `x`, with `fill_value` everywhere."""
    return _filled(empty_like(x, dtype, order, device=device), fill_value)


def _filled(x: Array, value: Any) -> Array:
    x[...] = value
    return x


def count_to(count: int, device: DeviceLike) -> Array:
    """The integers from 0 up to `count`."""
    (count,) = as_shape(count)
    if count > 1024:
        # One pass over the result, where a running sum would take several.
        side = count_to(math.isqrt(count) + 1, device)
        return ((side * side.size)[:, None] + side).ravel()[:count]
    numbers = ones((), np.bool_, device=device)._broadcast([count])._accumulate("sum", 0)
    numbers -= 1
    return numbers


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    dtype: DType = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """The numbers from `start` up to `stop`, which is left out."""
    given = (0, start, step) if stop is None else (start, stop, step)
    first, end, step = map(as_scalar, ("start", "stop", "step"), given)
    if step == 0:
        raise ArgumentError("the step of `arange` cannot be 0")
    is_whole = all(isinstance(number, int) for number in (first, end, step))
    count = max(0, int(-((first - end) // step)) if is_whole else math.ceil((end - first) / step))
    dtype = np.dtype(dtype or (np.int64 if is_whole else np.float64))
    # NumPy's step is the distance between its first two elements.
    if dtype.kind == "f":
        step = float(np.diff(np.array([first, first + step], dtype))[0]) if count > 1 else 0.0
        first = float(first)
    else:
        first, step = int(first), int(first + step) - int(first) if count > 1 else 0
    return asarray(count_to(count, device) * step + (first if count else 0), dtype)


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DType = None,
    device: DeviceLike = None,
) -> Array:
    """`num` evenly spaced numbers."""
    first, last = float(as_scalar("start", start)), float(as_scalar("stop", stop))
    numbers = count_to(num, device) * ((last - first) / max(num - endpoint, 1)) + first
    if endpoint and num > 1:
        numbers[-1] = last
    return asarray(numbers // 1 if np.dtype(dtype).kind == "i" else numbers, dtype)


def _beyond(k: int, shape: tuple[int, ...], device: DeviceLike) -> Array:
    """How far each element of a matrix is above its `k`-th diagonal."""
    if len(shape) < 2:
        raise ArgumentError(f"the shape {shape} is no matrix")
    rows, columns = shape[-2:]
    return count_to(columns, device) - (
        count_to(rows, device)[:, None] + max(-rows, min(k, columns))
    )


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DType = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """Ones on the `k`-th diagonal, and zeros elsewhere."""
    shape = as_shape((n_rows, n_rows if n_cols is None else n_cols))
    return asarray(_beyond(k, shape, device) == 0, np.dtype(dtype))


def tril(x: Any, /, k: int = 0) -> Array:
    """`x` with zeros above the `k`-th diagonal of its last two dimensions."""
    x = asarray(x)
    return where(_beyond(k, x.shape, x.device) <= 0, x, False)


def triu(x: Any, /, k: int = 0) -> Array:
    """`x` with zeros below the `k`-th diagonal of its last two dimensions."""
    x = asarray(x)
    return where(_beyond(k, x.shape, x.device) >= 0, x, False)


def meshgrid(*arrays: Any, indexing: str = "xy") -> tuple[Array, ...]:
    """The coordinates of each point of a grid. With `"xy"` the first two dimensions are swapped."""
    if indexing not in ("xy", "ij"):
        raise ArgumentError(f"the indexing is 'xy' or 'ij', not {indexing!r}")
    lines, places = as_arrays(*arrays), list(range(len(arrays)))
    if indexing == "xy":
        places[:2] = reversed(places[:2])
    shape = [lines[at].size for at in places]
    return tuple(
        line.reshape([-1 if at == place else 1 for at in range(len(shape))])
        ._broadcast(shape)
        .copy()
        for line, place in zip(lines, places, strict=True)
    )
