"""The options of the compiler, tuning, the profiler and the library's notices."""

import json
import pickle

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval
from numpy.testing import assert_array_equal

import gridwind
import gridwind.gt4py
from gridwind import _native, _options, storage

pytestmark = pytest.mark.filterwarnings("error:Unknown options", "ignore:The layout")


def count(q: Field[np.float64]):
    with computation(PARALLEL), interval(...):
        while q < 100.0:
            q += 1.0


def vanish(q: Field[np.float64]):
    with computation(PARALLEL), interval(...):
        q = q * 0.0


def smooth(q: Field[np.float64], out: Field[np.float64]):
    with computation(PARALLEL), interval(...):
        twice = 2.0 * q
        out = twice[1, 0, 0] + twice  # noqa: F841


BUILDERS = {
    "stencil": gridwind.stencil,
    "decorator": lambda definition, **options: gridwind.stencil(**options)(definition),
    "load": lambda definition, **options: gridwind.load(__file__, definition.__name__, **options),
    "gt4py": lambda definition, **options: gtscript.stencil("gridwind", definition, **options),
}


@pytest.fixture(params=BUILDERS.values(), ids=BUILDERS)
def build(request):
    return request.param


def test_type_checkers_know_every_option():
    assert list(_options.Options.__annotations__) == _native.option_names()


def test_fast_math(build):
    for options, want in [({}, np.nan), ({"fast_math": True}, 0), ({"fast_math": None}, np.nan)]:
        q = storage.full((2, 2, 2), np.inf)
        build(vanish, **options)(q)
        assert_array_equal(q, want)


def test_loop_limit_which_a_pickle_keeps(build):
    q = np.zeros((2, 2, 2))
    limited = build(count, loop_limit=np.int64(10))
    for stencil in (limited, pickle.loads(pickle.dumps(limited))):
        with pytest.raises(gridwind.DeviceError, match="`loop_limit`"):
            stencil(q)
    build(count, loop_limit=1000)(q)
    assert_array_equal(q, 100)


@pytest.mark.filterwarnings("ignore:`count` computes in float32")
def test_single_precision(build):
    stencil, q = build(count, precision="single"), np.zeros((2, 2, 2), np.float32)
    stencil(q)
    assert_array_equal(q, 100)
    with pytest.raises(TypeError, match="float32"):
        stencil(q.astype(np.float64))


def dispatches(stencil):
    q, out = storage.ones((9, 8, 8)), storage.zeros((8, 8, 8))
    with q.device.profiler() as profiler:
        stencil(q, out)
    assert_array_equal(out, 4)
    return sum(kernel.dispatches for kernel in profiler.finish().kernels if "smooth" in kernel.name)


def test_disable_passes(build):
    assert dispatches(build(smooth)) == 1
    assert dispatches(build(smooth, disable_passes=["recompute", "join"])) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fast_math": "no"}, "`fast_math` must be True or False"),
        ({"loop_limit": -1}, "`loop_limit` must be an integer"),
        ({"loop_limit": 2**32}, "`loop_limit` must be an integer"),
        ({"strategy": True}, "`strategy` must be an integer"),
        ({"strategy": 1.5}, "`strategy` must be an integer"),
        ({"precision": 32}, "`precision` must be 'single' or 'double'"),
        ({"disable_passes": "fuse"}, "`disable_passes` must be a list"),
        ({"disable_passes": ["fuze"]}, "did you mean `fuse`"),
    ],
)
def test_refusals(build, options, message):
    with pytest.raises(gridwind.ArgumentError, match=message):
        build(vanish, **options)


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match="no option `fastmath`.*fast_math"):
        gridwind.stencil(vanish, fastmath=None)


def test_load_takes_a_file_that_has_options(write):
    source = """
        import gridwind

        @gridwind.stencil(fast_math=True, loop_limit=5)
        def vanish(q: Field[float]):
            with computation(PARALLEL), interval(...):
                q = q * 0.0
    """
    q = np.full((1, 1, 1), np.inf)
    gridwind.load(write("model.py", source))(q)
    assert_array_equal(q, np.nan)


@pytest.mark.parametrize("make", [np.copy, storage.from_array])
def test_tuning_changes_no_field_and_is_remembered(build, make, tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDWIND_CACHE_DIR", str(tmp_path))
    q, out = make(np.ones((17, 8, 4))), make(np.zeros((17, 8, 4)))
    stencil = build(smooth)
    tuning = stencil.tune(q, out)
    assert tuning.strategy in tuning.times and min(tuning.times.values()) > 0
    assert_array_equal(out, 0)
    assert build(smooth).tune(q, out) == gridwind.Tuning(strategy=tuning.strategy, times={})
    stencil(q, out)
    assert_array_equal(out[:-1], 4)


def test_tuning_leaves_a_fixed_strategy(build):
    q, out = storage.ones((9, 8, 8)), storage.zeros((8, 8, 8))
    assert build(smooth, strategy=1).tune(q, out) == gridwind.Tuning(strategy=1, times={})


@pytest.mark.parametrize("device", ["gpu", "cpu", "reference"])
def test_the_profiler(device):
    stencil, q = gridwind.stencil(vanish), storage.ones((8, 8, 8), device=device)
    with q.device.profiler() as profiler:
        with pytest.raises(gridwind.ArgumentError, match="being profiled already"):
            q.device.profiler()
        for _ in range(3):
            stencil(q)
    stencil(q)
    timings = profiler.finish()
    (kernel,) = timings.kernels
    assert (kernel.name, kernel.dispatches, kernel.bytes) == ("vanish", 3, 3 * 2 * 8 * q.size)
    assert kernel.time > 0 and kernel.bandwidth > 0
    assert "vanish" in str(timings) and "vanish" in repr(kernel)
    assert "vanish" in {
        event["name"] for event in json.loads(timings.chrome_trace())["traceEvents"]
    }


def test_notices_reach_logging(python, monkeypatch):
    monkeypatch.setenv("GRIDWIND_DEVICE", "gpu")
    monkeypatch.setenv("GRIDWIND_PROFILE", "baseline")
    script = """
        import logging, sys
        import gridwind
        from gridwind.gtscript import PARALLEL, Field, computation, interval

        logging.basicConfig(stream=sys.stdout)

        @gridwind.stencil
        def double(q: Field[float]):
            with computation(PARALLEL), interval(...):
                q *= 2.0

        for size in (1, 2):
            double(gridwind.storage.ones((size, 1, 1)))
    """
    (notice,) = (line for line in python(script).splitlines() if "software driver" not in line)
    assert notice.startswith("WARNING:gridwind:") and "no native float64" in notice
    assert '`precision="single"`' in notice and "--" not in notice
