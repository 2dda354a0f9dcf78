"""The public names of the installed Python package, with their parameters."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator
from inspect import Parameter

# Only gridwind and GT4Py make these, so their constructors are no promise.
HANDED_OUT = {
    "Device", "FieldInfo", "FrozenStencil", "GridwindBackend", "GridwindStencilObject",
    "PendingStatistics", "Program", "Statistics", "Stencil", "Storage",
}  # fmt: skip
# Means to an end, and what dataclasses and PyO3 add unasked.
MECHANICS = {
    "__init__", "__init_subclass__", "__new__", "__reduce__", "__getstate__", "__setstate__",
    "__delattr__", "__setattr__", "__replace__", "__ge__", "__gt__", "__le__", "__lt__",
}  # fmt: skip


def is_ours(thing: object) -> bool:
    native = vars(importlib.import_module("gridwind._native")).values()
    package = (getattr(thing, "__module__", None) or "").partition(".")[0]
    return package == "gridwind" or any(thing is other for other in native)


def parameters(path: str, function: Callable[..., object]) -> Iterator[str]:
    taken = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    required = []
    for position, parameter in enumerate(taken):
        name, kind = parameter.name, parameter.kind
        if kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            yield f"{path}() takes {kind.description} arguments"
            continue
        if kind != Parameter.KEYWORD_ONLY:
            yield f"{path}() takes {name} at position {position}"
        if kind != Parameter.POSITIONAL_ONLY:
            yield f"{path}() takes {name} by keyword"
        if parameter.default is Parameter.empty:
            required.append(name)
        else:
            yield f"{path}() defaults {name} to {parameter.default!r}"
    yield f"{path}() requires {sorted(required)}"


def of_class(path: str, class_: type) -> Iterator[str]:
    if class_.__name__ not in HANDED_OUT and not issubclass(class_, BaseException):
        yield from parameters(path, class_)
    for base in class_.__mro__[1:-1]:
        if not is_ours(base) or issubclass(base, BaseException):
            yield f"{path} derives from {base.__name__}"
    for base in filter(is_ours, class_.__mro__):
        for name in {*vars(base), *inspect.get_annotations(base)} - MECHANICS:
            member = getattr(class_, name, None)
            is_special = name.startswith("__") and (callable(member) or type(member) is property)
            if is_special or not name.startswith("_"):
                yield f"{path}.{name}"
            is_public = name == "__call__" or not name.startswith("_")
            if is_public and inspect.isroutine(member) and callable(member):
                yield from parameters(f"{path}.{name}", member)


def of_module(path: str) -> Iterator[str]:
    module = importlib.import_module(path)
    yield path
    yield from (f"{path}.{name} comes with `import *`" for name in module.__all__)
    for name, value in vars(module).items():
        is_own = getattr(value, "__module__", None) == path and not name.startswith("_")
        if is_own or name in (*module.__all__, "__version__"):
            yield f"{path}.{name}"
            if inspect.isclass(value) and is_ours(value):
                yield from of_class(f"{path}.{name}", value)
            elif inspect.isroutine(value):
                yield from parameters(f"{path}.{name}", value)
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith("_"):
            name = f"{path}.{child.name}"
            # That has no names of its own, and cannot be imported without NDSL.
            yield from [name] if name == "gridwind.ndsl" else of_module(name)


def facts() -> Iterator[str]:
    return of_module("gridwind")
