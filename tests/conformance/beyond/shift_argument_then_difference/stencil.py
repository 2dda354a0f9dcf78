"""A shift against the order of the offsets, whose result is then read at several of them."""

import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval


@gtscript.stencil(backend="numpy")
def shift(a: Field[np.float64], b: Field[np.float64]):
    with computation(PARALLEL), interval(...):
        a = a[-1, 0, 0]
        b = a - a[-1, 0, 0]
