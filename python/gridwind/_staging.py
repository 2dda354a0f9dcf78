"""Copies of the fields that a call cannot use where they are.

Those are arrays on the host, unless the device is `cpu` and they suit it, and storages with a
negative origin, which the library does not have.
"""

import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._buffer import Storage
from ._dimensions import K, axis_name
from ._errors import ArgumentError
from ._host import ArrayField, array_field
from ._names import check_names
from ._native import Buffer, Device, Stencil
from ._overlap import groups, upload_together
from ._signature import FieldInfo, Origins
from ._spelling import ELEMENTS
from .array._convert import device_among


@dataclass
class _Copy:
    """One array, however many parameters it is passed for."""

    host: ArrayField
    parameters: list[FieldInfo] = field(default_factory=list)
    #: The elements added before each dimension, so that no origin is negative.
    padding: list[int] = field(default_factory=list)
    #: What was uploaded, if it has levels beyond the domain and is written.
    uploaded: NDArray[Any] | None = None
    #: On the device, with the dimensions in `order`.
    staged: Any = None

    @property
    def written(self) -> bool:
        return any(parameter.written for parameter in self.parameters)

    @property
    def order(self) -> list[int]:
        """The dimensions as they lie in memory, so that what comes back needs no transposing."""
        strides = self.host.array.strides
        return sorted(range(len(strides)), key=lambda dimension: -abs(strides[dimension]))


class Staging:
    """Uploads the fields of one call. `arguments` and `origins` are then those for the library."""

    def __init__(
        self,
        fields: Mapping[str, FieldInfo],
        arguments: Mapping[str, Any],
        origins: Origins,
        domain: tuple[int, ...] | None,
        borrower: Stencil | None,
        default: Callable[[], Device],
    ) -> None:
        """With a `borrower`, the arrays that it can use in place are not copied."""
        self._domain = domain
        self.arguments, self.origins = dict(arguments), dict(origins)
        used = [f for f in fields.values() if (f.read or f.written) and f.name in arguments]
        values = {f.name: as_field(f, arguments[f.name]) for f in used}
        for parameter in used:
            self.origins.setdefault(parameter.name, _own_origin(parameter, values[parameter.name]))
        #: Before any padding.
        self.given_origins = dict(self.origins)
        check_names(values)

        copies: dict[Hashable, _Copy] = {}
        shifted = {id(values[f.name]) for f in used if min(self.origins[f.name], default=0) < 0}
        for parameter in used:
            value = values[parameter.name]
            if isinstance(value, ArrayField) and value.is_on_device:
                self.arguments[parameter.name] = _in_place(parameter, value, id(value) in shifted)
            elif isinstance(value, ArrayField) or id(value) in shifted:
                key = _identity(value)
                if key not in copies:
                    copies[key] = _Copy(_on_host(value))
                copies[key].parameters.append(parameter)
        _check_writes(list(copies.values()))

        found = device_among(v.array if isinstance(v, ArrayField) else v for v in values.values())
        self._copies: list[_Copy] = []
        for copy in copies.values():
            copy.padding = self._padding(copy)
        for group in groups(list(copies.values()), lambda it: (it.host.array, it.written)):
            device = found or default()
            if len(group) > 1:
                buffers = self._upload_together(group, device)
            else:
                lent = _lent(group[0], borrower, device)
                buffers = [self._upload(group[0], device) if lent is None else lent]
            for copy, buffer in zip(group, buffers, strict=True):
                self.arguments.update((parameter.name, buffer) for parameter in copy.parameters)

    def _note_upload(self, copy: _Copy) -> None:
        array = copy.host.array
        levels = array.shape[copy.host.axes.index(K)] if K in copy.host.axes else 0
        if copy.written and self._domain is not None and self._domain[K] < levels:
            copy.uploaded = array.astype(array.dtype.newbyteorder("="))
        self._copies.append(copy)

    def _upload_together(self, group: list[_Copy], device: Device) -> list[Any]:
        """Views of the same memory become such on the device, where calls know their overlaps."""
        is_plain = all(
            not any(copy.padding) and all(copy.host.axes == it._axes for it in copy.parameters)
            for copy in group
        )
        views = upload_together([it.host.array for it in group], device) if is_plain else None
        if views is None:
            one, other, *_ = (copy.parameters[0].name for copy in group)
            raise ArgumentError(
                f"`{one}` and `{other}` are different views of the same elements, the stencil "
                "writes them, and their types, strides or origins keep them from sharing a copy; "
                "pass the whole array for both, with an origin for each"
            )
        for copy, view in zip(group, views, strict=True):
            copy.staged = view.transpose(copy.order)
            self._note_upload(copy)
        return views

    def _upload(self, copy: _Copy, device: Device) -> Storage:
        self._note_upload(copy)
        array, order = copy.host.array if copy.uploaded is None else copy.uploaded, copy.order
        if any(copy.padding):
            # A variable offset that leaves the array reads its edge.
            array = np.pad(array, [(before, 0) for before in copy.padding], mode="edge")
            for parameter in copy.parameters:
                origin = zip(self.origins[parameter.name], copy.padding, strict=False)
                self.origins[parameter.name] = tuple(index + before for index, before in origin)
        if array.dtype.name not in ELEMENTS:
            parameter = copy.parameters[0]
            raise ArgumentError(
                f"`{parameter.name}` must hold {parameter.dtype}, but it holds {array.dtype}"
            )
        array, axes = array.transpose(order), [copy.host.axes[dimension] for dimension in order]
        names, start = [axis_name(axis) for axis in axes], (0,) * array.ndim
        storage = copy.staged = Storage(device, array.dtype, array.shape, names, axes, start)
        # Also what is only written: the stencil may leave any point as it is.
        storage[...] = array
        return storage

    def _padding(self, copy: _Copy) -> list[int]:
        padding = [0] * copy.host.array.ndim
        for parameter in copy.parameters:
            name, origin = parameter.name, self.origins[parameter.name]
            for dimension, index in enumerate(origin):
                before = parameter.halo[dimension][0]
                if index >= 0:
                    continue
                if index < before or copy.host.axes != parameter._axes:
                    raise ArgumentError(
                        f"`{name}` with the origin {origin} is accessed before its first element; "
                        f"its halos along {parameter.axes} are {parameter.halo}"
                    )
                padding[dimension] = max(padding[dimension], -index)
        return padding

    def download(self) -> None:
        """Copies back what the call may have written."""
        for copy in self._copies:
            host, order = copy.host, copy.order
            for parameter in (p for p in copy.parameters if p.written):
                starts, stops = list(copy.padding), [sys.maxsize] * len(order)
                # Writes have no horizontal offset, and another thread may own the other columns.
                if (domain := self._domain) is not None:
                    for axis, origin in enumerate(self.origins[parameter.name][:K]):
                        starts[axis], stops[axis] = max(starts[axis], origin), origin + domain[axis]
                box = tuple(slice(starts[at], stops[at]) for at in order)
                part = np.asarray(copy.staged[box]).transpose(np.argsort(order))
                firsts = np.subtract(starts, copy.padding)
                place = tuple(map(slice, firsts, firsts + part.shape))
                if copy.uploaded is None:
                    host.array[place] = part
                else:
                    # It may own other levels too, but a write with an offset can reach any.
                    bits = f"u{part.itemsize}"
                    changed = part.view(bits) != copy.uploaded[place].view(bits)
                    np.copyto(host.array[place], part, where=changed)
            if copy.written and isinstance(host.source, Storage):
                host.source[...] = host.array.transpose(np.argsort(np.argsort(host.source._axes)))


