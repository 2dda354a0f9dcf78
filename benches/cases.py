"""What the benchmarks need of a conformance case."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

import numpy as np

Fields = dict[str, np.ndarray]


def commas(values: list[int]) -> str:
    return ",".join(map(str, values))


def load(path: Path) -> ModuleType:
    name = f"{path.parent.name}_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        sys.exit(f"{path} is not a Python module")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def inputs(folder: Path) -> Fields:
    saved = np.load(folder / "input.npz")
    return {name: a.astype(a.dtype.newbyteorder("="), order="C") for name, a in saved.items()}


def field_fault(got: np.ndarray, want: np.ndarray) -> str | None:
    """How two arrays differ, if they do."""
    if got.shape != want.shape or got.dtype != want.dtype:
        return f"is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    wrong = (got != want) & ~(np.isnan(got) & np.isnan(want))
    if not wrong.any():
        return None
    at = tuple(int(i) for i in np.argwhere(wrong)[0])
    count = f"{wrong.sum()} of {wrong.size} points"
    return f"differs at {count}; at {at} it is {got[at]}, not {want[at]}"
