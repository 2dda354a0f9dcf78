# ruff: noqa: F841
"""`gridwind.stencil` and `gridwind.load`: what the compiler learns from live Python."""

import enum
import importlib
import inspect
import math
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import gridwind
from gridwind import gtscript
from gridwind.gtscript import (
    __INLINED,
    FORWARD,
    IJ,
    PARALLEL,
    Field,
    GlobalTable,
    I,
    computation,
    horizontal,
    interval,
    region,
    sqrt,
)

SCALE = float("".join(reversed("5.2")))


@pytest.fixture(autouse=True)
def on_the_reference_device(monkeypatch):
    monkeypatch.setenv("GRIDWIND_DEVICE", "reference")


def result(stencil, dtype=float, **scalars):
    a = np.ones((3, 1, 1), dtype)
    stencil(a, **scalars)
    return a.ravel().tolist()


def here():
    return inspect.currentframe().f_back.f_lineno


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, text):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(text).lstrip(), encoding="utf-8")
        importlib.invalidate_caches()
        return tmp_path / f"{name}.py"

    return write


@pytest.mark.filterwarnings("ignore:this literal is float64")
def test_types_and_constants_that_only_running_python_gives():
    def make(element, settings):
        @gridwind.stencil
        def scale(
            a: Field[
                np.dtype(element).type  # Over several lines, and not in the closure.
            ],
            *,
            by: element = settings.default(),  # noqa: B008
        ):
            with computation(PARALLEL), interval(...):
                a = SCALE * settings.physics.offset * by

        return scale

    settings = SimpleNamespace(physics=SimpleNamespace(offset=np.int8(2)), default=lambda: 3)
    scale = make(np.float32, settings)
    assert scale.scalars == {"by": np.float32}
    assert result(scale, np.float32) == [15.0] * 3
    assert result(make(int, settings), int, by=1) == [5] * 3
    assert scale.__name__ == "scale"


def test_each_closure_of_one_function_has_its_own_values():
    def times(settings):
        @gtscript.function
        def multiply(x, plus=settings.factor):
            return settings.factor * x + plus

        return multiply

    double, triple = times(SimpleNamespace(factor=2.0)), times(SimpleNamespace(factor=3.0))

    @gridwind.stencil
    def both(a: Field[float]):
        with computation(PARALLEL), interval(...):
            a = double(triple(a))

    assert result(both) == [14.0] * 3


@pytest.mark.filterwarnings("ignore:`SCALE` has one value")
def test_functions_of_other_modules_see_their_own_globals(write_module):
    write_module(
        "operators",
        """
        from gridwind.gtscript import function
        SCALE = sum(range(5))
        @function
        def scaled(x):
            return SCALE * x
        @function
        def broken(x):
            return x // 2
        """,
    )
    operators = importlib.import_module("operators")
    scaled_there = operators.scaled

    @gridwind.stencil
    def scaled(a: Field[float]):
        with computation(PARALLEL), interval(...):
            a = operators.scaled(a) + scaled_there(SCALE)

    assert result(scaled) == [35.0] * 3

    with pytest.raises(gridwind.SourceError) as raised:
        line = here()

        @gridwind.stencil
        def calls_broken(a: Field[float]):
            with computation(PARALLEL), interval(...):
                a = operators.broken(a)

    assert "operators.py:8:12" in str(raised.value)
    assert "return x // 2" in str(raised.value)
    assert f"test_decorator.py:{line + 5}:21" in str(raised.value)


@pytest.mark.filterwarnings("ignore:this literal is float64")
def test_externals_of_every_kind():
    class Scheme(enum.Enum):
        UPWIND = "upwind"
        CENTRED = "centred"

    @gtscript.function
    def root(x):
        from __externals__ import namelist

        return sqrt(x * namelist.weight)

    def definition(a: Field["real"]):  # noqa: F821
        from __externals__ import apply, ceiling, edge, scheme

        with computation(PARALLEL), interval(...):
            if __INLINED(scheme == Scheme.UPWIND):
                a = min(apply(a), ceiling)
            with horizontal(region[edge, :]):
                a = -1

    externals = {
        "apply": root,
        "namelist": SimpleNamespace(weight=9),
        "edge": I[-1] - 1,
        "ceiling": math.inf,
        "scheme": Scheme.UPWIND,
        "unused": object(),
    }
    stencil = gridwind.stencil(definition, externals=externals, dtypes={"real": np.float32})
    assert result(stencil, np.float32) == [3.0, -1.0, 3.0]
    with pytest.raises(gridwind.SourceError, match=r'`externals={"scheme": VALUE}`'):
        del externals["scheme"]
        gridwind.stencil(definition, externals=externals, dtypes={"real": np.float32})


def test_literal_precision():
    def tenth(a: Field[float]):
        with computation(PARALLEL), interval(...):
            a = 0.1

    assert result(gridwind.stencil(tenth, literal_float_precision=32))[0] == float(np.float32(0.1))


def test_stencils_call_stencils_and_read_what_they_write():
    factor = 1.0

    @gridwind.stencil(externals={"STEP": 1.0})
    def bump(a: Field[float]):
        from __externals__ import STEP

        with computation(PARALLEL), interval(...):
            a = a[1, 0, 0] + factor * STEP

    factor = 100.0  # Too late for `bump`, however it is called.

    @gridwind.stencil
    def bump_twice(a: Field[float]):
        bump(a)
        bump(a)

    assert result(bump_twice) == [3.0, 2.0, 1.0]


