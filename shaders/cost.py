"""Measures what software f64 costs on the model kernels, and prints a Markdown table.

usage: cost.py GRIDWIND [KERNEL ...]

The figures are processor time, so they mean something only on a software driver with native f64.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

MODELS = Path(__file__).resolve().parents[1] / "tests" / "conformance" / "models"
KERNELS = ["copy", "heat", "hdiff", "tridiagonal", "vadv", "ppm", "saturation", "microphysics"]
COLUMNS = 128
LEAST_SECONDS = 1.0


def commas(numbers: list[int]) -> str:
    return ",".join(map(str, numbers))


def widened_call(kernel: str, file: Path) -> tuple[list[str], int]:
    """Saves the case's input, repeated along I and J. Returns its call and the number of points."""
    case = json.loads((MODELS / kernel / "case.json").read_text())
    i, j, k = case["domain"]
    more = [(0, COLUMNS - i), (0, COLUMNS - j), (0, 0)]
    arrays: dict[str, Any] = {
        name: array if array.ndim == 1 else np.pad(array, more[: array.ndim], mode="wrap")
        for name, array in np.load(MODELS / kernel / "input.npz").items()
    }
    np.savez(file, **arrays)

    words = ["bench", str(MODELS / kernel / "stencil.py"), "--stencil", case["stencil"]]
    words += ["--backend", "gpu", "--input", str(file), "--domain", commas([COLUMNS, COLUMNS, k])]
    words += [f"--origin={name}={commas(origin)}" for name, origin in case["origin"].items()]
    words += [f"--set={name}={value}" for name, value in case.get("params", {}).items()]
    words += [f"--external={name}={value}" for name, value in case.get("externals", {}).items()]
    return words, COLUMNS * COLUMNS * k


def processor_seconds(command: list[str], environment: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(command: list[str], profile: str) -> tuple[float, float]:
    """The seconds of a whole run with one timed call, and of each further call."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {"GRIDWIND_PROFILE": profile, "XDG_CACHE_HOME": cache}
        cold, warm = (processor_seconds([*command, "--repeat=1"], environment) for _ in range(2))
        calls, extra = 2, 0.0
        while extra < max(LEAST_SECONDS, warm):
            calls *= 4
            extra = processor_seconds([*command, f"--repeat={calls + 1}"], environment) - warm
    return cold, extra / calls


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures what software f64 costs.")
    parser.add_argument("gridwind", help="the gridwind binary")
    parser.add_argument("kernels", nargs="*", default=KERNELS)
    options = parser.parse_args()
    print("| Kernel | f32, ns | f64, ns | Software f64, ns | Over f64 | Over f32 | First run, s |")
    print("|---|---|---|---|---|---|---|")
    for kernel in options.kernels:
        with tempfile.TemporaryDirectory() as folder:
            words, points = widened_call(kernel, Path(folder, "input.npz"))
            command = [options.gridwind, *words]
            _, single = measure([*command, "--precision=single"], "native")
            native_start, native = measure(command, "native")
            software_start, software = measure(command, "baseline")
        cells = [f"{seconds / points * 1e9:.0f}" for seconds in (single, native, software)]
        cells += [f"{software / native:.1f}", f"{software / single:.1f}"]
        cells += [f"{native_start:.1f} → {software_start:.1f}"]
        print(f"| `{kernel}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
