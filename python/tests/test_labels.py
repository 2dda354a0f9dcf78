# ruff: noqa: F841
"""xarray's dimensions, which gridwind reads by name and GT4Py's own backends by position."""

import numpy as np
import pytest
import xarray as xr
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import IJ, PARALLEL, Field, computation, interval
from numpy.testing import assert_array_equal

import gridwind
import gridwind.gt4py

pytestmark = pytest.mark.filterwarnings("error::gridwind.StencilWarning", "ignore:The layout")

A = np.random.default_rng(5).integers(1, 99, (4, 4, 4)).astype(float)
A.flags.writeable = False
PLACE = {"origin": {"h": (0, 0, 0), "out": (0, 0, 0)}, "domain": (3, 4, 4)}


def slope(h: Field[float], out: Field[float]):
    with computation(PARALLEL), interval(...):
        out = h[1, 0, 0] - h


ROUTES = {
    "call": lambda stencil, **fields: stencil(**fields),
    "unchecked": lambda stencil, **fields: stencil(**fields, validate_args=False),
    "frozen": lambda stencil, **fields: stencil.freeze(**PLACE)(**fields),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
@pytest.mark.parametrize(("dims", "along"), [("zyx", "x"), ("yxz", "x"), ("KJI", "I")])
def test_another_order_than_gt4pys_is_read_by_name_with_a_warning(dims, along, route):
    stencil = gtscript.stencil("gridwind", slope)
    h, out = xr.DataArray(A, dims=tuple(dims)), xr.DataArray(0 * A, dims=tuple(dims))
    for _ in range(2):  # The second call is a cached one.
        with pytest.warns(gridwind.StencilWarning, match="GT4Py's own backends") as caught:
            route(stencil, h=h, out=out)
        ours = [warning for warning in caught if warning.category is gridwind.StencilWarning]
        assert [warning.filename for warning in ours] == [__file__] * 2
        assert any(f"{tuple(dims)} of `h`" in str(warning.message) for warning in ours)
    assert_array_equal(out.isel({along: slice(3)}), h.diff(along))


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
@pytest.mark.parametrize("dims", [None, ("x", "y", "z"), ("lev", "lat", "lon")])
def test_gt4pys_order_needs_no_warning(dims, route):
    out = xr.DataArray(0 * A, dims=dims)
    route(gtscript.stencil("gridwind", slope), h=xr.DataArray(A, dims=dims), out=out)
    assert_array_equal(out[:-1], np.diff(A, axis=0))


def test_dimensions_that_gt4py_honours_need_no_warning():
    h = xr.DataArray(A.T, dims=tuple("zyx"), attrs={"__gt_dims__": tuple("KJI")})
    for backend in ("numpy", "gridwind"):
        out = 0 * A
        gtscript.stencil(backend, slope)(h, out)
        assert_array_equal(out[:-1], np.diff(A, axis=0))


def test_gridwinds_own_stencils_need_no_warning():
    out = 0 * A
    gridwind.stencil(slope)(xr.DataArray(A.T, dims=tuple("zyx")), out)
    assert_array_equal(out[:-1], np.diff(A, axis=0))


def test_a_warning_that_is_an_error_comes_before_any_write():
    @gtscript.stencil("gridwind")
    def spread(out: Field[float], surface: Field[IJ, float]):
        with computation(PARALLEL), interval(...):
            out = surface

    out = 0 * A
    with pytest.raises(gridwind.StencilWarning, match="as J, I, but .* as I, J"):
        spread(out, xr.DataArray(A[0], dims=("y", "x")))
    assert not out.any()


@pytest.mark.parametrize("dims", [("z", "lat", "lon"), ("z_w", "y", "x_u")])
def test_a_guessed_order_that_another_field_contradicts_gives_a_warning(dims):
    h, out = xr.DataArray(A, dims=dims), xr.DataArray(0 * A, dims=tuple("zyx"))
    with pytest.warns(gridwind.StencilWarning, match="of `h` are taken as .* of `out` as K, J, I"):
        gridwind.stencil(slope)(h, out)
