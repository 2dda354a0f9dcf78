"""Derives the constants and polynomials of the maths library: writes maths/coefficients.wgsl."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp

mp.mp.prec = 400


@dataclass(frozen=True)
class Format:
    """An IEEE 754 binary format."""

    name: str
    suffix: str
    precision: int
    exponent_bits: int

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    def literal(self, x: mp.mpf) -> str:
        """The shortest decimal that reads back as x does."""
        value = rounded(x, self.precision)
        candidates = (repr(float(f"{float(value):.{digits}e}")) for digits in range(17))
        text = next(c for c in candidates if rounded(mp.mpf(c), self.precision) == value)
        return text + self.suffix


F32 = Format("f32", "f", precision=24, exponent_bits=8)
F64 = Format("f64", "lf", precision=53, exponent_bits=11)


@dataclass(frozen=True)
class Series:
    """A function to approximate, with the error allowed in units of 2^-precision."""

    name: str
    meaning: str
    function: Callable[[mp.mpf], mp.mpf]
    interval: tuple[float, float]
    tolerance: float

    def fit(self, precision: int) -> list[mp.mpf]:
        """The shortest Chebyshev interpolant that is good enough, constant term first."""
        tiny = mp.mpf(2) ** -100  # Stands in for 0, where most of the formulas are 0/0.
        for terms in range(2, 32):
            coefficients, error = mp.chebyfit(
                lambda x: self.function(x if abs(x) > tiny else tiny),
                self.interval,
                terms,
                error=True,
            )
            if error <= mp.ldexp(self.tolerance, -precision):
                self.check_fixed_point(coefficients)
                return coefficients[::-1]
        raise ValueError(f"{self.name} does not converge")

    def check_fixed_point(self, coefficients: list[mp.mpf]) -> None:
        """Software f64 runs Horner's rule in fixed point, with |x| < 1 and all else below 2."""
        for x in mp.linspace(*self.interval, 33):
            total = 0
            for coefficient in coefficients:
                total = total * x + coefficient
                if abs(x) >= 1 or max(abs(total), abs(coefficient)) > 1.99:
                    raise ValueError(f"{self.name} overflows fixed point")


def rounded(x: mp.mpf, bits: int) -> mp.mpf:
    with mp.workprec(bits):
        return +mp.mpf(x)


def odd_tail(f: Callable[[mp.mpf], mp.mpf]) -> Callable[[mp.mpf], mp.mpf]:
    """The P for which f(t) = t + t^3 P(t^2)."""
    return lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def erfc_factor(t: mp.mpf) -> mp.mpf:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x) - 1


def stirling_tail(z: mp.mpf) -> mp.mpf:
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(1 + x) - x * (mp.log(x) - 1) - mp.log(2 * mp.pi * x) / 2)


def all_series(real: Format) -> list[Series]:
    # Half of ln 2, plus the largest low part that a Pair brings to the exponential.
    exp_reach = 0.46 if real is F32 else 0.36
    erfc_reach = 0.58 if real is F32 else 0.81
    return [
        Series(
            "exp",
            "exp(x) = 1 + x + x^2 P(x)",
            lambda x: (mp.expm1(x) - x) / x**2,
            (-exp_reach, exp_reach),
            0.5,
        ),
        Series(
            "log",
            "2 atanh(s) = 2s + s^3 P(s^2)",
            lambda z: 2 * odd_tail(mp.atanh)(z),
            (0, 0.0295),
            8,
        ),
        Series(
            "precise_log",
            "2 atanh(t / 2) = t + t^3 P(t^2)",
            odd_tail(lambda t: 2 * mp.atanh(t / 2)),
            (0, 0.0076),
            16 / real.bias,
        ),
        Series("sin", "sin(x) = x + x^3 P(x^2)", odd_tail(mp.sin), (0, 0.62), 0.3),
        Series(
            "cos",
            "cos(x) = 1 + x^2 P(x^2)",
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            (0, 0.62),
            0.3,
        ),
        Series("asin", "asin(x) = x + x^3 P(x^2)", odd_tail(mp.asin), (0, 0.25), 0.8),
        Series("atan", "atan(x) = x + x^3 P(x^2)", odd_tail(mp.atan), (0, 0.172), 1),
        Series("sinh", "sinh(x) = x + x^3 P(x^2)", odd_tail(mp.sinh), (0, 0.77), 0.3),
        Series(
            "cbrt",
            "cbrt(1.5 + x) = P(x), to a little over a third of the digits",
            lambda x: mp.cbrt(1.5 + x),
            (-0.5, 0.5),
            2 ** (real.precision * 2 / 3 - 3),
        ),
        Series(
            "erf",
            "erf(x) = x (1 + P(x^2))",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            (0, 0.77),
            0.2,
        ),
        Series(
            "erfc",
            "erfc(x) exp(x^2) (1 + 2x) = 1 + P((x - 3) / (x + 3))",
            erfc_factor,
            (-0.72, erfc_reach),
            0.3,
        ),
        Series(
            "factorial",
            "1 / x! = 1 + x P(x)",
            lambda x: (mp.rgamma(1 + x) - 1) / x,
            (-0.5, 0.5),
            0.5,
        ),
        Series(
            "stirling",
            "x! = sqrt(2 pi x) (x / e)^x exp(P(1 / x^2) / x)",
            stirling_tail,
            (0, 0.0178),
            2,
        ),
        Series(
            "sin_pi",
            "sin(pi x) / pi = x + x^3 P(x^2)",
            odd_tail(lambda x: mp.sinpi(x) / mp.pi),
            (0, 0.25),
            1,
        ),
    ]


