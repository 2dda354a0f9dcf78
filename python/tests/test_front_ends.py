# ruff: noqa: F841
"""The GT4Py backend takes gridwind's front end only where GT4Py's would give the same."""

import pickle
import warnings

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.frontend.exceptions import GTScriptSymbolError
from gt4py.cartesian.gtscript import (
    __INLINED,
    FORWARD,
    IJ,
    PARALLEL,
    Field,
    I,
    computation,
    horizontal,
    interval,
    region,
)

import gridwind.gt4py
from gridwind.gt4py._direct import Direct

pytestmark = pytest.mark.filterwarnings("ignore:The layout of the field")
RATE, Real = 2.0, np.float64


@gtscript.function
def scaled(a):
    return RATE * a


RATE = 3.0


@gtscript.function
def named_level(K):
    return K


def accesses(a: Field[float], b: Field[float], c: Field[float], n: Field[int], *, w: float = 0.5):
    """Quotes: \"\"\" and \\N."""
    with computation(PARALLEL), interval(1, -2):
        b = a[1, 0, 1] + a[0, 0, n]
        b += 1.0
        with horizontal(region[I[0] - 9, :]):
            a2 = w * c[-3, 0, 0]


def in_cloud(cloud: Field[IJ, (np.int32, (2,))], a: Field[float]):
    with computation(FORWARD), interval(cloud[0, 0][0], cloud[0, 0][1]):
        a = -a


def intensity(a: Field[float], J: Field[float]):
    with computation(PARALLEL), interval(...):
        I = 2.0 * a
        with horizontal(region[I[0], :]):
            J = I


def emptied(a: Field[float]):
    with computation(PARALLEL), interval(2, -2):
        if __INLINED(RATE < 0):
            a = 0.0
    with computation(PARALLEL), interval(...):
        a = -a


def typed_later(a, *, w=2.0):
    with computation(PARALLEL), interval(...):
        a *= w


typed_later.__annotations__ = {"a": Field[np.float32], "w": float}


def swap(a: Field[float], b: Field[float]):
    with computation(PARALLEL), interval(...):
        a, b = b, a


def quotient(a: Field[float], n: Field[int]):
    with computation(PARALLEL), interval(...):
        a = n / 2


def sideways(a: Field[float], b: Field[float], n: Field[int]):
    with computation(PARALLEL), interval(...):
        b = a[1, 0, n]


def changed_global(a: Field[float]):
    with computation(PARALLEL), interval(...):
        a = scaled(a)


def level(a: Field[float]):
    with computation(PARALLEL), interval(...):
        a = named_level(2.0 * a)


def worked_out(a: Field[float], b: Field[float]):
    with computation(PARALLEL), interval(1, None):
        b = a[0, 0, 1 - 2]


GAIN = 7.0


@gtscript.function
def gained(a, ignored):
    return GAIN * a


def hidden(a: Field[float], GAIN: float = 0.5):
    with computation(PARALLEL), interval(...):
        a = GAIN * gained(a, a)


def ignored_scalar(a: Field[float], w: float = 0.5):
    with computation(PARALLEL), interval(...):
        a = gained(a, 2.0 * w)


def build(definition, **options):
    return gtscript.stencil("gridwind", definition, rebuild=True, **options)


def is_direct(stencil):
    return not hasattr(stencil, "_gridwind_source_")


def results(stencil):
    random, fields = np.random.default_rng(0), {}
    for name, info in stencil.field_info.items():
        shape = (6, 5, 7)[: len(info.axes)] + info.data_dims
        fields[name] = np.sort(random.uniform(0, 6, shape)).astype(info.dtype)
    stencil(**fields)
    return fields


SAME = [accesses, in_cloud, intensity, emptied, typed_later]
OTHER = [swap, quotient, sideways, changed_global, level, worked_out, hidden, ignored_scalar]


@pytest.mark.parametrize("definition", SAME + OTHER)
def test_both_ways_give_one_stencil(definition, monkeypatch):
    stencil = build(definition)
    monkeypatch.setattr(Direct, "compile", lambda builder: None)
    lowered = build(definition)
    assert is_direct(stencil) == (definition in SAME)
    for name in ("field_info", "parameter_info", "domain_info", "options", "__doc__"):
        assert repr(getattr(stencil, name)).split() == repr(getattr(lowered, name)).split()
    np.testing.assert_equal(results(stencil), results(lowered))
    np.testing.assert_equal(results(pickle.loads(pickle.dumps(stencil))), results(lowered))


