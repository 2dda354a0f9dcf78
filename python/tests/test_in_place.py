"""NumPy arrays on the `cpu` device, which works on them where they are if it can."""

import ctypes
import mmap
import os

import numpy as np
import pytest
import xarray as xr
from gt4py import storage as gt_storage
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    BACKWARD,
    FORWARD,
    IJ,
    PARALLEL,
    Field,
    I,
    J,
    computation,
    horizontal,
    interval,
    region,
)

import gridwind
import gridwind.gt4py

SHAPE = (11, 6, 5)
RAMP = np.arange(np.prod(SHAPE), dtype=float).reshape(SHAPE) ** 2


@pytest.fixture(autouse=True)
def on_the_processor(monkeypatch):
    monkeypatch.setenv("GRIDWIND_DEVICE", "cpu")


def add_slope(a: Field[float], b: Field[float]):
    with computation(PARALLEL), interval(...):
        b += a[1, 0, 0] - a[0, 1, 0]


def with_slope(a, b):
    expected = np.array(b)
    expected[:-1, :-1] += a[1:, :-1] - a[:-1, 1:]
    return expected


def copies_in(call):
    with gridwind.device().profiler() as profiler:
        call()
    return '"pack"' in profiler.finish().chrome_trace()


def fortran():
    return np.array(RAMP, order="F")


def within(index, order=(2, 1, 0)):
    """The ramp in a part of a larger array, whose dimensions lie in this order."""
    view = np.full((40, 40, 40), np.nan).transpose(np.argsort(order))[index][:11, :6, :5]
    view[...] = RAMP
    return view


def unaligned():
    view = np.zeros(RAMP.nbytes + 1, np.uint8)[1:].view(float).reshape(SHAPE, order="F")
    view[...] = RAMP
    return view


IN_PLACE = {
    "fortran": fortran,
    "gt4py": lambda: gt_storage.from_array(RAMP, backend="gridwind"),
    "window": lambda: within(np.s_[3:, 2:, 1:]),
    "every other row": lambda: within(np.s_[:, ::2, ::3], order=(1, 2, 0)),
    "xarray": lambda: xr.DataArray(fortran().T, dims=("K", "J", "I")),
}
COPIED = {
    "c": RAMP.copy,
    "every other column": lambda: within(np.s_[::2]),
    "reversed": lambda: within(np.s_[:, ::-1]),
    "unaligned": unaligned,
}


@pytest.mark.parametrize("kind", [*IN_PLACE, *COPIED])
def test_an_array_is_copied_unless_it_is_contiguous_along_i(kind):
    a, b = ((IN_PLACE | COPIED)[kind]() for _ in range(2))
    stencil = gridwind.stencil(add_slope)
    assert copies_in(lambda: stencil(a, b)) == (kind in COPIED)
    np.testing.assert_array_equal(b.T if kind == "xarray" else b, with_slope(RAMP, RAMP))


def test_the_gaps_between_elements_are_left_alone():
    b = within(np.s_[3:, ::2, 1:])
    gridwind.stencil(add_slope)(fortran(), b)
    assert np.count_nonzero(~np.isnan(b.base)) == b.size


@pytest.mark.parametrize("route", ["frozen", "gt4py", "gt4py frozen"])
def test_every_route_works_in_place(route):
    a, b = fortran(), fortran()
    theirs = gtscript.stencil("gridwind", add_slope)
    call = {
        "frozen": gridwind.stencil(add_slope).freeze(a, b),
        "gt4py": theirs,
        "gt4py frozen": theirs.freeze(origin=dict.fromkeys("ab", (0, 0, 0)), domain=(10, 5, 5)),
    }[route]
    a *= 3
    assert not copies_in(lambda: call(a=a, b=b))
    np.testing.assert_array_equal(b, with_slope(3 * RAMP, RAMP))


