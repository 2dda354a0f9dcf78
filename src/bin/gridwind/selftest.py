"""The stencils of `gridwind selftest`. Each runs with `Real` as float32 and as float64.

Every field starts with values in [0.5, 1.5), except those named `special`, which also hold zeros,
infinities and NaN, and integers, which take any value.
"""

# ruff: noqa: F821, F841
import numpy as np

Real = np.float64
Volume = Field[Real]


@gtscript.function
def laplacian(x):
    return x[1, 0, 0] + x[-1, 0, 0] + x[0, 1, 0] + x[0, -1, 0] - 4.0 * x


def recomputed_neighbours(a: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        out = 100.0 + laplacian(laplacian(a))


def column_solver(a: Volume, b: Volume, out: Volume, total: Field[IJ, Real]):
    with computation(FORWARD):
        with interval(0, 1):
            ratio = a / (4.0 + b)
            total = ratio
        with interval(1, None):
            ratio = a / (4.0 + b - ratio[0, 0, -1])
            total += ratio
    with computation(BACKWARD), interval(0, -1):
        out = total + ratio * out[0, 0, 1]


def update_in_place(a: Volume):
    with computation(PARALLEL), interval(...):
        a = 0.5 * (a[1, 0, 0] + a[0, -1, 0])
        with horizontal(region[I[0], :], region[:, J[-1]]):
            a += a[1, -1, 0]


def level_by_level(a: Volume):
    with computation(FORWARD), interval(1, None):
        a = 0.25 * (a[1, 0, -1] + a[-1, 0, -1] + a[0, 1, -1] + a[0, -1, 0])


def loops_and_indices(a: Volume, wind: Field[(Real, (3,))], out: Volume):
    with computation(PARALLEL), interval(...):
        n = 0
        while a[0, 0, n] < 1.25 and n < 5:
            out += wind[0, 0, 0][n % 3]
            n += 1


def integers(n: Field[np.int64], m: Field[np.int32], small: Field[np.int8], out: Field[np.int64]):
    with computation(PARALLEL), interval(...):
        out = n * m + abs(n) % 1000003 + max(n, m) + int32(m % 1000 * 21 / 7)
        small = small * small + small


def special_values(special: Volume, special_too: Volume, out: Volume, flags: Field[np.int32]):
    with computation(PARALLEL), interval(...):
        out = min(special, special_too) / special_too
        flags = 1 * isnan(special) + 2 * isinf(special) + 4 * (special != special_too)
        flags += 8 * (special < special_too) + 16 * (not special >= special_too)


def rounding(a: Volume, b: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        half = floor(16.0 * a) / 2.0
        out = round(half) + 32.0 * round_away_from_zero(-half) + 1024.0 * trunc(half) + a % b


def powers_and_roots(a: Volume, b: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        out = exp(a) + log(1.0 + a) + log10(2.0 + b) + a**b + sqrt(a) + cbrt(b)


def trigonometry(a: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        out = sin(a) + cos(a) + tan(0.5 * a) + asin(0.5 * a) + acos(0.5 * a) + atan(a)


def hyperbolics(a: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        out = sinh(a) + cosh(a) + tanh(a) + asinh(a) + acosh(1.0 + a) + atanh(0.5 * a)


def gamma_and_erf(a: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        out = gamma(a) + erf(a) + erfc(0.5 * a)
