"""The compressible Euler equations in a vertical slice, explicit along I and implicit along K.

The state is the momentum (mu on a cell's west face, mw on its bottom face), and the departures of
density (rho) and of density times potential temperature (heat) from a neutral atmosphere at rest.

A step is the implicit midpoint rule: mid = old + tau * tendency(mid), where tau is half the step.
Newton's method solves that with only the vertical sound and gravity waves in its Jacobian, which
leaves one tridiagonal system for the change of mw in each column.
"""

# ruff: noqa: F841
import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    BACKWARD,
    FORWARD,
    PARALLEL,
    Field,
    I,
    K,
    computation,
    cos,
    interval,
    sqrt,
)

Float = np.float32


@gtscript.function
def theta_excess(rho, heat, rho_rest):
    from __externals__ import THETA

    return (heat - THETA * rho) / (rho_rest + rho)


@gtscript.function
def pressure_excess(heat, rho_rest, p_rest):
    """p_rest * ((1 + x) ** GAMMA - 1) as a series, which keeps its digits where x is small."""
    from __externals__ import GAMMA, THETA

    x = heat / (THETA * rho_rest)
    higher = 1.0 + (GAMMA - 2.0) / 3.0 * x * (1.0 + (GAMMA - 3.0) / 4.0 * x)
    return p_rest * GAMMA * x * (1.0 + (GAMMA - 1.0) / 2.0 * x * higher)


@gtscript.function
def upwind_flux(flow, a, b, c, d, e, f):
    """The flux between c and d, with Wicker and Skamarock's fifth-order interpolation."""
    centred = 37.0 * (c + d) - 8.0 * (b + e) + (a + f)
    bias = 10.0 * (d - c) - 5.0 * (e - b) + (f - a)
    return (flow * centred - abs(flow) * bias) / 60.0


@gtscript.function
def flux_x(flow, q):
    return upwind_flux(flow, q[I - 3], q[I - 2], q[I - 1], q, q[I + 1], q[I + 2])


@gtscript.function
def flux_z(flow, q):
    return upwind_flux(flow, q[K - 3], q[K - 2], q[K - 1], q, q[K + 1], q[K + 2])


