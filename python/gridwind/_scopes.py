"""The local variables that postponed annotations name.

Such annotations leave no closure, so only the frames around the `def` have their values. Once
those have ended the names mean the module's globals, as they always do in GT4Py.
"""

import __future__

import inspect
import re
from dataclasses import dataclass, field
from types import CodeType, FrameType, FunctionType
from typing import Any


@dataclass(frozen=True)
class Surroundings:
    """Those variables from around a `def` that its text mentions."""

    of_functions: dict[str, Any] = field(default_factory=dict)
    #: Of a class that it stands in directly. The signature sees them, but the body does not.
    of_class: dict[str, Any] = field(default_factory=dict)


def surroundings_of(function: FunctionType) -> Surroundings:
    """The variables around `function`, as the running frames have them now."""
    code, found = function.__code__, Surroundings()
    if "." not in code.co_qualname or not _has_postponed_annotations(function):
        return found
    try:
        mentioned = set(re.findall(r"\w+", inspect.getsource(function)))
    except (OSError, SyntaxError):
        return found  # Without its source it cannot be compiled anyway.
    for depth, frame in sorted(_running_scopes(code).items(), reverse=True):
        variables = {name: value for name, value in frame.f_locals.items() if name in mentioned}
        if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            found.of_functions.update(variables)
        elif depth == 1:
            found.of_class.update(variables)
    return found


def _has_postponed_annotations(function: FunctionType) -> bool:
    if function.__code__.co_flags & __future__.annotations.compiler_flag:
        return True
    return any(isinstance(annotation, str) for annotation in function.__annotations__.values())


def _running_scopes(code: CodeType) -> dict[int, FrameType]:
    """The latest frame of each scope around `code`, by how far out it is."""
    scopes: dict[int, FrameType] = {}
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_filename == code.co_filename and (depth := _depth(frame.f_code, code)):
            scopes.setdefault(depth, frame)
        frame = frame.f_back
    return scopes


def _depth(outer: CodeType, inner: CodeType) -> int | None:
    if outer is inner:
        return 0
    for constant in outer.co_consts:
        if isinstance(constant, CodeType) and (depth := _depth(constant, inner)) is not None:
            return depth + 1
    return None
