"""A live function as source text that the compiler can read without running Python.

The function, and each that it calls, becomes a module of its own. The module has the definition on
the lines that it has in the user's file, so diagnostics point there, and one more line that binds
the globals and closure variables to their present values.
"""

import ast
import functools
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np

from . import gtscript
from ._scopes import Surroundings, surroundings_of
from ._source import Source, new_module_name
from ._spelling import spell
from ._stencil import own_stencil
from ._text import Part, Text

#: Names that mean the same in every stencil, whatever the module has bound them to.
_WORDS = {"gtscript", "I", "J", "K", "PARALLEL", "FORWARD", "BACKWARD", "__INLINED", "region"}
_MISSING = object()


@dataclass(frozen=True)
class Definition:
    """A stencil's function, with the options that GT4Py's `stencil` takes for it."""

    function: FunctionType
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Its `surroundings`, unless they are to be looked for.
    given: Surroundings | None = None

    @functools.cached_property
    def surroundings(self) -> Surroundings:
        """The local variables around it, which postponed annotations may name."""
        kept: Surroundings | None = getattr(self.function, "_gridwind_function", None)
        return self.given or kept or surroundings_of(self.function)


class Captured:
    """The modules that define a stencil, with the values that everything has now."""

    def __init__(self, definition: Definition) -> None:
        #: What the stencil, and each function that it is given, takes from around it.
        self.names: dict[FunctionType, dict[str, Any]] = {}
        #: Whether one of them has a `for`, a `break` or a `continue`.
        self.extends_gt4py = False
        self._externals: Mapping[str, Any] = definition.options.get("externals") or {}
        self._texts: dict[str, tuple[str, str]] = {}
        self._added: dict[FunctionType, tuple[str, str]] = {}
        root, name = self._add(definition, is_stencil=True)
        modules = sorted(self._texts, key=lambda module: module != root)
        self.source = Source(name=name, modules=[(it, *self._texts[it]) for it in modules])

    def _add(self, definition: Definition, is_stencil: bool = False) -> tuple[str, str]:
        """Adds the module of a function, and returns the names of both."""
        function = definition.function
        if function in self._added:
            return self._added[function]
        source = Text(function)
        module, name = self._added[function] = (new_module_name(), source.node.name)
        imports: list[str] = []

        def spelled(value: Any) -> str:
            return spell(value, lambda other: self._callee(other, imports))

        for node, value in _signature(source.node, definition):
            source.replace(
                node, (f"{node.arg}: " if isinstance(node, ast.arg) else "") + spelled(value)
            )
        is_marked = _is_marked(function)
        # A function that is neither marked nor typed is only there to be refused.
        is_usable = is_marked or bool(function.__annotations__)
        names = _free_names(source, definition, self._externals) if is_usable else {}
        self.names[function] = names
        self.extends_gt4py |= is_usable and source.outline.extends_gt4py
        bindings = [f"{dotted} = {spelled(value)}" for dotted, value in names.items()]
        if is_stencil:
            options = "".join(f", {k}={spelled(v)}" for k, v in definition.options.items())
            # The body may use the stencil's own name for something else.
            before, after = [], [f"__definition__ = {name}", *imports, *bindings]
            after.append(f"{name} = gtscript.stencil(definition=__definition__{options})")
        else:
            before = imports + bindings
            after = [f"{name} = gtscript.function({name})"] if is_marked else []
        self._texts[module] = (source.file, source.text(before, after))
        return module, name

    def _callee(self, value: Any, imports: list[str]) -> str:
        """The expression for a function or stencil, or a stand-in for what no stencil can use."""
        stencil = own_stencil(value)
        if stencil is not None and (modules := stencil._source.modules):
            # With the values that it was compiled with, so that it does what a call of it does.
            self._texts.update((module, (file, text)) for module, file, text in modules)
            module, name = modules[0][0], stencil._source.name
        elif isinstance(value, FunctionType) and value.__name__ != "<lambda>":
            if value.__qualname__.startswith("lazy_function.") and not _is_marked(value):
                value = value()  # GT4Py's wrapper gives the function when it is called.
            module, name = self._add(Definition(inspect.unwrap(value)))
        elif isinstance(value, np.ufunc | np.ndarray | np.generic):
            return f"np.{getattr(value, '__name__', type(value).__name__)}"
        else:
            return "object"
        imports.append(f"import {module}")
        return f"{module}.{name}"


