"""Each level hands a neighbour's value up, and then overwrites its own."""

import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import FORWARD, PARALLEL, Field, computation, interval


@gtscript.stencil(backend="numpy")
def hand_up(a: Field[np.float64], b: Field[np.float64]):
    with computation(PARALLEL), interval(...):
        t = a
    with computation(FORWARD), interval(0, -1):
        t[0, 0, 1] = t[0, 1, 0]
        t = 0.0
    with computation(PARALLEL), interval(-1, None):
        b = t
