"""Runs GTScript stencils on any GPU.

`gridwind.stencil` and `gridwind.load` compile stencils, `gridwind.storage` makes fields on the
device, `gridwind.array` computes with them there, and `import gridwind.gt4py` registers the
backend `"gridwind"` with GT4Py.
"""

from . import array, gtscript, storage
from ._compile import load, stencil
from ._device import device, synchronize
from ._errors import (
    ArgumentError,
    DeviceError,
    Error,
    NotFiniteError,
    OutOfMemoryError,
    SourceError,
    StencilWarning,
)
from ._finite import check_finite
from ._native import VERSION as _VERSION
from ._native import Device, KernelTime, Profiler, Timings, Transfers
from ._program import Program, ProgramBuilder
from ._routines import Halo, PendingStatistics, Statistics
from ._signature import FieldInfo
from ._stencil import FrozenStencil, Stencil, Tuning

__version__ = _VERSION

__all__ = [
    "ArgumentError",
    "Device",
    "DeviceError",
    "Error",
    "FieldInfo",
    "FrozenStencil",
    "Halo",
    "KernelTime",
    "NotFiniteError",
    "OutOfMemoryError",
    "PendingStatistics",
    "Profiler",
    "Program",
    "ProgramBuilder",
    "SourceError",
    "Statistics",
    "Stencil",
    "StencilWarning",
    "Timings",
    "Transfers",
    "Tuning",
    "array",
    "check_finite",
    "device",
    "gtscript",
    "load",
    "stencil",
    "storage",
    "synchronize",
]
