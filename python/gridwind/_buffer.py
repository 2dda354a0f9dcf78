"""The class of device storages."""

import math
import operator
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._device import device, name_of
from ._dimensions import DATA
from ._errors import ArgumentError
from ._fork import unpickled
from ._native import Buffer, Device
from ._numbers import as_numbers
from ._routines import Halo, PendingStatistics, Statistics


class Storage(Buffer):
    """A field that stays on its device. The functions of `gridwind.storage` make them.

    Indexing reads and writes as in NumPy, except that a read gives a copy and never a view.
    `np.asarray` gives a read-only snapshot, which is downloaded again only after a write.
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
        self = super().__new__(cls, device, dtype.name, shape, axes, origin)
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
        picks = _picks(index, self._shape)
        if picks is None:
            raise ArgumentError("a reduction takes an index of integers and slices")
        return PendingStatistics(self._reduce(picks))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError(
                "a storage is on its device, so NumPy cannot have it without a copy"
            )
        array = self._current_snapshot()
        if array is None:
            version = self._version
            array = self._read(_whole(self._shape))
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
        picks = _picks(index, self._shape)
        if picks is None or self._current_snapshot() is not None:
            return self.__array__()[index].copy()
        return self._read(picks).reshape(self._shape_of(index))[()]

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        picks = _picks(index, self._shape)
        if picks is None:
            array = self.__array__(copy=True)
            array[index] = as_numbers("a storage", value, self._dtype)
            self[...] = array
            return
        if isinstance(value, Storage) and self._is_like(value) and picks == _whole(self._shape):
            self._copy_from(value)
            return
        given, shape = as_numbers("a storage", value, self._dtype), self._shape_of(index)
        if given.shape != shape:
            broadcast = np.empty(shape, self._dtype)
            broadcast[...] = given
            given = broadcast
        if self._dtype == np.bool_:
            # Rust's bools are exactly 0 or 1; those that come from C or Fortran need not be.
            given = np.asarray(given.view(np.uint8) != 0)
        counts = [len(range(start, stop, abs(step))) for start, stop, step in picks]
        self._write(picks, np.require(given.reshape(counts), requirements="A"))

    def _is_like(self, other: "Storage") -> bool:
        parts = operator.attrgetter("_device", "_dtype", "_shape", "_axes", "_origin")
        return bool(parts(self) == parts(other))

    def _shape_of(self, index: Any) -> tuple[int, ...]:
        if index is ...:
            return self._shape
        return tuple(np.shape(np.broadcast_to(False, self._shape)[index]))

    # Python's defaults for these would give an answer that says nothing of the elements.
    def __eq__(self, other: object) -> Any:
        return self.__array__() == other

    def __ne__(self, other: object) -> Any:
        return self.__array__() != other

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


def _whole(shape: tuple[int, ...]) -> list[tuple[int, int, int]]:
    return [(0, size, 1) for size in shape]


def _picks(index: Any, shape: tuple[int, ...]) -> list[tuple[int, int, int]] | None:
    """For each dimension the lowest index, one past the highest, and the step.

    It is `None` for an index with more than integers, slices and `...`.
    """
    if index is ...:
        return _whole(shape)
    items = list(index) if isinstance(index, tuple) else [index]
    if not all(_is_basic(item) for item in items):
        return None
    np.broadcast_to(False, shape)[index]  # NumPy's own errors.
    at = next((at for at, item in enumerate(items) if item is ...), len(items))
    before, after = items[:at], items[at + 1 :]
    items = before + [slice(None)] * (len(shape) - len(before) - len(after)) + after
    picks = []
    for item, size in zip(items, shape, strict=True):
        if isinstance(item, slice):
            chosen = range(size)[item]
        else:
            first = operator.index(item) % size
            chosen = range(first, first + 1)
        ends = sorted((chosen[0], chosen[-1])) if chosen else [0, -1]
        picks.append((ends[0], ends[1] + 1, chosen.step if len(chosen) > 1 else 1))
    return picks


def _is_basic(item: object) -> bool:
    return item is ... or (
        isinstance(item, slice | int | np.integer) and not isinstance(item, bool)
    )
