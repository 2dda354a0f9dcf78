"""Packing, missing values and types."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

COPY = """
    def copy(q: Field[float], out: Field[float]):
        with computation(PARALLEL), interval(...):
            out = q
"""


def write_raw(format="NETCDF4", **variables):
    """Each variable is a column: its stored values, and its attributes."""
    with netCDF4.Dataset("in.nc", "w", format=format) as file:
        for name, (values, attributes) in variables.items():
            for dimension, size in zip("xyz", (1, 1, len(values)), strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, size)
            fill = attributes.get("_FillValue")
            variable = file.createVariable(name, values.dtype, tuple("xyz"), fill_value=fill)
            variable[0, 0] = values
            variable.setncatts({k: v for k, v in attributes.items() if k != "_FillValue"})


def column(dtype, *values):
    return np.array(values, dtype)


@pytest.mark.parametrize(
    ("values", "attributes"),
    [
        (column("i2", 7, -9, 31001), {"scale_factor": 0.1, "add_offset": 3.3, "_FillValue": -9}),
        (column("i2", 7, 31001), {"scale_factor": np.float32(0.1), "add_offset": np.float32(3.3)}),
        (column("i1", 7, -127, -1), {"scale_factor": 0.5, "_Unsigned": "true", "_FillValue": -1}),
        (column("i4", 7, 8), {"_FillValue": 8}),
        (column("f4", 7, 1e20), {"add_offset": 0.1, "missing_value": np.float32(1e20)}),
        (column("f8", 7, -1, -2), {"missing_value": [-1.0, -2.0]}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*multiple fill values")
def test_a_stencil_sees_what_xarray_does(values, attributes, folder):
    write_raw(q=(values, attributes), out=(np.zeros(len(values)), {}))
    folder.write("model.py", COPY)
    folder.run("copy")
    found = folder.load()
    assert_array_equal(found.out, found.q)


PACKED = {"scale_factor": 0.5, "add_offset": 10.0, "_FillValue": 100}


@pytest.mark.parametrize(
    ("dtype", "attributes", "results", "stays"),
    [
        ("i1", PACKED, [-54, 73.5, np.nan], True),
        ("i1", PACKED, [0, 74, np.nan], False),
        ("i1", PACKED, [0, 60], False),
        ("i1", PACKED, [0, np.inf], False),
        ("i1", PACKED | {"valid_range": column("i1", 0, 50)}, [10, 36], False),
        ("i1", {"scale_factor": 0.5, "_Unsigned": "true"}, [0, 127.5], True),
        ("i2", {"scale_factor": 0.5}, [1, np.nan], False),
        ("i2", {"scale_factor": 0.5}, [1, -32767 / 2], False),
        ("i2", {"_FillValue": 9}, [1, 2.5], False),
        ("f8", {"_FillValue": -999.0}, [1, -999, np.nan], False),
        ("f8", {"missing_value": -999.0}, [1, np.inf, np.nan], True),
    ],
)
def test_no_result_is_lost(dtype, attributes, results, stays, format, folder):
    out = (np.ones(len(results), dtype), attributes | {"units": "K"})
    write_raw(format, q=(np.array(results, float), {}), out=out)
    folder.write("model.py", COPY)
    assert ("is saved as plain float64" not in folder.run("copy")) == stays
    with netCDF4.Dataset("out.nc") as file:
        assert_array_equal(file["out"][0, 0].filled(np.nan), results)
        assert (file["out"].dtype, file["out"].units) == (dtype if stays else "f8", "K")
    assert_array_equal(folder.load().out[0, 0], results)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_what_a_stencil_leaves_alone_keeps_its_bits(precision, folder):
    nan = np.array([0x7FF8_0000_0000_0123], "u8").view("f8")[0]
    values = column("f8", 1.5, 0.1, -0.0, nan, -1, -2)
    write_raw(q=(values, {"_FillValue": -1.0, "missing_value": -2.0}))
    folder.run("add", f"--domain 1,1,1 --precision {precision}")
    values[0] += 1
    assert folder.load(decode_cf=False).q.values.tobytes() == values.tobytes()


def test_types_are_kept(format, folder, q):
    source = """
        def count(q: Field[np.float32], n: Field[np.int32], wet: Field[bool]):
            with computation(PARALLEL), interval(...):
                n += 1 if wet else 0
                wet = q > 1.0
                q *= 2.0
    """
    folder.write("model.py", source)
    values = {"q": q.astype("f4"), "n": np.ones(q.shape, "i4"), "wet": q < 0}
    dataset = xr.Dataset({name: (tuple("xyz"), it) for name, it in values.items()})
    found = folder.result(dataset, "count", format=format)
    assert_array_equal(found.q, 2 * values["q"], strict=True)
    assert_array_equal(found.n, values["n"] + (q < 0), strict=True)
    assert_array_equal(found.wet, q > 1, strict=True)


def test_bools_replace_what_was_never_written(folder):
    source = """
        def test(q: Field[float], wet: Field[bool]):
            with computation(PARALLEL), interval(...):
                wet = q > 1.0
    """
    folder.write("model.py", source)
    write_raw(q=(column("f8", 0, 2), {}), wet=(column("i1", -127, -127), {}))
    folder.run("test")
    assert_array_equal(folder.load().wet[0, 0], [0, 1])


def test_integers_keep_all_digits_and_a_marker_among_the_results_is_reported(folder):
    source = """
        def down(n: Field[np.int64]):
            with computation(PARALLEL), interval(...):
                n -= 1
    """
    folder.write("model.py", source)
    write_raw(n=(column("i8", 2**62 + 2, 0), {"_FillValue": -1}))
    assert "`n` is -1, which marks a missing value" in folder.run("down")
    assert_array_equal(folder.load(decode_cf=False).n[0, 0], [2**62 + 1, -1])


@pytest.mark.parametrize(
    ("values", "attributes", "cause"),
    [
        (column("f4", 1), {}, "float32"),
        (column("i1", 1), {"_Unsigned": "true"}, "it holds uint8"),
        (column("i2", 1), {"scale_factor": "a tenth"}, "`scale_factor` is not one finite number"),
    ],
)
def test_other_types_are_refused(values, attributes, cause, folder):
    write_raw(q=(values, attributes))
    assert cause in folder.refusal(None, "add")
