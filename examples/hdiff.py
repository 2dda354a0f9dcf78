# ruff: noqa: F841
from gridwind.gtscript import PARALLEL, Field, computation, float64, interval


def hdiff(phi: Field[float64], phi_new: Field[float64], *, rate: float):
    with computation(PARALLEL), interval(...):
        lap = phi[-1, 0, 0] + phi[1, 0, 0] + phi[0, -1, 0] + phi[0, 1, 0] - 4.0 * phi
        phi_new = phi - rate * (
            lap[-1, 0, 0] + lap[1, 0, 0] + lap[0, -1, 0] + lap[0, 1, 0] - 4.0 * lap
        )
