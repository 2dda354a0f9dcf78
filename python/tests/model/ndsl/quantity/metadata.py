import numpy as cupy
import numpy as np


def module_of(data):
    return cupy if isinstance(data, cupy.ndarray) else np
