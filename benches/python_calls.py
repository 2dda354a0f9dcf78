"""Host time of a frozen call from Python: gridwind on device storages, and GT4Py's gt:cpu_ifirst.

    pip install '.[gt4py]'
    python benches/python_calls.py

The first run compiles GT4Py's two stencils with a C++ compiler, into the folder of `--cache`.

Each stencil sums its inputs over a domain of one point, so that the call is all that takes time.
Host time is the processor time of the calling thread over a whole round. For gridwind that covers
recording, submitting and the final wait, but not what the driver's own threads do. Wall time
includes that too, which on a software driver is the time of running the dispatches on the CPU.
"""

import argparse
import importlib.util
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Waking OpenMP's threads for one point would only slow GT4Py down.
os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from gt4py import storage as gt_storage
from gt4py.cartesian import gtscript

import gridwind
import gridwind.gt4py

SHAPE = (1, 1, 1)
BASELINE = "GT4Py's freeze, gt:cpu_ifirst"

#: A call, its keyword arguments, the field that it writes, and what waits for it.
Contender = tuple[Callable[..., None], dict[str, Any], Any, Callable[[], None]]


def definition(names: list[str], folder: Path) -> Callable[..., None]:
    """Both front ends read a definition from its file."""
    path = folder / f"sum_of_{len(names)}.py"
    parameters = ", ".join(f"{name}: Field[float]" for name in names)
    path.write_text(
        "from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval\n"
        f"def total({parameters}, *, weight: float):\n"
        "    with computation(PARALLEL), interval(...):\n"
        f"        {names[0]} = weight * ({' + '.join(names[1:])})\n",
        encoding="utf-8",
    )
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.total


def contenders(count: int, cache: Path) -> dict[str, Contender]:
    names = [f"f{number}" for number in range(count)]
    total = definition(names, cache)

    def through_gt4py(backend: str, fields: dict[str, Any], wait: Callable[[], None]) -> Contender:
        stencil = gtscript.stencil(backend, total, cache_settings={"root_path": str(cache)})
        frozen = stencil.freeze(origin=dict.fromkeys(names, (0, 0, 0)), domain=SHAPE)
        return frozen, {**fields, "weight": 0.5}, fields["f0"], wait

    def on_device() -> dict[str, Any]:
        return {name: gridwind.storage.ones(SHAPE, device="gpu") for name in names}

    on_host = {name: gt_storage.ones(SHAPE, backend="gt:cpu_ifirst") for name in names}
    own, wait = on_device(), gridwind.synchronize
    frozen = gridwind.stencil(total).freeze(**own)
    return {
        BASELINE: through_gt4py("gt:cpu_ifirst", on_host, lambda: None),
        "GT4Py's freeze, gridwind": through_gt4py("gridwind", on_device(), wait),
        "gridwind's freeze": (frozen, {"weight": 0.5}, own["f0"], wait),
    }


def one_round(contender: Contender, calls: int) -> tuple[float, float]:
    """Host time and wall time per call, in microseconds."""
    call, arguments, _, wait = contender
    host, wall = time.thread_time(), time.perf_counter()
    for _ in range(calls):
        call(**arguments)
    wait()
    return (time.thread_time() - host) / calls * 1e6, (time.perf_counter() - wall) / calls * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--calls", type=int, default=5000, help="calls in a round")
    parser.add_argument("--rounds", type=int, default=9, help="the median of these is printed")
    default_cache = Path(__file__).parents[1] / "target" / "python-calls"
    parser.add_argument("--cache", type=Path, default=default_cache)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    print(f"On {gridwind.device('gpu')}, in microseconds per call\n")
    print("| Fields | Call | Host time | Of GT4Py's | Wall time |\n|---|---|---|---|---|")
    for count in (3, 40):
        running = contenders(count, options.cache.resolve())
        # The contenders take turns, and their first round only warms up.
        rounds = [
            {name: one_round(contender, options.calls) for name, contender in running.items()}
            for _ in range(options.rounds + 1)
        ][1:]
        baseline = statistics.median(times[BASELINE][0] for times in rounds)
        for name, (_, _, result, _) in running.items():
            np.testing.assert_array_equal(result, 0.5 * (count - 1))
            host, wall = (statistics.median(times[name][at] for times in rounds) for at in (0, 1))
            print(f"| {count} | {name} | {host:.2f} | {host / baseline:.2f} | {wall:.2f} |")


if __name__ == "__main__":
    main()