def _in_place(parameter: FieldInfo, field: ArrayField, is_shifted: bool) -> Any:
    """The array of a field that is on a device."""
    if is_shifted:
        raise ArgumentError(
            f"`{parameter.name}` is a device array, whose origin cannot be negative"
        )
    if field.named and field.axes != parameter._axes:
        raise ArgumentError(
            f"`{parameter.name}` is a field along {parameter.axes}, "
            f"but it has the dimensions {tuple(field.named)}"
        )
    return field.array


def _lent(copy: _Copy, borrower: Stencil | None, device: Device) -> Buffer | None:
    parameter = max(copy.parameters, key=lambda parameter: parameter.written)
    if borrower is None or any(copy.padding) or copy.host.axes != parameter._axes:
        return None
    return borrower.lend(parameter.name, copy.host.array, device)


def as_field(parameter: FieldInfo, value: Any) -> Storage | ArrayField:
    if isinstance(value, Storage):
        return value
    return array_field(parameter.name, value, parameter._axes, parameter.read)


def _own_origin(parameter: FieldInfo, value: Storage | ArrayField) -> tuple[int, ...]:
    axes, origin = (
        (value._axes, value._origin) if isinstance(value, Storage) else (value.axes, value.origin)
    )
    # The library explains dimensions that do not match.
    if origin is None or tuple(sorted(axes)) != parameter._axes:
        return (0,) * len(parameter.axes)
    return parameter._spatial(origin)


def _identity(value: Storage | ArrayField) -> Hashable:
    if isinstance(value, Storage):
        return id(value)
    array = value.array
    return (array.ctypes.data, array.shape, array.strides, array.dtype, value.axes)


def _on_host(value: Storage | ArrayField) -> ArrayField:
    if isinstance(value, ArrayField):
        return value
    array = np.array(value).transpose(np.argsort(value._axes))
    return ArrayField(value, array, tuple(sorted(value._axes)), {}, None)


def _check_writes(copies: list[_Copy]) -> None:
    for copy in copies:
        source = copy.host.source
        if copy.written and not isinstance(source, Storage) and not copy.host.is_writeable():
            name = next(parameter.name for parameter in copy.parameters if parameter.written)
            raise ArgumentError(
                f"the stencil writes `{name}`, but this {type(source).__name__} is read-only "
                "or gives only copies of its elements"
            )