def _is_marked(function: object) -> bool:
    return hasattr(function, "_gridwind_function") or hasattr(function, "_gtscript_")


def _variables(definition: Definition) -> dict[str, Any]:
    """What the function sees. An empty closure cell hides a global, as it does in Python."""
    function = definition.function
    variables = {**function.__globals__, **definition.surroundings.of_functions}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            variables[name] = cell.cell_contents
        except ValueError:
            variables.pop(name, None)
    return variables


def _signature(node: ast.FunctionDef, definition: Definition) -> Iterator[tuple[Part, Any]]:
    """Each annotation and default with its value, which Python has worked out already. For an
    annotation that is not in the text, the parameter stands.
    """
    parameters = inspect.signature(definition.function).parameters
    positional = node.args.posonlyargs + node.args.args
    defaults = [None] * (len(positional) - len(node.args.defaults)) + node.args.defaults
    pairs = zip(positional + node.args.kwonlyargs, defaults + node.args.kw_defaults, strict=True)
    for argument, default in pairs:
        parameter = parameters[argument.arg]
        if parameter.annotation is not parameter.empty:
            yield argument.annotation or argument, _evaluated(parameter.annotation, definition)
        if default:
            yield default, parameter.default


def _evaluated(annotation: Any, definition: Definition) -> Any:
    """The value of a postponed or quoted annotation, unless it is a key of `dtypes`."""
    for _quoting in range(2):
        if not isinstance(annotation, str) or annotation in (
            definition.options.get("dtypes") or ()
        ):
            break
        variables = vars(gtscript) | _variables(definition) | definition.surroundings.of_class
        try:
            expression = compile(annotation.strip(), "<annotation>", "eval")
            for name in expression.co_names:
                definition.surroundings.warn_if_ended(name, definition.function)
            annotation = eval(expression, variables)
        except (NameError, SyntaxError, AttributeError):
            break  # The compiler says what is wrong with it, and where.
    return annotation


def _free_names(
    source: Text, definition: Definition, externals: Mapping[str, Any]
) -> dict[str, Any]:
    """The value of each name, dotted or not, that the body takes from around it."""
    imported = source.outline.externals
    code, variables = definition.function.__code__, _variables(definition)
    for root in source.outline.in_annotations:
        definition.surroundings.warn_if_ended(root, definition.function)
    names: dict[str, Any] = {}
    for (root, *attributes), node in source.outline.chains.items():
        if root in imported:
            # The compiler has the externals themselves, but cannot look inside objects.
            value = externals.get(root, _MISSING) if attributes else _MISSING
        elif root in _WORDS or root in code.co_varnames:
            continue
        else:
            value = variables.get(root, _MISSING)
        if value is _MISSING or _is_word(root, value):
            continue
        # The compiler wants the root to exist. It knows `np`, which `spell` relies on.
        if attributes and root not in imported and root != "np":
            names.setdefault(root, object())
        for attribute in attributes:
            try:
                value = getattr(value, attribute)
            except AttributeError as error:
                raise source.error(node, str(error)) from None
        names[".".join([root, *attributes])] = value
    return names


def _is_word(name: str, value: Any) -> bool:
    """Whether `value` is only the stub of the GTScript builtin `name`."""
    module = getattr(value, "__module__", None)
    return hasattr(gtscript, name) and module in ("gt4py.cartesian.gtscript", "gridwind.gtscript")
