"""A GT4Py stencil from gridwind's own front end, which skips GT4Py's slow one."""

import copy
import enum
import hashlib
import inspect
import math
import re
from types import FunctionType
from typing import Any, Self

import numpy as np
from gt4py.cartesian import definitions
from gt4py.cartesian.backend.module_generator import ModuleData
from gt4py.cartesian.definitions import AccessKind, DomainInfo, FieldInfo, ParameterInfo
from gt4py.cartesian.gtc.definitions import Boundary
from gt4py.cartesian.stencil_builder import StencilBuilder

from .._capture import Captured, Definition
from .._scopes import Surroundings
from .._stencil import Stencil
from ._module import ModuleGenerator, own_options
from ._stencil_object import GridwindStencilObject, class_in

#: The accesses and halo of each field, whether each scalar is used, and the least levels.
_Interface = tuple[list[tuple[bool, bool, list[list[int]]]], list[bool], int]


class Direct(ModuleGenerator):
    """The module has no stencil in it: its class is given the one that is compiled here."""

    def __init__(self, builder: StencilBuilder, stencil: Stencil, interface: _Interface) -> None:
        self._definition: Any = builder._definition
        self._stencil, self._interface, self._options = stencil, interface, builder.options
        self._parameters = inspect.signature(self._definition).parameters
        options = builder.backend.filter_options_for_id(builder.options).shashed_id
        #: Differs if the stencil or its options do, and is the same in every process.
        self.version = hashlib.sha256(f"{options}{stencil}".encode()).hexdigest()[:10]
        # Nobody reads a module that is not saved, and formatting it is slow.
        plain = copy.copy(builder)
        plain.options = copy.copy(builder.options)
        plain.options.format_source = False
        super().__init__(plain)

    @classmethod
    def compile(cls, builder: StencilBuilder) -> Self | None:
        """`None` if GT4Py's front end can read the definition, and might make something else of it.

        Raises:
            SourceError: if gridwind's refuses it.
        """
        function: Any = builder._definition
        options = {
            "externals": builder.externals,
            "dtypes": builder.dtypes,
            "literal_float_precision": builder.options.literal_float_precision,
            "literal_int_precision": builder.options.literal_int_precision,
        }
        captured = Captured(Definition(function, options, Surroundings()))
        stencil = Stencil(captured.source, own_options(builder.options))
        interface, is_faithful = stencil._native.gt4py_interface
        is_same = (
            is_faithful
            and all(_is_as_defined(*each) for each in captured.names.items())
            and all(_is_plain_key(key, captured) for key in builder.dtypes)
            and not _has_narrow_enum(function)
        )
        return cls(builder, stencil, interface) if is_same or captured.extends_gt4py else None

    def stencil_class(self) -> type[GridwindStencilObject]:
        name = self.generate_class_name()
        text = self(self._module_data())
        made = class_in(f"<{name}>", text, name, self.version, self._stencil)
        made.definition_func = staticmethod(self._definition)
        return made

    def _module_data(self) -> ModuleData:
        stencil, (fields, scalars_used, least_levels) = self._stencil, self._interface
        data = ModuleData(DomainInfo(("I", "J"), "K", least_levels, ndim=3))
        for field, (read, written, halo) in zip(stencil.fields.values(), fields, strict=True):
            access = AccessKind(read * AccessKind.READ | written * AccessKind.WRITE)
            boundary = Boundary(*map(tuple, halo)) if access else Boundary.zeros(ndims=3)
            shape: Any = field.data_shape
            info = FieldInfo(access, boundary, tuple(field.axes), shape, field.dtype)
            data.field_info[field.name] = info
        for (name, dtype), is_used in zip(stencil.scalars.items(), scalars_used, strict=True):
            # In single precision a call still passes Python's floats.
            is_wide = self._parameters[name].annotation in (float, np.float64)
            used: Any = AccessKind.READ if is_used else AccessKind.NONE
            data.parameter_info[name] = ParameterInfo(used, np.dtype(float) if is_wide else dtype)
        return data

    def docstring(self) -> str:
        return inspect.getdoc(self._definition) or ""

    def generate_class_name(self) -> str:
        return re.sub(
            r"\W|^(?=\d)", "_", f"{self._options.name}____{self.backend_name}_{self.version}"
        )

    def generate_sources(self) -> dict[str, str]:
        return {}  # As GT4Py's front end leaves them, and the constants too.

    def generate_constants(self) -> dict[str, str]:
        return {}

    def generate_options(self) -> dict[str, Any]:
        return super().generate_options() | {"format_source": self._options.format_source}

    def generate_signature(self) -> str:
        words = []
        for name, parameter in self._parameters.items():
            if parameter.kind == parameter.KEYWORD_ONLY and "*" not in words:
                words.append("*")
            default = parameter.default
            if isinstance(default, float | np.floating) and not math.isfinite(default):
                default = f"float('{default}')"
            words.append(name if default is parameter.empty else f"{name}={default!s}")
        return ", ".join(words)


def _is_as_defined(function: FunctionType, names: dict[str, Any]) -> bool:
    """GT4Py takes the globals of a function or a lazy stencil when that is defined."""
    then = getattr(function, "_gtscript_", {"nonlocals": {}})["nonlocals"]
    pairs = ((then.get(name, now), now) for name, now in names.items())
    return all(old is new or (type(old), repr(old)) == (type(new), repr(new)) for old, new in pairs)


def _is_plain_key(key: Any, captured: Captured) -> bool:
    """GT4Py lets a key of `dtypes` hide a global, and retype NumPy's scalars."""
    if isinstance(key, str):
        return not any(key in names for names in captured.names.values())
    return key in (int, float)


def _has_narrow_enum(function: FunctionType) -> bool:
    """Ours have 64 bits, and GT4Py's those of the environment's literals."""
    is_enum = (isinstance(it, enum.EnumType) for it in function.__annotations__.values())
    return definitions.LITERAL_INT_PRECISION != 64 and any(is_enum)
