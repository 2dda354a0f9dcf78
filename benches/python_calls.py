"""Host time of a frozen call from Python: gridwind on a GPU and `cpu`, and GT4Py's gt:cpu_ifirst.

    pip install '.[gt4py]'
    python benches/python_calls.py

The first run compiles GT4Py's two stencils with a C++ compiler, into the folder of `--cache`.

Each stencil sums its inputs over one column, so that the call is all that takes time.
Calls go in batches, each to an idle device, as in `cargo bench --bench host`. The columns are:

Host
    the time to make the calls of a batch and to submit them;
Thread
    the processor time of the calling thread, which also covers the wait and freeing the batch;
Total
    the time until the batch has run. A software driver runs it on the processor.
"""

import argparse
import importlib.util
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Waking OpenMP's threads for one column would only slow GT4Py down.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["GRIDWIND_DEVICE"] = "cpu"

import numpy as np
from gt4py import storage as gt_storage
from gt4py.cartesian import gtscript

import gridwind
import gridwind.gt4py

SHAPE = (1, 1, 79)
BATCH = 256

#: A call, its keyword arguments, the field that it writes, and its GPU.
Contender = tuple[Callable[..., None], dict[str, Any], Any, gridwind.Device | None]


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

    def through_gt4py(
        backend: str, fields: dict[str, Any], gpu: gridwind.Device | None
    ) -> Contender:
        stencil = gtscript.stencil(backend, total, cache_settings={"root_path": str(cache)})
        frozen = stencil.freeze(origin=dict.fromkeys(names, (0, 0, 0)), domain=SHAPE)
        return frozen, {**fields, "weight": 0.5}, fields["f0"], gpu

    def on_host(backend: str) -> dict[str, Any]:
        return {name: gt_storage.ones(SHAPE, backend=backend) for name in names}

    found = {
        "GT4Py's freeze, gt:cpu_ifirst": through_gt4py(
            "gt:cpu_ifirst", on_host("gt:cpu_ifirst"), None
        ),
        "GT4Py's freeze, cpu, NumPy arrays": through_gt4py("gridwind", on_host("gridwind"), None),
    }
    for kind in ("cpu", "gpu"):
        gpu = gridwind.device(kind) if kind == "gpu" else None
        fields, own = (
            {name: gridwind.storage.ones(SHAPE, device=kind) for name in names} for _ in range(2)
        )
        frozen = gridwind.stencil(total).freeze(**own)
        found[f"GT4Py's freeze, {kind}"] = through_gt4py("gridwind", fields, gpu)
        found[f"gridwind's freeze, {kind}"] = (frozen, {"weight": 0.5}, own["f0"], gpu)
    return found


def one_batch(contender: Contender) -> list[float]:
    """The three times, in microseconds per call."""
    call, arguments, _, device = contender
    thread, start = time.thread_time(), time.perf_counter()
    for _ in range(BATCH):
        call(**arguments)
    if device:
        device.flush()
    submitted = time.perf_counter()
    if device:
        device.synchronize()
    seconds = (submitted - start, time.thread_time() - thread, time.perf_counter() - start)
    return [each / BATCH * 1e6 for each in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--batches", type=int, default=200, help="their median is printed")
    default_cache = Path(__file__).parents[1] / "target" / "python-calls"
    parser.add_argument("--cache", type=Path, default=default_cache)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    print(f"`gpu` is {gridwind.device('gpu')}. In microseconds per call\n")
    print("| Fields | Call | Host | Thread | Total |\n|---|---|---|---|---|")
    for count in (3, 40):
        running = contenders(count, options.cache.resolve())
        # The contenders take turns, so that a change in the machine's speed meets them all.
        turns = [list(map(one_batch, running.values())) for _ in range(options.batches)]
        medians = np.median(turns, axis=0)
        for (name, (_, _, result, _)), times in zip(running.items(), medians, strict=True):
            np.testing.assert_array_equal(result, 0.5 * (count - 1))
            print(f"| {count} | {name} | {' | '.join(f'{each:.2f}' for each in times)} |")


if __name__ == "__main__":
    main()
