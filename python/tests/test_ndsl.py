"""The adapter for NDSL, with the toy in `model` in NDSL's place."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

MODEL = Path(__file__).with_name("model")


def run(backend, folder=MODEL, default="reference"):
    # Whichever device is the default, the backend's name decides.
    environment = os.environ | {"GRIDWIND_DEVICE": default, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, folder / "tracers.py", backend]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def report(backend):
    done = run(backend)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def want():
    return report("st:numpy:cpu:IJK")


@pytest.mark.parametrize(
    ("device", "holder", "moved"), [("cpu", "ndarray", 0), ("gpu", "Array", 2 * 6 * 4 * 2 * 8)]
)
def test_a_model_steps_and_only_its_halos_move(device, holder, moved, want):
    got = report(f"st:gridwind:{device}:JKI")
    np.testing.assert_allclose(got["values"], want["values"], rtol=1e-13)
    assert (got["holder"], got["moved"], got["distinct"]) == (holder, [moved, moved], 3)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("buffer.py", "def is_c_contiguous", "def is_dense"),
        ("halo/data_transformer.py", "def get(np_module", "def get(module"),
    ],
)
def test_another_version_is_refused(file, old, new, tmp_path):
    path = shutil.copytree(MODEL, tmp_path / "model") / "ndsl" / file
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    errors = run("st:gridwind:cpu:JKI", tmp_path / "model").stderr
    assert "ImportError" in errors and "3bd3824" in errors and path.stem in errors
