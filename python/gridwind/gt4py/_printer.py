"""GT4Py's GTIR as self-contained GTScript.

In GTIR functions are inlined, externals folded and casts explicit, so it prints node by node.
"""

import keyword
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gt4py.cartesian.gtc import common, gtir

from .._errors import SourceError
from ._places import mark

#: A diagnostic does not quote a long line, and would so hide the mark.
_LONGEST_VALUE = 120


def print_stencil(stencil: gtir.Stencil, parameters: Sequence[gtir.Decl]) -> tuple[str, str]:
    """The name and the text of a module that defines `stencil`."""
    name = stencil.name.rpartition(".")[2]
    if not name.isidentifier() or keyword.iskeyword(name) or name in _RESERVED:
        name = "definition"
    temporaries = [decl for loop in stencil.vertical_loops for decl in loop.temporaries]
    printer = _Printer([*parameters, *temporaries])
    defaults = {argument.name: argument.default for argument in stencil.api_signature}
    lines = ["@stencil(literal_float_precision=64, literal_int_precision=64)", f"def {name}("]
    for decl in parameters:
        default = _default(decl, defaults[decl.name])
        lines.append(f"    {decl.name}: {_annotation(decl)} = {default},")
    lines.append("):")
    body = [f"{decl.name}: {_annotation(decl)}" for decl in temporaries]
    for loop in stencil.vertical_loops:
        body += printer.computation(loop)
    lines += _indented(body)
    return name, "\n".join(lines) + "\n"


#: What the text needs from around the definition, and so what its name must not hide.
_RESERVED = {"stencil", "Field", "GlobalTable", "bool", "float32", "float64"}
_RESERVED |= {"int8", "int16", "int32", "int64", "I", "J", "K", "IJ", "IK", "JK", "IJK"}


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines or ["pass"]]


def _type(dtype: common.DataType) -> str:
    return dtype.name.lower()


def _annotation(decl: gtir.Decl) -> str:
    element = _type(decl.dtype)
    if not isinstance(decl, gtir.FieldDecl):
        return element
    if decl.data_dims:
        element = f"({element}, {tuple(map(int, decl.data_dims))})"
    axes = "".join(axis for axis, has in zip("IJK", decl.dimensions, strict=True) if has)
    return f"Field[{axes}, {element}]" if axes else f"GlobalTable[{element}]"


def _default(decl: gtir.Decl, text: str) -> object:
    """The default if it has the parameter's type, or `None`, which lets an unused one be left out."""
    if isinstance(decl, gtir.FieldDecl):
        return None
    if decl.dtype == common.DataType.BOOL:
        return text if text in ("True", "False") else None
    try:
        with np.errstate(over="ignore"):
            value = np.dtype(_type(decl.dtype)).type(text).item()
    except (ValueError, OverflowError):
        return None
    return value if math.isfinite(value) else None


def _literal(node: gtir.Literal) -> str:
    text = str(node.value).lower()
    if node.dtype == common.DataType.BOOL:
        return str(text in ("true", "1"))
    if text in ("true", "false"):
        text = str(int(text == "true"))
    if node.dtype < common.DataType.FLOAT32:
        text = str(int(text))
    elif math.isnan(value := float(text)):
        text = "0.0 / 0.0"
    else:
        text = repr(value).replace("inf", "1e999")
    is_wide = node.dtype in (common.DataType.INT64, common.DataType.FLOAT64)
    return (
        text if is_wide and text[0] != "-" and "/" not in text else f"{_type(node.dtype)}({text})"
    )


def _range(axis: str, interval: common.HorizontalInterval) -> str:
    def position(bound: common.AxisBound | None) -> str:
        if bound is None:
            return ""
        if bound.level == common.LevelMarker.START:
            return f"{axis}[0] + {bound.offset}"
        return f"{axis}[-1] + {bound.offset + 1}"

    return f"{position(interval.start)}:{position(interval.end)}"


