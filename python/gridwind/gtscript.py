"""The words of GTScript, for stencils that are written without GT4Py.

    from gridwind.gtscript import PARALLEL, Field, computation, interval

A definition is never run, so most of these only keep linters and readers content. GT4Py's own
names work just as well.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, IntEnum
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from ._errors import SourceError
from ._scopes import Surroundings, surroundings_of

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Enum = TypeVar("_Enum", bound=type[IntEnum])


@dataclass(frozen=True)
class _Position:
    """`I[0] + 1`"""

    axis: str
    index: int
    offset: int = 0

    def __add__(self, offset: int) -> "_Position":
        return replace(self, offset=self.offset + offset)

    __radd__ = __add__

    def __sub__(self, offset: int) -> "_Position":
        return self + -offset


@dataclass(frozen=True, repr=False)
class _Axis:
    __gt_axis_name__: str

    def __getitem__(self, index: int) -> _Position:
        return _Position(self.__gt_axis_name__, index)

    # Without this, `__getitem__` would make an axis an endless sequence.
    __iter__ = None

    def __repr__(self) -> str:
        return self.__gt_axis_name__


class _Order(Enum):
    PARALLEL = 0
    FORWARD = 1
    BACKWARD = -1


@dataclass(frozen=True)
class _Subscripted:
    """`Field[...]` or `GlobalTable[...]`. The compiler makes sense of what is in the brackets."""

    word: str
    index: object


@dataclass(frozen=True)
class _Word:
    name: str

    def __getitem__(self, index: object) -> _Subscripted:
        return _Subscripted(self.name, index)

    __iter__ = None

    def __call__(self, *args: object, **kwargs: object) -> Any:
        raise SourceError(f"`{self.name}` has a meaning only in a stencil that gridwind compiles")


def function(definition: _Function) -> _Function:
    """Marks a function that stencils can call. It is inlined."""
    # By the time that a stencil calls it, the factory that made it may have returned.
    found = surroundings_of(definition) if isinstance(definition, FunctionType) else Surroundings()
    vars(definition)["_gridwind_function"] = found
    return definition


def enum(members: _Enum) -> _Enum:
    """Marks an `IntEnum` for stencils, as GT4Py requires. gridwind takes any."""
    return members


I: Any = _Axis("I")
J: Any = _Axis("J")
K: Any = _Axis("K")
IJ, IK, JK, IJK = (I, J), (I, K), (J, K), (I, J, K)

PARALLEL, FORWARD, BACKWARD = _Order

int32, int64, float32, float64 = np.int32, np.int64, np.float32, np.float64

Field: Any = _Word("Field")
GlobalTable: Any = _Word("GlobalTable")

computation = _Word("computation")
interval = _Word("interval")
horizontal = _Word("horizontal")
region = _Word("region")
compile_assert = _Word("compile_assert")
__INLINED = _Word("__INLINED")

abs, min, max, mod = map(_Word, ["abs", "min", "max", "mod"])
sin, cos, tan, asin, acos, atan = map(_Word, ["sin", "cos", "tan", "asin", "acos", "atan"])
sinh, cosh, tanh = map(_Word, ["sinh", "cosh", "tanh"])
asinh, acosh, atanh = map(_Word, ["asinh", "acosh", "atanh"])
sqrt, cbrt, exp, log, log10 = map(_Word, ["sqrt", "cbrt", "exp", "log", "log10"])
gamma, erf, erfc = map(_Word, ["gamma", "erf", "erfc"])
floor, ceil, trunc = map(_Word, ["floor", "ceil", "trunc"])
round, round_away_from_zero = map(_Word, ["round", "round_away_from_zero"])
isnan, isinf, isfinite = map(_Word, ["isnan", "isinf", "isfinite"])

# Without `abs`, `min`, `max` and `round`, so that `import *` leaves Python's own alone.
__all__ = [
    "BACKWARD", "FORWARD", "IJ", "IJK", "IK", "JK", "PARALLEL", "__INLINED", "Field", "GlobalTable",
    "I", "J", "K", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil",
    "compile_assert", "computation", "cos", "cosh", "erf", "erfc", "exp", "float32", "float64",
    "floor", "function", "gamma", "horizontal", "int32", "int64", "interval", "isfinite", "isinf",
    "isnan", "log", "log10", "mod", "region", "round_away_from_zero", "sin", "sinh", "sqrt", "tan",
    "tanh", "trunc",
]  # fmt: skip
