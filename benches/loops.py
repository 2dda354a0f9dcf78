"""Time `for` loops beside the `while` loops that they replace, and what the check for NaN costs.

The device is the default one, or that of GRIDWIND_DEVICE. Contenders take turns, and the least time
of each counts.
"""

import os
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

import gridwind

SHAPE = (96, 96, 16)
ROUNDS = 15
SOURCE = """
def f(q: Field[(float, ({tracers},))], a: Field[float], out: Field[float], *, count: int):
    with computation(PARALLEL), interval(...):
        out = 1.0
{loop}
"""
DECAY = ["loss = 0.001 * a * q[0, 0, 0][n]", "q[0, 0, 0][n] -= loss", "out += loss"]
NEWTON = ["change = 0.5 * (out - a / out)", "out -= change"]
#: The bound, the body, and the test that ends the loop early.
LOOPS = {
    "3 tracers": ("3", DECAY, None),
    "100 tracers": ("100", DECAY, None),
    "tracers, with a scalar bound": ("count", DECAY, None),
    "20 passes of Newton's method": ("20", NEWTON, None),
    "Newton's method until it converges": ("50", NEWTON, "abs(change) < 1e-12"),
    "a sum over the levels below": ("K", ["out += a[0, 0, -n - 1]"], None),
}


def as_for(bound: str, body: list[str], done: str | None) -> list[str]:
    ending = [f"if {done}:", "    break"] if done else []
    return [f"for n in range({bound}):", *(f"    {line}" for line in body + ending)]


def as_while(bound: str, body: list[str], done: str | None) -> list[str]:
    test = f"n < {bound} and not ({done})" if done else f"n < {bound}"
    return ["n = 0", "change = 1.0", f"while {test}:", *(f"    {it}" for it in [*body, "n += 1"])]


def prepared(lines: list[str], tracers: int) -> tuple[Callable[[], None], float]:
    """The frozen stencil, and the seconds from its source to that."""
    q = gridwind.storage.ones((*SHAPE, tracers))
    a = gridwind.storage.from_array(np.random.default_rng(0).uniform(0.5, 9.0, SHAPE))
    out = gridwind.storage.zeros(SHAPE)
    loop = "\n".join(f"        {line}" for line in lines)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "loop.py")
        path.write_text(SOURCE.format(tracers=tracers, loop=loop), encoding="utf-8")
        gridwind.synchronize()
        start = time.perf_counter()
        frozen = gridwind.load(path).freeze(q, a, out, count=tracers)
    return frozen, time.perf_counter() - start


def least_times(*calls: Callable[[], None]) -> list[float]:
    times = np.empty((ROUNDS, len(calls)))
    for turn, at in np.ndindex(times.shape):
        start = time.perf_counter()
        calls[at]()
        gridwind.synchronize()
        times[turn, at] = time.perf_counter() - start
    return list(times.min(axis=0))


def main() -> None:
    os.environ |= {"GRIDWIND_CACHE_DIR": "", "MESA_SHADER_CACHE_DISABLE": "true"}
    print(f"On {gridwind.device()}:\n")
    print(
        "| Loop | Compiling, ms | `for`, ms | Over `while` | Checked over plain |\n|---|---|---|---|---|"
    )
    for name, (bound, body, done) in LOOPS.items():
        tracers = 3 if bound == "3" else 100
        compiled = [prepared(as_for(bound, body, done), tracers) for _ in range(3)]
        (counted, _), seconds = compiled[0], min(seconds for _, seconds in compiled)
        with warnings.catch_warnings(action="ignore"):
            plain, _ = prepared(as_while(bound, body, done), tracers)
        own, other, checked = least_times(counted, plain, gridwind.check_finite()(counted))
        figures = f"{1e3 * seconds:.1f} | {1e3 * own:.2f} | {own / other:.2f} | {checked / own:.1f}"
        print(f"| {name} | {figures} |")


if __name__ == "__main__":
    main()
