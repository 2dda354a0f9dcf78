"""Views of arrays in other shapes, and copies that join or repeat them."""

import math
import operator
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from .._errors import ArgumentError
from ._array import Array
from ._convert import (
    DType,
    Shape,
    allocate,
    as_arrays,
    as_axes,
    as_axis,
    as_shape,
    as_tuple,
    asarray,
    has_order,
)


def along(x: Array, axis: int, index: Any) -> tuple[Any, ...]:
    """The index for `x` that has `index` along `axis`."""
    return (*[slice(None)] * as_axis(axis, x.ndim), index, ...)


def permute_dims(x: Any, /, axes: Sequence[int]) -> Array:
    """A view with the dimensions in the order `axes`."""
    x = asarray(x)
    return x._permuted(as_axes(axes, x.ndim))


def transpose(x: Any, /, axes: Sequence[int] | None = None) -> Array:
    """`permute_dims`, in reverse unless `axes` are given."""
    x = asarray(x)
    return permute_dims(x, range(x.ndim)[::-1] if axes is None else axes)


def moveaxis(x: Any, source: Shape, destination: Shape, /) -> Array:
    """A view with the dimensions `source` at `destination`, and the others in their order."""
    x = asarray(x)
    sources, places = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    if len(sources) != len(places):
        raise ArgumentError(f"the axes {source} and {destination} differ in number")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return x._permuted(order)


def swapaxes(x: Any, axis1: int, axis2: int) -> Array:
    """A view with two dimensions swapped."""
    x = asarray(x)
    order, first, second = list(range(x.ndim)), as_axis(axis1, x.ndim), as_axis(axis2, x.ndim)
    order[first], order[second] = second, first
    return x._permuted(order)


def matrix_transpose(x: Any, /) -> Array:
    """A view with the last two dimensions swapped."""
    return swapaxes(x, -1, -2)


def broadcast_to(x: Any, /, shape: Shape) -> Array:
    """A view that repeats `x`. No write may reach an element twice."""
    return asarray(x)._broadcast(as_shape(shape))


def broadcast_arrays(*arrays: Any) -> tuple[Array, ...]:
    """Views of all in one shape."""
    given = as_arrays(*arrays)
    shape = np.broadcast_shapes(*(x.shape for x in given))
    return tuple(x._broadcast(shape) for x in given)


def reshape(x: Any, /, shape: Shape, order: str = "C", *, copy: bool | None = None) -> Array:
    """`x` in another shape, of which one size may be -1. It is a view where the strides allow."""
    x, sizes = asarray(x), list(map(operator.index, as_tuple(shape)))
    if order == "F":
        return reshape(x.T, sizes[::-1], copy=copy).T
    if order != "C":
        raise ArgumentError(f"the order is 'C' or 'F', not {order!r}")
    if sizes.count(-1) == 1 and (known := -math.prod(sizes)) > 0 and x.size % known == 0:
        sizes[sizes.index(-1)] = x.size // known
    if min(sizes, default=0) < 0 or math.prod(sizes) != x.size:
        raise ArgumentError(f"an array of the shape {x.shape} cannot have the shape {shape}")
    view = None if copy else x._reshaped(sizes)
    if view is not None:
        return view
    if copy is False:
        raise ArgumentError(f"with the strides {x.strides}, only a copy has the shape {shape}")
    made = Array._empty(x._device, sizes, x.dtype)
    cast(Array, made._reshaped(x.shape))[...] = x
    return made


def ravel(x: Any, order: str = "C") -> Array:
    """`x` with one dimension. It is a view only if `x` has no gaps and lies in that order."""
    x = asarray(x)
    return reshape(x, -1, order, copy=None if has_order(x, order) else True)


def expand_dims(x: Any, /, axis: Shape = 0) -> Array:
    """A view with new dimensions of size 1 at `axis`."""
    x = asarray(x)
    rank = x.ndim + len(as_tuple(axis))
    new = as_axes(axis, rank)
    return x[(*(None if at in new else slice(None) for at in range(rank)), ...)]


def squeeze(x: Any, /, axis: Shape | None = None) -> Array:
    """A view without the dimensions `axis`, or without all of size 1."""
    x = asarray(x)
    axes = [at for at in as_axes(axis, x.ndim) if axis is not None or x.shape[at] == 1]
    if any(x.shape[at] != 1 for at in axes):
        raise ArgumentError(f"the shape {x.shape} does not have the size 1 along {axis}")
    return x[(*(0 if at in axes else slice(None) for at in range(x.ndim)), ...)]


