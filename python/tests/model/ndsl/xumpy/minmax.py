import functools

import numpy as np


def generic(function):
    made = functools.singledispatch(lambda _: NotImplemented)
    made.register(np.ndarray, function)
    return made


min, max = generic(lambda array: array.min()), generic(lambda array: array.max())
min_on_horizontal_plane = generic(lambda array: array.min(axis=(0, 1)))
max_on_horizontal_plane = generic(lambda array: array.max(axis=(0, 1)))
