"""Times and masked values, which NumPy would turn into numbers in silence."""

import datetime

import numpy as np
import pytest
import xarray as xr
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval
from numpy.testing import assert_array_equal

import gridwind
import gridwind.gt4py
from gridwind import storage

pytestmark = pytest.mark.filterwarnings("error::gridwind.StencilWarning", "ignore:The layout")

A = np.random.default_rng(5).integers(1, 99, (4, 4, 4)).astype(float)
A.flags.writeable = False
MASKED = np.ma.masked_greater(A, 50)
TIMES = A.astype(int).astype("m8[ns]")
PLACE = {"origin": {"q": (0, 0, 0)}, "domain": (4, 4, 4)}

NO_NUMBERS = {
    "timedelta": np.timedelta64(30, "ns"),
    "timedelta in an array": np.array(30, "m8[ns]"),
    "timedelta of Python": datetime.timedelta(seconds=30),
    "datetime": np.datetime64("2024-01-01", "ns"),
    "time step of xarray": xr.DataArray(np.array([0, 30], "m8[ns]"))[1],
    "masked": np.ma.masked,
    "masked float": np.ma.array(3.0, mask=True),
    "masked integer": np.ma.array(3, mask=True),
}


def advance(q: Field[float], *, dt: float):
    with computation(PARALLEL), interval(...):
        q += dt


@pytest.fixture(scope="module")
def own():
    return gridwind.stencil(advance)


@pytest.fixture(scope="module")
def of_gt4py():
    return gtscript.stencil("gridwind", advance)


@pytest.mark.parametrize("value", NO_NUMBERS.values(), ids=NO_NUMBERS)
def test_every_route_refuses_them_as_scalars(value, own, of_gt4py):
    q, builder = storage.from_array(A), gridwind.Program.builder
    routes = [
        lambda: own(q, dt=value),
        lambda: own(A.copy(), dt=value),
        lambda: own.freeze(q, dt=value),
        lambda: own.freeze(q)(dt=value),
        lambda: own.tune(q, dt=value),
        lambda: of_gt4py(q, dt=value),
        lambda: of_gt4py(q, dt=value, validate_args=False),
        lambda: of_gt4py.freeze(**PLACE)(q=q, dt=value),
        lambda: builder().call(own, q, dt=value),
        lambda: builder().call(own, q).build().run(1, dt=value),
        lambda: builder().call(own, q).build().run_with(1, lambda _: {"dt": value}),
    ]
    for route in routes:
        with pytest.raises(gridwind.ArgumentError, match="`dt` takes only numbers"):
            route()
    assert_array_equal(q, A)


@pytest.mark.parametrize("value", NO_NUMBERS.values(), ids=NO_NUMBERS)
def test_nothing_else_takes_them_for_numbers(value, own, of_gt4py):
    q = storage.from_array(A)
    routes = [
        lambda: gridwind.Halo(i=value),
        lambda: storage.full((1, 1, 1), value),
        lambda: storage.full_like(q, value),
        lambda: storage.from_array([1.0, value], dtype=float),
        lambda: q.__setitem__(0, value),
        lambda: q.__setitem__(A > 50, value),
        lambda: storage.zeros((value, 1, 1)),
        lambda: own(q, dt=1.0, domain=(value, 1, 1)),
        lambda: gridwind.Program.builder().call(own, q).build().run(value, dt=1.0),
        lambda: gridwind.stencil(advance, loop_limit=value),
    ]
    for route in routes:
        with pytest.raises(gridwind.ArgumentError):
            route()
    with pytest.raises((TypeError, ValueError)):  # GT4Py's own checks may come first.
        of_gt4py(q, dt=1.0, origin=(value, 0, 0), domain=(1, 1, 1), validate_args=False)
    assert_array_equal(q, A)


@pytest.mark.parametrize("value", NO_NUMBERS.values(), ids=NO_NUMBERS)
def test_they_are_no_constants(value, write):
    def by_closure(q: Field[float]):
        with computation(PARALLEL), interval(...):
            q += value

    def by_default(q: Field[float], *, dt: float = value):
        with computation(PARALLEL), interval(...):
            q += dt

    def by_external(q: Field[float]):
        from __externals__ import DT

        with computation(PARALLEL), interval(...):
            q += DT

    for definition in (by_closure, by_default, by_external):
        with pytest.raises((gridwind.SourceError, gridwind.ArgumentError)):
            gridwind.stencil(definition, externals={"DT": value})(A.copy())
    with pytest.raises(gridwind.ArgumentError):
        gridwind.load(write("empty.py", ""), externals={"DT": value})


def test_numbers_in_wrappers_are_still_scalars(own):
    q = storage.from_array(A)
    for value in (np.float32(1), np.int8(1), np.array(1.0), np.ma.array(1.0), xr.DataArray(1.0)):
        own(q, dt=value)
    assert_array_equal(q, A + 5)


class Variable:
    """Like one of a NetCDF file, it converts to a masked array."""

    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (MASKED, "masked"),
        (list(MASKED), "masked"),
        (Variable(), "masked"),
        (TIMES, "time"),
        (xr.DataArray(TIMES), "time"),
    ],
)
def test_a_storage_drops_neither_a_mask_nor_a_unit(array, cause):
    q = storage.from_array(A)
    for make in (storage.from_array, storage.asarray):
        for dtype in (None, np.float32):
            with pytest.raises(gridwind.ArgumentError, match=cause):
                make(array, dtype=dtype)
    with pytest.raises(gridwind.ArgumentError, match=cause):
        q[...] = array
    assert_array_equal(q, A)


def test_a_mask_that_hides_nothing_is_no_obstacle(own):
    q = np.ma.array(A.copy(), mask=False)
    own(q, dt=1.0)
    assert_array_equal(storage.from_array(q), A + 1)
    assert storage.zeros_like(MASKED).shape == A.shape


def test_a_masked_field_keeps_its_mask_and_is_read_with_a_warning(own, of_gt4py):
    q = MASKED.copy()
    for stencil in (own, of_gt4py):
        with pytest.warns(gridwind.StencilWarning, match="under the mask of `q`") as caught:
            stencil(q, dt=1.0)
        assert caught.pop(gridwind.StencilWarning).filename == __file__
    assert_array_equal(q.data, A + 2)
    assert_array_equal(q.mask, MASKED.mask)


def test_a_missing_integer_is_refused():
    gap = xr.DataArray([1, 2]).to_series().astype("Int64").shift()
    q = storage.ones((2,), dtype=np.int64, dimensions="K")
    with pytest.raises(gridwind.ArgumentError, match="missing value"):
        storage.from_array(gap, dtype=np.int64, dimensions="K")
    with pytest.raises(gridwind.ArgumentError, match="missing value"):
        q[:] = np.array([2.0, np.nan])
    assert_array_equal(q, [1, 1])