def test_a_lazy_stencil_has_the_values_of_its_definition():
    stencils = []
    for factor in (2.0, 3.0):

        @gtscript.lazy_stencil(backend="gridwind")
        def scale(a: Field[float]):
            with computation(PARALLEL), interval(...):
                a *= factor  # noqa: B023

        stencils.append(scale)
    a = np.ones((1, 1, 1))
    stencils[0](a)
    assert a.item() == 2.0


def test_dtypes_come_before_a_global():
    def rounded(a: Field[float]):
        with computation(PARALLEL), interval(...):
            narrow: Real = a
            a = narrow

    a = np.full((1, 1, 1), 0.1)
    build(rounded, dtypes={"Real": np.float32})(a)
    assert a.item() == float(np.float32(0.1))


def test_the_cache_ignores_the_order_of_externals_and_unused_ones():
    gtscript.stencil("gridwind", intensity, externals={"A": 1, "B": 2})
    again = gtscript.stencil("gridwind", intensity, externals={"B": 3}, raise_if_not_cached=True)
    assert is_direct(again)


def test_errors_keep_gt4pys_types_and_point_into_the_file():
    def misspelt(a: Field[float]):
        with computation(PARALLEL), interval(...):
            a = aa  # noqa: F821

    with pytest.raises(GTScriptSymbolError) as raised:
        build(misspelt)
    assert f"test_front_ends.py:{misspelt.__code__.co_firstlineno + 2}:" in str(raised.value)
    with pytest.raises(gridwind.ArgumentError, match=r"test_front_ends\.py:"):
        build(intensity)(np.zeros((2, 2, 2)), np.zeros((2, 2, 2), "f4"), validate_args=False)


def test_what_gt4py_cannot_synchronise_stays_refused():
    def shift(a: Field[float]):
        with computation(PARALLEL), interval(...):
            a = a[1, 0, 0]

    with pytest.raises(ValueError, match="Self-assignment with offset"):
        build(shift)


def test_a_number_stands_for_an_unused_field():
    def double(a: Field[float], unused: Field[float]):
        with computation(PARALLEL), interval(...):
            a *= 2.0

    a = np.ones((2, 2, 2))
    build(double)(a, 0)
    assert (a == 2).all()
    with pytest.raises(gridwind.ArgumentError, match="`a` must be an array"):
        build(double)(0.0, a)


@pytest.mark.parametrize(("options", "waits"), [({}, 1), ({"device_sync": False}, 0)])
def test_exec_info_waits_unless_told_not_to(options, waits, monkeypatch):
    waited, info = [], {}
    monkeypatch.setattr("gridwind.gt4py._stencil_object.synchronize", lambda: waited.append(1))
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        stencil = build(intensity, verbose=True, oir_pipeline=None, **options)
    stencil(np.ones((2, 2, 2)), np.ones((2, 2, 2)), exec_info=info)
    assert len(waited) == waits and info["run_start_time"] < info["run_end_time"]


def test_a_second_process_finds_the_machine_code(python, tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDWIND_CACHE_DIR", str(tmp_path / "cache"))
    script = """
        import gridwind
        from gridwind.gtscript import PARALLEL, Field, computation, exp, interval, log

        @gridwind.stencil
        def soften(a: Field[float]):
            with computation(PARALLEL), interval(...):
                a = log(1.0 + exp(a))

        a = gridwind.storage.ones((9, 3, 2), device="cpu")
        soften(a)
        print(a[8, 2, 1])
    """

    def files():
        return {it: it.stat().st_mtime_ns for it in (tmp_path / "cache" / "functions").iterdir()}

    first, written = python(script), files()
    assert float(first) == pytest.approx(np.log(1 + np.e), 1e-15) and len(written) >= 3
    assert (python(script), files()) == (first, written)
    for file in written:
        file.write_bytes(file.read_bytes()[:-1] + b"\xcc\xcc")
    assert python(script) == first
