"""Measures the maths library on a device against mpmath, and prints a Markdown table.

usage: accuracy.py GRIDWIND [--samples N]

gridwind's environment variables choose the device.
"""

import argparse
import math
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np
from numpy.typing import NDArray

mp.mp.prec = 120

Array = NDArray[Any]
Real = type[np.float32] | type[np.float64]
Sampler = Callable[[np.random.Generator, Real, int], list[Array]]


def every_magnitude(random: np.random.Generator, real: Real, count: int) -> Array:
    """Normal numbers of both signs, spread evenly over the exponents."""
    info = np.finfo(real)
    significands = random.uniform(1, 2 - float(info.eps), count) * random.choice([-1, 1], count)
    return np.ldexp(significands, random.integers(info.minexp, info.maxexp, count))


def unary(low: float, high: float, single: tuple[float, float] | None = None) -> Sampler:
    """Samples the whole range, the neighbourhoods of 0 and 1, and above all [low, high].

    `single` replaces that interval for f32.
    """

    def sample(random: np.random.Generator, real: Real, count: int) -> list[Array]:
        interval = single if single and real is np.float32 else (low, high)
        part = count // 8
        small = random.uniform(-1, 1, part) * 2.0 ** random.uniform(-30, 0, part)
        parts = [
            every_magnitude(random, real, part),
            small,
            1 + small,
            random.uniform(-4, 4, 2 * part),
            random.uniform(*interval, 3 * part),
        ]
        return [np.concatenate(parts).astype(real)]

    return sample


