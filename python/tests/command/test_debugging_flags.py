from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

MODEL = """
def smooth(q: Field[float], out: Field[float]):
    with computation(PARALLEL), interval(...):
        slope = q[1, 0, 0] - q
        rises = slope > 0.0
        out = slope - slope[-1, 0, 0]
    with computation(FORWARD), interval(1, None):
        top: Field[IJ, float] = q
        count = K

def grow(q: Field[float]):
    with computation(PARALLEL), interval(...):
        before = q
        q = before * before
"""
KEEP = "--origin 1,0,0 --keep slope --keep rises --keep top --keep count"


@pytest.fixture
def model(folder):
    folder.write("model.py", MODEL)
    return folder


def assert_kept(found, q):
    slope = np.diff(q, axis=0)[1:]
    assert_array_equal(found["slope"], slope, strict=True)
    assert_array_equal(found["rises"], slope > 0, strict=True)
    assert_array_equal(found["top"], q[1:2, :, -1], strict=True)
    assert_array_equal(found["count"], np.broadcast_to([0, 1, 2], slope.shape))


def test_kept_temporaries_cover_the_domain_and_replace_earlier_ones(model, q):
    np.savez("in.npz", q=q, out=0 * q, slope=np.zeros(7))
    assert "never read" not in model.run("smooth", KEEP, "in.npz", "in.npz")
    assert_kept(np.load("in.npz"), q)


def test_kept_temporaries_follow_the_dimensions_of_netcdf(model, fields, q, format):
    fields().transpose("z", "y", "x").to_netcdf("in.nc", format=format)
    model.run("smooth", f"{KEEP} --domain 1,2,3", output="middle.nc")
    model.run("smooth", KEEP, input="middle.nc")
    found = model.load()
    assert found.slope.dims == ("z", "y", "i")
    assert_kept({name: it.values.T for name, it in found.items()}, q)


def test_an_unknown_name_lists_the_temporaries(model, fields):
    assert "count, rises, slope, top" in model.refusal(fields(), "smooth", "--keep flux")


def test_a_run_that_blows_up_names_the_step_and_leaves_its_last_snapshot(model):
    q = np.ones((4, 3, 2))
    q[3, 1, 1] = 10.0
    xr.Dataset({"q": (("x", "y", "z"), q)}).to_netcdf("in.nc")
    flags = "--check-finite --steps 30 --every 4 --keep before --origin 1,0,0"
    message = model.run("grow", flags, status=1)
    for part in ("`q` at the index [3, 1, 1]", "model.py:13", "step 9", "before is 1.0"):
        assert part in message
    assert sorted(path.name for path in Path().glob("out.*")) == ["out.04.nc", "out.08.nc"]
    last = model.load("out.08.nc")
    assert last.before[2, 1, 1] ** 2 == last.q[3, 1, 1] > 1e255

    model.run("grow", "--steps 30")
    assert np.isinf(model.load().q).sum() == 1
