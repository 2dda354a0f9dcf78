"""The class of device storages."""

import functools
import math
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._device import device, name_of
from ._dimensions import DATA
from ._errors import ArgumentError, OutOfMemoryError
from ._fork import unpickled
from ._native import Buffer, Device
from ._numbers import as_numbers
from ._routines import Halo, PendingStatistics, Statistics
from .array._array import Array
from .array._convert import as_tuple, asarray, device_among


def _in_place(apply: Callable[[Array, Any], Any]) -> Callable[["Storage", Any], "Storage"]:
    def method(self: "Storage", other: Any) -> "Storage":
        # Anything that NumPy takes for an array will do.
        held = other if isinstance(other, int | float) else self._held(other)
        apply(self.view, as_numbers("a storage", other) if held is None else held)
        return self

    return method


class Storage(Buffer):
    """A field that stays on its device. The functions of `gridwind.storage` make them.

    Indexing reads and writes as in NumPy, except that a read gives a copy and never a view.
    `np.asarray` gives a read-only snapshot, which is downloaded again only after a write.
    Assignment and operators in place run on the device, and so does everything on `view`.
    """

    _device: Device
    _dtype: np.dtype[Any]
    _shape: tuple[int, ...]
    _dimensions: tuple[Hashable, ...]
    _axes: tuple[int, ...]
    _aligned_index: tuple[int, ...]
    _origin: tuple[int, ...]
    _snapshot: tuple[int, NDArray[Any]] | None

    def __new__(
        cls,
        device: Device,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        dimensions: Sequence[Hashable],
        axes: Sequence[int],
        aligned_index: tuple[int, ...],
    ) -> Self:
        by_axis = sorted(zip(axes, aligned_index, strict=True))
        origin = tuple(index for axis, index in by_axis if axis < DATA)
        self = super().__new__(cls, device, dtype, shape, axes, origin)
        self._device, self._dtype, self._shape = device, np.dtype(dtype.name), shape
        self._dimensions, self._axes = tuple(dimensions), tuple(axes)
        self._aligned_index, self._origin = aligned_index, origin
        self._snapshot = None
        return self

    @property
    def device(self) -> Device:
        """The device that holds it."""
        return self._device

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """Its size along each dimension, halos included."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of its dimensions."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of its elements."""
        return math.prod(self._shape)

    @property
    def __gt_dims__(self) -> tuple[Hashable, ...]:
        """The identifiers of its dimensions, in the order of the shape."""
        return self._dimensions

    @property
    def __gt_origin__(self) -> tuple[int, ...]:
        """Its aligned index in I, J, K order, and a zero for each data dimension."""
        return self._origin + (0,) * (self.ndim - len(self._origin))

    @functools.cached_property
    def view(self) -> Array:
        """An array of `gridwind.array` over the same memory."""
        array: Array = self._view()
        return array

    @property
    def interior(self) -> tuple[slice, ...]:
        """The index of all but the halo, which is as wide after the domain as before it."""
        places = zip(self._axes, self._aligned_index, self._shape, strict=True)
        return tuple(
            slice(at, size - at) if axis < DATA else slice(None) for axis, at, size in places
        )

    def fill_halo(self, halo: Halo) -> None:
        """Fills the halo from the domain, on the device. Nothing else is written.

        Raises:
            ArgumentError: if the domain does not fit, or neither it nor the origin leaves a halo.
        """
        self._fill_halo(halo)

    def statistics(self, index: Any = ...) -> Statistics:
        """Reduces all elements on the device, or those of an index of integers and slices."""
        return self.statistics_later(index).wait()

    def statistics_later(self, index: Any = ...) -> PendingStatistics:
        """Starts `statistics`. Later calls neither wait for the result nor change it."""
        reduction = self._reduce(index)
        if reduction is None:
            raise ArgumentError("a reduction takes an index of integers and slices")
        return PendingStatistics(reduction)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError(
                "a storage is on its device, so NumPy cannot have it without a copy"
            )
        array = self._current_snapshot()
        if array is None:
            version = self._version
            array = self.view.get()
            array.flags.writeable = False
            self._snapshot = (version, array)
        # Unlike its owner, a view cannot be made writeable again.
        return array.view().astype(dtype or self._dtype, copy=bool(copy))

    def _current_snapshot(self) -> NDArray[Any] | None:
        snapshot = self._snapshot
        if snapshot is not None and snapshot[0] == self._version:
            return snapshot[1]
        self._snapshot = None
        return None

    def __getitem__(self, index: Any) -> Any:
        part = self._select(index) if self._current_snapshot() is None else None
        if part is None:
            return self.__array__()[index].copy()
        # NumPy gives a scalar unless the index has `...`.
        is_element = not any(item is ... for item in as_tuple(index))
        return part.get()[()] if is_element else part.get()

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        if isinstance(value, Storage) and index is ... and self._is_like(value):
            self._copy_from(value)
            return
        items = index if isinstance(index, tuple) else (index,)
        index = tuple(np.asarray(item) if self._is_abroad(item) else item for item in items)
        value = self._suited(value)
        try:
            self.view[index] = value
        except OutOfMemoryError:
            # Arrays of indices reach only so far on a device.
            if isinstance(value, Array):
                raise
            array = self.__array__(copy=True)
            array[index] = value
            self.view[...] = array

    def _is_abroad(self, value: Any) -> bool:
        return isinstance(value, Storage) and value._device != self._device

    def _held(self, value: Any) -> Array | None:
        """`value` as an array, unless it comes through the host."""
        return None if self._is_abroad(value) or not device_among([value]) else asarray(value)

    def _suited(self, value: Any) -> Array | NDArray[Any]:
        """`value` for an assignment, unless a number would change past recognition."""
        held = self._held(value)
        if held is None:
            return as_numbers("a storage", value, self._dtype)
        if (held.dtype.kind, self._dtype.kind) != ("f", "i") or not held.size:
            return held
        # As on the host, a narrow integer keeps the low bits of a 32-bit one.
        wide = np.promote_types(self._dtype, np.int32)
        as_numbers("a storage", np.array([held.min().get(), held.max().get()]), wide)
        return held if wide == self._dtype else held.astype(wide)

    def fill(self, value: Any) -> None:
        """Sets every element, on the device."""
        self[...] = value

    def copy(self) -> "Storage":
        """A storage like it with the same elements, made on the device."""
        return self.astype(self._dtype)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> "Storage":
        """A storage like it with its elements converted as in an assignment, on the device."""
        if not copy and np.dtype(dtype) == self._dtype:
            return self
        layout = (self._dimensions, self._axes, self._aligned_index)
        made = Storage(self._device, np.dtype(dtype), self._shape, *layout)
        made[...] = self
        return made

    __iadd__, __isub__, __imul__ = map(_in_place, (operator.iadd, operator.isub, operator.imul))
    __itruediv__, __ifloordiv__ = map(_in_place, (operator.itruediv, operator.ifloordiv))
    __imod__, __ipow__ = map(_in_place, (operator.imod, operator.ipow))
    __iand__, __ior__, __ixor__ = map(_in_place, (operator.iand, operator.ior, operator.ixor))
    __ilshift__, __irshift__ = map(_in_place, (operator.ilshift, operator.irshift))

    def _is_like(self, other: "Storage") -> bool:
        parts = operator.attrgetter("_device", "_dtype", "_shape", "_axes", "_origin")
        return bool(parts(self) == parts(other))

    # Python's defaults for these would give an answer that says nothing of the elements.
    def __eq__(self, other: object) -> Any:
        return NotImplemented if isinstance(other, Array) else self.__array__() == other

    def __ne__(self, other: object) -> Any:
        return NotImplemented if isinstance(other, Array) else self.__array__() != other

    def __bool__(self) -> bool:
        return bool(self.__array__())

    __hash__ = object.__hash__

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a storage without dimensions has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.__array__())

    def __reduce__(self) -> tuple[Any, ...]:
        name = name_of(self._device)
        layout = (self._dimensions, self._axes, self._aligned_index)
        return unpickled, (_restored, name, self.__array__(), *layout)

    def __repr__(self) -> str:
        return (
            f"Storage(shape={self._shape}, dtype={self._dtype}, dimensions={self._dimensions}, "
            f"aligned_index={self._aligned_index}, device={self._device!r})"
        )


Storage.__module__ = "gridwind.storage"


def _restored(name: str, array: NDArray[Any], *layout: Any) -> Storage:
    storage = Storage(device(name), array.dtype, array.shape, *layout)
    storage[...] = array
    return storage
