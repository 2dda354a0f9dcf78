from enum import Enum

from gt4py.cartesian.backend import from_name

_NDSL_TO_GT4PY_BACKEND_NAMING = {"st:numpy:cpu:IJK": "numpy"}
BackendFramework = Enum("BackendFramework", {"NUMPY": "numpy"})
BackendLoopOrder = Enum("BackendLoopOrder", {"IJK": "IJK", "JKI": "JKI"})


class Backend:
    def __init__(self, ndsl_backend):
        self.name, self.gt4py = ndsl_backend, _NDSL_TO_GT4PY_BACKEND_NAMING[ndsl_backend]
        _, framework, self.device, order = ndsl_backend.split(":")
        self.framework, self.order = BackendFramework(framework), BackendLoopOrder(order)
        self.storage_info = from_name(self.gt4py).storage_info
        assert self.storage_info["device"] == self.device

    def __str__(self):
        return self.name
