# ruff: noqa: F841
"""What GT4Py promises of every backend."""

import copy
import enum
import warnings

import numpy as np
import pytest
from gt4py import storage as gt_storage
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    __INLINED,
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
from gt4py.cartesian.stencil_object import FrozenStencil, StencilObject

import gridwind
import gridwind.gt4py
from gridwind import storage

RAMP = np.arange(60.0).reshape(5, 4, 3) ** 2
PLACE = {"origin": {"a": (1, 0, 0), "out": (1, 0, 0), "extra": (0, 0, 0)}, "domain": (4, 4, 3)}


def difference(
    a: Field[float],
    out: Field[float],
    extra: Field[float] = None,
    *,
    w: float = 2.0,
    x: int = None,  # noqa: RUF013
):
    from __externals__ import EXTRA

    with computation(PARALLEL), interval(...):
        out = w * (a - a[-1, 0, 0])
        if __INLINED(EXTRA):
            out += x * extra


WANT = np.concatenate([np.zeros((1, 4, 3)), 2 * np.diff(RAMP, axis=0)])


def build(**options):
    return gtscript.stencil("gridwind", difference, **{"externals": {"EXTRA": False}, **options})


def on_host(array):
    return gt_storage.from_array(array, array.dtype, backend="gridwind")


@pytest.fixture(params=[on_host, storage.from_array])
def make(request):
    return request.param


def test_unused_parameters_can_be_anything(make):
    stencil, out = build(), make(0 * RAMP)
    assert isinstance(stencil, StencilObject)
    stencil(make(RAMP), out, origin=(1, 0, 0))
    np.testing.assert_array_equal(out, WANT)
    stencil(make(RAMP), out, np.zeros(1, complex), w=4.0, x="unused", origin=(1, 0, 0))
    np.testing.assert_array_equal(out, 2 * WANT)


def test_device_storages_are_not_copied(on_device):
    stencil, a, out = build(), storage.from_array(RAMP), storage.zeros_like(RAMP)
    with on_device(), warnings.catch_warnings(action="error"):
        stencil(a.view, out.view, **PLACE)
        stencil(a, out, **PLACE)
        stencil.freeze(**PLACE)(a=a, out=out, extra=None, w=2.0, x=None)
    np.testing.assert_array_equal(out, WANT)


def test_gt4pys_own_checks(make):
    stencil, a, out = build(externals={"EXTRA": True}), make(RAMP), make(0 * RAMP)
    with pytest.raises(ValueError, match="Compute domain too large"):
        stencil(a, out, a, x=1, origin=(1, 0, 0), domain=(5, 4, 3))
    with pytest.raises(TypeError, match="The type of parameter 'w'"):
        stencil(a, out, a, x=1, w=1, **PLACE)
    stencil(a, out, a, x=0, w=2, validate_args=False, **PLACE)
    np.testing.assert_array_equal(out, WANT)
    stencil(a, out, a, x=0, **PLACE)
    # GT4Py's cache of calls would let these two pass.
    with pytest.raises(TypeError, match="The dtype of field 'a'"):
        stencil(make(RAMP.astype("f4")), out, a, x=0, **PLACE)
    with pytest.raises(TypeError, match="`x` must be a number"):
        stencil(a, out, a, **PLACE)

    assert stencil._domain_origin_cache
    stencil.clean_call_args_cache()
    assert not stencil._domain_origin_cache


def test_unchecked_calls_stay_inside_their_fields(make):
    stencil, out = build(), make(0 * RAMP)
    frozen = stencil.freeze(**PLACE)
    for wrong in (RAMP[:2], RAMP.astype("f4"), RAMP[0]):
        with pytest.raises(gridwind.ArgumentError, match="`a`"):
            frozen(a=make(wrong), out=out, extra=None, w=2.0, x=None)
        with pytest.raises(gridwind.ArgumentError, match="`a`"):
            stencil(make(wrong), out, validate_args=False, **PLACE)
    assert not np.any(out)


def test_freeze(make):
    frozen, out = build().freeze(**PLACE), make(0 * RAMP)
    assert isinstance(frozen, FrozenStencil)
    assert (frozen.origin, frozen.domain) == (PLACE["origin"], PLACE["domain"])
    arguments = {"a": make(RAMP), "out": out, "extra": None, "x": None}
    copy.deepcopy(frozen)(**arguments, w=2.0, exec_info=None)
    np.testing.assert_array_equal(out, WANT)
    times = {}
    frozen(**arguments, w=4.0, exec_info=times, ignored=1)
    np.testing.assert_array_equal(out, 2 * WANT)
    assert times["call_run_start_time"] < times["run_end_time"] <= times["call_run_end_time"]
    with pytest.raises(ValueError, match="'out' origin"):
        build().freeze(origin={"a": (1, 0, 0)}, domain=(1, 1, 1))


