import numpy as cupy
import numpy as np
from gt4py import storage as gt_storage

from .metadata import module_of


class Quantity:
    def __init__(self, data, dims, backend):
        assert isinstance(data, np.ndarray | cupy.ndarray)
        is_in_place = isinstance(data, np.ndarray) == (backend.device == "cpu")
        if not (is_in_place and backend.storage_info["is_optimal_layout"](data, dims)):
            data = gt_storage.from_array(data, data.dtype, backend=backend.gt4py, dimensions=dims)
        self._data, self.dims, self.np = data, dims, module_of(data)

    @property
    def __array_interface__(self):
        return self._data.__array_interface__

    def __hash__(self):
        is_on_host = isinstance(self._data, np.ndarray)
        return self._data.ctypes.data if is_on_host else self._data.__cuda_array_interface__["data"]
