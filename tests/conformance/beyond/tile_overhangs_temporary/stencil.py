"""A tile is wider than a stored temporary, so its last points have the places of the next row."""

import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import FORWARD, IJ, PARALLEL, Field, computation, interval


@gtscript.stencil(backend="numpy")
def overhang(a: Field[np.float32], b: Field[np.float32]):
    with computation(FORWARD), interval(0, 1):
        wide: Field[IJ, np.float32] = a
        narrow: Field[IJ, np.float32] = -a
    with computation(PARALLEL), interval(...):
        b = narrow * wide + wide[2, 0]
