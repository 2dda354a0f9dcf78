"""Calling stencils."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from . import _native
from ._buffer import Storage
from ._dimensions import triple
from ._errors import ArgumentError
from ._signature import Domain, FieldInfo, Origin, Origins, fields_of, origins_of
from ._staging import Staging


@dataclass(frozen=True)
class Modules:
    """Source text that defines the stencil `root.stencil`, and needs nothing else."""

    root: str
    stencil: str
    #: By the name of each module, the file that diagnostics name, and its text.
    texts: Mapping[str, tuple[str, str]]

    _numbers: ClassVar[Iterator[int]] = itertools.count()

    @classmethod
    def new_name(cls) -> str:
        """A name that no other module has, so that one stencil can take in another's modules."""
        return f"__module{next(cls._numbers)}__"

    def compile(self) -> "Stencil":
        names = sorted(self.texts, key=lambda name: name != self.root)
        modules = [(name, *self.texts[name]) for name in names]
        return Stencil(_native.Stencil.from_modules(modules, self.stencil), self)


class Placement:
    """A stencil with the origins and the domain of a call, for any fields."""

    def __init__(self, stencil: "Stencil", origins: Origins, domain: tuple[int, ...] | None):
        self.stencil, self.origins, self.domain = stencil, origins, domain
        #: The call on storages where they are, unless an origin is negative.
        self.direct: _native.Call | None = None
        if all(index >= 0 for origin in origins.values() for index in origin):
            self.direct = _native.Call(stencil._native, origins, domain)

    def run(self, arguments: dict[str, Any]) -> None:
        if self.direct is None or not self.direct.run(arguments):
            staging, call = self.stage(arguments)
            call.run(staging.arguments)
            staging.download(self.domain)

    def stage(self, arguments: dict[str, Any]) -> tuple[Staging, _native.Call]:
        staging = Staging(self.stencil.fields, arguments, self.origins)
        return staging, _native.Call(self.stencil._native, staging.origins, self.domain)


class Stencil:
    """A compiled stencil, made by `gridwind.stencil` or `gridwind.load`.

    It runs on the device of its storages, or on the default device if all fields are on the host.
    `str` gives it as GTScript, with every function inlined and every conversion spelled out.
    """

    def __init__(self, native: _native.Stencil, modules: Modules | None = None) -> None:
        self._native = native
        self._modules = modules
        self._parameters = native.parameters
        self._fields = MappingProxyType(fields_of(native))
        self._placements: dict[object, Placement] = {}

    @property
    def name(self) -> str:
        """Its name."""
        return self._native.name

    @property
    def fields(self) -> Mapping[str, FieldInfo]:
        """The fields that it takes, in the order of its signature."""
        return self._fields

    @functools.cached_property
    def scalars(self) -> Mapping[str, np.dtype[Any]]:
        """The type of each scalar that it takes, in the order of its signature."""
        return MappingProxyType({name: np.dtype(dtype) for name, dtype in self._native.scalars})

    def __call__(
        self, /, *args: Any, origin: Origin = None, domain: Domain = None, **kwargs: Any
    ) -> None:
        """Runs the stencil. With storages on a GPU this returns once the work is recorded.

        Args:
            origin: the index of the domain's first point: three numbers for all fields, or a dict
                by field, in which `"_all_"` stands for the rest. Without it each field has its
                `__gt_origin__`, or zeros.
            domain: the size along I, J and K. Without it, it is as large as the fields allow.

        Raises:
            ArgumentError: if the arguments do not suit the stencil, before anything is written.
            DeviceError: if the device fails.
        """
        self._place(origin, domain).run(self._by_name(args, kwargs))

    def freeze(
        self, /, *args: Any, origin: Origin = None, domain: Domain = None, **kwargs: Any
    ) -> "FrozenStencil":
        """Checks the arguments and compiles for them once, for calls that do neither.

        It takes what a call takes and raises what a call raises, but scalars can be left for later.
        """
        return FrozenStencil(self._place(origin, domain), self._by_name(args, kwargs))

    def _by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        if not args:
            return kwargs
        if len(args) > len(self._parameters):
            count = len(self._parameters)
            raise ArgumentError(f"`{self.name}` takes {count} arguments, not {len(args)}")
        arguments = dict(zip(self._parameters, args, strict=False))
        if twice := arguments.keys() & kwargs.keys():
            raise ArgumentError(f"`{self.name}` is given `{min(twice)}` twice")
        return arguments | kwargs

    def _place(self, origin: Origin, domain: Domain) -> Placement:
        key = (tuple(origin.items()) if isinstance(origin, dict) else origin, domain)
        try:
            return self._placements[key]
        except KeyError:
            if len(self._placements) >= 64:
                self._placements.clear()
            placement = self._placements[key] = self._placed(origin, domain)
            return placement
        except TypeError:  # Lists and arrays are no keys.
            return self._placed(origin, domain)

    def _placed(self, origin: Origin, domain: Domain) -> Placement:
        return Placement(self, origins_of(self._fields, origin), triple("the domain", domain))

    def __str__(self) -> str:
        return str(self._native)

    def __repr__(self) -> str:
        return f"<gridwind.Stencil {self.name}({', '.join(self._parameters)})>"


class FrozenStencil:
    """A stencil with its domain, origins and fields settled, made by `Stencil.freeze`.

    It keeps its fields alive. Those on the host are copied in and out by every call.
    """

    def __init__(self, placement: Placement, arguments: dict[str, Any]) -> None:
        stencil = placement.stencil
        #: The frozen call, if it works on the user's own storages.
        self._native = placement.direct and placement.direct.freeze(arguments)
        frozen, origins = self._native, dict(placement.origins)
        if frozen is None:
            staging, call = placement.stage(arguments)
            frozen, origins = call.freeze(staging.arguments), staging.given_origins
            assert frozen is not None
        for name, value in arguments.items():
            if isinstance(value, Storage):
                origins.setdefault(name, value._origin)
        self._domain = frozen.domain
        self._placement = Placement(stencil, origins, self._domain)
        self._arguments = arguments

    @property
    def domain(self) -> tuple[int, int, int]:
        """The size of the domain along I, J and K, given or deduced."""
        return self._domain

    def __call__(self, /, **replacements: Any) -> None:
        """Runs the stencil, with `replacements` for some of its scalars and fields in this call.

        A storage must be like the one that it replaces, as those of `storage.empty_like` are.

        Raises:
            ArgumentError: if a scalar is missing or a replacement does not suit.
            DeviceError: if the device fails.
        """
        if self._native is None or not self._native.run(replacements):
            self._placement.run(self._arguments | replacements)

    def __repr__(self) -> str:
        return f"<gridwind.FrozenStencil {self._placement.stencil.name} on {self._domain}>"


def own_stencil(value: object) -> Stencil | None:
    """`value` if it is a stencil, or the one behind a GT4Py stencil of the backend "gridwind"."""
    stencil = getattr(type(value), "_gridwind_", value)
    return stencil if isinstance(stencil, Stencil) else None


Stencil.__module__ = FrozenStencil.__module__ = "gridwind"
