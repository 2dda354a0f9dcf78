"""The rotating shallow-water equations in vector-invariant form, on a C grid.

eta is the height of the surface above its mean, at the centre of a cell. u is on the west face,
v on the south face, and vorticity on the south-west corner. The scheme is of second order.
"""

# ruff: noqa: F841
import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, Field, I, J, computation, exp, interval

Float = np.float32


@gtscript.function
def curl(u, v, dx):
    return (v - v[-1, 0, 0] - u + u[0, -1, 0]) / dx


@gtscript.function
def upwind_flux(speed, a, b, c, d):
    """The flux between b and c. Its upwind bias removes what is too fine for the grid."""
    return (speed * (7.0 * (b + c) - (a + d)) - abs(speed) * (3.0 * (c - b) - (d - a))) / 12.0


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def stage(
    eta_old: Field[Float],
    u_old: Field[Float],
    v_old: Field[Float],
    eta: Field[Float],
    u: Field[Float],
    v: Field[Float],
    eta_new: Field[Float],
    u_new: Field[Float],
    v_new: Field[Float],
    *,
    dt: Float,
    dx: Float,
):
    """One Runge-Kutta stage: new = old + dt * the tendency of (eta, u, v)."""
    from __externals__ import CORIOLIS, DEPTH, GRAVITY

    with computation(PARALLEL), interval(...):
        # What leaves one cell enters the next, so mass is conserved.
        flow_x = u * (DEPTH + 0.5 * (eta[-1, 0, 0] + eta))
        flow_y = v * (DEPTH + 0.5 * (eta[0, -1, 0] + eta))
        eta_new = eta_old - dt / dx * (flow_x[1, 0, 0] - flow_x + flow_y[0, 1, 0] - flow_y)

        spin = CORIOLIS + curl(u, v, dx)
        head = GRAVITY * eta + 0.25 * (u**2 + u[1, 0, 0] ** 2 + v**2 + v[0, 1, 0] ** 2)
        v_at_u = 0.25 * (v + v[-1, 0, 0] + v[0, 1, 0] + v[-1, 1, 0])
        u_at_v = 0.25 * (u + u[0, -1, 0] + u[1, 0, 0] + u[1, -1, 0])
        turn_u = upwind_flux(v_at_u, spin[0, -1, 0], spin, spin[0, 1, 0], spin[0, 2, 0])
        turn_v = upwind_flux(u_at_v, spin[-1, 0, 0], spin, spin[1, 0, 0], spin[2, 0, 0])
        u_new = u_old + dt * (turn_u - (head - head[-1, 0, 0]) / dx)
        v_new = v_old - dt * (turn_v + (head - head[0, -1, 0]) / dx)


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def vorticity(u: Field[Float], v: Field[Float], rossby: Field[Float], *, dx: Float):
    """Relative vorticity, in units of the Coriolis parameter."""
    from __externals__ import CORIOLIS

    with computation(PARALLEL), interval(...):
        rossby = curl(u, v, dx) / CORIOLIS


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def bump(eta: Field[Float], x: Field[I, Float], y: Field[J, Float], *, at_x: Float, at_y: Float):
    """Drops a heap of water, 150 m high and 100 km in radius."""
    with computation(PARALLEL), interval(...):
        eta += 150.0 * exp(-((x - at_x) ** 2 + (y - at_y) ** 2) / 1e5**2)
