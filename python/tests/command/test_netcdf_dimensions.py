"""Which dimension runs along which axis."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal


def assert_mapped(folder, dataset, shifted, flags=""):
    """Each field has an order of its own, and keeps it."""
    i, j, k = dataset.q.dims
    dataset = dataset.assign(q=dataset.q.transpose(k, j, i), out=dataset.out.transpose(j, k, i))
    found = folder.result(dataset, "shift", flags)
    assert found.out.dims == (j, k, i)
    assert_array_equal(found.out.transpose(i, j, k), shifted)


@pytest.mark.parametrize(
    "names",
    [
        "i j k",
        "Longitude Latitude pressure_level",
        "west_east_stag south_north bottom_top_stag",
        "grid_xt grid_y phalf",
        "xaxis_1 yaxis_2 zaxis_1",
        "x_interface y z_interface",
        "rlon rlat height_2",
    ],
)
def test_the_names_of_models(names, folder, fields, shifted):
    assert_mapped(folder, fields(names), shifted)


@pytest.mark.parametrize(
    "attributes",
    [
        [{"axis": "X"}, {"axis": "Y"}, {"cartesian_axis": "Z"}],
        [{"units": "degrees_east"}, {"units": "degrees_N"}, {"units": "hPa"}],
        [{"standard_name": "grid_longitude"}, {"standard_name": "latitude"}, {"positive": "down"}],
    ],
)
def test_attributes_overrule_names(attributes, folder, fields, shifted):
    names = ["y", "z", "sheet"]
    coordinates = {n: (n, [0, 1, 2], it) for n, it in zip(names, attributes, strict=True)}
    assert_mapped(folder, fields(" ".join(names)).assign_coords(coordinates), shifted)


@pytest.mark.parametrize(
    ("names", "dims"), [("a b c", "I=a,J=b,K=c"), ("y x z", "I=y,J=x"), ("x y time", "K=time")]
)
def test_dims_overrules_both(names, dims, folder, fields, shifted):
    second = names.split()[1]
    dataset = fields(names).assign_coords({second: (second, [0, 1, 2], {"axis": "X"})})
    assert_mapped(folder, dataset, shifted, f"--dims {dims},J={second}")


def test_half_levels_surfaces_profiles_and_components(folder, q):
    source = """
        def mix(p: Field[float], soil: Field[IJ, (float, (3,))], w: Field[K, float],
                out: Field[IJK, (float, (2,))]):
            with computation(PARALLEL), interval(...):
                out[0, 0, 0][1] = (p[0, 0, 1] - p) * soil[0, 0][2] * w
    """
    folder.write("model.py", source)
    variables = {
        "p": (("edge", "y", "x"), q.T),
        "soil": (("y", "depth", "x"), q.transpose(1, 2, 0)),
        "w": ("middle", [2.0, 3.0]),
        "out": (("tracer", "middle", "y", "x"), np.zeros((2, 2, 3, 3))),
    }
    found = folder.result(xr.Dataset(variables), "mix", "--dims K=edge,K=middle")
    assert_array_equal(found.out, [np.zeros((2, 3, 3)), (np.diff(q) * q[:, :, 2:] * [2, 3]).T])

    variables["soil"] = (("y", "time", "x"), q)
    xr.Dataset(variables).to_netcdf("in.nc")
    assert "data shape [3]" in folder.run("mix", "--dims K=edge,K=middle", status=1)


def test_dimensions_of_length_one_and_a_domain_along_i_j_k(format, folder, fields, q):
    dataset = fields().transpose(*"zyx").expand_dims(["time", "member", "height"])
    flags = "--origin 2,1,0 --domain 1,2,3"
    found = folder.result(dataset, "add", flags, format=format, unlimited_dims=["time"])
    q[2:, 1:] += 1
    assert_array_equal(found.q[0, 0, 0].T, q)


@pytest.mark.parametrize(
    ("names", "flags", "causes"),
    [
        ("a b c", "", ["along I", "(a = 3, b = 3, c = 3)", "--dims"]),
        ("x y member", "", ["along K", "member"]),
        ("x lev height", "", ["both `lev` and `height` run along K"]),
        ("a b c", "--dims I=a,J=b,K=d", ["`--dims` names `d`", "a, b, c"]),
        ("x y z", "--dims I=y", ["along J"]),
    ],
)
def test_nothing_is_guessed(names, flags, causes, folder, fields):
    message = folder.refusal(fields(names), "shift", flags)
    assert all(cause in message for cause in causes), message


def test_several_times_and_missing_variables_are_refused(folder, fields):
    assert "`time` has length 2" in folder.refusal(fields().expand_dims(time=2), "add")
    assert "it has: " in folder.refusal(fields().rename(q="Q"), "add")
    assert "other than numbers" in folder.refusal(xr.Dataset({"q": ("x", ["a"])}), "add")


def test_a_single_time_can_stand_for_the_axis_that_a_list_of_cells_lacks(folder, q):
    dataset = xr.Dataset({"q": (("time", "height", "ncells"), q[:1])})
    assert "name any dimension of length 1" in folder.refusal(dataset, "add")
    assert_array_equal(folder.result(dataset, "add", "--dims J=time").q, q[:1] + 1)
