"""Importing this registers the backend `"gridwind"` with GT4Py.

import gridwind.gt4py

@gtscript.stencil(backend="gridwind")
def ...
"""

import importlib.util

if importlib.util.find_spec("gt4py") is None:
    raise ModuleNotFoundError(
        "gridwind.gt4py needs GT4Py 1.2, which needs Python 3.12: pip install 'gt4py>=1.2,<1.3'",
        name="gt4py",
    )

from ._backend import GridwindBackend
from ._loops import allow_loops
from ._stencil_object import GridwindStencilObject

allow_loops()

__all__ = ["GridwindBackend", "GridwindStencilObject"]
