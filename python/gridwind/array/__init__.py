"""Arrays on a device: a namespace of the Python array API standard, with some of NumPy's names.

    import gridwind.array as xp

    q = xp.zeros((64, 64, 10))
    q[1:-1, 1:-1] += 0.5
    total = float(xp.sum(q))

Everything runs on the device, in order with the calls of stencils.
"""

# One name to a line would make this three times as long.
# ruff: noqa: I001
# fmt: off
from math import e, inf, nan, pi

from numpy import bool_, broadcast_shapes, float32, float64, int8, int16, int32, int64

from ._array import VERSIONS as _VERSIONS
from ._array import Array
from ._convert import asarray
from ._creation import (
    arange, array, ascontiguousarray, asnumpy, copy, empty, empty_like, eye, from_dlpack, full,
    full_like, linspace, meshgrid, ones, ones_like, tril, triu, zeros, zeros_like,
)
from ._elementwise import (
    abs, acos, acosh, add, asin, asinh, atan, atan2, atanh, bitwise_and, bitwise_invert,
    bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, ceil, clip, conj, copysign,
    cos, cosh, deg2rad, divide, equal, exp, expm1, floor, floor_divide, greater, greater_equal,
    hypot, isclose, isfinite, isinf, isnan, less, less_equal, log, log1p, log2, log10, logaddexp,
    logical_and, logical_not, logical_or, logical_xor, maximum, minimum, multiply, negative,
    nextafter, not_equal, positive, pow, rad2deg, real, reciprocal, remainder, rint, round, sign,
    signbit, sin, sinh, sqrt, square, subtract, tan, tanh, trunc, where,
)
from ._indexing import (
    nonzero, repeat, searchsorted, take, take_along_axis,
)
from ._manipulation import (
    broadcast_arrays, broadcast_to, concat, cross, diff, expand_dims, flip, matrix_transpose,
    moveaxis, pad, permute_dims, ravel, reshape, roll, rot90, squeeze, stack, swapaxes, tile,
    transpose, unstack,
)
from ._reductions import (
    all, allclose, any, argmax, argmin, array_equal, count_nonzero, cumprod, cumsum,
    cumulative_prod, cumulative_sum, max, mean, min, nanargmax, nanargmin, nancumprod, nancumsum,
    nanmax, nanmean, nanmin, nanprod, nanstd, nansum, nanvar, prod, std, sum, var,
)
from ._types import (
    astype, can_cast, finfo, iinfo, isdtype, isscalar, may_share_memory, ndim, result_type, shape,
    size,
)
from ._types import Info as __array_namespace_info__

__all__ = [
    "Array", "__array_api_version__", "__array_namespace_info__", "abs", "absolute", "acos",
    "acosh", "add", "all", "allclose", "amax", "amin", "any", "arange", "arccos", "arccosh",
    "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "argmax", "argmin", "around", "array",
    "array_equal", "asarray", "ascontiguousarray", "asin", "asinh", "asnumpy", "astype", "atan",
    "atan2", "atanh", "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "bool", "bool_", "broadcast_arrays", "broadcast_shapes",
    "broadcast_to", "can_cast", "ceil", "clip", "concat", "concatenate", "conj", "copy", "copysign",
    "cos", "cosh", "count_nonzero", "cross", "cumprod", "cumsum", "cumulative_prod",
    "cumulative_sum", "deg2rad", "diff", "divide", "e", "empty", "empty_like", "equal", "exp",
    "expand_dims", "expm1", "eye", "finfo", "flip", "float32", "float64", "floor", "floor_divide",
    "from_dlpack", "full", "full_like", "greater", "greater_equal", "hypot", "iinfo", "inf", "int8",
    "int16", "int32", "int64", "invert", "isclose", "isdtype", "isfinite", "isinf", "isnan",
    "isscalar", "left_shift", "less", "less_equal", "linspace", "log", "log1p", "log2", "log10",
    "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor", "matrix_transpose",
    "max", "maximum", "may_share_memory", "mean", "meshgrid", "min", "minimum", "mod", "moveaxis",
    "multiply", "nan", "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean",
    "nanmin", "nanprod", "nanstd", "nansum", "nanvar", "ndarray", "ndim", "negative", "newaxis",
    "nextafter", "nonzero", "not_equal", "ones", "ones_like", "pad", "permute_dims", "pi",
    "positive", "pow", "power", "prod", "rad2deg", "ravel", "real", "reciprocal", "remainder",
    "repeat", "reshape", "result_type", "right_shift", "rint", "roll", "rot90", "round",
    "searchsorted", "shape", "sign", "signbit", "sin", "sinh", "size", "sqrt", "square", "squeeze",
    "stack", "std", "subtract", "sum", "swapaxes", "take", "take_along_axis", "tan", "tanh", "tile",
    "transpose", "tril", "triu", "true_divide", "trunc", "unstack", "var", "where", "zeros",
    "zeros_like",
]
# fmt: on

__array_api_version__ = _VERSIONS[-1]

bool, newaxis, ndarray = bool_, None, Array
absolute, power, mod, true_divide = abs, pow, remainder, divide
arccos, arcsin, arctan, arctan2 = acos, asin, atan, atan2
arccosh, arcsinh, arctanh = acosh, asinh, atanh
invert, left_shift, right_shift = bitwise_invert, bitwise_left_shift, bitwise_right_shift
amax, amin, around, concatenate = max, min, round, concat


def __getattr__(name: str) -> object:
    raise AttributeError(
        f"gridwind.array has no {name!r}; `asnumpy` copies an array to the host for NumPy"
    )
