"""Reductions. Each takes all dimensions, unless `axis` names some."""

import builtins
import math
from typing import Any, TypeAlias

import numpy as np

from .._errors import ArgumentError
from ._array import Array
from ._convert import DType, Shape, as_arrays, as_axes, as_axis, asarray
from ._creation import full
from ._elementwise import isclose, isnan, maximum, sqrt, where
from ._indexing import coordinates
from ._manipulation import concat, expand_dims, ravel, reshape

_Axes: TypeAlias = Shape | None


def _reduce(how: str, x: Any, axis: _Axes, keepdims: bool, dtype: DType = None) -> Array:
    x = asarray(x, dtype)
    axes = as_axes(axis, x.ndim)
    result = x._reduce(how, axes)
    if dtype is not None:
        result = asarray(result, dtype)
    return expand_dims(result, axes) if keepdims else result


def sum(x: Any, /, axis: _Axes = None, dtype: DType = None, *, keepdims: bool = False) -> Array:
    """The sum. That of integers or bools is an `int64`."""
    return _reduce("sum", x, axis, keepdims, dtype)


def prod(x: Any, /, axis: _Axes = None, dtype: DType = None, *, keepdims: bool = False) -> Array:
    """The product. That of integers or bools is an `int64`."""
    return _reduce("prod", x, axis, keepdims, dtype)


def min(x: Any, /, axis: _Axes = None, *, keepdims: bool = False) -> Array:
    """The least element, or NaN if any is."""
    return _reduce("min", x, axis, keepdims)


def max(x: Any, /, axis: _Axes = None, *, keepdims: bool = False) -> Array:
    """The greatest element, or NaN if any is."""
    return _reduce("max", x, axis, keepdims)


def any(x: Any, /, axis: _Axes = None, *, keepdims: bool = False) -> Array:
    """Whether any element is not zero."""
    return _reduce("any", x, axis, keepdims)


