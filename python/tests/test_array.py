# ruff: noqa: F841
"""`gridwind.array`: its names, its refusals, and how it meets NumPy, xarray and stencils."""

import copy
import pickle

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import gridwind
import gridwind.array as xp
from gridwind import ArgumentError, storage
from gridwind.gtscript import FORWARD, IJ, PARALLEL, Field, K, computation, interval

A, B = np.random.default_rng(1).uniform(0.5, 2.0, (2, 6, 5, 3))
HOLED = np.where(A > 1.6, np.nan, A)
A.flags.writeable = B.flags.writeable = False


@gridwind.stencil
def difference(a: Field[float], out: Field[float]):
    with computation(PARALLEL), interval(...):
        out = a[1, 0, 0] - a


EXPRESSIONS = {
    "arange": lambda m, a, b: m.arange(3, 700, 2) + m.arange(0.5, 35.4, 0.1)[:349],
    "linspace": lambda m, a, b: m.linspace(-1, 2, 7) + m.linspace(0, 1, 7, endpoint=False),
    "triangles": lambda m, a, b: m.tril(a, 1) + m.triu(b, -1) + m.eye(5, 3, k=-1),
    "meshgrid": lambda m, a, b: m.stack(m.meshgrid(a[0, 0], b[0, :, 0], a[:, 0, 0])),
    "list": lambda m, a, b: m.array([[a[0, 0, 0], 2], [b[1, 1, 1], 0.5]]),
    "rot90": lambda m, a, b: m.concatenate([m.rot90(a, k, (1, 0)).flatten() for k in range(-1, 4)]),
    "fortran": lambda m, a, b: m.reshape(a, (9, -1), order="F"),
    "moveaxis": lambda m, a, b: m.squeeze(m.moveaxis(m.expand_dims(a, (0, -1)), (1, 2), (3, 0))),
    "roll": lambda m, a, b: m.roll(a, (1, -14), (0, 1)) + m.roll(b, 7),
    "tile": lambda m, a, b: m.tile(a[0], (2, 1, 3)),
    "repeat": lambda m, a, b: m.repeat(m.repeat(a, 2, 1), [2, 0, 1], -1),
    "pad": lambda m, a, b: m.pad(a, [(1, 0), (0, 0), (2, 3)], constant_values=7),
    "diff": lambda m, a, b: m.diff(a, 2, 1, prepend=0.0, append=b),
    "cross": lambda m, a, b: m.cross(a, b[0]),
    "clip": lambda m, a, b: m.clip(a, b, 1.5).round(2),
    "take": lambda m, a, b: m.take_along_axis(a, m.argmax(b, 1, keepdims=True), 1) + m.take(a, [3]),
    "nonzero": lambda m, a, b: m.stack(m.where(a > b)),
    "searchsorted": lambda m, a, b: m.searchsorted(m.cumsum(a), 40 * b),
    "spread": lambda m, a, b: a.var(0) + m.std(b, 0, ddof=1) + (a > b).mean(0) + a.prod(0),
    "running": lambda m, a, b: m.cumulative_prod(a, axis=1, include_initial=True),
    "scalars": lambda m, a, b: m.arctan2(1, 2.0) * m.where(a > b, 1, 2.5),
    "ufunc": lambda m, a, b: np.add.reduce(np.power(a, 2) + B * np.isnan(b)),
    "function": lambda m, a, b: np.max(np.reshape(np.flip(a, 0), (6, -1)), axis=1),
}


@pytest.mark.parametrize("expression", EXPRESSIONS.values(), ids=EXPRESSIONS)
def test_functions_give_numpys_answers(expression):
    got = expression(xp, storage.from_array(A).view, xp.asarray(B))
    assert type(got) is xp.Array
    assert_allclose(got.get(), expression(np, A, B), rtol=1e-13, strict=True)


XARRAY = {
    "arithmetic": lambda x: np.sqrt(x) * x.isel(lev=0) - x.T,
    "mean": lambda x: x.mean("lat") + x.sum("lat") + x.std("lat") + x.max("lat") - x.min("lat"),
    "places": lambda x: x.fillna(1).argmax("lon") - x.argmin("lon") + x.cumprod("lon"),
    "where": lambda x: x.where(x > 1, 0).fillna(3).cumsum("lon"),
    "select": lambda x: x.isel(lon=[4, 0], lat=slice(1, None, 2)).shift(lat=1),
    "concat": lambda x: xr.concat([x, x.diff("lon")], "lon").astype("f4").copy(),
}