class _Printer:
    def __init__(self, declarations: Sequence[gtir.Decl]) -> None:
        self._axes = {
            str(decl.name): decl.dimensions
            for decl in declarations
            if isinstance(decl, gtir.FieldDecl)
        }

    def computation(self, loop: gtir.VerticalLoop) -> list[str]:
        start, end = self._level(loop.interval.start), self._level(loop.interval.end)
        head = f"with computation({loop.loop_order.name}), interval({start}, {end}):"
        return [head, *self._block(loop.body)]

    def _level(self, bound: common.BaseAxisBound) -> str:
        if not isinstance(bound.offset, int):
            value: Any = bound.offset
            return f"int64({self._expression(value)})"
        if bound.level == common.LevelMarker.START:
            return str(bound.offset) if bound.offset >= 0 else f"K[0] + {bound.offset}"
        if bound.offset > 0:
            return f"K[-1] + {bound.offset + 1}"
        return str(bound.offset or None)

    def _block(self, body: Sequence[gtir.Stmt]) -> list[str]:
        return _indented([line for statement in body for line in self._statement(statement)])

    def _statement(self, node: gtir.Stmt) -> Iterator[str]:
        match node:
            case gtir.ParAssignStmt():
                target, value = self._access(node.left), self._expression(node.right)
                if len(value) <= _LONGEST_VALUE:
                    yield f"{target} = {value}{mark(node.loc)}"
                else:
                    yield from (f"{target} = ({mark(node.loc)}", f"    {value})")
            case gtir.FieldIfStmt() | gtir.ScalarIfStmt():
                yield f"if {self._expression(node.cond)}:"
                yield from self._block(node.true_branch.body)
                if node.false_branch is not None:
                    yield "else:"
                    yield from self._block(node.false_branch.body)
            case gtir.While():
                yield f"while {self._expression(node.cond)}:"
                yield from self._block(node.body)
            case gtir.HorizontalRestriction():
                i, j = _range("I", node.mask.i), _range("J", node.mask.j)
                yield f"with horizontal(region[{i}, {j}]):"
                yield from self._block(node.body)
            case _:
                raise _unknown(node)

    def _expression(self, node: gtir.Expr) -> str:
        match node:
            case gtir.Literal():
                return _literal(node)
            case gtir.FieldAccess():
                return self._access(node)
            case gtir.ScalarAccess():
                return str(node.name)
            case gtir.IteratorAccess():
                return f"{_type(node.dtype)}({node.name.value})"
            case gtir.Cast():
                return f"{_type(node.dtype)}({self._expression(node.expr)})"
            case gtir.UnaryOp():
                return f"{node.op.value} {self._operand(node.expr)}"
            case gtir.BinaryOp():
                return f"{self._operand(node.left)} {node.op.value} {self._operand(node.right)}"
            case gtir.TernaryOp():
                then, otherwise = self._operand(node.true_expr), self._operand(node.false_expr)
                return f"{then} if {self._operand(node.cond)} else {otherwise}"
            case gtir.NativeFuncCall(func=common.NativeFunction.POW):
                return " ** ".join(map(self._operand, node.args))
            case gtir.NativeFuncCall():
                name = node.func.value.replace("arc", "a")
                return f"{name}({', '.join(map(self._expression, node.args))})"
        raise _unknown(node)

    def _operand(self, node: gtir.Expr) -> str:
        is_operation = isinstance(node, gtir.UnaryOp | gtir.BinaryOp | gtir.TernaryOp)
        is_power = isinstance(node, gtir.NativeFuncCall) and node.func == common.NativeFunction.POW
        text = self._expression(node)
        return f"({text})" if is_operation or is_power else text

    def _access(self, node: gtir.FieldAccess) -> str:
        name, offset = str(node.name), node.offset
        data = ", ".join(map(self._expression, node.data_index))
        if isinstance(offset, common.AbsoluteKIndex):
            level = offset.k if isinstance(offset.k, int) else self._expression(offset.k)
            return f"{name}.at(K={level}, ddim=[{data}])" if data else f"{name}.at(K={level})"
        if isinstance(offset, common.CartesianOffset):
            shifts = [str(offset.i), str(offset.j), str(offset.k)]
        else:
            shifts = ["0", "0", self._expression(offset.k)]
        shifts = [shift for shift, has in zip(shifts, self._axes[name], strict=True) if has]
        if not shifts:
            return f"{name}.A[{data}]"
        if data:
            return f"{name}[{', '.join(shifts)}][{data}]"
        return name if set(shifts) == {"0"} else f"{name}[{', '.join(shifts)}]"


def _unknown(node: object) -> SourceError:
    return SourceError(f"gridwind does not know GT4Py's {type(node).__name__}; it needs GT4Py 1.2")
