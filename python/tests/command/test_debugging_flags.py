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

def count_down(q: Field[float]):
    with computation(PARALLEL), interval(...):
        if q > 0.0:
            x = q
            stations = 1.0
        q -= 1.0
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
    message = model.run("smooth", KEEP, "in.npz", "in.npz")
    assert message == "warning: the kept `slope` takes the place of the `slope` of in.npz\n"
    assert_kept(np.load("in.npz"), q)


def test_kept_temporaries_follow_the_dimensions_of_netcdf(model, fields, q, format):
    fields().transpose("z", "y", "x").to_netcdf("in.nc", format=format)
    model.run("smooth", f"{KEEP} --domain 1,2,3", output="middle.nc")
    model.run("smooth", KEEP, input="middle.nc")
    found = model.load()
    assert found.slope.dims == ("z", "y", "i")
    assert_kept({name: it.values.T for name, it in found.items()}, q)


def test_a_kept_temporary_has_nothing_of_an_earlier_step(model, q):
    np.savez("in.npz", q=q)
    model.run("count_down", "--keep x --steps 5 --every 3", "in.npz", "out.npz")
    for name, before in {"out.3.npz": q - 2, "out.npz": q - 4}.items():
        assert_array_equal(np.load(name)["x"], np.where(before > 0, before, np.nan))


def test_a_name_that_netcdf_cannot_give_away_is_refused_before_the_run(model, fields, q):
    fields().assign_coords(x=[1, 2, 3]).to_netcdf("in.nc")
    xr.Dataset({"height": 3.0}).to_netcdf("in.nc", "a", group="stations")
    for name, role in {"x": "coordinate", "stations": "group"}.items():
        message = model.refusal(None, "count_down", f"--keep {name} --steps {10**15}")
        assert f"`--keep {name}` would replace a {role} of in.nc" in message
    model.run("count_down", "--keep x", output="out.npz")
    assert_array_equal(np.load("out.npz")["x"], np.where(q > 0, q, np.nan))


def test_an_input_that_overflows_in_single_precision_is_named(model):
    np.savez("in.npz", q=np.array([[[np.inf, 1.0, -1e100]]]))
    message = model.run("grow", "--precision single --check-finite", "in.npz")
    assert "`q` holds -1e100, which is infinite as a float32" in message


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