def test_a_bare_definition_is_a_stencil_too():
    settings = SimpleNamespace(step=2.0)

    def bump(a: Field[float]):
        with computation(PARALLEL), interval(...):
            a += settings.step

    def forever(a: Field[float]):
        bump(a)
        forever(a)

    @gridwind.stencil
    def outer(a: Field[float]):
        bump(a)

    assert result(outer) == [3.0] * 3
    with pytest.raises(gridwind.SourceError, match="`forever` calls itself"):
        gridwind.stencil(forever)


def test_annotations_in_the_body_and_tables():
    real, size = np.float32, len("ab")

    @gridwind.stencil
    def lookup(a: Field[float], *, table: GlobalTable[(float, (size,))], unused: Field[int] = None):
        with computation(FORWARD), interval(...):
            narrow: Field[IJ, real] = table.A[size - 1]
            a = narrow

    assert result(lookup, table=np.array([0.0, 0.1]), unused=None)[0] == float(np.float32(0.1))


def test_a_stencil_made_by_an_object():
    class Diffusion:
        def __init__(self):
            self.rate = 4.0

            @gridwind.stencil
            def step(a: Field[float]):
                with computation(PARALLEL), interval(...):
                    a *= self.rate

            self.step = step

    assert result(Diffusion().step) == [4.0] * 3


def test_postponed_annotations_and_the_first_lines_of_a_file(write_module):
    write_module(
        "postponed",
        """
        from __future__ import annotations
        import gridwind
        from gridwind.gtscript import *
        def make(réel):
        \t@gridwind.stencil
        \tdef doublé(à: Field[réel], x: "float" = 2.0):
        \t\twith computation(PARALLEL), interval(...):
        \t\t\tà *= x
        \treturn doublé
        """,
    )
    write_module(
        "first_line",
        """
        def add(a: "Field[float]"):
            with computation(PARALLEL), interval(...):
                a += LATER
        LATER = len("four")
        """,
    )
    assert result(importlib.import_module("postponed").make(np.int32), np.int32) == [2] * 3
    assert result(gridwind.stencil(importlib.import_module("first_line").add)) == [5.0] * 3


def test_mistakes_have_a_place_and_a_cause():
    table, settings, line = np.arange(3.0), SimpleNamespace(), here()

    def plain(x):
        return x

    def mistakes(a: Field[float]):
        with computation(PARALLEL), interval(...):
            a = table
            a = np.sin(a)
            a = plain(a)
            a = SCALF  # noqa: F821
            a = settings

    def missing(a: Field[float]):
        with computation(PARALLEL), interval(...):
            a = settings.dt

    with pytest.raises(gridwind.SourceError) as raised:
        gridwind.stencil(mistakes)
    causes = ["`table` is `numpy.ndarray`", "bare name, `sin", "plain Python", "`SCALF` is not"]
    for offset, cause in enumerate([*causes, "cannot compute with"], start=7):
        assert cause in str(raised.value)
        assert f"{line + offset} │" in str(raised.value)
    with pytest.raises(gridwind.SourceError, match=rf"no attribute 'dt'\n.*py:{line + 15}:17"):
        gridwind.stencil(missing)


def test_a_function_without_source():
    scope = {}
    exec("def made(a: float): pass", scope)  # noqa: S102
    with pytest.raises(gridwind.SourceError, match="cannot find the `def` of `made`"):
        gridwind.stencil(scope["made"])


def test_warnings_point_at_the_definition():
    with pytest.warns(gridwind.StencilWarning, match="`forgotten`") as caught:

        @gridwind.stencil
        def wasteful(a: Field[float]):
            with computation(PARALLEL), interval(...):
                forgotten = a

    assert caught[0].filename == __file__


MODEL = """
import gridwind
from gridwind.gtscript import PARALLEL, Field, computation, interval
from settings import START

@gridwind.stencil(externals={"RATE": 2.0})
def grow(a: Field["real"]):
    from __externals__ import RATE
    with computation(PARALLEL), interval(...):
        a = RATE * a + START + 0.1

raise SystemExit("this file must not be run")
"""


def test_load(write_module):
    path, options = write_module("model", MODEL), {"dtypes": {"real": float}}
    with pytest.raises(gridwind.SourceError, match=r'`defines={"START": VALUE}`'):
        gridwind.load(path, "grow", **options)
    options["defines"] = {"START": 10}
    assert result(gridwind.load(path, "grow", **options))[0] == 12.1
    single = gridwind.load(path, externals={"RATE": -10}, literal_float_precision=32, **options)
    assert result(single)[0] == float(np.float32(0.1))
    with pytest.raises(gridwind.SourceError, match="cannot read"):
        gridwind.load(path.with_name("absent.py"))


def test_the_package_needs_no_gt4py(write_module):
    script = """
        import sys
        sys.modules["gt4py"] = None
        import gridwind
        from gridwind.gtscript import *

        @gridwind.stencil
        def root(a: Field[float64]):
            with computation(PARALLEL), interval(...):
                a = sqrt(a)

        a = gridwind.storage.full((1, 1, 1), 9.0)
        root(a)
        print(a[0, 0, 0])
        import gridwind.gt4py
    """
    command = [sys.executable, write_module("alone", script)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout == "3.0\n"
    assert "gridwind.gt4py needs GT4Py 1.2" in done.stderr