def flip(x: Any, /, axis: Shape | None = None) -> Array:
    """A view in reverse along `axis`, or along all."""
    x = asarray(x)
    axes = as_axes(axis, x.ndim)
    return x[(*(slice(None, None, -1 if at in axes else 1) for at in range(x.ndim)), ...)]


def rot90(x: Any, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """A view that is turned `k` times by a right angle, from the first of `axes` to the second."""
    x = asarray(x)
    first, second = as_axes(axes, x.ndim)
    turned = flip(x, ((), second, (first, second), first)[k % 4])
    return swapaxes(turned, first, second) if k % 2 else turned


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index along `axis`."""
    x = asarray(x)
    return tuple(x[along(x, axis, at)] for at in range(x.shape[as_axis(axis, x.ndim)]))


def concat(arrays: Sequence[Any], /, axis: int | None = 0, *, dtype: DType = None) -> Array:
    """`arrays` one after the other along `axis`, or flattened."""
    parts = as_arrays(*arrays)
    if not parts:
        raise ArgumentError("there are no arrays to join")
    if axis is None:
        parts, axis = [ravel(part) for part in parts], 0
    axis, shapes = as_axis(axis, parts[0].ndim), [part.shape for part in parts]
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
        raise ArgumentError(f"the shapes {shapes} differ along more than the axis {axis}")
    shape = (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])
    dtype = dtype or np.result_type(*{part.dtype for part in parts})
    model = max(parts, key=lambda part: part.size)
    made, start = allocate(shape, dtype, model._device, "K", model), 0
    for part in parts:
        made[along(made, axis, slice(start, start := start + part.shape[axis]))] = part
    return made


def stack(arrays: Sequence[Any], /, axis: int = 0, *, dtype: DType = None) -> Array:
    """`arrays` along a new dimension."""
    return concat([expand_dims(part, axis) for part in as_arrays(*arrays)], axis, dtype=dtype)


def roll(x: Any, /, shift: Shape, axis: Shape | None = None) -> Array:
    """`x` shifted along `axis` or flattened, with what leaves one end entering at the other."""
    rolled = x = asarray(x)
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), x.shape)
    for steps, at in np.broadcast(np.asarray(as_tuple(shift), object), as_tuple(axis)):
        size = x.shape[as_axis(at, x.ndim)]
        parts = slice(cut := -steps % max(size, 1), None), slice(cut)
        rolled = concat([rolled[along(x, at, part)] for part in parts], at)
    return x.copy("K") if rolled is x else rolled


def tile(x: Any, repetitions: Shape, /) -> Array:
    """`x` so many times along each dimension."""
    x, counts = asarray(x), as_shape(repetitions)
    rank = max(x.ndim, len(counts))
    counts, sizes = ((1,) * (rank - len(each)) + each for each in (counts, x.shape))
    made = Array._empty(x._device, [a * b for a, b in zip(counts, sizes, strict=True)], x.dtype)
    if made.size:
        blocks = reshape(made, [n for pair in zip(counts, sizes, strict=True) for n in pair])
        blocks[...] = reshape(x, [n for size in sizes for n in (1, size)])
    return made


def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Array:
    """`x` with margins that hold one constant."""
    x = asarray(x)
    if mode != "constant" or np.ndim(constant_values):
        raise ArgumentError("`pad` on a device takes only the mode 'constant', with one value")
    widths = [as_shape(pair) for pair in np.broadcast_to(pad_width, (x.ndim, 2))]
    shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    made = allocate(shape, x.dtype, x._device, "K", x)
    made[...] = constant_values
    made[tuple(slice(a, a + size) for (a, _), size in zip(widths, x.shape, strict=True))] = x
    return made


def diff(x: Any, /, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    """The differences of neighbours along `axis`, taken `n` times."""
    x = asarray(x)
    axis = as_axis(axis, x.ndim)
    if n < 0:
        raise ArgumentError(f"`diff` cannot be taken {n} times")
    if n and (prepend is not None or append is not None):
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = as_arrays(*(part for part in (prepend, x, append) if part is not None))
        x = concat([part if part.ndim else part._broadcast(edge) for part in parts], axis)
    for _ in range(n):
        later, earlier = x[along(x, axis, slice(1, None))], x[along(x, axis, slice(-1))]
        x = later != earlier if x.dtype == np.bool_ else later - earlier
    return asarray(x)


def cross(a: Any, b: Any, *, axis: int = -1) -> Array:
    """The cross product of the vectors of three elements along `axis`."""
    a, b = (moveaxis(x, axis, -1) for x in as_arrays(a, b))
    if (sizes := (a.shape[-1], b.shape[-1])) != (3, 3):
        raise ArgumentError(f"`cross` takes vectors of 3 elements, not of {sizes}")
    parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return stack(parts, axis)