def angles(random: np.random.Generator, real: Real, count: int) -> list[Array]:
    """Adds near multiples of pi / 2, with the nearest of all in each type."""
    nearest = 16367173 * 2.0**72 if real is np.float32 else 6381956970095103 * 2.0**797
    multiples = np.arange(1, count // 8) * (math.pi / 2)
    [others] = unary(-100, 100)(random, real, count - count // 8)
    return [np.concatenate([others, multiples, [nearest]]).astype(real)]


def powers(random: np.random.Generator, real: Real, count: int) -> list[Array]:
    """Bases of every size, with exponents that spread the results over the whole range."""
    [base] = unary(0, 100)(random, real, count)
    base = np.where((base == 0) | (abs(base) == 1), 2, abs(base))
    reach = math.log(np.finfo(real).max)
    exponent = random.uniform(-reach, reach, base.size) / np.log(base.astype(np.float64))
    return [base.astype(real), exponent.astype(real)]


@dataclass(frozen=True)
class Builtin:
    expression: str
    reference: Callable[..., mp.mpf]
    sampler: Sampler


def clamped(f: Callable[[mp.mpf], mp.mpf]) -> Callable[[mp.mpf], mp.mpf]:
    """Spares mpmath arguments far beyond those at which f saturates."""
    return lambda x: f(max(min(x, 1000.5), -1000.5))


def gamma(x: mp.mpf) -> mp.mpf:
    return mp.nan if x <= 0 and mp.isint(x) else clamped(mp.gamma)(x)


BUILTINS = [
    Builtin("sin(x)", mp.sin, angles),
    Builtin("cos(x)", mp.cos, angles),
    Builtin("tan(x)", mp.tan, angles),
    Builtin("asin(x)", mp.asin, unary(-1, 1)),
    Builtin("acos(x)", mp.acos, unary(-1, 1)),
    Builtin("atan(x)", mp.atan, unary(-1, 1)),
    Builtin("sinh(x)", clamped(mp.sinh), unary(-712, 712, single=(-90, 90))),
    Builtin("cosh(x)", clamped(mp.cosh), unary(-712, 712, single=(-90, 90))),
    Builtin("tanh(x)", clamped(mp.tanh), unary(-21, 21)),
    Builtin("asinh(x)", mp.asinh, unary(-100, 100)),
    Builtin("acosh(x)", mp.acosh, unary(1, 100)),
    Builtin("atanh(x)", mp.atanh, unary(-1, 1)),
    Builtin("sqrt(x)", mp.sqrt, unary(0, 100)),
    Builtin("cbrt(x)", lambda x: mp.sign(x) * mp.cbrt(abs(x)), unary(-100, 100)),
    Builtin("exp(x)", clamped(mp.exp), unary(-746, 710, single=(-104, 89))),
    Builtin("log(x)", mp.log, unary(0, 100)),
    Builtin("log10(x)", mp.log10, unary(0, 100)),
    Builtin("x ** y", mp.power, powers),
    Builtin("gamma(x)", gamma, unary(-185, 172, single=(-43, 36))),
    Builtin("erf(x)", clamped(mp.erf), unary(-6, 6)),
    Builtin("erfc(x)", clamped(mp.erfc), unary(0, 28, single=(0, 11))),
]


def ulp_error(result: float, exact: mp.mpf, real: Real) -> float:
    """The error in units of the last place; infinite for a wrong NaN or infinity."""
    info = np.finfo(real)
    if isinstance(exact, mp.mpc) or mp.isnan(exact):
        return 0 if math.isnan(result) else math.inf
    if math.isnan(result):
        return math.inf
    if result == 0 and abs(exact) < float(info.smallest_normal):
        return 0  # A driver may flush subnormals.

    overflow = mp.ldexp(1, info.maxexp)
    value, exact = (max(min(mp.mpf(x), overflow), -overflow) for x in (result, exact))
    exponent = max(mp.frexp(exact)[1] - 1, info.minexp) if exact else info.minexp
    return float(mp.ldexp(abs(value - exact), info.nmant - exponent))


def errors(builtin: Builtin, arguments: list[Array], results: Array) -> list[float]:
    real = results.dtype.type
    rows = zip(results.tolist(), *(argument.tolist() for argument in arguments), strict=True)
    return [ulp_error(got, builtin.reference(*map(mp.mpf, row)), real) for got, *row in rows]


def run_stencil(gridwind: Path, expression: str, arguments: list[Array]) -> Array:
    """Evaluates an expression of x, and perhaps y, on the device."""
    fields = dict(zip("xy", arguments, strict=False)) | {"out": np.zeros_like(arguments[0])}
    signature = ", ".join(f"{name}: Field[np.{array.dtype}]" for name, array in fields.items())
    with tempfile.TemporaryDirectory() as folder:
        source, before, after = (Path(folder, name) for name in ("f.py", "in.npz", "out.npz"))
        source.write_text(
            "import numpy as np\n"
            "from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval\n"
            f"def measured({signature}):\n"
            "    with computation(PARALLEL), interval(...):\n"
            f"        out = {expression}\n"
        )
        columns: dict[str, Any] = {name: array.reshape(-1, 1, 1) for name, array in fields.items()}
        np.savez(before, **columns)
        command: list[str | Path] = [gridwind, "run", source, "--stencil", "measured"]
        command += ["--backend", "gpu", "--input", before, "--output", after]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with np.load(after) as stored:
            return stored["out"].ravel()


def print_table(evaluate: Callable[[str, list[Array]], Array], samples: int) -> None:
    print("| Largest error, ulp | f32 | f64 |\n|---|---|---|")
    for builtin in BUILTINS:
        cells = []
        for real in (np.float32, np.float64):
            arguments = builtin.sampler(np.random.default_rng(0), real, samples)
            results = evaluate(builtin.expression, arguments)
            cells.append(f"{max(errors(builtin, arguments, results)):.2f}")
        print(f"| `{builtin.expression}` | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the maths library against mpmath.")
    parser.add_argument("gridwind", type=Path, help="the gridwind binary")
    parser.add_argument("--samples", type=int, default=20_000, help="per function and type")
    options = parser.parse_args()
    print_table(lambda *call: run_stencil(options.gridwind, *call), options.samples)


if __name__ == "__main__":
    main()
