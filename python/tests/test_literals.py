"""The precision of literals, and of the types `float` and `int`."""

import runpy

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridwind

PRECISION = """
    import numpy as np
    from gridwind.gtscript import PARALLEL, Field, computation, interval

    def convert(a: Field[np.float64], out: Field[np.float64]):
        with computation(PARALLEL), interval(...):
            {}
            out = t
"""
WIDE = np.full((2, 2, 2), 2.0**31 + 5.25)


@pytest.mark.parametrize(
    ("statement", "option", "want"),
    [
        ("t: float = a", "literal_float_precision", 2.0**31),
        ("t = float(a)", "literal_float_precision", 2.0**31),
        ("t: int = int64(a)", "literal_int_precision", 5 - 2.0**31),
        ("t = int(int64(a))", "literal_int_precision", 5 - 2.0**31),
    ],
)
def test_load_and_stencil_agree_on_the_precision_of_literals(statement, option, want, write):
    path = write("convert.py", PRECISION.format(statement))
    decorated = gridwind.stencil(runpy.run_path(str(path))["convert"], **{option: 32})
    for stencil in (decorated, gridwind.load(path, **{option: 32})):
        out = np.zeros_like(WIDE)
        stencil(WIDE, out)
        assert_array_equal(out, want)


def test_the_precision_given_to_load_overrides_the_files(write):
    source = PRECISION.format("t: float = a")
    path = write(
        "convert.py", source.replace("def ", "@stencil(literal_float_precision=32)\n    def ")
    )
    out = np.zeros_like(WIDE)
    gridwind.load(path, literal_float_precision=64)(WIDE, out)
    assert_array_equal(out, WIDE)


@pytest.mark.parametrize(
    "options", [{"literal_float_precision": 32}, {"literal_int_precision": 32}]
)
def test_load_and_stencil_agree_on_the_signature(options, write):
    source = """
        from gridwind.gtscript import PARALLEL, Field, computation, interval

        def mix(a: Field[float], n: Field[int], *, x: float, m: int):
            with computation(PARALLEL), interval(...):
                a = x + 0.1
                n = m + 1
    """
    path = write("mix.py", source)
    decorated = gridwind.stencil(runpy.run_path(str(path))["mix"], **options)
    assert str(gridwind.load(path, **options)) == str(decorated)


@pytest.mark.parametrize("bits", [16, "32", True])
def test_other_precisions_are_refused(bits, write):
    with pytest.raises(gridwind.ArgumentError, match="`literal_int_precision` must be 32 or 64"):
        gridwind.load(write("empty.py", ""), literal_int_precision=bits)
    with pytest.raises(gridwind.ArgumentError, match="`literal_float_precision` must be 32 or 64"):
        gridwind.stencil(literal_float_precision=bits)


@pytest.mark.parametrize(("key", "want"), [("float", 0.1), (float, np.float32(0.1))])
def test_only_the_type_float_retypes_literals(key, want, write):
    source = PRECISION.format("t = 0.1").replace("a: Field[np.float64]", 'a: Field["float"]')
    path, dtypes = write("convert.py", source), {"float": np.float32} | {key: np.float32}
    decorated = gridwind.stencil(runpy.run_path(str(path))["convert"], dtypes=dtypes)
    for stencil in (decorated, gridwind.load(path, dtypes=dtypes)):
        out = np.zeros_like(WIDE)
        stencil(WIDE.astype(np.float32), out)
        assert_array_equal(out, np.float64(want))
        assert stencil.fields["a"].dtype == np.float32
