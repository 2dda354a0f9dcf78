"""The stencils of `gridwind selftest`. Each runs with `Real` as float32 and as float64.

Every field starts with values in [0.5, 1.5), except those named `special`, which also hold zeros,
infinities, NaN and large numbers, those named `wide`, which have either sign and many exponents,
and integers, which take any value. A stencil named `strict` must be right to the bit. So must
one named `large`, whose domain is large enough for all that the strategies of a GPU do.
"""

# ruff: noqa: F821, F841
import numpy as np

Real = np.float64
Volume = Field[Real]
SMALLEST_NORMAL = Real(2.0**-1022 if Real is np.float64 else 2.0**-126)


@gtscript.function
def laplacian(x):
    return x[1, 0, 0] + x[-1, 0, 0] + x[0, 1, 0] + x[0, -1, 0] - 4.0 * x


def large_neighbours(a: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        out = 100.0 + laplacian(laplacian(a))


def large_edges(a: Volume, b: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        face = (a + a[-1, 0, 0]) / 3.0
        with horizontal(region[I[0], :], region[:, J[-1]]):
            face = a / b + a[-1, 0, 0] / (a + b)
        out = face[1, 0, 0] - face


def large_other_levels(a: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        square = a * a
    with computation(PARALLEL), interval(1, -1):
        out = square[0, 0, 1] - square[0, 0, int32(a) - 1]


def large_many_columns(a: Volume, out: Volume):
    with computation(FORWARD):
        with interval(0, 1):
            p, q, r, s = a, a, a, a
        with interval(1, None):
            p, q = p[0, 0, -1] + a, 0.5 * q[0, 0, -1] + a
            r, s = a - r[0, 0, -1], 0.25 * s[0, 0, -1] - a
    with computation(BACKWARD):
        with interval(-1, None):
            out = p
        with interval(0, -1):
            out = 0.5 * out[0, 0, 1] + p * q + r * s


def large_column_solver(a: Volume, b: Volume, out: Volume, total: Field[IJ, Real]):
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
        out += int64(m) + int64(m - m) < 0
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


def strict_grouping(a: Volume, wide: Volume, guard: Volume, cancelled: Volume, factors: Volume):
    with computation(PARALLEL), interval(...):
        guard = a / (1.0 - floor(a) + 1e-20)
        cancelled = (a + wide) - wide
        factors = wide * 0.1 * 10.0 + (0.5 * a + 0.5 * wide)


def strict_products(a: Volume, b: Volume, unfused: Volume, cross: Volume, common: Volume):
    with computation(PARALLEL), interval(...):
        unfused = a * b - 1.0
        cross = a * b - b * a
        common = a * b + a * a[1, 0, 0]


def strict_quotients(
    wide: Volume, wide_too: Volume, out: Volume, constant: Volume, ones: Volume, *, dx: Real = 49.0
):
    with computation(PARALLEL), interval(...):
        out = wide / wide_too
        constant = wide / 49.0 + wide_too / dx
        ones = (wide * 2.0) / wide / 2.0 + 1.0 / (1.0 / wide_too) / wide_too


def strict_roots(wide: Volume, special: Volume, out: Volume, squared: Volume, power: Volume):
    with computation(PARALLEL), interval(...):
        out = sqrt(abs(wide))
        squared = sqrt(special) * sqrt(special)
        power = special**0.5


def strict_zeros(special: Volume, added: Volume, taken: Volume, scaled: Volume, negated: Volume):
    with computation(PARALLEL), interval(...):
        added = special + 0.0
        taken = 0.0 - special
        scaled = special * 0.0
        negated = -(special - special[1, 0, 0])


def strict_division_by_zero(special: Volume, n: Field[np.int32], by_zero: Volume, of_zero: Volume):
    with computation(PARALLEL), interval(...):
        by_zero = special / 0.0
        of_zero = (n - n) / special


def strict_nan_and_infinity(special: Volume, own: Volume, ratio: Volume, least: Volume):
    with computation(PARALLEL), interval(...):
        other = special[1, 0, 0]
        own = special - special + (special > 0.0) * other
        ratio = special / other
        least = special if special < other else other  # noqa: FURB136


def strict_comparisons(special: Volume, flags: Field[np.int32]):
    with computation(PARALLEL), interval(...):
        other = special[1, 0, 0]
        flags = 1 * (special == special) + 2 * (not special < other) + 4 * (special - other < 0.0)  # noqa: PLR0124
        flags += 8 * (special + other > other) + 16 * (special * special >= 0.0)


def strict_conversions(
    special: Volume,
    wide: Volume,
    byte: Field[np.int8],
    short: Field[np.int16],
    word: Field[np.int32],
    long: Field[np.int64],
):
    with computation(PARALLEL), interval(...):
        wide = float64(float32(wide)) + float32(long) + float32(word)
        byte = special
        short = special
        word = special
        long = special


def _subnormals(kept: Field[bool], *, smallest: Real = SMALLEST_NORMAL, half: Real = 0.5):
    with computation(PARALLEL), interval(...):
        kept = smallest * half / half == smallest
