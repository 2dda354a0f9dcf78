# ruff: noqa: F841
"""Calls with storages and with arrays on the host, through both front ends."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import xarray
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    FORWARD,
    IJ,
    PARALLEL,
    Field,
    K,
    computation,
    horizontal,
    interval,
    region,
)

import gridwind
import gridwind.gt4py
from gridwind import storage
from gridwind._staging import Staging

pytestmark = pytest.mark.filterwarnings("ignore:The layout of the field")

RAMP = np.arange(120.0).reshape(4, 5, 6) ** 2


def slope_definition(h: Field[float], factor: float, out: Field[float]):
    with computation(PARALLEL), interval(...):
        out = factor * (h[1, 0, 0] - h)


def shift_definition(source: Field[float], out: Field[float]):
    with computation(PARALLEL), interval(...):
        out = source[1, 0, 1]


def layers_definition(surface: Field[IJ, float], profile: Field[K, float], out: Field[float]):
    with computation(PARALLEL), interval(...):
        out = surface * profile


@pytest.fixture(scope="module", params=["gridwind.stencil", "gtscript.stencil"])
def build(request):
    if request.param == "gridwind.stencil":
        return gridwind.stencil
    return lambda definition: gtscript.stencil("gridwind", definition)


@pytest.fixture(scope="module")
def slope(build):
    return build(slope_definition)


def slope_of(h):
    """What `slope` with the factor 2 makes of an output that holds -1."""
    return np.concatenate([2 * np.diff(h, axis=0), np.full((1, 5, 6), -1.0)])


def unaligned(array):
    packed = np.zeros(array.shape, [("flag", "i1"), ("value", "f8")])
    packed["value"] = array
    return packed["value"]


class DLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def read(self):
        return self.array


class UnversionedDLPack(DLPack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def interface(array, **attributes):
    return SimpleNamespace(__array_interface__=array.__array_interface__, array=array, **attributes)


KINDS = {
    "storage": storage.from_array,
    "C order": np.copy,
    "Fortran order": np.asfortranarray,
    "reversed": lambda a: a[::-1, :, ::-1].copy()[::-1, :, ::-1],
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "unaligned": unaligned,
    "array interface": lambda a: interface(a.copy()),
    "DLPack": lambda a: DLPack(a.copy()),
    "unversioned DLPack": lambda a: UnversionedDLPack(a.copy()),
    "xarray": lambda a: xarray.DataArray(a.copy()),
}


@pytest.mark.parametrize("kind", KINDS)
def test_any_array_is_a_field(slope, kind):
    for h in (KINDS[kind](RAMP), storage.from_array(RAMP, device="reference"), RAMP):
        out = KINDS[kind](np.full(RAMP.shape, -1.0))
        if kind == "storage" and getattr(h, "device", None) == gridwind.device("reference"):
            with pytest.raises(gridwind.ArgumentError, match="another device"):
                slope(h, 2.0, out)
            continue
        slope(h, 2.0, out)
        np.testing.assert_array_equal(getattr(out, "array", out), slope_of(RAMP))


@pytest.mark.filterwarnings("ignore:gridwind takes the dimensions")
def test_named_dimensions_and_origins(slope):
    h = xarray.DataArray(RAMP, dims=("I", "J", "K")).transpose("K", "I", "J")
    out = interface(np.zeros((6, 7, 5)), __gt_dims__="KJI", __gt_origin__=(1, 2, 0))
    slope(h, 2.0, out)
    want = np.zeros((5, 7, 6))
    want[1:4, 2:] = slope_of(RAMP)[:3]
    np.testing.assert_array_equal(out.array.T, want)

    copied = storage.from_array(out)
    assert (copied.__gt_dims__, copied.__gt_origin__) == (("K", "J", "I"), (1, 2, 0))
    copied[...] = 0
    slope(h, 2.0, copied)
    np.testing.assert_array_equal(copied, want.T)


def test_other_names_follow_the_annotation_and_must_agree(build):
    layers = build(layers_definition)
    surface = xarray.DataArray(np.arange(9.0).reshape(3, 3), dims=("lon", "lat"))
    profile = xarray.DataArray([1.0, 10.0], dims="lev")
    out = xarray.zeros_like(surface * profile)
    layers(surface, profile, out)
    xarray.testing.assert_equal(out, surface * profile)
    with pytest.raises(gridwind.ArgumentError, match="'lon' is J in `surface` but I in `out`"):
        layers(surface.T, profile, out)


@pytest.mark.parametrize("make", [np.copy, storage.from_array])
def test_origin_and_domain(slope, make):
    out, want = make(np.zeros(RAMP.shape)), np.zeros(RAMP.shape)
    origin = {"_all_": [1, 2, 3], "out": np.array([0, 1, 0])}
    slope(make(RAMP), 2.0, out=out, origin=origin, domain=[2, 3, np.int8(1)])
    want[:2, 1:4, :1] = slope_of(RAMP)[1:3, 2:, 3:4]
    np.testing.assert_array_equal(out, want)


@pytest.mark.parametrize("make", [np.copy, lambda a: storage.from_array(a.T, dimensions="KJI")])
def test_negative_origin(build, make):
    shift, out = build(shift_definition), np.zeros(RAMP.shape)
    shift(make(RAMP), out, origin={"source": (-1, 0, -1)})
    np.testing.assert_array_equal(out, RAMP)
    with pytest.raises(ValueError, match="source"):
        shift(make(RAMP), out, origin={"source": (-1, -1, 0)})


@pytest.mark.parametrize("make", [np.copy, storage.from_array])
def test_negative_origin_of_an_output(make):
    @gridwind.stencil
    def inner(source: Field[float], out: Field[float]):
        with computation(PARALLEL), interval(1, None), horizontal(region[1:, :]):
            out = source

    out = make(np.zeros((3, 5, 5)))
    inner(RAMP, out, origin={"out": (-1, 0, -1)}, domain=(4, 5, 6))
    np.testing.assert_array_equal(out, RAMP[1:, :, 1:])


@pytest.mark.parametrize("make", [np.copy, storage.from_array])
def test_one_array_for_two_parameters_is_one_field(build, make):
    def twice(a: Field[float], b: Field[float]):
        with computation(PARALLEL), interval(...):
            a += 1.0
            b *= 2.0

    field = make(RAMP)
    build(twice)(field, field)
    np.testing.assert_array_equal(field, 2 * (RAMP + 1))


def test_views_of_one_array(slope):
    pair = np.stack([RAMP, np.full(RAMP.shape, -1.0)], axis=-1)
    slope(pair[..., 0], 2.0, pair[..., 1])
    np.testing.assert_array_equal(pair, np.stack([RAMP, slope_of(RAMP)], axis=-1))
    want = pair.copy()
    slope(pair[1:, ..., 0].copy(), 2.0, want[:-1, ..., 0])
    slope(pair[1:, ..., 0], 2.0, pair[:-1, ..., 0])
    np.testing.assert_array_equal(pair, want)
    slope(pair[::-1, ..., 0].copy(), 2.0, want[..., 0])
    slope(pair[::-1, ..., 0], 2.0, pair[..., 0])
    np.testing.assert_array_equal(pair, want)
    interleaved = np.lib.stride_tricks.as_strided(pair, RAMP.shape, (8, 8, 8))
    with pytest.raises(gridwind.ArgumentError, match="views of the same elements"):
        slope(interleaved, 2.0, pair[..., 0])


def test_results_that_could_not_come_back_are_refused(slope):
    slope(np.broadcast_to(1.0, RAMP.shape), 2.0, np.zeros(RAMP.shape))
    for out in (np.broadcast_to(1.0, RAMP.shape), RAMP.tolist()):
        with pytest.raises(gridwind.ArgumentError, match="writes `out`, but this .* read-only"):
            slope(RAMP, 2.0, out)


def test_a_call_leaves_the_levels_of_another_alone(monkeypatch):
    @gridwind.stencil
    def above(a: Field[float], b: Field[float]):
        with computation(FORWARD), interval(...):
            b[0, 0, 1] = a

    a, b = np.ones((3, 3, 4)), np.full((3, 3, 4), np.nan)
    download = Staging.download

    def after_another_thread(staging):
        b[:, :, 3] = 7.0
        download(staging)

    monkeypatch.setattr(Staging, "download", after_another_thread)
    above(a, b, domain=(3, 3, 2))
    np.testing.assert_array_equal(b, np.broadcast_to([np.nan, 1.0, 1.0, 7.0], b.shape))


def test_threads_write_their_own_columns_of_one_array(slope):
    out = np.full(RAMP.shape, -1.0)
    with ThreadPoolExecutor(5) as pool:
        rows = [{"origin": (0, j, 0), "domain": (3, 1, 6)} for j in range(5)]
        list(pool.map(lambda row: slope(RAMP, 2.0, out, **row), rows))
    np.testing.assert_array_equal(out, slope_of(RAMP))


@pytest.mark.parametrize("device", ["gpu", "cpu", "reference"])
def test_other_threads_run_while_a_call_is_waited_for(device):
    @gridwind.stencil
    def count(a: Field[float]):
        with computation(PARALLEL), interval(...):
            while a < 200.0:
                a += 1.0

    a, start, seen = storage.zeros((64, 64, 32), device=device), threading.Lock(), []
    start.acquire()
    other = threading.Thread(target=lambda: seen.append(start.acquire()))
    frozen, finish, interval_s = count.freeze(a), a.device.synchronize, sys.getswitchinterval()
    other.start()
    # The interpreter will not switch threads by itself.
    sys.setswitchinterval(1000)
    try:
        start.release()
        for _ in range(1000):
            frozen()
            finish()
            if seen:
                break
        assert seen
    finally:
        sys.setswitchinterval(interval_s)
        other.join()


class TestOwnStencils:
    slope = gridwind.stencil(slope_definition)

    def test_signature(self):
        h, out = self.slope.fields.values()
        assert (h.name, h.dtype, h.axes, h.data_shape) == ("h", np.float64, "IJK", ())
        assert h.halo == ((0, 1), (0, 0), (0, 0))
        assert (h.read, h.written, out.read, out.written) == (True, False, False, True)
        assert self.slope.scalars == {"factor": np.float64}

    @pytest.mark.parametrize("factor", [2, 2.0, np.float32(2), np.int8(2), np.array(2.0)])
    def test_any_number_for_a_float(self, factor):
        out = np.full(RAMP.shape, -1.0, ">f8")
        self.slope(RAMP, factor, out)
        np.testing.assert_array_equal(out, slope_of(RAMP))

    @pytest.mark.parametrize(
        ("changes", "message"),
        [
            ({"h": RAMP.astype("f4")}, r"`h` must hold float64(?s:.*)test_calls.py:\d+:"),
            ({"h": RAMP.astype("u1")}, "`h` must hold float64, but it holds uint8"),
            ({"h": RAMP[0]}, "3 dimensions"),
            ({"h": None}, "`h` must be an array, not NoneType"),
            ({"factor": "2"}, "`factor` must be a number"),
            ({"factor": 2j}, "`factor` must be a number"),
            ({"factor": np.complex128(2j)}, "`factor` must be a number"),
            ({"factor": True}, "cannot be True"),
            ({"fuctor": 1.0}, "did you mean `factor`"),
            ({"domain": (4, 5, 6)}, "has only 4 elements"),
            ({"domain": (4, 5)}, "each of I, J and K"),
            ({"domain": (1, -1, 1)}, "negative"),
            ({"origin": (0, 0)}, "each of I, J and K"),
            ({"origin": {"h": (0, 0)}}, "origin of `h`"),
            ({"origin": {"hh": (0, 0, 0)}}, "`hh`, which is no field"),
        ],
    )
    def test_refusals(self, changes, message):
        out = np.zeros(RAMP.shape)
        with pytest.raises(gridwind.ArgumentError, match=message):
            self.slope(**{"h": RAMP, "factor": 2.0, "out": out, **changes})
        assert not out.any()

    def test_positional_refusals(self):
        with pytest.raises(TypeError, match="takes 3 arguments, not 4"):
            self.slope(RAMP, 1.0, RAMP, RAMP)
        with pytest.raises(TypeError, match="`h` twice"):
            self.slope(RAMP, h=RAMP)

    @pytest.mark.parametrize("make", [np.copy, storage.from_array])
    def test_freeze(self, make):
        h, out = make(0 * RAMP), make(np.full(RAMP.shape, -1.0))
        frozen = self.slope.freeze(h, out=out)
        assert frozen.domain == (3, 5, 6)
        with pytest.raises(gridwind.ArgumentError, match="lacks the scalar `factor`"):
            frozen()
        h[...] = RAMP
        frozen(factor=2.0)
        np.testing.assert_array_equal(out, slope_of(RAMP))
        for other in (3 * RAMP, storage.from_array(3 * RAMP)):
            out[...] = -1
            frozen(h=other, factor=2.0)
            np.testing.assert_array_equal(out, slope_of(3 * RAMP))
        with pytest.raises(gridwind.ArgumentError):
            frozen(h=storage.zeros((2, 2, 2)), factor=2.0)
        with pytest.raises(gridwind.ArgumentError, match="no parameter `domain`"):
            frozen(factor=2.0, domain=(1, 1, 1))
