"""GT4Py's stencil objects, with a call path that leaves device storages where they are."""

import enum
import operator
import time
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

import numpy as np
from gt4py.cartesian.stencil_object import ArgsInfo, FrozenStencil, StencilObject

from .. import _native
from .._buffer import Storage
from .._device import synchronize
from .._dimensions import axis_name
from .._host import HostField
from .._staging import as_field
from .._stencil import Modules, Placement, Stencil

_CACHED_CALLS = 256


class GridwindStencilObject(StencilObject):
    """The base of the classes that the backend generates.

    GT4Py deduces and validates origins and domains as for its own backends. Whatever it lets pass,
    in frozen calls and with `validate_args=False` too, gridwind checks the types and bounds of each
    new kind of call once.
    """

    _gridwind_name_: ClassVar[str]
    #: The stencil as GT4Py's front end has lowered it.
    _gridwind_source_: ClassVar[str]
    _gridwind_: ClassVar[Stencil]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_gridwind_source_" in vars(cls):
            name, root = cls._gridwind_name_, Modules.new_name()
            texts = {root: (f"<{name}, as lowered by GT4Py>", cls._gridwind_source_)}
            cls._gridwind_ = Modules(root, name, texts).compile()

    def _call_run(
        self,
        field_args: dict[str, Any],
        parameter_args: dict[str, Any],
        domain: Any,
        origin: Any,
        *,
        validate_args: bool = True,
        exec_info: dict[str, Any] | None = None,
    ) -> None:
        if exec_info is not None:
            exec_info["call_run_start_time"] = time.perf_counter()
        known = self._gridwind_.fields
        fields = {
            name: None if value is None else as_field(known[name], value)
            for name, value in field_args.items()
        }
        kinds = tuple(map(_kind, fields.values()))
        key: Any = (kinds, _hashable(domain), _hashable(origin), validate_args)
        resolved = self._domain_origin_cache.get(key)
        if resolved is None:
            resolved = self._resolve(fields, parameter_args, domain, origin, validate_args)
            if len(self._domain_origin_cache) >= _CACHED_CALLS:
                self._domain_origin_cache.clear()
            self._domain_origin_cache[key] = resolved
        self.run(*resolved, exec_info, **fields, **parameter_args)
        if exec_info is not None:
            exec_info["call_run_end_time"] = time.perf_counter()

    def _resolve(
        self,
        fields: Mapping[str, Storage | HostField | None],
        scalars: dict[str, Any],
        domain: Any,
        origin: Any,
        validate: bool,
    ) -> tuple[Any, Any]:
        infos = {name: None if value is None else _info(value) for name, value in fields.items()}
        origin = self._normalize_origins(infos, self.field_info, origin)
        if domain is None:
            domain = self._get_max_domain(infos, self.domain_info, self.field_info, origin)
        if validate:
            plain = {
                name: self.parameter_info[name].dtype.type(value)
                for name, value in scalars.items()
                if isinstance(value, enum.IntEnum)
            }
            self._validate_args(infos, scalars | plain, domain, origin)
        # The caller may change lists after the call.
        domain = domain if isinstance(domain, tuple) else tuple(domain)
        return domain, {name: tuple(index) for name, index in origin.items()}

    def _placement(self, domain: Any, origin: Mapping[str, Any]) -> Placement:
        stencil = self._gridwind_
        # GT4Py ignores origins for fields that the stencil does not have.
        return stencil._place({name: origin[name] for name in stencil.fields}, domain)

    def _launch(
        self,
        domain: Any,
        origin: Mapping[str, Any],
        exec_info: dict[str, Any] | None,
        arguments: dict[str, Any],
    ) -> None:
        """The body of the generated `run`."""
        self._placement(domain, origin).run(arguments)
        if exec_info is not None:
            synchronize()  # Or the times would be those of recording the work.

    def freeze(
        self, *, origin: dict[str, tuple[int, ...]], domain: tuple[int, ...]
    ) -> FrozenStencil:
        """As GT4Py's: the stencil with fixed origins and domain, to be called with keywords."""
        return _FrozenStencil(self, origin, domain)


class _FrozenStencil(FrozenStencil):
    def __post_init__(self) -> None:
        stencil = self.stencil_object
        assert isinstance(stencil, GridwindStencilObject)
        # GT4Py's own fills `exec_info`, ignores further keywords, and ends in `_launch`.
        plain = FrozenStencil(stencil, self.origin, self.domain)
        direct = stencil._placement(self.domain, self.origin).direct
        vars(self)["_call"] = _native.Shortcut(direct, plain) if direct else plain

    # As a property, so that a call gets to the extension module without a Python frame.
    __call__ = property(operator.attrgetter("_call"))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.stencil_object, self.origin, self.domain)


def _kind(field: Storage | HostField | None) -> Hashable:
    """All of a field that decides how a call resolves, and whether it is valid."""
    if isinstance(field, Storage):
        return field._shape, field._dtype, field._axes, field._origin
    return field and (field.array.shape, field.array.dtype, field.axes, field.origin)


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return tuple((name, _hashable(index)) for name, index in value.items())
    return tuple(value) if isinstance(value, list | np.ndarray) else value


def _info(field: Storage | HostField) -> ArgsInfo:
    """What GT4Py's checks look at."""
    if isinstance(field, HostField):
        names = tuple(map(axis_name, field.axes)) if field.named else None
        return ArgsInfo("cpu", field.array, field.source, field.origin, names)
    axes, shape = zip(*sorted(zip(field._axes, field.shape, strict=True)), strict=True)
    stand_in = np.broadcast_to(field.dtype.type(0), shape)
    return ArgsInfo("cpu", stand_in, field, field.__gt_origin__, tuple(map(axis_name, axes)))