def constants(real: Format) -> Iterator[tuple[str, mp.mpf]]:
    yield "LOG2_E", 1 / mp.ln2
    yield "LOG10_E", 1 / mp.ln10
    yield "LN_2", mp.ln2
    yield "TAU", 2 * mp.pi
    yield "CBRT_2", mp.cbrt(2)
    yield "CBRT_4", mp.cbrt(4)
    yield "ROUNDING_SHIFT", mp.ldexp(1.5, real.precision - 1)  # Floats near it are one apart.

    # These high parts are short enough to be multiplied exactly by a count of quarter binades.
    short = real.precision - real.exponent_bits - 2
    for name, value, bits in [
        ("LN_2", mp.ln2, short),
        ("QUARTER_LN_2", mp.ln2 / 4, short),
        ("LOG10_2", mp.log10(2), short),
        ("HALF_PI", mp.pi / 2, real.precision),
    ]:
        yield f"{name}_HI", rounded(value, bits)
        yield f"{name}_LO", value - rounded(value, bits)

    # The first two parts are short enough to be multiplied exactly by a count of quadrants.
    rest, bits = mp.pi / 2, real.precision // 2
    for part in (1, 2):
        piece = mp.ldexp(mp.nint(mp.ldexp(rest, part * bits - 1)), 1 - part * bits)
        yield f"QUADRANT_{part}", piece
        rest -= piece
    yield "QUADRANT_3", rest
    yield "PER_QUADRANT", 2 / mp.pi

    for quarters in (1, 2, 3):
        exact = mp.root(2**quarters, 4)
        yield f"CENTRE_{quarters}", exact
        yield f"CENTRE_{quarters}_LOG_ERROR", mp.log(rounded(exact, real.precision) / exact)


def fraction_words(x: Callable[[], mp.mpf], count: int) -> list[str]:
    """The first words after the binary point of x(), most significant first."""
    with mp.workprec(32 * count + 64):
        bits = int(mp.ldexp(x(), 32 * count))
    return [f"0x{bits >> (32 * i) & 0xFFFFFFFF:08x}u" for i in reversed(range(count))]


def chunks(items: list[str], size: int) -> list[list[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def turn_bits(real: Format) -> str:
    """A table, spelt as selections because drivers compile an indexed array badly."""
    words = fraction_words(lambda: mp.ldexp(1 / (2 * mp.pi), -64), 12 if real is F32 else 40)
    first, *others = (f"vec4({', '.join(row)})" for row in chunks(words, 4))
    return (
        "// 64 zeros and then the bits of 1 / (2 pi), in rows of 128, high word first.\n"
        f"fn turn_bits_{real.name}(row: u32) -> vec4<u32> {{\n"
        f"    var bits = {first};\n"
        + "".join(f"    bits = select(bits, {r}, row > {i}u);\n" for i, r in enumerate(others))
        + "    return bits;\n}\n"
    )


def declarations(real: Format) -> Iterator[str]:
    t = real.name
    yield "".join(f"const {n}_{t}: {t} = {real.literal(x)};\n" for n, x in constants(real))

    yield turn_bits(real)

    for series in all_series(real):
        literals = [real.literal(c) for c in series.fit(real.precision)]
        lines = "".join(f"        {', '.join(line)},\n" for line in chunks(literals, 3))
        yield (
            f"// {series.meaning}; P is fitted on {list(series.interval)}.\n"
            f"fn {series.name}_series_{t}(x: {t}) -> {t} {{\n"
            f"    return polynomial(\n        x,\n{lines}    );\n"
            "}\n"
        )


def main() -> None:
    high, low = fraction_words(lambda: mp.pi / 4, 2)
    ln_2 = ", ".join(reversed(fraction_words(lambda: mp.log(2) / 2**11, 3)))
    log10_e = ", ".join(reversed(fraction_words(lambda: 1 / mp.log(10), 2)))
    (half_log2_e,) = fraction_words(lambda: 0.5 / mp.log(2), 1)
    parts = [
        "// Written by shaders/coefficients.py. Do not edit.\n",
        f"// pi / 4 as a 64-bit fraction.\nconst QUARTER_PI_u32 = vec2({low}, {high});\n",
        (
            f"// log 2 with 85 bits after the point.\nconst LONG_LN_2_u32 = vec3({ln_2});\n"
            f"// Fractions of 64 and 32 bits.\nconst LOG10_E_u32 = vec2({log10_e});\n"
            f"const HALF_LOG2_E_u32 = {half_log2_e};\n"
        ),
        *declarations(F32),
        *declarations(F64),
    ]
    (Path(__file__).parent / "maths" / "coefficients.wgsl").write_text("\n".join(parts))


if __name__ == "__main__":
    main()
