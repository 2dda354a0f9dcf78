"""The class of arrays."""

import operator
from collections.abc import Callable, Collection, Iterator
from types import ModuleType, SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _device
from .._errors import ArgumentError
from .._fork import unpickled
from .._native import ArrayBase, Device
from . import _numpy

#: DLPack's numbers for the host and for WebGPU.
_HOST, _WEBGPU = 1, 15
#: A debugger prints whatever it meets, and should not download whole fields.
_MOST_PRINTED = 1000
VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def _call(name: str, /, *args: Any, **kwargs: Any) -> "Array":
    result: Array = _numpy.call(getattr(_numpy.namespace(), name), args, kwargs)
    return result


def _method(name: str) -> Callable[..., "Array"]:
    def method(self: "Array", /, *args: Any, **kwargs: Any) -> "Array":
        return _call(name, self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"`gridwind.array.{name}` of this array."
    return method


class Array(ArrayBase):
    """Elements on a device, with any strides. The functions of `gridwind.array` make them.

    It has NumPy's operators and indices, and is a field in any call. `get` copies it to the host,
    and `np.asarray` gives a read-only snapshot.
    """

    __slots__ = ("__weakref__",)

    @property
    def device(self) -> Device:
        """The device that holds it."""
        return _device.device(_device.name_of(self._device))

    @property
    def itemsize(self) -> int:
        """The bytes of an element on the host."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all elements on the host."""
        return self.size * self.itemsize

    @property
    def T(self) -> "Array":
        """A view with the dimensions in reverse."""
        return self._permuted(range(self.ndim)[::-1])

    @property
    def mT(self) -> "Array":
        """A view with the last two dimensions swapped."""
        return _call("matrix_transpose", self)

    @property
    def real(self) -> Self:
        """The array itself: there are no complex numbers."""
        return self

    all, any, max, min = map(_method, ("all", "any", "max", "min"))
    sum, prod, mean, std, var = map(_method, ("sum", "prod", "mean", "std", "var"))
    argmax, argmin, cumsum, cumprod = map(_method, ("argmax", "argmin", "cumsum", "cumprod"))
    astype, clip, round, nonzero = map(_method, ("astype", "clip", "round", "nonzero"))
    ravel, squeeze, swapaxes = map(_method, ("ravel", "squeeze", "swapaxes"))
    conj, repeat, take = map(_method, ("conj", "repeat", "take"))

    def transpose(self, *axes: Any) -> "Array":
        """A view with the dimensions in this order, or in reverse."""
        return _call("transpose", self, _one_tuple(axes) if axes else None)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> "Array":
        """`gridwind.array.reshape` of this array."""
        return _call("reshape", self, _one_tuple(shape), order, copy=copy)

    def flatten(self, order: str = "C") -> "Array":
        """A copy with one dimension."""
        return _call("reshape", self, -1, order, copy=True)

    def copy(self, order: str = "C") -> "Array":
        """A copy. With the order `"K"` it lies in memory as this does."""
        return _call("asarray", self, order=order, copy=True)

    def fill(self, value: Any) -> None:
        """Sets every element."""
        self[...] = value

    def to_device(self, device: Device | str, /, *, stream: None = None) -> "Array":
        """The array itself if it is there, or else a copy that has passed through the host."""
        return _call("asarray", self, device=device)

    def get(self) -> NDArray[Any]:
        """A copy on the host, after all work so far."""
        return self._read()

    def item(self, *index: Any) -> Any:
        """Its only element, or that with the index, as a Python number."""
        if index:
            is_flat = len(index) == 1 and not isinstance(index[0], tuple)
            index = np.unravel_index(range(self.size)[index[0]], self.shape) if is_flat else index
            return self[(*_one_tuple(index), ...)].item()
        return self._item()

    def tolist(self) -> Any:
        """Its elements as nested lists of Python numbers."""
        return self._read().tolist()

    def __bool__(self) -> bool:
        return bool(self._item())

    def __int__(self) -> int:
        return int(self._item())

    def __float__(self) -> float:
        return float(self._item())

    def __complex__(self) -> complex:
        return complex(self._item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind != "i":
            raise TypeError(f"an array of {self.dtype} with the shape {self.shape} is no index")
        return operator.index(self._item())

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array without dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __divmod__(self, other: Any) -> tuple["Array", "Array"]:
        return self // other, self % other

    def __copy__(self) -> "Array":
        return self.copy("K")

    def __deepcopy__(self, memo: dict[int, Any]) -> "Array":
        return self.copy("K")

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickled, (_restored, _device.name_of(self._device), self._read())

    def __str__(self) -> str:
        return repr(self) if self.size > _MOST_PRINTED else str(self._read())

    def __format__(self, spec: str) -> str:
        return format(self._item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        elements = f"shape={self.shape}"
        if self.size <= _MOST_PRINTED:
            elements = np.array2string(self._read(), separator=", ", prefix="Array(")
        return f"Array({elements}, dtype={self.dtype}, device={_device.name_of(self._device)!r})"

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in VERSIONS:
            raise ArgumentError(f"gridwind.array follows the standard of {VERSIONS[-1]}")
        return _numpy.namespace()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *args: Any, **kwargs: Any) -> Any:
        return _numpy.ufunc(ufunc, method, args, kwargs)

    def __array_function__(
        self, function: Any, types: Collection[type], args: Any, kwargs: dict[str, Any]
    ) -> Any:
        return _numpy.function(function, types, args, kwargs)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("an array is on its device, so NumPy cannot have it without a copy")
        snapshot = self._read()
        if not copy:
            snapshot.flags.writeable = False  # A write to it would be lost.
        return snapshot.astype(dtype or self.dtype, copy=False)

    @property
    def __array_struct__(self) -> Any:
        """NumPy prefers this to `__array_interface__`, and so gets a snapshot on every device."""
        if self._device.is_gpu:
            raise AttributeError("an array on a GPU has no `__array_struct__`")
        return self.__array__().__array_struct__

    @property
    def __array_interface__(self) -> dict[str, Any]:
        address = self._address()
        if address is None:
            raise AttributeError("an array on a GPU has no `__array_interface__`")
        repeats = [
            size > 1 for size, step in zip(self.shape, self.strides, strict=True) if not step
        ]
        # A narrow element is the low end of a wider one, whose rest a write would not change.
        is_read_only = True in repeats or self.itemsize < 4
        layout = {"shape": self.shape, "strides": self.strides, "typestr": self.dtype.str}
        return {"version": 3, "data": (address, is_read_only), **layout}

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_WEBGPU if self._device.is_gpu else _HOST), 0

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: Any = None,
    ) -> Any:
        named = {"stream": stream, "max_version": max_version, "dl_device": dl_device, "copy": copy}
        # NumPy 1 knows only the first.
        options = {name: value for name, value in named.items() if value is not None}
        if not self._device.is_gpu:
            holder = SimpleNamespace(__array_interface__=self.__array_interface__, owner=self)
            return np.asarray(holder).__dlpack__(**options)
        if dl_device != (_HOST, 0) or copy is False:
            raise BufferError("an array on a GPU can only be copied, and only to the host")
        return self._read().__dlpack__(**options)


class Scalar(Array):
    """A result without dimensions. As for NumPy's scalars, `x += y` gives `x` a new value, and
    leaves the old one as it is for whoever else has it.
    """

    __slots__ = ()

    def _anew(self, other: Any) -> Any:
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = __ipow__ = _anew
    __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = _anew


Array.__module__ = "gridwind.array"


def _one_tuple(items: tuple[Any, ...]) -> Any:
    """The arguments of a method that takes several numbers, or one sequence of them."""
    return items[0] if len(items) == 1 and not isinstance(items[0], int | np.integer) else items


def _restored(device: str, elements: NDArray[Any]) -> Array:
    return _call("asarray", elements, device=device)