@pytest.mark.parametrize("other", [RAMP.copy, lambda: gridwind.storage.from_array(RAMP)])
def test_an_array_in_place_goes_with_other_fields(other):
    b = fortran()
    gridwind.stencil(add_slope)(other(), b)
    np.testing.assert_array_equal(b, with_slope(RAMP, RAMP))


def test_an_array_passed_twice_is_read_before_it_is_written():
    a = fortran()
    assert not copies_in(lambda: gridwind.stencil(add_slope)(a, a[...]))
    np.testing.assert_array_equal(a, with_slope(RAMP, RAMP))


def test_read_only_outputs_are_refused():
    a, stencil = fortran(), gridwind.stencil(add_slope)
    a.flags.writeable = False
    with pytest.raises(gridwind.ArgumentError, match="read-only"):
        stencil(fortran(), a)
    np.testing.assert_array_equal(a, RAMP)


def test_an_input_may_be_broadcast():
    a, b = np.broadcast_to(np.array(RAMP[:, :1, :1], order="F"), SHAPE), fortran()
    assert not copies_in(lambda: gridwind.stencil(add_slope)(a, b))
    np.testing.assert_array_equal(b, with_slope(a, RAMP))


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (0, 4, 3, 2, 1), (0, 2, 4, 3, 1)])
def test_data_dimensions_in_any_order(order):
    def pick(a: Field[(np.int32, (2, 3))], b: Field[np.int32]):
        with computation(PARALLEL), interval(...):
            b = a[0, 0, 0][1, 0] + a[0, 0, 0][0, b % 3]

    values = np.arange(np.prod(SHAPE) * 6, dtype=np.int32).reshape(*SHAPE, 2, 3)
    a = np.asfortranarray(values.transpose(order)).transpose(np.argsort(order))
    b = np.full(SHAPE, 5, np.int32, order="F")
    gridwind.stencil(pick)(a, b)
    np.testing.assert_array_equal(b, values[..., 1, 0] + values[..., 0, 2])


def guarded(values, side):
    """A copy that touches a page which cannot be read, before it or after it."""
    page = mmap.PAGESIZE
    room = -(-values.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for start in (0, page + room):
        address = ctypes.c_void_p(memory.ctypes.data + start)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = page + (room - values.nbytes if side == "after" else 0)
    array = (
        memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape, order="F")
    )
    array[...] = values
    return array


def speculative(a: Field[float], n: Field[np.int32], flat: Field[IJ, float], b: Field[float]):
    with computation(PARALLEL):
        with interval(0, 1):
            t = a[0, 0, n]
        with interval(1, None):
            t = a[0, 0, -1] + a[0, 0, n]
    with computation(PARALLEL), interval(...):
        with horizontal(region[I[0], :]):
            t += a[0, 0, 0] * flat
        with horizontal(region[I[0] + 1 :, J[0] + 1 :]):
            t += a[-1, -1, 0] + flat[-1, -1]
        with horizontal(region[: I[-1], : J[-1]]):
            t -= a[1, 1, 0] + flat[1, 1]
    with computation(FORWARD), interval(1, None):
        b = b[0, 0, -1] + t
    with computation(BACKWARD), interval(0, -1):
        if n > 0:
            b += b[0, 0, 1]


@pytest.mark.skipif(os.name != "posix", reason="it needs mprotect")
@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("strategy", [0, 3])
def test_no_access_leaves_an_array(side, strategy):
    stencil, random = gridwind.stencil(speculative, strategy=strategy), np.random.default_rng(0)
    for columns in (1, 2, 3, 4, 7, 16, 37):
        shape = (columns, 4, 3)
        levels = random.choice(np.array([-(2**31), -1, 0, 1, 2**31 - 1], np.int32), shape)
        values = [random.random(shape), levels, random.random(shape[:2]), random.random(shape)]
        expected = [gridwind.storage.from_array(each, device="reference") for each in values]
        arrays = [guarded(each, side) for each in values]
        stencil(*expected)
        assert not copies_in(lambda: stencil(*arrays))  # noqa: B023
        np.testing.assert_array_equal(arrays[-1], expected[-1])
