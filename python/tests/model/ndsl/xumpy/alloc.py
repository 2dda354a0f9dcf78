import numpy as cp
import numpy as np


def ones(shape, backend):
    return (cp if backend.device == "gpu" else np).ones(shape)
