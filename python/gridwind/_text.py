"""The source text of a live function."""

import ast
import functools
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType

from ._errors import SourceError

Part = ast.expr | ast.arg


def _chains(node: ast.AST) -> Iterator[tuple[list[str], ast.expr]]:
    """Each `name` or `name.attribute...` that is read under `node`."""
    pending = [node]
    while pending:
        whole = part = pending.pop()
        attributes: list[str] = []
        while isinstance(part, ast.Attribute):
            attributes.insert(0, part.attr)
            part = part.value
        if isinstance(part, ast.Name) and isinstance(whole, ast.expr):
            yield [part.id, *attributes], whole
        else:
            pending.extend(ast.iter_child_nodes(part))


class _Outline:
    """What the `def` of a function says, whatever its names mean."""

    def __init__(self, code: CodeType) -> None:
        try:
            lines, first = inspect.getsourcelines(code)
            # A block may be indented by any amount, if something opens it.
            self.is_indented = lines[0][0] in " \t"
            opening = "\n" * (first - 2) + "if True:\n" if self.is_indented else "\n" * (first - 1)
            text = opening + "".join(lines)
            nodes = ast.walk(ast.parse(text))
            node = next((node for node in nodes if isinstance(node, ast.FunctionDef)), None)
        except (OSError, SyntaxError):
            node = None
        if node is None or node.name != code.co_name:
            raise SourceError(
                f"cannot find the `def` of `{code.co_name}` in {code.co_filename}; a stencil needs "
                "its source, as it was when it was imported"
            )
        self.node = node
        # Python counts columns in bytes.
        self.lines = text.encode().split(b"\n")
        body = ast.Module(node.body, type_ignores=[])
        #: One use of each name, dotted or not.
        self.chains = {tuple(chain): use for chain, use in _chains(body)}
        self.externals: set[str] = set()
        self.in_annotations: list[str] = []
        #: Whether it has a statement that GT4Py's front end cannot read.
        self.extends_gt4py = False
        for part in ast.walk(body):
            self.extends_gt4py |= isinstance(part, ast.For | ast.Break | ast.Continue)
            if isinstance(part, ast.ImportFrom) and (part.module or "").endswith("__externals__"):
                self.externals.update(alias.name for alias in part.names)
            elif isinstance(part, ast.AnnAssign):
                self.in_annotations += [chain[0] for chain, _ in _chains(part.annotation)]


# A model has a function in many stencils. Code of two texts can be equal, so it goes by identity.
@functools.lru_cache(maxsize=1024)
def _outline(code: CodeType, _identity: int) -> _Outline:
    return _Outline(code)


class Text:
    """The text of one `def`, at its place in an otherwise empty file."""

    def __init__(self, function: FunctionType) -> None:
        self.file = function.__code__.co_filename
        self.outline = _outline(function.__code__, id(function.__code__))
        self.node, self._lines = self.outline.node, self.outline.lines
        self._replacements: list[tuple[Part, str]] = []

    def replace(self, node: Part, text: str) -> None:
        # Diagnostics quote the line, which reads better with bare words. Strings stay as they are.
        self._replacements.append(
            (node, text.replace("gtscript.", "") if "'" not in text else text)
        )

    def text(self, before: list[str], after: list[str]) -> str:
        """The module, with statements `before` and `after` the definition."""
        lines = list(self._lines)
        by_place = sorted(self._replacements, key=lambda r: (r[0].lineno, r[0].col_offset))
        for node, text in reversed(by_place):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            start, end = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            lines[first : last + 1] = (start + text.encode() + b"\n" * (last - first) + end).split(
                b"\n"
            )
        # The decorators have done their work.
        opening = [""] * (self.node.lineno - 1)
        if self.outline.is_indented:
            opening[-1] = "if True:"
        if opening and not opening[0]:
            opening[0], before = "; ".join(before), []
        definition = [line.decode() for line in lines[len(opening) :]]
        return "\n".join([*opening, *definition, *before, *after, ""])

    def error(self, node: ast.expr, message: str) -> SourceError:
        line = self._lines[node.lineno - 1].decode().strip()
        return SourceError(f"{message}\n  {self.file}:{node.lineno}:{node.col_offset + 1}: {line}")
