import numpy as np
from gt4py import storage as gt_storage  # noqa: F401


def asarray(array, to_type=np.ndarray, dtype=None, order=None):
    assert to_type is np.ndarray, "there is no CuPy"
    return np.asarray(array, dtype, order)


def device_sync(backend):
    pass
