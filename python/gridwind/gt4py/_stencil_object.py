"""GT4Py's stencil objects, with a call path that leaves device storages where they are."""

import dataclasses
import enum
import functools
import inspect
import numbers
import operator
import pickle
import time
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from gt4py.cartesian.definitions import FieldInfo
from gt4py.cartesian.stencil_object import ArgsInfo, FrozenStencil, StencilObject

from .. import _native
from .._buffer import Storage
from .._device import device, synchronize
from .._dimensions import axis_name
from .._host import ArrayField
from .._numbers import require_numbers
from .._source import Source, new_module_name
from .._staging import as_field
from .._stencil import Placement, Stencil, Tuning
from ..array import Array
from ._labels import warn_of_other_order

_CACHED_CALLS = 256
_Field = Storage | Array | ArrayField


class GridwindStencilObject(StencilObject):
    """The base of the classes that the backend generates.

    GT4Py deduces and validates origins and domains as for its own backends. Whatever it lets pass,
    in frozen calls and with `validate_args=False` too, gridwind checks the types and bounds of each
    new kind of call once.
    """

    _gridwind_name_: ClassVar[str]
    #: The stencil, if GT4Py's front end has lowered it.
    _gridwind_source_: ClassVar[str]
    #: The same with the places of its statements, if those are known.
    _gridwind_compiled_: ClassVar[str]
    _gridwind_options_: ClassVar[dict[str, Any]] = {}
    _gridwind_device_: ClassVar[str | None] = None
    _gridwind_waits_: ClassVar[bool] = True
    _gridwind_: ClassVar[Stencil]
    #: The text of the generated module, if that has no file.
    _gridwind_module_: ClassVar[str | None] = None
    _gt_field_info_: ClassVar[dict[str, FieldInfo]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_gridwind_source_" in vars(cls):
            cls._compile(cls._gridwind_source_)

    @classmethod
    def _compile(cls, source: str) -> None:
        """Makes the stencil from what GT4Py's front end has lowered, unless it is made from that."""
        if vars(cls).get("_gridwind_compiled_") != source:
            name = cls._gridwind_name_
            module = (new_module_name(), f"<{name}, as lowered by GT4Py>", source)
            cls._adopt(Stencil(Source(name=name, modules=[module]), cls._gridwind_options_))
            cls._gridwind_compiled_ = source

    @classmethod
    def _adopt(cls, stencil: Stencil) -> None:
        cls._gridwind_ = stencil
        stencil._default_device = functools.partial(device, cls._gridwind_device_)
        # Single precision changes the types that GT4Py's checks must demand.
        cls._gt_field_info_ = {
            field: dataclasses.replace(info, dtype=stencil.fields[field].dtype)
            for field, info in cls._gt_field_info_.items()
        }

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
        fields = {name: self._as_field(name, value) for name, value in field_args.items()}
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

    def _as_field(self, name: str, value: Any) -> _Field | None:
        if value is None or isinstance(value, _Field):
            return value
        parameter = self._gridwind_.fields[name]
        is_used = parameter.read or parameter.written
        if not is_used and isinstance(value, numbers.Number | np.bool_):
            return None
        field = as_field(parameter, value)
        if isinstance(field, ArrayField) and is_used:
            warn_of_other_order(name, field)
        return field

    def _resolve(
        self,
        fields: Mapping[str, _Field | None],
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
            for name, value in scalars.items():
                if self.parameter_info[name].access:
                    require_numbers(f"`{name}`", value)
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
        placement = self._placement(domain, origin)
        if placement.direct is None or not placement.direct.run(arguments):
            fields = {
                name: self._as_field(name, arguments[name])
                for name, field in self._gridwind_.fields.items()
                if field.read or field.written
            }
            placement.run_staged(arguments | fields)
        if exec_info is not None and self._gridwind_waits_:
            synchronize()  # Or the times would be those of recording the work.

    def freeze(
        self, *, origin: dict[str, tuple[int, ...]], domain: tuple[int, ...]
    ) -> FrozenStencil:
        """As GT4Py's: the stencil with fixed origins and domain, to be called with keywords."""
        return _FrozenStencil(self, origin, domain)

    def tune(self, /, *args: Any, **kwargs: Any) -> Tuning:
        """As `gridwind.Stencil.tune`, on the domain that GT4Py gives a call with these arguments."""
        call = inspect.signature(self).bind(*args, **kwargs)
        call.apply_defaults()
        given = call.arguments
        fields = {name: self._as_field(name, given[name]) for name in self.field_info}
        scalars = {name: given[name] for name in self.parameter_info}
        domain, origin = self._resolve(
            fields, scalars, given["domain"], given["origin"], given["validate_args"]
        )
        return self._placement(domain, origin).tune(fields | scalars)

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # No other process could import the class, so the pickle holds the module that defines it.
        file = type(self).run.__code__.co_filename
        text = self._gridwind_module_ or Path(file).read_text(encoding="utf-8")
        own = None if hasattr(self, "_gridwind_source_") else pickle.dumps(self._gridwind_)
        return _restored, (file, text, type(self).__name__, self._gt_id_, own)


def class_in(
    file: str, text: str, name: str, gt_id: str, stencil: Stencil | None
) -> type[GridwindStencilObject]:
    """Runs a generated module. Its class gets `stencil`, unless it has a source of its own."""
    module: dict[str, Any] = {"__name__": Path(file).stem}
    exec(compile(text, file, "exec"), module)  # noqa: S102
    generated = module[name]
    generated._gridwind_module_, generated._gt_id_, generated.definition_func = text, gt_id, None
    if stencil is not None:
        generated._adopt(stencil)
    made: type[GridwindStencilObject] = generated
    return made


# A worker gets the same stencil with each task, and should compile its shaders once.
@functools.lru_cache(maxsize=1024)
def _restored(
    file: str, text: str, name: str, gt_id: str, own: bytes | None = None
) -> GridwindStencilObject:
    return class_in(file, text, name, gt_id, pickle.loads(own) if own else None)()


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


def _kind(field: _Field | None) -> Hashable:
    """All of a field that decides how a call resolves, and whether it is valid."""
    if isinstance(field, Storage):
        return field._shape, field._dtype, field._axes, field._origin
    if isinstance(field, Array):
        return field.shape, field.dtype
    return field and (field.array.shape, field.array.dtype, field.axes, field.origin)


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return tuple((name, _hashable(index)) for name, index in value.items())
    return tuple(value) if isinstance(value, list | np.ndarray) else value


def _info(field: _Field) -> ArgsInfo:
    """What GT4Py's checks look at."""
    if isinstance(field, Array):
        return ArgsInfo("cpu", _stand_in(field.dtype, field.shape), field, None, None)
    if isinstance(field, ArrayField):
        names, array = tuple(map(axis_name, field.axes)) if field.named else None, field.array
        array = _stand_in(array.dtype, array.shape) if field.is_on_device else array
        return ArgsInfo("cpu", array, field.source, field.origin, names)
    axes, shape = zip(*sorted(zip(field._axes, field.shape, strict=True)), strict=True)
    names = tuple(map(axis_name, axes))
    return ArgsInfo("cpu", _stand_in(field.dtype, shape), field, field.__gt_origin__, names)


def _stand_in(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
    return np.broadcast_to(dtype.type(0), shape)
