"""Postponed annotations, whose names leave no closure."""

import runpy

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridwind
from gridwind.gtscript import PARALLEL, Field, computation, interval

pytestmark = pytest.mark.filterwarnings("ignore::gridwind.StencilWarning")

A = np.random.default_rng(5).integers(1, 99, (4, 4, 4)).astype(float)
A.flags.writeable = False

POSTPONED = """
    from __future__ import annotations

    import gridwind
    import numpy as np
    from gridwind.gtscript import PARALLEL, Field, computation, function, interval

    def direct(real):
        @gridwind.stencil
        def halve(q: Field[real]):
            with computation(PARALLEL), interval(...):
                q = q / 2
        return halve

    def compiled(definition):
        return gridwind.stencil(definition, literal_float_precision=32)

    def through_a_decorator(real):
        @compiled
        def halve(q: Field[real]):
            with computation(PARALLEL), interval(...):
                q = q / 2
        return halve

    def in_a_comprehension(real):
        def halve(q: Field[real]):
            with computation(PARALLEL), interval(...):
                q = q / 2
        return next(gridwind.stencil(definition) for definition in [halve])

    def with_a_function(real):
        @function
        def half(x: Field[real]):
            result: real = x / 2
            return result

        @gridwind.stencil
        def halve(q: Field[real]):
            with computation(PARALLEL), interval(...):
                q = half(q)
        return halve

    def in_a_class(dtype):
        class Scheme:
            real = dtype

            @gridwind.stencil
            def halve(q: Field[real]):
                with computation(PARALLEL), interval(...):
                    q = q / 2
        return Scheme.halve

    def in_an_inner_factory(real):
        def inner():
            @gridwind.stencil
            def halve(q: Field[real]):
                with computation(PARALLEL), interval(...):
                    q = q / 2
            return halve
        return inner()

    def with_a_function_of_another_factory(dtype):
        def make(real):
            @function
            def half(x):
                result: real = x / 2
                return result
            return half
        half = make(dtype)

        @gridwind.stencil
        def halve(q: Field[dtype]):
            with computation(PARALLEL), interval(...):
                q = half(q)
        return halve

    def uncompiled(real):
        def halve(q: Field[real]):
            with computation(PARALLEL), interval(...):
                q = q / 2
        return halve
"""


@pytest.mark.filterwarnings("error:.*which has ended")
@pytest.mark.parametrize("prelude", ["", "real = np.float64"], ids=["local", "hides_a_global"])
@pytest.mark.parametrize(
    "factory",
    [
        "direct",
        "through_a_decorator",
        "in_a_comprehension",
        "with_a_function",
        "in_a_class",
        "in_an_inner_factory",
        "with_a_function_of_another_factory",
    ],
)
def test_a_factory_with_postponed_annotations(factory, prelude, write):
    module = runpy.run_path(str(write("factories.py", f"{POSTPONED}\n    {prelude}\n")))
    halve, q = module[factory](np.float32), A.astype(np.float32)
    assert halve.fields["q"].dtype == np.float32
    halve(q)
    assert_array_equal(q, A / 2)


def test_a_variable_whose_factory_has_ended_is_not_guessed(write):
    module = runpy.run_path(str(write("factories.py", POSTPONED)))
    with pytest.raises(gridwind.SourceError, match=r"Field\[real\]"):
        gridwind.stencil(module["uncompiled"](np.float32))


def test_quoted_annotations_name_local_variables_too():
    def make(real):
        def double(q: "Field[real]"):
            with computation(PARALLEL), interval(...):
                q *= 2

        return next(map(gridwind.stencil, [double]))

    assert make(np.int16).fields["q"].dtype == np.int16


ENDED = {
    "signature": "def make(real):\n def f(q: Field[real]):\n  {} q = 1.0\n return f\nf = make(1)",
    "body": "def make(real):\n def f(q: Field[float]):\n  {}\n   t: real = 1.0\n   q = t\n"
    " return f\nf = make(1)",
    "class": "class Model:\n real = 1\n def f(q: Field[real]):\n  {} q = 1.0\nf = Model.f",
}


@pytest.mark.parametrize("source", ENDED.values(), ids=ENDED)
def test_a_global_that_stands_in_for_an_ended_variable_is_taken_with_a_warning(source, write):
    prelude = "from __future__ import annotations\nfrom gridwind.gtscript import *\nreal = int32\n"
    text = prelude + source.format("with computation(PARALLEL), interval(...):")
    definition = runpy.run_path(str(write("ended.py", text)))["f"]
    with pytest.warns(gridwind.StencilWarning, match="`real` of `(make|Model)`, which has ended"):
        assert "int32" in str(gridwind.stencil(definition))
