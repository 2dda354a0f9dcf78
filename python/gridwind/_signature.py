"""What a stencil takes, and the origins and domain of a call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._dimensions import DATA, integers
from ._errors import ArgumentError

Origin: TypeAlias = Sequence[int] | Mapping[str, Sequence[int]] | None
Domain: TypeAlias = Sequence[int] | None
#: By field, one number for each of I, J and K that it has.
Origins: TypeAlias = dict[str, tuple[int, ...]]


@dataclass(frozen=True, kw_only=True)
class FieldInfo:
    """A field that a stencil takes."""

    name: str
    dtype: np.dtype[Any]
    #: Those of I, J and K that it has, such as `"IJ"`.
    axes: str
    data_shape: tuple[int, ...]
    #: For each of `axes`, the points that it needs before the domain and after it.
    halo: tuple[tuple[int, int], ...]
    read: bool
    written: bool

    @cached_property
    def _axes(self) -> tuple[int, ...]:
        return (*map("IJK".index, self.axes), *range(DATA, DATA + len(self.data_shape)))

    def _spatial(self, origin: Sequence[int]) -> tuple[int, ...]:
        """`origin` without the zeros that GT4Py adds for data dimensions."""
        numbers, count = integers(f"the origin of `{self.name}`", origin), len(self.axes)
        if len(numbers) not in (count, len(self._axes)) or any(numbers[count:]):
            raise ArgumentError(
                f"the origin of `{self.name}` needs one number for each of its axes "
                f"({', '.join(self.axes)}), but it is {numbers}"
            )
        return numbers[:count]


FieldInfo.__module__ = "gridwind"


def fields_of(stencil: _native.Stencil) -> dict[str, FieldInfo]:
    return {
        name: FieldInfo(
            name=name,
            dtype=np.dtype(dtype),
            axes=axes,
            data_shape=tuple(data_shape),
            halo=tuple((before, after) for before, after in halo),
            read=read,
            written=written,
        )
        for name, dtype, axes, data_shape, halo, read, written in stencil.fields
    }


def origins_of(fields: Mapping[str, FieldInfo], origin: Origin) -> Origins:
    """The origins that a call gives to the fields that are used."""
    if origin is None:
        return {}
    given = dict(origin) if isinstance(origin, Mapping) else {"_all_": origin}
    common = given.pop("_all_", None)
    if unknown := [name for name in given if name not in fields]:
        raise ArgumentError(
            f"there is an origin for `{unknown[0]}`, which is no field of the stencil"
        )
    if common is not None and len(common := integers("the origin", common)) != 3:
        raise ArgumentError(f"the origin needs a number for each of I, J and K, but it is {common}")
    origins = {}
    for name, field in fields.items():
        if not (field.read or field.written):
            continue
        if name in given:
            origins[name] = field._spatial(given[name])
        elif common is not None:
            origins[name] = tuple(common[axis] for axis in field._axes if axis < DATA)
    return origins
