"""The user's lines, for a stencil that GT4Py's front end has lowered.

GT4Py counts lines from the start of each function, and forgets the function. So each lowered
assignment ends in a mark, which is looked up in the functions as they are now: the module that holds
it may be from a run in which they stood elsewhere.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

_MARK = re.compile(r"^( *(\w+).*  # )(\d+):(\d+)$", re.MULTILINE)
_PLACED = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return, ast.Call)


def mark(location: Any) -> str:
    return f"  # {location.line}:{location.column}" if location else ""


def located(source: str, definition: Any, externals: Iterable[Any]) -> str:
    """`source` with a file and a line for each mark, or several if it fits several."""
    candidates: dict[tuple[int, int], list[tuple[str, str]]] = {}
    for function in _functions([definition, *externals], set()):
        try:
            lines, first = inspect.getsourcelines(function)
        except OSError:  # GT4Py also takes generated functions, which have no file.
            continue
        for node in ast.walk(ast.parse(textwrap.dedent("".join(lines)))):
            if isinstance(node, _PLACED):
                # As text that cannot end the comment.
                file = repr(function.__code__.co_filename)[1:-1]
                found = (lines[node.lineno - 1], f"{file}:{first + node.lineno - 1}")
                candidates.setdefault((node.lineno, node.col_offset + 1), []).append(found)

    def replaced(match: re.Match[str]) -> str:
        each = candidates.get((int(match[3]), int(match[4])), [])
        target = re.compile(rf"\s*{re.escape(match[2].split('__')[0])}\b")
        each = [found for found in each if target.match(found[0])] or each
        return match[1] + " or ".join(dict.fromkeys(place for _, place in each))

    return _MARK.sub(replaced, source)


def _functions(values: Iterable[Any], seen: set[Any]) -> Iterator[FunctionType]:
    for value in values:
        if isinstance(value, FunctionType) and hasattr(value, "_gtscript_") and value not in seen:
            seen.add(value)
            yield value
            yield from _functions(value._gtscript_["nonlocals"].values(), seen)
