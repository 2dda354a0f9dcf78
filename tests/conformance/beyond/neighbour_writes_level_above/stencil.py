"""On a single level of a sweep, a point reads what its neighbour has just written above."""

import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import FORWARD, Field, computation, interval


@gtscript.stencil(backend="numpy")
def above(a: Field[np.float64], b: Field[np.float64]):
    with computation(FORWARD), interval(0, 1):
        a[0, 0, 1] = 2.0 * b
        b = a[0, -1, 1]
