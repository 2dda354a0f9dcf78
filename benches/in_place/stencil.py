"""A forward step that updates its field in place."""

import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval

Float = np.float64


@gtscript.stencil(backend="numpy", literal_float_precision=64)
def in_place(q: Field[Float], tendency: Field[Float], *, dt: Float):
    with computation(PARALLEL), interval(...):
        q += dt * tendency
