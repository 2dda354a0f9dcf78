"""Live Python values as the constant expressions that the compiler reads."""

import enum
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import gtscript

ELEMENTS = {"bool", "int8", "int16", "int32", "int64", "float32", "float64"}
_DEEPEST = 16


def spell(value: Any, other: Callable[[Any], str], depth: int = 0) -> str:
    """An expression for `value`, or what `other` makes of a value that is no constant or type."""

    def inner(item: Any) -> str:
        return spell(item, other, depth + 1)

    if depth > _DEEPEST:
        return other(value)
    if isinstance(value, tuple | list):
        return "(" + "".join(f"{inner(item)}, " for item in value).removesuffix(" ") + ")"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{inner(k)}: {inner(v)}" for k, v in value.items()) + "}"
    return _word(value, inner) or _number(value) or _type(value) or other(value)


def _number(value: Any) -> str | None:
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, np.generic) and value.dtype.name in ELEMENTS:
        return f"gtscript.{value.dtype.name}({_number(value.item())})"
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f"float('{float(value)}')"
    return None


def _type(value: Any) -> str | None:
    if value is int or value is float or value is bool:
        return str(value.__name__)
    if isinstance(value, type) and issubclass(value, enum.IntEnum):
        return "int"
    if isinstance(value, type) and issubclass(value, np.number | np.bool_):
        value = np.dtype(value)
    if not isinstance(value, np.dtype):
        return None
    if value.shape:
        return f"({_type(value.base)}, {value.shape})"
    if value == np.bool_:
        return "bool"
    return f"gtscript.{value.name}" if value.name in ELEMENTS else f"np.{value.name}"


def _word(value: Any, inner: Callable[[Any], str]) -> str | None:
    """Strings, enums, and the objects of `gridwind.gtscript` and of GT4Py's `gtscript`."""
    kind = type(value)
    of_gt4py = kind.__name__ if kind.__module__ == "gt4py.cartesian.gtscript" else None
    if value is None:
        return "None"
    if isinstance(value, str):
        return ascii(str.__str__(value))
    if isinstance(value, gtscript._Order | gtscript._Word):
        return f"gtscript.{value.name}"
    if isinstance(value, enum.Enum) and not isinstance(value, int | float):
        return ascii(f"{kind.__qualname__}.{value.name}")  # All it can do is be compared.
    if kind is gtscript._Axis or of_gt4py == "Axis":
        return f"gtscript.{value.__gt_axis_name__}"
    if kind is gtscript._Position or of_gt4py == "AxisIndex":
        return f"gtscript.{value.axis}[{value.index}] + {value.offset}"
    if isinstance(value, gtscript._Subscripted):
        return f"gtscript.{value.word}[{inner(value.index)}]"
    if of_gt4py == "_FieldDescriptorMaker":
        return "gtscript.Field"
    if of_gt4py == "_FieldDescriptor":
        element = inner((value.dtype, value.data_dims) if value.data_dims else value.dtype)
        axes = "".join(map(str, value.axes))
        if axes in ("I", "J", "K", "IJ", "IK", "JK", "IJK"):
            return f"gtscript.Field[{axes}, {element}]"
        if axes:
            return f"gtscript.Field[{inner(list(value.axes))}, {element}]"
        return f"gtscript.GlobalTable[{element}]"
    return None
