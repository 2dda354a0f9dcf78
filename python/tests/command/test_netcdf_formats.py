"""The kinds of files, what is kept of them, and damaged ones."""

import json
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

FORMATS = "NETCDF4 NETCDF4_CLASSIC NETCDF3_CLASSIC NETCDF3_64BIT_OFFSET NETCDF3_64BIT_DATA"


def contents(group):
    """All that netCDF4 tells of a group, but for the field."""
    group.set_auto_maskandscale(False)
    variables = {
        name: (it.dimensions, str(it.dtype), repr(vars(it)), repr(it[...]), it.filters())
        for name, it in group.variables.items()
        if name != "q"
    }
    dimensions = [(it.name, it.size, it.isunlimited()) for it in group.dimensions.values()]
    inner = {name: contents(it) for name, it in group.groups.items()}
    return group.data_model, repr(vars(group)), dimensions, variables, inner


def write_history(format, q):
    """A file as a model leaves it, with a packed field."""
    with netCDF4.Dataset("in.nc", "w", format=format) as file:
        file.setncatts({f"option_{n}": np.int32(n) for n in range(12)} | {"title": "Bæring"})
        for name, size in {"Time": None, "z": 3, "y": 3, "x": 3, "letters": 5}.items():
            file.createDimension(name, size)
        file.createVariable("Times", "S1", ("Time", "letters"))[0] = [*b"12:00".decode()]
        field = file.createVariable("q", "i2", ("Time", "z", "y", "x"), fill_value=-99)
        field.setncatts({"scale_factor": 0.25, "units": "°C", "empty": "", "pair": [1.5, 2.0]})
        field[0] = q.T
        file.createVariable("step", "i2", ("Time",))[0] = 9
        file.createVariable("z", "f4", ("z",))[:] = [3, 2, 1]
        file.createVariable("flag", "i1", ())[...] = 1
        file["flag"].comment = "Föhn".encode("latin-1")
        if format in ("NETCDF4", "NETCDF3_64BIT_DATA"):
            file.createVariable("large", "i8", ("x",))[:] = [2**62 + 1, -1, 0]
        if format == "NETCDF4":
            field.setncattr_string("labels", ["one", "två"])
            group = file.createGroup("stations")
            group.createDimension("n", 2)
            group.createVariable("name", str, ("n",))[:] = np.array(["Åre", "Oslo"], object)
            group.createVariable("heights", "u2", ("n", "z"), zlib=True)[:] = 4
            pair = file.createCompoundType(np.dtype([("a", "i4"), ("b", "f4")]), "pair")
            file.createVariable("pairs", pair, ("x",))[:] = np.ones(3, pair.dtype)
            sky = file.createEnumType("u1", "sky", {"clear": 0, "cloudy": 1})
            file.createVariable("skies", sky, ("x",), fill_value=0)[:] = np.ones(3, "u1")


@pytest.mark.parametrize("by", [1, 1e6], ids=["in place", "unpacked"])
@pytest.mark.parametrize("format", FORMATS.split())
def test_all_but_the_result_is_kept(format, by, folder, q):
    write_history(format, q)
    folder.run("add", f"--set by={by}")
    with netCDF4.Dataset("in.nc") as old, netCDF4.Dataset("out.nc", "a") as new:
        assert_array_equal(new["q"][0].T, q + by)
        assert new["q"].dtype == ("i2" if by == 1 else "f8")
        for name in set(old["q"].ncattrs()) - {"scale_factor", "_FillValue"}:
            assert_array_equal(new["q"].getncattr(name), old["q"].getncattr(name), strict=True)
        assert contents(new) == contents(old)
        new.set_auto_maskandscale(True)
        new["q"][1] = 2.0
        # A late coordinate makes libnetcdf detach each variable from the dimension.
        new.createVariable("x", "f4", ("x",))[:] = 0.0
        new.createVariable("more", "f4", new["q"].dimensions)[:] = 3.0
    with netCDF4.Dataset("out.nc") as longer:
        assert_array_equal(longer["q"][:], [q.T + by, 0 * q + 2])


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_text_that_may_be_lost_gets_a_warning(encoding, format, folder, fields):
    packing = {"dtype": "i1", "scale_factor": 0.25, "_FillValue": 99}
    fields().to_netcdf("in.nc", format=format, encoding={"q": packing})
    with netCDF4.Dataset("in.nc", "a") as file:
        file["q"].units = "°C".encode(encoding)
    assert folder.run("add") == ""
    assert ("not UTF-8" in folder.run("add", "--set by=1e6")) == (encoding == "latin-1")


@pytest.mark.parametrize("packing", [{}, {"dtype": "i1", "scale_factor": 0.25, "_FillValue": 99}])
def test_compression_and_chunks_are_kept(packing, folder, fields, shifted):
    storage = {"zlib": True, "complevel": 3, "shuffle": True, "fletcher32": True}
    storage["chunksizes"] = (2, 3, 2)
    found = folder.result(fields(), "shift", encoding={"q": storage, "out": storage | packing})
    assert_array_equal(found.out, shifted, strict=True)
    assert storage.items() <= found.out.encoding.items()


def test_big_endian_variables_and_one_that_was_never_written(folder, q, shifted):
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, size in {"time": None, "x": 3, "y": 3, "z": 3}.items():
            file.createDimension(name, size)
        for name in ("q", "out"):
            file.createVariable(name, ">f8", tuple(file.dimensions), endian="big")
        file["q"][0] = q
    folder.run("shift")
    with netCDF4.Dataset("out.nc") as file:
        out = file["out"][0]
    assert_array_equal(out.filled(0), shifted)
    assert out.count() == 8


