"""Importing this gives NDSL the backends `st:gridwind:gpu:JKI` and `st:gridwind:cpu:JKI`.

NDSL has no hook for a backend, so this module replaces some of its names. `_EXPECTED` has all that
it replaces or builds on.
"""

import functools
import importlib
import importlib.util
import inspect
import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from . import _device
from . import array as xp
from ._dimensions import DATA, axis_name
from .storage import empty

__all__: list[str] = []

_KNOWN = "NDSL as of 2026-04-27 (commit 3bd3824)"
_GPU, _CPU = "st:gridwind:gpu:JKI", "st:gridwind:cpu:JKI"
_EXCHANGE = "np_module exchange_descriptors_x exchange_descriptors_y"
#: The parameters of each function, and the type of anything else.
_EXPECTED: dict[str, str | type] = {
    "buffer:Buffer": "key array",
    "buffer:is_c_contiguous": "array",
    "buffer:safe_mpi_allocate": "allocator shape dtype",
    "comm.mpi:MPIComm.Allreduce": "self sendobj recvobj op",
    "comm.mpi:MPIComm.Allreduce_inplace": "self recvobj op",
    "config.backend:_NDSL_TO_GT4PY_BACKEND_NAMING": dict,
    "config.backend:Backend.__init__": "self ndsl_backend",
    "config.backend:BackendFramework._value2member_map_": dict,
    "config.backend:BackendLoopOrder.JKI": object,
    "dsl.gt4py_utils:asarray": "array to_type dtype order",
    "dsl.gt4py_utils:device_sync": "backend",
    "dsl.gt4py_utils:gt_storage.from_array": object,
    "grid.generation:asarray": "array to_type dtype order",
    "halo.data_transformer:HaloDataTransformer.get": _EXCHANGE,
    "halo.data_transformer:HaloDataTransformerCPU": _EXCHANGE,
    "halo.data_transformer:HaloDataTransformerCPU.async_pack": "self quantities_x quantities_y",
    "halo.data_transformer:HaloDataTransformerCPU.async_unpack": "self quantities_x quantities_y",
    "halo.data_transformer:HaloDataTransformerCPU.get_pack_buffer": "self",
    "halo.data_transformer:HaloDataTransformerCPU.get_unpack_buffer": "self",
    "initialization.allocator:gt_storage.zeros": object,
    "quantity.metadata:cupy.ndarray": type,
    "quantity.quantity:cupy.ndarray": type,
    "quantity.quantity:gt_storage.from_array": object,
    "quantity.quantity:Quantity.__hash__": "self",
    "xumpy.alloc:cp.ndarray": type,
    "xumpy.count_nonzero:count_nonzero.register": object,
    "xumpy.minmax:max.register": object,
    "xumpy.minmax:max_on_horizontal_plane.register": object,
    "xumpy.minmax:min.register": object,
    "xumpy.minmax:min_on_horizontal_plane.register": object,
}


def _find(path: str) -> Any:
    module, _, name = path.partition(":")
    found = importlib.import_module(f"ndsl.{module}")
    return operator.attrgetter(name)(found) if name else found


