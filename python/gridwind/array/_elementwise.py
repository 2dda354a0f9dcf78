"""Functions of elements. Each takes arrays, storages, NumPy's arrays and numbers."""

import math
from typing import Any, Protocol

import numpy as np

from .._native import Function
from ._array import Array
from ._convert import DType, as_arrays, asarray, device_among


class _Unary(Protocol):
    def __call__(self, x: Any, /, out: Array | None = None, *, dtype: DType = None) -> Array: ...


class _Binary(Protocol):
    def __call__(
        self, x1: Any, x2: Any, /, out: Array | None = None, *, dtype: DType = None
    ) -> Array: ...


def _apply(function: Function, operands: tuple[Any, ...], out: Array | None) -> Array:
    model = out
    for operand in operands:
        if isinstance(operand, Array) and (model is None or operand.dtype.kind == "f"):
            model = operand
    if model is None:
        # Python's numbers take the type of the others, so they stay as they are if they can.
        at = next((at for at, x in enumerate(operands) if not isinstance(x, int | float)), 0)
        model = asarray(operands[at], device=device_among(operands))
        operands = (*operands[:at], model, *operands[at + 1 :])
    return function.apply(model, operands, out)


def _computed_in(dtype: Any, name: str, *operands: Any) -> list[Array]:
    """The operands in the types that NumPy chooses for a result of `dtype`."""
    arrays = as_arrays(*operands)
    given, ufunc = [x.dtype for x in arrays], getattr(np, name)
    *types, _ = ufunc.resolve_dtypes(
        (*given, None), signature=(*[None] * len(given), np.dtype(dtype))
    )
    return list(map(asarray, arrays, types))


def _describe(function: Any, name: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__module__, function.takes_out = "gridwind.array", True
    function.__doc__ = f"The standard's `{name}` of each element, in `out` if that is given."


def _unary(name: str) -> _Unary:
    native = Function(name)

    def function(x: Any, /, out: Array | None = None, *, dtype: DType = None) -> Array:
        if dtype is not None:
            (x,) = _computed_in(dtype, name, x)
        return native.apply(x, (x,), out) if isinstance(x, Array) else _apply(native, (x,), out)

    _describe(function, name)
    return function


def _binary(name: str) -> _Binary:
    native = Function(name)

    def function(x1: Any, x2: Any, /, out: Array | None = None, *, dtype: DType = None) -> Array:
        if dtype is not None:
            x1, x2 = _computed_in(dtype, name, x1, x2)
        if isinstance(x1, Array):
            return native.apply(x1, (x1, x2), out)
        return _apply(native, (x1, x2), out)

    _describe(function, name)
    return function


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_invert = _unary("bitwise_invert")
ceil = _unary("ceil")
cos = _unary("cos")
cosh = _unary("cosh")
exp = _unary("exp")
expm1 = _unary("expm1")
floor = _unary("floor")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
log = _unary("log")
log10 = _unary("log10")
log1p = _unary("log1p")
log2 = _unary("log2")
logical_not = _unary("logical_not")
negative = _unary("negative")
positive = _unary("positive")
reciprocal = _unary("reciprocal")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
square = _unary("square")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")
rint = _unary("round")

add = _binary("add")
atan2 = _binary("atan2")
bitwise_and = _binary("bitwise_and")
bitwise_left_shift = _binary("bitwise_left_shift")
bitwise_or = _binary("bitwise_or")
bitwise_right_shift = _binary("bitwise_right_shift")
bitwise_xor = _binary("bitwise_xor")
copysign = _binary("copysign")
divide = _binary("divide")
equal = _binary("equal")
floor_divide = _binary("floor_divide")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
hypot = _binary("hypot")
less = _binary("less")
less_equal = _binary("less_equal")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
nextafter = _binary("nextafter")
not_equal = _binary("not_equal")
pow = _binary("pow")
remainder = _binary("remainder")
subtract = _binary("subtract")

_WHERE = Function("where")


def where(condition: Any, x1: Any = None, x2: Any = None, /) -> Any:
    """`x1` where `condition` holds, and `x2` elsewhere. Without those, it is `nonzero`."""
    if x1 is None and x2 is None:
        return asarray(condition).nonzero()
    if not isinstance(condition, Array):
        condition = asarray(condition, device=device_among((condition, x1, x2)))
    return _apply(_WHERE, (condition, x1, x2), None)


def round(x: Any, /, decimals: int = 0) -> Array:
    """`x` to so many `decimals`, with ties to the even digit."""
    x, scale = asarray(x), 10.0 ** max(decimals, -decimals)
    if decimals == 0 or (decimals > 0 and x.dtype.kind != "f"):
        return rint(x)
    return rint(x * scale) / scale if decimals > 0 else asarray(rint(x / scale) * scale, x.dtype)


def clip(x: Any, /, min: Any = None, max: Any = None) -> Array:
    """`x` within the bounds that are given."""
    result = x = asarray(x)
    if x.dtype.kind == "i":
        # Such a bound has no effect, and would not fit the type.
        min = None if isinstance(min, int) and min < np.iinfo(x.dtype).min else min
        max = None if isinstance(max, int) and max > np.iinfo(x.dtype).max else max
    if min is not None:
        result = maximum(result, min)
    if max is not None:
        result = minimum(result, max)
    return x.copy("K") if result is x else result


def deg2rad(x: Any, /) -> Array:
    """Degrees as radians."""
    return multiply(x, math.pi / 180)


def rad2deg(x: Any, /) -> Array:
    """Radians as degrees."""
    return multiply(x, 180 / math.pi)


def real(x: Any, /) -> Array:
    """`x` itself: there are no complex numbers."""
    return asarray(x)


def conj(x: Any, /) -> Array:
    """A copy of `x`."""
    return asarray(x, copy=True)


def isclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether `a` is within `atol + rtol * abs(b)` of `b`."""
    a, given = as_arrays(a, b)
    is_weak = type(b) in (int, float) and a.dtype.kind == "f"
    b = asarray(given, a.dtype) if is_weak else given * 1.0
    result: Array = (abs(a - b) <= atol + rtol * abs(b)) & isfinite(b) | (a == b)
    return result | isnan(a) & isnan(b) if equal_nan else result
