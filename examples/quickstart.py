# ruff: noqa: F841
import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def diffuse(heat: Field[np.float32], heat_new: Field[np.float32], *, rate: np.float32):
    with computation(PARALLEL), interval(...):
        around = heat[-1, 0, 0] + heat[1, 0, 0] + heat[0, -1, 0] + heat[0, 1, 0]
        heat_new = heat + rate * (around - 4.0 * heat)