@pytest.mark.parametrize("function", XARRAY.values(), ids=XARRAY)
def test_xarray_keeps_them_on_the_device(function, on_device):
    dims, elements = ("lon", "lat", "lev"), xp.asarray(HOLED)
    with on_device(bytes=32):
        got = function(xr.DataArray(elements, dims=dims))
    assert type(got.data) is xp.Array
    assert_allclose(got.values, function(xr.DataArray(HOLED, dims=dims)).values, rtol=1e-13)


def test_a_stencil_follows_the_names_of_xarray(on_device):
    a, out = xr.DataArray(xp.asarray(A.T), dims=("z", "y", "x")), xp.zeros((5, 5, 3))
    with on_device():
        difference(a, out)
    assert_array_equal(out, np.diff(A, axis=0))
    with pytest.raises(ArgumentError, match="along IJK"):
        difference(a.rename(z="0"), out)


def test_arrays_and_host_arrays_mix_in_a_call():
    out = np.zeros((5, 5, 3))
    difference(xp.asarray(A)[::-1], out)
    assert_array_equal(out, np.diff(A[::-1], axis=0))


def test_one_element_is_a_copy():
    a = xp.asarray([1, 2])
    a[0], a[1] = a[1], a[0]
    a[0, ...] += 10
    assert a.tolist() == [12, 1] and a[1].get() == 1 and [0, 5][a[1]] == 5


def test_a_scalar_does_not_change_in_place():
    v, total, history = xp.asarray([3, 1, 2]), 0, []
    for k in range(3):
        total += v[k]
        history.append(total)
    total /= 4
    v[0] += 0.5
    assert list(map(int, history)) == [3, 4, 6] and total == 1.5 and xp.isscalar(total)
    assert v.tolist() == [3, 1, 2]


def test_views_and_copies_are_numpys():
    def scribble(m):
        a = m.zeros((2, 3, 2))
        a[:, m.asarray([0, 5, 1]).argmax()][0] += 1
        a[..., 0].ravel()[:] = 7
        a[1].ravel()[:1] = 2
        turned = a.T.copy()
        turned.reshape(-1)[-1] = 3
        return turned

    assert_array_equal(scribble(xp), scribble(np))


def test_numpy_writes_to_out(on_device):
    a, out = xp.asarray(A), xp.zeros(A.shape)
    with on_device():
        assert np.divide(1, a, out=out, where=a > 1) is np.add(out, a[0], out=out) is out
    host = np.array(out)
    host -= a[0]
    assert_allclose(host, np.where(A > 1, 1 / A, 0))
    with pytest.raises(ValueError, match="`out` has"):
        np.sum(a, axis=0, out=out)


def test_a_list_of_indices_and_a_glance_download_nothing():
    a = xp.zeros((50, 50))
    before = gridwind.device().transfers().downloaded
    assert repr(a[[3, -1] * 20]).startswith("Array(shape=(40, 50)")
    assert gridwind.device().transfers().downloaded == before


REFUSALS = {
    "index": (IndexError, "index 6 is outside the 6", lambda a: a[[0, 6]]),
    "large_index": (IndexError, "-4294967296", lambda a: a[:, xp.asarray([-(2**32)])]),
    "float_index": (IndexError, "float64", lambda a: a[a]),
    "mask": (IndexError, r"\(5,\)", lambda a: a[xp.ones(5, bool)]),
    "many_indices": (IndexError, "too many", lambda a: a[0, 0, 0, 0]),
    "shapes": (ValueError, r"\(6, 5, 3\) and \(5, 5, 3\)", lambda a: a + a[1:]),
    "axis": (np.exceptions.AxisError, "axis 3", lambda a: a.sum(3)),
    "nothing": (ValueError, "no elements", lambda a: a[:0].max()),
    "overflow": (OverflowError, "300 does not fit int8", lambda a: a.astype("i1") + 300),
    "nan": (ValueError, "NaN does not fit", lambda a: a.astype(int).fill(np.nan)),
    "negative_power": (ValueError, "no power -1", lambda a: a.astype(int) ** -1),
    "unsigned": (ArgumentError, "uint8", lambda a: a.astype(np.uint8)),
    "complex": (TypeError, "complex", lambda a: a * 1j),
    "broadcast": (ValueError, "broadcast", lambda a: xp.broadcast_to(a, (2, *a.shape)).fill(0)),
    "dimensions": (ValueError, "at most 32", lambda a: a[(None,) * 30]),
    "memory": (MemoryError, "bytes", lambda a: xp.empty((2**31, 2**20))),
    "sort": (TypeError, "numpy.sort` does not run on a device", np.sort),
    "linalg": (TypeError, "numpy.linalg.norm", np.linalg.norm),
    "outer": (TypeError, "add.outer", lambda a: np.add.outer(a, a)),
    "name": (AttributeError, "asnumpy", lambda a: xp.fft),
    "truth": (ValueError, "not one number", bool),
    "snapshot": (ValueError, "read-only", lambda a: np.asarray(a).fill(0)),
    "masked": (ArgumentError, "masked", lambda a: a + np.ma.masked_less(A, 1)),
    "devices": (ArgumentError, "two devices", lambda a: a + a.to_device(other_device())),
    "written": (ArgumentError, "`out`, which is broadcast", lambda a: difference(a, repeated(a))),
    "origin": (ArgumentError, "negative", lambda a: difference(a, a, origin=(-1, 0, 0))),
}