def all(x: Any, /, axis: _Axes = None, *, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return _reduce("all", x, axis, keepdims)


def count_nonzero(x: Any, /, axis: _Axes = None, *, keepdims: bool = False) -> Array:
    """The number of elements that are not zero."""
    return sum(asarray(x, np.bool_), axis, keepdims=keepdims)


def _as_floats(x: Any, dtype: DType) -> Array:
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise ArgumentError(f"means and their kin are floats, not {np.dtype(dtype)}")
    array = asarray(x, dtype)
    return array if array.dtype.kind == "f" else asarray(array, np.float64)


def _count(x: Array, axis: _Axes) -> int:
    return math.prod(x.shape[at] for at in as_axes(axis, x.ndim))


def mean(x: Any, /, axis: _Axes = None, dtype: DType = None, *, keepdims: bool = False) -> Array:
    """The mean. That of integers or bools is a `float64`."""
    x = _as_floats(x, dtype)
    return sum(x, axis, keepdims=keepdims) / _count(x, axis)


def var(
    x: Any,
    /,
    axis: _Axes = None,
    dtype: DType = None,
    *,
    correction: float = 0.0,
    ddof: float = 0.0,
    keepdims: bool = False,
) -> Array:
    """The variance. Its divisor is the count less `correction`, which NumPy calls `ddof`."""
    x = _as_floats(x, dtype)
    squares = sum((x - mean(x, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return squares / builtins.max(float(_count(x, axis) - correction - ddof), 0.0)


def std(
    x: Any,
    /,
    axis: _Axes = None,
    dtype: DType = None,
    *,
    correction: float = 0.0,
    ddof: float = 0.0,
    keepdims: bool = False,
) -> Array:
    """The root of `var`."""
    return sqrt(var(x, axis, dtype, correction=correction, ddof=ddof, keepdims=keepdims))


def _first(how: str, x: Any, axis: int | None, keepdims: bool) -> Array:
    x = asarray(x)
    if axis is None:
        found = _first(how, ravel(x), 0, False)
        return reshape(found, (1,) * x.ndim) if keepdims else found
    axis = as_axis(axis, x.ndim)
    is_extreme = (x == _reduce(how, x, axis, True)) | isnan(x)
    return min(where(is_extreme, coordinates(x, axis), x.shape[axis]), axis, keepdims=keepdims)


def argmin(x: Any, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first NaN or least element, along `axis` or of `x` flattened."""
    return _first("min", x, axis, keepdims)


def argmax(x: Any, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first NaN or greatest element, along `axis` or of `x` flattened."""
    return _first("max", x, axis, keepdims)


def _accumulate(how: str, x: Any, axis: int | None, dtype: DType, include_initial: bool) -> Array:
    x = asarray(x, dtype)
    if axis is None and x.ndim > 1:
        raise ArgumentError(f"an array of the shape {x.shape} needs an `axis`")
    x = x if x.ndim else x[None]
    axis = as_axis(axis or 0, x.ndim)
    result = asarray(x._accumulate(how, axis), dtype)
    if not include_initial:
        return result
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    return concat([full(shape, how == "prod", result.dtype, device=x._device), result], axis)


def cumulative_sum(
    x: Any, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
) -> Array:
    """The sum of each element and those before it along `axis`."""
    return _accumulate("sum", x, axis, dtype, include_initial)


def cumulative_prod(
    x: Any, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
) -> Array:
    """The product of each element and those before it along `axis`."""
    return _accumulate("prod", x, axis, dtype, include_initial)


def cumsum(x: Any, axis: int | None = None, dtype: DType = None) -> Array:
    """`cumulative_sum`, of `x` flattened unless there is an `axis`."""
    return cumulative_sum(ravel(x) if axis is None else x, axis=axis, dtype=dtype)


def cumprod(x: Any, axis: int | None = None, dtype: DType = None) -> Array:
    """`cumulative_prod`, of `x` flattened unless there is an `axis`."""
    return cumulative_prod(ravel(x) if axis is None else x, axis=axis, dtype=dtype)


def allclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a: Any, b: Any, equal_nan: bool = False) -> bool:
    """Whether the two have the same shape and elements."""
    a, b = as_arrays(a, b)
    return a.shape == b.shape and bool(all((a == b) | isnan(a) & isnan(b) & equal_nan))


# These leave NaN out. xarray uses them.


def _replaced(x: Any, value: float) -> Array:
    array = asarray(x)
    return asarray(where(isnan(array), value, array)) if array.dtype.kind == "f" else array


def nansum(x: Any, axis: _Axes = None, dtype: DType = None, *, keepdims: bool = False) -> Array:
    """`sum` without NaN."""
    return sum(_replaced(x, 0), axis, dtype, keepdims=keepdims)


def nanprod(x: Any, axis: _Axes = None, dtype: DType = None, *, keepdims: bool = False) -> Array:
    """`prod` without NaN."""
    return prod(_replaced(x, 1), axis, dtype, keepdims=keepdims)


def nancumsum(x: Any, axis: int | None = None, dtype: DType = None) -> Array:
    """`cumsum` without NaN."""
    return cumsum(_replaced(x, 0), axis, dtype)


def nancumprod(x: Any, axis: int | None = None, dtype: DType = None) -> Array:
    """`cumprod` without NaN."""
    return cumprod(_replaced(x, 1), axis, dtype)


def _first_number(how: str, x: Any, axis: int | None, keepdims: bool) -> Array:
    if any(all(isnan(x), axis)):
        raise ArgumentError(f"`nanarg{how}` has nothing but NaN to choose from")
    return _first(how, _replaced(x, math.inf if how == "min" else -math.inf), axis, keepdims)


def nanargmin(x: Any, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """`argmin` without NaN."""
    return _first_number("min", x, axis, keepdims)


def nanargmax(x: Any, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """`argmax` without NaN."""
    return _first_number("max", x, axis, keepdims)


def _extreme(how: str, x: Any, axis: _Axes, keepdims: bool) -> Array:
    found = _reduce(how, _replaced(x, math.inf if how == "min" else -math.inf), axis, keepdims)
    if found.dtype.kind == "f":
        found[all(isnan(x), axis, keepdims=keepdims)] = math.nan
    return found


def nanmin(x: Any, axis: _Axes = None, *, keepdims: bool = False) -> Array:
    """`min` without NaN, unless all are."""
    return _extreme("min", x, axis, keepdims)


def nanmax(x: Any, axis: _Axes = None, *, keepdims: bool = False) -> Array:
    """`max` without NaN, unless all are."""
    return _extreme("max", x, axis, keepdims)


def nanmean(x: Any, axis: _Axes = None, dtype: DType = None, *, keepdims: bool = False) -> Array:
    """`mean` without NaN."""
    x = _as_floats(x, dtype)
    count = sum(~isnan(x), axis, keepdims=keepdims)
    return asarray(nansum(x, axis, keepdims=keepdims) / count, x.dtype)


def nanvar(
    x: Any, axis: _Axes = None, dtype: DType = None, *, ddof: float = 0.0, keepdims: bool = False
) -> Array:
    """`var` without NaN."""
    x = _as_floats(x, dtype)
    squares = where(isnan(x), 0, (x - nanmean(x, axis, keepdims=True)) ** 2)
    count = maximum(sum(~isnan(x), axis, keepdims=keepdims) - ddof, 0)
    ratio = sum(squares, axis, keepdims=keepdims) / count
    return asarray(where(count > 0, ratio, math.nan), x.dtype)


def nanstd(
    x: Any, axis: _Axes = None, dtype: DType = None, *, ddof: float = 0.0, keepdims: bool = False
) -> Array:
    """The root of `nanvar`."""
    return sqrt(nanvar(x, axis, dtype, ddof=ddof, keepdims=keepdims))