@gtscript.function
def divergence(along_x, along_z, dx, dz):
    return (along_x[I + 1] - along_x) / dx + (along_z[K + 1] - along_z) / dz


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def residual(
    rho_old: Field[Float],
    heat_old: Field[Float],
    mu_old: Field[Float],
    mw_old: Field[Float],
    rho: Field[Float],
    heat: Field[Float],
    mu: Field[Float],
    mw: Field[Float],
    rho_miss: Field[Float],
    heat_miss: Field[Float],
    mu_miss: Field[Float],
    mw_miss: Field[Float],
    rho_rest: Field[K, Float],
    p_rest: Field[K, Float],
    *,
    tau: Float,
    dx: Float,
    dz: Float,
):
    """By how much a state misses the midpoint rule. The domain includes the halo along K."""
    from __externals__ import GRAVITY, HALO, THETA

    with computation(PARALLEL), interval(1, None):
        density = rho_rest + rho
        u = 2.0 * mu / (density[I - 1] + density)
        w = 2.0 * mw / (rho_rest[K - 1] + rho[K - 1] + density)
        theta = theta_excess(rho, heat, rho_rest)
        p = pressure_excess(heat, rho_rest, p_rest)

    with computation(PARALLEL), interval(HALO, 1 - HALO):
        theta_z = flux_z(mw, theta)
        u_z = flux_z(0.5 * (mw[I - 1] + mw), u)
        w_z = flux_z(0.5 * (mw[K - 1] + mw), w) + p[K - 1]

    with computation(PARALLEL), interval(HALO, -HALO):
        theta_x = flux_x(mu, theta)
        u_x = flux_x(0.5 * (mu[I - 1] + mu), u) + p[I - 1]
        w_x = flux_x(0.5 * (mu[K - 1] + mu), w)
        outflow = divergence(mu, mw, dx, dz)
        weight = 0.5 * GRAVITY * (rho[K - 1] + rho)
        rho_miss = rho_old - rho - tau * outflow
        heat_miss = heat_old - heat - tau * (THETA * outflow + divergence(theta_x, theta_z, dx, dz))
        mu_miss = mu_old - mu - tau * divergence(u_x, u_z, dx, dz)
        mw_miss = mw_old - mw - tau * (divergence(w_x, w_z, dx, dz) + weight)


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def factorise(
    rho: Field[Float],
    heat: Field[Float],
    stiffness: Field[Float],
    theta_face: Field[Float],
    lower: Field[Float],
    inverse_pivot: Field[Float],
    upper: Field[Float],
    rho_rest: Field[K, Float],
    p_rest: Field[K, Float],
    *,
    tau: Float,
    dz: Float,
):
    """Linearises the vertical waves about a state, and factorises their matrix."""
    from __externals__ import GAMMA, GRAVITY, THETA

    with computation(PARALLEL), interval(...):
        # The derivative of the pressure with respect to heat.
        stiffness = GAMMA * (p_rest + pressure_excess(heat, rho_rest, p_rest))
        stiffness /= THETA * rho_rest + heat
        below = theta_excess(rho[K - 1], heat[K - 1], rho_rest[K - 1])
        theta_face = THETA + 0.5 * (below + theta_excess(rho, heat, rho_rest))

    with computation(FORWARD):
        with interval(0, 1):
            upper = 0.0
        with interval(1, None):
            square = (tau / dz) ** 2
            fall = 0.5 * GRAVITY * tau**2 / dz
            diagonal = 1.0 + square * theta_face * (stiffness[K - 1] + stiffness)
            lower = fall - square * stiffness[K - 1] * theta_face[K - 1]
            inverse_pivot = 1.0 / (diagonal - lower * upper[K - 1])
            upper = -(fall + square * stiffness * theta_face[K + 1]) * inverse_pivot


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def solve(
    rho: Field[Float],
    heat: Field[Float],
    mu: Field[Float],
    mw: Field[Float],
    rho_miss: Field[Float],
    heat_miss: Field[Float],
    mu_miss: Field[Float],
    mw_miss: Field[Float],
    stiffness: Field[Float],
    theta_face: Field[Float],
    lower: Field[Float],
    inverse_pivot: Field[Float],
    upper: Field[Float],
    *,
    tau: Float,
    dz: Float,
):
    """One Newton iteration with the factors, in which mw_miss becomes the change of mw.

    No air crosses the ground, or the lid, where the halo of mw_miss stays 0.
    """
    from __externals__ import GRAVITY

    with computation(FORWARD):
        with interval(0, 1):
            mw_miss = 0.0
        with interval(1, None):
            push = (stiffness * heat_miss - stiffness[K - 1] * heat_miss[K - 1]) / dz
            weight = 0.5 * GRAVITY * (rho_miss[K - 1] + rho_miss)
            mw_miss = (mw_miss - tau * (push + weight) - lower * mw_miss[K - 1]) * inverse_pivot

    with computation(BACKWARD), interval(...):
        above = mw_miss[K + 1]
        mw_miss -= upper * above
        rho += rho_miss - tau / dz * (above - mw_miss)
        heat += heat_miss - tau / dz * (theta_face[K + 1] * above - theta_face * mw_miss)
        mu += mu_miss
        mw += mw_miss


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def finish(old: Field[Float], mid: Field[Float]):
    """Goes on from the midpoint to the end of the step, which is the next step's first guess."""
    with computation(PARALLEL), interval(...):
        old = 2.0 * mid - old
        mid = old


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def diagnose(
    rho: Field[Float],
    heat: Field[Float],
    mw: Field[Float],
    theta: Field[Float],
    w: Field[Float],
    rho_rest: Field[K, Float],
):
    with computation(PARALLEL), interval(...):
        theta = theta_excess(rho, heat, rho_rest)
        w = 2.0 * mw / (rho_rest[K - 1] + rho[K - 1] + rho_rest + rho)


@gtscript.stencil(backend="numpy", literal_float_precision=32)
def warm(
    rho: Field[Float],
    heat: Field[Float],
    rho_rest: Field[K, Float],
    x: Field[I, Float],
    z: Field[K, Float],
    *,
    at_x: Float,
    at_z: Float,
    radius: Float,
):
    """Adds a bubble that is 2 K warmer at its centre, at the pressure of its surroundings."""
    from __externals__ import THETA

    with computation(PARALLEL), interval(...):
        distance = min(sqrt((x - at_x) ** 2 + (z - at_z) ** 2) / radius, 1.0)
        theta = theta_excess(rho, heat, rho_rest) + 1.0 + cos(np.pi * distance)
        rho = (heat - theta * rho_rest) / (THETA + theta)