def _check(path: str, expected: str | type) -> None:
    try:
        found = _find(path)
        if isinstance(expected, type):
            is_known = isinstance(found, expected)
        else:
            is_known = list(inspect.signature(found).parameters) == expected.split()
    except (ImportError, AttributeError, TypeError, ValueError):
        is_known = False
    if not is_known:
        name = path.replace(":", ".")
        raise ImportError(
            f"gridwind knows {_KNOWN}, and in this NDSL `ndsl.{name}` is not as there"
        )


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` takes the original, and then its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    is_static = isinstance(inspect.getattr_static(owner, name), staticmethod)
    setattr(owner, name, staticmethod(wrapped) if is_static else wrapped)


if importlib.util.find_spec("ndsl") is None:
    raise ModuleNotFoundError(f"gridwind.ndsl needs {_KNOWN}", name="ndsl")
# NDSL configures GT4Py, and refuses to come after it.
importlib.import_module("ndsl")
for _path, _expected in _EXPECTED.items():
    _check(_path, _expected)

import gt4py.storage
from gt4py.cartesian.backend import register

from .gt4py import GridwindBackend

_Quantity = _find("quantity.quantity:Quantity")


@register
class _OnProcessor(GridwindBackend):
    """Quantities are NumPy's arrays, which the processor uses where they are."""

    name, _device = "gridwind:cpu", "cpu"

    def _waits(self) -> bool:
        return False  # Every call is given `exec_info`.


def _has_rows(array: Any, dimensions: tuple[str, ...]) -> bool:
    """Whether I is contiguous, which is all that a kernel asks of an array."""
    along = zip(dimensions, array.shape, array.strides, strict=True)
    return all(
        axis != "I" or size < 2 or step <= max(array.itemsize, 4) for axis, size, step in along
    )


@register
class _OnGpu(_OnProcessor):
    name, _device = "gridwind:gpu", "gpu"
    storage_info: ClassVar[Any] = {
        **GridwindBackend.storage_info,
        "device": "gpu",
        "is_optimal_layout": _has_rows,
    }


def _allocate(original: Any, *args: Any, backend: str, **kwargs: Any) -> Any:
    """For the functions of `gt4py.storage`, which know only CuPy's arrays on a GPU."""
    if backend != _OnGpu.name:
        on_host = (it.get() if isinstance(it, xp.Array) else it for it in args)
        return original(*on_host, backend=backend, **kwargs)
    call = inspect.signature(original).bind(*args, backend=backend, **kwargs)
    call.apply_defaults()
    given = call.arguments
    value: Any = given.get(
        "data", given.get("fill_value", {"zeros": 0, "ones": 1}.get(original.__name__))
    )
    dtype = np.dtype(given["dtype"] or xp.asarray(value).dtype)
    shape = given["shape"] if "shape" in given else np.shape(value)[: -dtype.ndim or None]
    # NDSL names a data dimension by its length.
    data = map(axis_name, range(DATA, DATA + len(shape)))
    names = given["dimensions"] and [
        name if name in ("I", "J", "K") else next(data) for name in given["dimensions"]
    ]
    where = {"dimensions": names or None, "aligned_index": given["aligned_index"]}
    made = empty(shape, dtype=dtype, device="gpu", **where).view
    if value is not None:
        made[...] = value
    return made


class _Packer(_find("halo.data_transformer:HaloDataTransformerCPU")):  # type: ignore[misc]
    """NDSL's own slicing, into and out of buffers on the device. MPI has their copies."""

    _pack_buffer: Any
    _unpack_buffer: Any
    _packed: Any = None

    def async_pack(self, *quantities: Any, **named: Any) -> None:
        host = self._pack_buffer
        self._packed = xp.empty(host.array.shape, host.array.dtype)
        self._pack_buffer = type(host)(None, self._packed)
        try:
            super().async_pack(*quantities, **named)
        finally:
            self._pack_buffer = host

    def get_pack_buffer(self) -> Any:
        # Only now, when the messages to all neighbours are packed, does the host wait.
        host = super().get_pack_buffer()
        if self._packed is not None:
            host.array[...], self._packed = self._packed.get(), None
        return host

    def async_unpack(self, *quantities: Any, **named: Any) -> None:
        host = self._unpack_buffer
        self._unpack_buffer = type(host)(None, xp.asarray(host.array))
        try:
            super().async_unpack(*quantities, **named)
        finally:
            self._unpack_buffer = host


def _packer(original: Any, np_module: Any, *exchanges: Any, **named: Any) -> Any:
    return (_Packer if np_module is xp else original)(np_module, *exchanges, **named)


def _buffer(original: Any, allocator: Any, shape: Any, dtype: Any) -> Any:
    return original(np.zeros if allocator in (xp.zeros, xp.empty) else allocator, shape, dtype)


def _suits_mpi(original: Any, array: Any) -> Any:
    return not isinstance(array, xp.Array) and original(array)


def _reduce_in_order(original: Any, *args: Any, **kwargs: Any) -> Any:
    """MPI needs the host's memory in C's order or Fortran's, and our quantities have neither."""
    call = inspect.signature(original).bind(*args, **kwargs)
    arrays = {k: v for k, v in call.arguments.items() if isinstance(v, xp.Array | np.ndarray)}
    if all(isinstance(it, np.ndarray) and it.flags.forc for it in arrays.values()):
        return original(*args, **kwargs)
    call.arguments.update((name, np.array(it, order="C")) for name, it in arrays.items())
    result = original(*call.args, **call.kwargs)
    if "recvobj" in arrays:
        arrays["recvobj"][...] = call.arguments["recvobj"]
    return result


def _asarray(
    original: Any, array: Any, to_type: type = np.ndarray, dtype: Any = None, order: Any = None
) -> Any:
    array = array._data if isinstance(array, _Quantity) else array
    if issubclass(to_type, xp.Array):
        return xp.asarray(array, dtype, order)
    return original(array.get() if isinstance(array, xp.Array) else array, to_type, dtype, order)


def _elements(quantity: Any, *args: Any, **kwargs: Any) -> Any:
    return quantity._data.__array__(*args, **kwargs)


def _device_sync(original: Any, backend: Any) -> None:
    _device.synchronize() if str(backend) == _GPU else original(backend)


def _hash(original: Any, quantity: Any) -> Any:
    return id(quantity._data) if isinstance(quantity._data, xp.Array) else original(quantity)


@functools.cache
def _stand_in_for_cupy() -> None:
    """Not before a model asks for the GPU, so that NDSL's other backends keep the real one."""
    _device.choose_default("gpu")
    _find("quantity.metadata").cupy = _find("quantity.quantity").cupy = xp
    _find("xumpy.alloc").cp = xp
    _Quantity.__array__ = _elements
    for path in _EXPECTED:
        if path.endswith(".register"):
            generic = _find(path.removesuffix(".register"))
            generic.register(xp.Array, generic.dispatch(np.ndarray))
    for name in ("empty", "zeros", "ones", "full", "from_array"):
        _wrap(gt4py.storage, name, _allocate)
    for owner, name, wrapper in [
        ("buffer", "is_c_contiguous", _suits_mpi),
        ("buffer", "safe_mpi_allocate", _buffer),
        ("dsl.gt4py_utils", "asarray", _asarray),
        ("dsl.gt4py_utils", "device_sync", _device_sync),
        ("grid.generation", "asarray", _asarray),
        ("halo.data_transformer:HaloDataTransformer", "get", _packer),
        ("quantity.quantity:Quantity", "__hash__", _hash),
    ]:
        _wrap(_find(owner), name, wrapper)  # type: ignore[arg-type]


def _new_backend(original: Any, self: Any, ndsl_backend: str) -> None:
    original(self, ndsl_backend)
    if ndsl_backend == _GPU:
        _stand_in_for_cupy()


def _add_names(names: Any) -> None:
    names._NDSL_TO_GT4PY_BACKEND_NAMING |= {_GPU: _OnGpu.name, _CPU: _OnProcessor.name}
    # An enum takes no more members once it is defined.
    member = object.__new__(names.BackendFramework)
    member._name_, member._value_ = "GRIDWIND", "gridwind"
    names.BackendFramework._value2member_map_["gridwind"] = member
    _wrap(names.Backend, "__init__", _new_backend)


_add_names(_find("config.backend"))
_wrap(_find("comm.mpi:MPIComm"), "Allreduce", _reduce_in_order)
_wrap(_find("comm.mpi:MPIComm"), "Allreduce_inplace", _reduce_in_order)