def other_device():
    return "cpu" if gridwind.device() == gridwind.device("reference") else "reference"


def repeated(a):
    return xp.broadcast_to(a[0], a.shape)


@pytest.mark.parametrize(("kind", "message", "attempt"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(kind, message, attempt):
    a = xp.asarray(A)
    with pytest.raises(kind, match=message):
        attempt(a)
    assert_array_equal(a, A)


def test_the_last_of_many_values_for_an_element_stays():
    index = np.random.default_rng(0).integers(0, 50, 100_000)
    want, got = np.zeros(50, int), xp.zeros(50, int)
    want[index], got[index] = np.arange(index.size), xp.arange(index.size)
    assert_array_equal(got, want)


def test_copies_and_pickles_are_independent():
    a = xp.asarray(A)[::2, 1]
    others = [copy.copy(a), copy.deepcopy(a), pickle.loads(pickle.dumps(a)), xp.array(a)]
    a.fill(0)
    for other in others:
        assert other.device is a.device
        assert_array_equal(other.get(), A[::2, 1])


def test_on_cpu_other_libraries_share_the_memory():
    field = storage.from_array(A, device="cpu")
    before, view = np.asarray(field), field.view[::-1, 1:]
    shared = np.from_dlpack(view)
    assert shared.ctypes.data == view.__array_interface__["data"][0]
    view += 1
    assert_array_equal(shared, A[::-1, 1:] + 1)
    assert np.asarray(field)[0, 1, 0] == before[0, 1, 0] + 1
    shared[-1, 0, 0] = 9
    assert np.asarray(field)[0, 1, 0] == 9
    want = shared.copy()
    view[1:] = shared[:-1]
    assert_array_equal(shared[1:], want[:-1])
    for values in (np.array([True, False]), np.array([-1, 2], "i1")):
        narrow = np.from_dlpack(xp.asarray(values, device="cpu"))
        assert narrow.tolist() == values.tolist() and not narrow.flags.writeable


def test_a_gpu_shares_nothing():
    a = xp.asarray(A, device="gpu")
    assert not hasattr(a, "__array_interface__")
    with pytest.raises(BufferError):
        np.from_dlpack(a)
    assert_array_equal(np.from_dlpack(a, device="cpu"), A)


def compilations(work):
    with gridwind.device().profiler() as profiler:
        work()
    return profiler.finish().chrome_trace().count('"cat":"compile"')


def test_slices_share_their_code():
    a, tracers = xp.zeros((40, 30, 20), "i2"), storage.zeros((8, 5, 3, 12)).view

    def scale():
        for n in range(100):
            a[n % 7 : 40 - n % 11 : 1 + n % 3, n % 30, n % 13 :] *= 3

    def call(numbers):
        for n in numbers:
            difference(tracers[..., n], tracers[..., n + 1])

    assert compilations(scale) <= 3
    call([0])
    assert compilations(lambda: call(range(11))) == 0


def test_the_profiler_counts_transfers():
    with gridwind.device().profiler() as profiler:
        float(xp.asarray(A).sum())
    timings = profiler.finish()
    assert (timings.transfers.uploaded, timings.transfers.downloaded) == (A.nbytes, 8)
    assert "(sum)" in str(timings) and "0.001 MB" in str(timings)


def test_a_storage_works_in_place(on_device):
    s, other = storage.from_array(A, aligned_index=(1, 1, 0)), storage.from_array(B)
    with on_device(bytes=16):
        held = s
        s *= np.float64(2)
        s -= other
        s[s.view < 0] = 0
        s[1:] = s.view[:-1]
        whole = s.astype(np.int16)
    want = np.maximum(2 * A - B, 0)[[0, *range(5)]]
    assert s is held and whole.__gt_origin__ == (1, 1, 0)
    assert_array_equal(s, want)
    assert_array_equal(whole, want.astype(np.int16), strict=True)
    with pytest.raises(ArgumentError, match="NaN"):
        whole[...] = xp.asarray(HOLED)


def test_a_frozen_call_takes_other_views():
    a, out = xp.asarray(A), storage.zeros((5, 5, 3))
    frozen = difference.freeze(a, out)
    frozen(a=storage.from_array(B).view[::-1])
    assert_array_equal(out, np.diff(B[::-1], axis=0))
    frozen(out=a[1:])
    assert_array_equal(a[1:], np.diff(A, axis=0))
    with pytest.raises(ArgumentError, match="not like"):
        frozen(a=a[1:])


def test_views_follow_their_storages_through_swaps():
    old, new = storage.from_array(A), storage.zeros(A.shape)
    builder = gridwind.Program.builder().call(difference, old.view[::-1], new.view[1:])
    builder.swap(old, new).build().run(3)
    hosts = [A.copy(), 0 * A]
    for _ in range(3):
        hosts[1][1:] = np.diff(hosts[0][::-1], axis=0)
        hosts.reverse()
    assert_array_equal([old, new], hosts)


def test_tuning_on_views_changes_no_field():
    a = storage.from_array(A).view
    difference.tune(a[::-1], a[1:])
    assert_array_equal(a, A)


def test_views_have_any_axes_and_components():
    @gridwind.stencil
    def mix(s: Field[IJ, float], p: Field[K, float], v: Field[(float, (2, 2))], out: Field[float]):
        with computation(PARALLEL), interval(...):
            out = s * p + v[0, 0, 0][1, 0]
            v[0, 0, 0][0, 1] = out

    host = np.random.default_rng(0).random((6, 5, 3, 3, 3))
    a, v, out = xp.asarray(A), xp.asarray(host), xp.zeros(A.shape, order="F")
    mix(a[..., 0], a[1, 2], v[..., 1:, :2], out)
    host[..., 1, 1] = A[..., :1] * A[1, 2] + host[..., 2, 0]
    assert_array_equal(v, host)


def test_a_loop_over_shared_elements_is_refused():
    @gridwind.stencil
    def chase(a: Field[float], b: Field[float]):
        with computation(FORWARD), interval(...):
            while a < b:
                a += 1.0

    a = xp.asarray(A)
    with pytest.raises(ArgumentError, match="`a` and `b` share elements"):
        chase(a[1:], a[:-1])
    assert_array_equal(a, A)


def test_a_storage_takes_what_numpy_would():
    narrow, wide = storage.zeros((2,), dtype=np.int8), storage.full((2,), 300.0)
    narrow[...] = wide
    wide *= np.arange(2, dtype=np.uint32)
    wide += np.float16(2)
    wide[storage.from_array(np.array([True, False]), dtype=bool, device=other_device())] = 1
    assert (narrow[...].tolist(), wide[...].tolist()) == ([44, 44], [1.0, 302.0])


def test_storages_and_lists_of_arrays_move_nothing():
    a, held = xp.asarray(A), storage.from_array(B)
    before = gridwind.device().transfers()
    held[...] = list(a)
    held += list(a)
    is_same = held == 2 * a
    after = gridwind.device().transfers()
    assert (after.uploaded, after.downloaded) == (before.uploaded, before.downloaded)
    assert is_same.all()


def test_odd_arguments_mean_what_they_do_to_numpy():
    assert xp.isclose(xp.full(1, 0.1, np.float32), 0.1, 0, 0).all()
    assert np.sin(xp.asarray(A), dtype=np.float32).dtype == np.float32
    assert np.multiply(xp.full(1, 100, np.int8), 3, dtype=np.int32).tolist() == [300]
    assert np.sum(xp.ones((2, 3)), 1, np.float32, None, True).tolist() == [[3], [3]]
    assert np.stack([xp.ones(2), xp.ones(2)], 1, None).shape == (2, 2)
    assert xp.take(xp.arange(3.0), [True, False, True]).tolist() == [1, 0, 1]
    assert xp.arange(0, 2, 0.5, dtype=int).tolist() == [0, 0, 0, 0]
    with pytest.raises(OverflowError):
        xp.zeros(2, np.int32)[1] = np.int64(2**40 + 3)
    with pytest.raises(MemoryError, match="too many elements"):
        xp.empty((0, 2**61))


def test_a_frozen_call_ignores_no_origin():
    a, out = xp.asarray(A), xp.zeros(A.shape)
    frozen = difference.freeze(a=a, out=out, domain=(2, 2, 2))
    with pytest.raises(ArgumentError, match="not like the storage"):
        frozen(out=storage.zeros(A.shape, aligned_index=(2, 2, 0)))


def test_a_storage_is_indexed_past_the_reach_of_a_binding():
    large = storage.zeros((300, 300, 200))
    large[[0, 299], [0, 299], [0, 199]] = [1.0, 2.0]
    assert (large[0, 0, 0], large[299, 299, 199], float(large.view.sum())) == (1.0, 2.0, 3.0)
