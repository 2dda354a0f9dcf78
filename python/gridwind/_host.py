"""Arrays other than storages, and what they say of their dimensions and origin."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._dimensions import axes_of, integers
from ._errors import ArgumentError
from ._notices import warn
from ._numbers import holds_masked
from .array._array import Array
from .array._convert import on_device


def as_array(value: Any) -> NDArray[Any]:
    """`value` as a NumPy array, with its mask, and with its memory where that is possible."""
    value = getattr(value, "ndarray", value)  # A field of `gt4py.next`.
    if hasattr(value, "__array_interface__") or not hasattr(value, "__dlpack__"):
        array: NDArray[Any] = np.asanyarray(value)
        return array
    array = np.from_dlpack(value)
    if array.flags.writeable or not _exports_unversioned(value):
        return array
    # NumPy takes unversioned DLPack for read-only, though only writeable memory may be exported so.
    interface = dict(array.__array_interface__, data=(array.ctypes.data, False))
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


def _exports_unversioned(value: Any) -> bool:
    if hasattr(value, "__array__"):  # Such as JAX's arrays, which are immutable all the same.
        return False
    try:
        value.__dlpack__()
    except BufferError:
        return False
    return True


def identifiers_of(value: Any) -> tuple[Hashable, ...] | None:
    """The dimensions that `__gt_dims__` or xarray's `dims` names."""
    if (named := getattr(value, "__gt_dims__", None)) is not None:
        return tuple(named)
    dims = getattr(value, "dims", None)
    if not isinstance(dims, tuple) or all(re.fullmatch(r"dim_\d+", str(dim)) for dim in dims):
        return None
    return dims


@dataclass
class ArrayField:
    """An argument that is no storage. It is on the host, or an array on a device."""

    source: Any
    #: A view of it, with the dimensions in the order I, J, K, data.
    array: Any
    axes: tuple[int, ...]
    #: The axis of each dimension that it names.
    named: dict[Hashable, int]
    origin: tuple[int, ...] | None

    @property
    def is_on_device(self) -> bool:
        return isinstance(self.array, Array)

    def is_writeable(self) -> bool:
        """Whether a write to `array` reaches the source."""
        if self.array.size == 0:
            return True
        return self.array.flags.writeable and (
            isinstance(self.source, np.ndarray)
            or np.may_share_memory(self.array, as_array(self.source))
        )


def _on_host(name: str, value: Any, is_read: bool) -> NDArray[Any]:
    array = as_array(value)
    # An array made of a list has lost the masks of its items.
    if is_read and holds_masked(value if isinstance(value, list | tuple) else array):
        warn(
            f"the stencil computes with the numbers under the mask of `{name}`; pass its "
            "`.filled(np.nan)`, or its `.data` if they do no harm"
        )
    array = np.asarray(array)
    if array.dtype == object or (array.ndim == 0 and not isinstance(value, np.ndarray)):
        raise ArgumentError(f"the field `{name}` must be an array, not {type(value).__name__}")
    return array


def array_field(name: str, value: Any, expected: Sequence[int], is_read: bool) -> ArrayField:
    """`value` as the field `name`, whose annotation has the axes `expected`."""
    if isinstance(value, ArrayField):
        return value
    held = on_device(value)
    array = _on_host(name, value, is_read) if held is None else held
    identifiers = identifiers_of(value)
    origin = getattr(value, "__gt_origin__", None)
    origin = None if origin is None else integers(f"`__gt_origin__` of `{name}`", origin)
    if identifiers is None:
        axes = expected if array.ndim == len(expected) else range(array.ndim)
        return ArrayField(value, array, tuple(axes), {}, origin)
    if len(identifiers) != array.ndim:
        raise ArgumentError(
            f"`{name}` has the shape {array.shape} but the dimensions {identifiers}"
        )
    axes = axes_of(identifiers, expected)
    named = dict(zip(identifiers, axes, strict=True))
    return ArrayField(value, array.transpose(np.argsort(axes)), tuple(sorted(axes)), named, origin)
