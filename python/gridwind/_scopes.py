"""The local variables that postponed annotations name.

Such annotations leave no closure, so only the frames around the `def` have their values. Once
those have ended the names mean the module's globals, as they always do in GT4Py.
"""

import __future__

import dis
import functools
import inspect
import re
import warnings
from dataclasses import dataclass, field
from types import CodeType, FrameType, FunctionType
from typing import Any

from ._notices import warn


@dataclass(frozen=True)
class Surroundings:
    """Those variables from around a `def` that its text mentions."""

    of_functions: dict[str, Any] = field(default_factory=dict)
    #: Of a class that it stands in directly. The signature sees them, but the body does not.
    of_class: dict[str, Any] = field(default_factory=dict)
    #: Those that no frame has any more, each with the name of its function or class.
    ended: dict[str, str] = field(default_factory=dict)

    def warn_if_ended(self, name: str, function: FunctionType) -> None:
        if name in self.ended:
            warn(
                f"an annotation in `{function.__name__}` names `{name}` of `{self.ended[name]}`, "
                "which has ended, so only a global of that name can be found; compile the stencil "
                "where it is defined, or name the type by a string and give it in `dtypes`"
            )


def surroundings_of(function: FunctionType) -> Surroundings:
    """The variables around `function`, as the running frames have them now."""
    code, found = function.__code__, Surroundings()
    if "." not in code.co_qualname or not _has_postponed_annotations(function):
        return found
    try:
        mentioned = set(re.findall(r"\w+", inspect.getsource(function)))
        module = _compiled("".join(inspect.findsource(function)[0]))
    except (OSError, SyntaxError):
        return found  # Without its source it cannot be compiled anyway.
    running = _running_scopes(code)
    for depth, frame in sorted(running.items(), reverse=True):
        variables = {name: value for name, value in frame.f_locals.items() if name in mentioned}
        if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            found.of_functions.update(variables)
        elif depth == 1:
            found.of_class.update(variables)
    unclaimed = mentioned - set(code.co_freevars)
    for depth, scope in enumerate((_scopes_around(module, code) or [])[:-1], 1):
        names = unclaimed & _bound_in(scope, depth)
        unclaimed -= names
        if depth not in running:
            found.ended.update(dict.fromkeys(names, scope.co_qualname))
    return found


@functools.lru_cache(maxsize=8)
def _compiled(text: str) -> CodeType:
    """The code of a module, which none of its functions keeps."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return compile(text, "", "exec", dont_inherit=True)
    except SyntaxError:  # A cell of a notebook may be more than Python.
        return compile("", "", "exec")


def _bound_in(scope: CodeType, depth: int) -> set[str]:
    """The variables of `scope` that a `def` can name from `depth` scopes further in."""
    if scope.co_flags & inspect.CO_OPTIMIZED:
        return {*scope.co_varnames, *scope.co_cellvars}
    stores = (each for each in dis.get_instructions(scope) if each.opname == "STORE_NAME")
    return {store.argval for store in stores} if depth == 1 else set()


def _has_postponed_annotations(function: FunctionType) -> bool:
    if function.__code__.co_flags & __future__.annotations.compiler_flag:
        return True
    return any(isinstance(annotation, str) for annotation in function.__annotations__.values())


def _running_scopes(code: CodeType) -> dict[int, FrameType]:
    """The latest frame of each scope around `code`, by how far out it is."""
    scopes: dict[int, FrameType] = {}
    frame = inspect.currentframe()
    while frame is not None:
        is_near = frame.f_code.co_filename == code.co_filename
        if is_near and (around := _scopes_around(frame.f_code, code)):
            scopes.setdefault(len(around), frame)
        frame = frame.f_back
    return scopes


def _scopes_around(outer: CodeType, inner: CodeType) -> list[CodeType] | None:
    """The scopes round `inner`, out to `outer`; `None` if it is not in there."""
    if (outer.co_qualname, outer.co_firstlineno) == (inner.co_qualname, inner.co_firstlineno):
        return []
    for constant in outer.co_consts:
        found = _scopes_around(constant, inner) if isinstance(constant, CodeType) else None
        if found is not None:
            return [*found, outer]
    return None
