"""These test the `gridwind` command against libnetcdf, through xarray and netCDF4."""

import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

NAME = "gridwind.exe" if sys.platform == "win32" else "gridwind"
GRIDWIND = Path(__file__).parents[3] / "target/debug" / NAME

STENCILS = """
def shift(q: Field[float], out: Field[float]):
    with computation(PARALLEL), interval(...):
        out = q[1, 0, 0] - 7.0 * q[0, 1, 0] + 50.0 * q[0, 0, 1]

def add(q: Field[float], *, by: float = 1.0):
    with computation(PARALLEL), interval(...):
        q += by
"""


class Folder:
    """The working directory of a test, with stencils in `model.py`."""

    def __init__(self, write):
        self.write = write
        self.write("model.py", STENCILS)

    def command(self, words, status=0):
        command = [GRIDWIND, *words.split()]
        done = subprocess.run(
            command, check=False, capture_output=True, encoding="utf-8", timeout=60
        )
        assert done.returncode == status and "panicked" not in done.stderr, done.stderr
        return done

    def run(self, stencil, flags="", input="in.nc", output="out.nc", status=0):
        """Returns what it wrote to standard error."""
        words = f"run model.py --stencil {stencil} --input {input} --output {output} {flags}"
        return self.command(f"{words} --backend reference", status).stderr

    def result(self, dataset, stencil, flags="", **saving):
        dataset.to_netcdf("in.nc", engine="netcdf4", **saving)
        self.run(stencil, flags)
        return self.load()

    def refusal(self, dataset, stencil, flags=""):
        if dataset is not None:
            dataset.to_netcdf("in.nc", engine="netcdf4")
        message = self.run(stencil, flags, status=1)
        assert not [*Path().glob("out.*"), *Path().glob(".gridwind*")]
        return message

    def load(self, name="out.nc", **options):
        """What xarray reads, after libnetcdf has added a variable to the file and lost nothing."""
        before = xr.load_dataset(name, engine="netcdf4", **options)
        with netCDF4.Dataset(name, "a") as file:
            dimensions = [it for it in file.dimensions.values() if it.size]
            file.createVariable("appended", "i1", dimensions)[...] = 1
        after = xr.load_dataset(name, engine="netcdf4", **options)
        xr.testing.assert_identical(after.drop_vars("appended"), before)
        return before


@pytest.fixture
def folder(tmp_path, write, monkeypatch):
    assert GRIDWIND.exists(), "build the command first, as ./test.sh or `cargo build` does"
    monkeypatch.chdir(tmp_path)
    return Folder(write)


@pytest.fixture
def q():
    """Along I, J and K. In a cube, only the values can show a wrong order."""
    return np.random.default_rng(0).integers(-40, 40, (3, 3, 3)) / 4


@pytest.fixture
def shifted(q):
    """What `shift` makes of zeros."""
    out = np.zeros_like(q)
    out[:2, :2, :2] = q[1:, :2, :2] - 7 * q[:2, 1:, :2] + 50 * q[:2, :2, 1:]
    return out


@pytest.fixture
def fields(q):
    """`fields("x y z")` has `q` and `out` with these dimensions along I, J and K."""
    return lambda names="x y z": xr.Dataset(
        {"q": (names.split(), q), "out": (names.split(), 0 * q)}
    )


@pytest.fixture(params=["NETCDF4", "NETCDF3_CLASSIC"])
def format(request):
    return request.param