def test_a_field_may_be_called_like_a_dimension(folder, q):
    packed = {"dtype": "i1", "scale_factor": 0.25, "_FillValue": 99}
    dataset = xr.Dataset({"q": (("x", "y", "q"), q)})
    found = folder.result(dataset, "add", "--dims K=q --set by=1e3", encoding={"q": packed})
    assert_array_equal(found.q, q + 1e3)


def test_from_npz_to_netcdf_and_back(folder, q, shifted):
    others = {"step": np.int64(2**40), "land": q[0, :2] > 0, "k": np.arange(5, dtype="u2")}
    others["none"] = np.zeros((2, 0))
    np.savez("in.npz", q=np.asfortranarray(q), out=0 * q, note="text", **others)
    assert "`note` is left out" in folder.run("add", "--set by=0", "in.npz", "middle.nc")
    folder.run("shift", input="middle.nc", output="out.npz")
    found = folder.load("middle.nc")
    assert found.q.dims == found.out.dims
    with np.load("out.npz") as back:
        for name, values in (others | {"q": q, "out": shifted}).items():
            assert_array_equal(back[name], values, strict=True)
            assert found[name].dtype == values.dtype


def test_dims_names_the_dimensions_of_a_new_file(folder, q):
    np.savez("in.npz", q=q)
    folder.run("add", "--dims I=lon,J=lat,K=lev", input="in.npz")
    assert folder.load().q.dims == ("lon", "lat", "lev")


def test_an_npz_output_has_i_j_k_in_order_and_values_unpacked(folder, q):
    write_history("NETCDF4", q)
    with netCDF4.Dataset("in.nc", "a") as file:
        file.createVariable("ground", "f4", ("Time", "y", "x"))[0] = q[:, :, 0].T
    assert "`Times` is left out" in folder.run("add", output="out.npz")
    with np.load("out.npz") as found:
        assert_array_equal(found["q"], q + 1, strict=True)
        assert_array_equal(found["ground"], q[:, :, 0].astype("f4"), strict=True)
        assert found["stations/heights"].size == 6


@pytest.mark.parametrize("name", ["state.NC4", "state.cdf", "wrfout_d01"])
def test_the_output_may_be_the_input_whatever_its_name(name, folder, fields, q):
    fields().to_netcdf(name, engine="netcdf4")
    folder.run("add", "--steps 2", name, name)
    assert_array_equal(folder.load(name).q, q + 2)


def test_snapshots_and_swaps(format, folder, fields, q):
    dataset = fields().assign(out=(tuple("zxy"), 0 * q))
    source = """
        def step(q: Field[float], out: Field[float]):
            with computation(PARALLEL), interval(...):
                out = q + 1.0
    """
    folder.write("model.py", source)
    found = folder.result(dataset, "step", "--steps 3 --every 2 --swap q,out", format=format)
    assert_array_equal(found.q, q + 3)
    assert_array_equal(folder.load("out.2.nc").out.transpose(*"xyz"), q + 1)


def test_bench_reads_and_writes_netcdf(folder, fields, q):
    fields().isel(x=[0], y=[0, 1]).transpose(*"zyx").to_netcdf("in.nc")
    words = "bench model.py --stencil add --input in.nc --output out.nc --repeat 1 --json"
    assert json.loads(folder.command(words).stdout)["domain"] == [1, 2, 3]
    assert_array_equal(folder.load().q.T, q[:1, :2] + 1)


def test_a_file_that_is_cut_off_is_refused(format, folder, fields):
    fields().to_netcdf("in.nc", format=format)
    whole = Path("in.nc").read_bytes()
    for length in (0, 3, 40, len(whole) // 2, len(whole) - 1):
        Path("in.nc").write_bytes(whole[:length])
        assert "in.nc is not a NetCDF file, or is cut off" in folder.refusal(None, "add")


def test_a_header_that_claims_too_much_is_refused(folder, fields):
    fields().to_netcdf("in.nc", format="NETCDF3_CLASSIC")
    whole = Path("in.nc").read_bytes()
    for size, cause in ((2**31 - 1, "but the file has"), (4, "overlaps")):
        Path("in.nc").write_bytes(
            whole.replace(b"x\0\0\0\0\0\0\3", b"x\0\0\0" + size.to_bytes(4)) + bytes(99)
        )
        assert cause in folder.refusal(None, "add")


def test_only_the_fields_need_memory(folder, q):
    with netCDF4.Dataset("in.nc", "w") as file:
        for name in "xyz":
            file.createDimension(name, 3)
            file.createDimension(f"{name}_2", 10**5)
        file.createVariable("q", "f8", tuple("xyz"))[:] = q
        file.createVariable("out", "f8", ("x_2", "y_2", "z_2"), chunksizes=(9, 9, 9))
    assert "`out` in in.nc: its shape [100000, 100000, 100000]" in folder.refusal(None, "shift")
    folder.run("add")


def test_a_compression_that_is_lacking_is_named(folder, fields):
    fields().to_netcdf("in.nc", encoding={"out": {"compression": "zstd"}})
    assert "`out` in in.nc: it is compressed with zstd" in folder.refusal(None, "shift")
    folder.run("add")


def test_damaged_values_are_refused(folder, fields, q):
    fields().to_netcdf("in.nc", encoding={"q": {"fletcher32": True}})
    whole = Path("in.nc").read_bytes()
    Path("in.nc").write_bytes(whole.replace(q.tobytes(), (q + 1).tobytes()))
    assert "cannot read `q` in in.nc" in folder.refusal(None, "add")