def test_exec_info(make):
    stencil, info = build(), {"__aggregate_data": True}
    for _ in range(2):
        stencil(make(RAMP), make(RAMP), origin=(1, 0, 0), exec_info=info)
    assert info["domain"] == (4, 4, 3)
    assert info["origin"] == dict.fromkeys(["_all_", "a", "out", "extra"], (1, 0, 0))
    starts = [info[f"{part}_start_time"] for part in ("call", "call_run", "run")]
    ends = [info[f"{part}_end_time"] for part in ("run", "call_run", "call")]
    assert starts + ends == sorted(starts + ends)
    assert info[type(stencil).__name__]["ncalls"] == 2


def test_the_build_cache(tmp_path, monkeypatch):
    options, times = {"cache_settings": {"root_path": str(tmp_path)}}, {}
    with pytest.raises(ValueError, match="not up to date in the cache"):
        build(raise_if_not_cached=True, **options)
    build(build_info=times, **options)
    assert times["module_time"] > 0
    out = storage.zeros_like(RAMP)
    build(raise_if_not_cached=True, **options)(storage.from_array(RAMP), out, **PLACE)
    np.testing.assert_array_equal(out, WANT)

    monkeypatch.setattr("gridwind.gt4py._backend.VERSION", "another")
    with pytest.raises(ValueError, match="not up to date in the cache"):
        build(raise_if_not_cached=True, **options)


def test_warnings():
    with pytest.warns(RuntimeWarning, match="Unknown options"):
        stencil = build(no_such_option=1, rebuild=True)
    with pytest.warns(UserWarning, match="The layout of the field 'a'"):
        stencil(RAMP, on_host(RAMP), **PLACE)


def test_stencils_that_do_nothing(make):
    @gtscript.lazy_stencil(backend="gridwind", externals={"ON": False})
    def dropped(a: Field[float]):
        from __externals__ import ON

        with computation(PARALLEL), interval(...):
            if __INLINED(ON):
                a = 1.0

    @gtscript.stencil(backend="gridwind")
    def outside(a: Field[float], b: Field[float]):
        with computation(PARALLEL), interval(...):
            unread = 0.0
            with horizontal(region[I[0] - 1, J[0] - 1]):
                a = b

    a = make(RAMP)
    dropped(a)
    dropped(a, domain=(2, 2, 2))
    outside(a, make(0 * RAMP))
    np.testing.assert_array_equal(a, RAMP)


@gtscript.enum
class Phase(enum.IntEnum):
    ICE = 2


def test_narrow_casts_enums_and_names_that_are_also_words():
    @gtscript.stencil(backend="gridwind")
    def stencil(int8: Field[np.int8], int16: Field[np.int16], flag: Field[bool], phase: Phase):
        with computation(PARALLEL), interval(...):
            int16 = int8 + flag + 65536 * phase
            flag = int8 - 1
            int8 = -(2.5**2)

    fields = [storage.ones((1, 1, 1), dtype=dtype) for dtype in (np.int8, np.int16, bool)]
    stencil(*fields, Phase.ICE)
    assert [field[0, 0, 0] for field in fields] == [-6, 2, False]


def test_a_bound_that_is_a_float_temporary():
    @gtscript.stencil(backend="gridwind")
    def lower_levels(a: Field[float]):
        with computation(FORWARD), interval(0, 1):
            top: Field[IJ, np.float64] = 2
        with computation(PARALLEL), interval(0, top):
            a = 1.0

    a = storage.zeros((1, 1, 3))
    lower_levels(a)
    assert a[0, 0].tolist() == [1, 1, 0]


def test_gridwinds_own_stencils_call_gt4pys():
    inner = build()

    @gridwind.stencil
    def outer(a: Field[float], out: Field[float]):
        inner(a, out)

    out = 0 * RAMP
    outer(RAMP, out, origin=(1, 0, 0))
    np.testing.assert_array_equal(out, WANT)


@pytest.mark.parametrize("passes", [0, 3])
@pytest.mark.parametrize("decorator", [gtscript.stencil, gtscript.lazy_stencil])
def test_a_loop_never_goes_to_gt4pys_front_end(decorator, passes):
    @gtscript.function
    def doubled(x):
        from __externals__ import PASSES

        y = x
        for _ in range(PASSES):
            y *= 2.0
        return y

    @decorator(backend="gridwind", externals={"PASSES": passes})
    def grow(a: Field[float]):
        from __externals__ import PASSES

        with computation(PARALLEL), interval(...):
            a += 1 / 2
            if __INLINED(PASSES > 0):
                a = doubled(a)

    a = gridwind.storage.zeros((2, 2, 2))
    grow(a)
    assert (np.asarray(a) == 2**passes / 2).all()
