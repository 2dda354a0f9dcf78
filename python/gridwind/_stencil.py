"""Calling stencils."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from . import _native
from ._buffer import Storage
from ._device import device
from ._dimensions import triple
from ._errors import ArgumentError
from ._fork import unpickled
from ._signature import Domain, FieldInfo, Origin, Origins, fields_of, origins_of
from ._source import Source
from ._staging import Staging

#: What a stencil has from the function that defines it.
_LABELS = ("__module__", "__name__", "__qualname__", "__doc__")


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """What `Stencil.tune` has found."""

    #: The strategy that calls now take, numbered as for the option `strategy`.
    strategy: int
    #: The seconds per call of each strategy that gave code of its own. It is empty if the
    #: winner was remembered, if the option `strategy` is set, and on the reference device.
    times: Mapping[int, float]


class Placement:
    """A stencil with the origins and the domain of a call, for any fields."""

    def __init__(self, stencil: "Stencil", origins: Origins, domain: tuple[int, ...] | None):
        self.stencil, self.origins, self.domain = stencil, origins, domain
        #: The call on fields where they are, unless an origin is negative.
        self.direct: _native.Call | None = None
        if all(index >= 0 for origin in origins.values() for index in origin):
            self.direct = _native.Call(stencil._native, origins, domain, stencil._default_device)

    def run(self, arguments: dict[str, Any]) -> None:
        if self.direct is None or not self.direct.run(arguments):
            self.run_staged(arguments)

    def run_staged(self, arguments: dict[str, Any]) -> None:
        staging, call = self.stage(arguments)
        call.run(staging.arguments)
        staging.download()

    def tune(self, arguments: dict[str, Any]) -> Tuning:
        found = self.direct.tune(arguments) if self.direct else None
        if found is None:
            # Tuning works on copies of what is written, which only storages can give.
            staging, call = self.stage(arguments, in_place=False)
            found = call.tune(staging.arguments)
            assert found is not None
        return Tuning(strategy=found[0], times=dict(found[1]))

    def stage(
        self, arguments: dict[str, Any], in_place: bool = True
    ) -> tuple[Staging, _native.Call]:
        native, default = self.stencil._native, self.stencil._default_device
        borrower = native if in_place else None
        staging = Staging(
            self.stencil.fields, arguments, self.origins, self.domain, borrower, default
        )
        return staging, _native.Call(native, staging.origins, self.domain, default)

    def __reduce__(self) -> tuple[Any, ...]:
        return Placement, (self.stencil, self.origins, self.domain)


class Stencil:
    """A compiled stencil, made by `gridwind.stencil` or `gridwind.load`.

    It runs on the device of its storages, or on the default device if all fields are on the host.
    `str` gives it as GTScript, with every function inlined and every conversion spelled out.
    Its pickle holds its source and options as they were when it was compiled.
    """

    def __init__(self, source: Source, options: dict[str, Any]) -> None:
        self._source, self._options = source, options
        self._native = native = _native.Stencil(source, options)
        self._parameters = native.parameters
        self._fields = MappingProxyType(fields_of(native))
        self._placements: dict[object, Placement] = {}
        self._default_device: Callable[[], _native.Device] = device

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

    def tune(
        self, /, *args: Any, origin: Origin = None, domain: Domain = None, **kwargs: Any
    ) -> Tuning:
        """Times a few strategies on this call, and keeps the fastest. No field changes.

        It takes what a call takes and raises what a call raises. Calls on the same domain and
        device then use the winner, in later processes too, unless they were frozen before. Nothing
        is timed if a winner is remembered already, or if the option `strategy` is set.
        """
        return self._place(origin, domain).tune(self._by_name(args, kwargs))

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

    def __getstate__(self) -> dict[str, Any]:
        return {
            "source": vars(self._source) | {"record": self._native.record},
            "options": self._options,
            "labels": {name: value for name, value in vars(self).items() if name in _LABELS},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Stencil.__init__(self, Source(**state["source"]), state["options"])
        vars(self).update(state["labels"])

    # Like a function it never changes, and a copy would have to compile its shaders again.
    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __str__(self) -> str:
        return str(self._native)

    def __repr__(self) -> str:
        return f"<gridwind.Stencil {self.name}({', '.join(self._parameters)})>"


class FrozenStencil:
    """A stencil with its domain, origins and fields settled, made by `Stencil.freeze`.

    It keeps its fields alive. Those on the host are copied in and out by every call, unless the
    device can use them where they are.
    A pickle or a deep copy has copies of them.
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
        self._given, self._arguments = placement, arguments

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

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickled, (FrozenStencil, self._given, self._arguments)

    def __repr__(self) -> str:
        return f"<gridwind.FrozenStencil {self._placement.stencil.name} on {self._domain}>"


def own_stencil(value: object) -> Stencil | None:
    """`value` if it is a stencil, or the one behind a GT4Py stencil of the backend "gridwind"."""
    stencil = getattr(type(value), "_gridwind_", value)
    return stencil if isinstance(stencil, Stencil) else None


Stencil.__module__ = FrozenStencil.__module__ = Tuning.__module__ = "gridwind"
