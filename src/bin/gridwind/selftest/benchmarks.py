"""The stencils that `gridwind selftest --report` times. None writes what it reads."""

# ruff: noqa: F821, F841
import numpy as np

Real = np.float64
Volume = Field[Real]


@gtscript.function
def laplacian(x):
    return x[1, 0, 0] + x[-1, 0, 0] + x[0, 1, 0] + x[0, -1, 0] - 4.0 * x


def copy(a: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        out = a


def diffusion(a: Volume, rate: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        out = a - rate * laplacian(laplacian(a))


def tridiagonal(lower: Volume, centre: Volume, upper: Volume, load: Volume, x: Volume):
    with computation(FORWARD):
        with interval(0, 1):
            ratio = upper / (4.0 + centre)
            partial = load / (4.0 + centre)
        with interval(1, None):
            pivot = 4.0 + centre - lower * ratio[0, 0, -1]
            ratio = upper / pivot
            partial = (load - lower * partial[0, 0, -1]) / pivot
    with computation(BACKWARD):
        with interval(-1, None):
            x = partial
        with interval(0, -1):
            x = partial - ratio * x[0, 0, 1]


def vertical_flux(a: Volume, w: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        flux = w * a
    with computation(PARALLEL), interval(1, -1):
        out = a + flux[0, 0, -1] - flux[0, 0, 1]


def physics(t: Volume, p: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        e = 0.1 * exp(2.0 * (t - 1.0) / t)
        out = sqrt(e / (p - 0.378 * e)) * p**0.286
