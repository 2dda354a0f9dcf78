import copy
import enum
import pickle

import numpy as np
import pytest
from gt4py.next import Dimension, DimensionKind

import gridwind
from gridwind import storage
from gridwind.gtscript import PARALLEL, Field, computation, interval

DTYPES = [np.bool_, np.int8, np.int16, np.int32, np.int64, np.float32, np.float64]
RAMP = np.arange(120.0).reshape(4, 5, 6)


@gridwind.stencil
def add_level(a: Field[float]):
    with computation(PARALLEL), interval(...):
        a += K  # noqa: F821


@pytest.mark.parametrize("device", ["gpu", "cpu", "reference"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_creation(dtype, device):
    made = [
        (storage.zeros((3, 2, 4), dtype=dtype, device=device), 0),
        (storage.ones((3, 2, 4), dtype=dtype, device=device), 1),
        (storage.full((3, 2, 4), dtype(7), device=device), 7),
        (storage.from_array(np.full((3, 2, 4), 7), dtype=dtype, device=device), 7),
    ]
    for field, value in made:
        assert (field.shape, field.dtype) == ((3, 2, 4), dtype)
        assert field.device == gridwind.device(device)
        np.testing.assert_array_equal(field, np.full((3, 2, 4), value, dtype), strict=True)


def test_defaults_are_those_of_the_array_api():
    assert storage.empty(3).shape == (3,)
    assert storage.zeros((2, 2)).dtype == np.float64
    assert [storage.full(2, x).dtype for x in (True, 1, 1.0)] == [np.bool_, np.int64, np.float64]
    assert storage.asarray([[1, 2]]).dtype == np.int64
    assert np.asarray(storage.full((), 2.5)) == 2.5
    assert np.asarray(storage.zeros((0, 3, 2))).shape == (0, 3, 2)


def test_like_forms_keep_what_is_not_given():
    model = storage.empty((6, 5, 4), dtype="f4", dimensions="KJI", aligned_index=(0, 1, 2))
    assert model.__gt_origin__ == (2, 1, 0)
    like = [storage.zeros_like(model), storage.ones_like(model), storage.full_like(model, 2)]
    for value, field in enumerate(like):
        assert repr(field) == repr(model)
        np.testing.assert_array_equal(field, value)
    assert storage.empty_like(model, dtype=bool).dtype == np.bool_
    assert storage.zeros_like(RAMP).shape == RAMP.shape


def test_a_dtype_with_a_shape_adds_data_dimensions():
    wind = storage.zeros((4, 5), dtype=(np.float32, (3,)), aligned_index=(1, 1))
    assert (wind.shape, wind.dtype) == ((4, 5, 3), np.float32)
    assert (wind.__gt_dims__, wind.__gt_origin__) == (("I", "J", "0"), (1, 1, 0))
    assert storage.from_array(RAMP, dtype=(float, (6,))).__gt_dims__ == ("I", "J", "0")


def test_asarray_copies_only_when_it_must():
    field = storage.asarray(RAMP)
    assert storage.asarray(field) is field
    assert storage.asarray(field, dtype=float, dimensions="IJK", copy=False) is field
    assert storage.asarray(field, copy=True) is not field
    np.testing.assert_array_equal(storage.asarray(field, dtype=np.int32), RAMP)
    np.testing.assert_array_equal(storage.asarray(field, device="reference"), RAMP)
    with pytest.raises(ValueError, match="copy"):
        storage.asarray(RAMP, copy=False)


class Earth(enum.Enum):
    LON = 0
    LAT = 1


@pytest.mark.parametrize(
    ("dimensions", "vertical"),
    [
        ("KJI", 0),
        (("x", "z", "y"), 1),
        ((gridwind.gtscript.K, gridwind.gtscript.I, gridwind.gtscript.J), 0),
        ((Dimension("Cell"), Dimension("Level", DimensionKind.VERTICAL), Dimension("Ring")), 1),
        ((Dimension("KDim"), Dimension("JDim"), Dimension("IDim")), 0),
        (("K", Earth.LON, Earth.LAT), 0),
        ((frozenset(), ("a", 1), object()), 2),
        ({"lev": "K", "lat": "J", "lon": "I"}, 0),
    ],
)
def test_any_identifier_names_a_dimension(dimensions, vertical):
    field = storage.zeros_like(storage.empty((4, 5, 6), dimensions=dimensions))
    assert field.__gt_dims__ == tuple(dimensions)
    add_level(field)
    np.testing.assert_array_equal(field, np.indices((4, 5, 6))[vertical])


INDICES = [
    np.s_[...],
    np.s_[1],
    np.s_[-1, 2, np.int64(3)],
    np.s_[1, 2, 3, ...],
    np.s_[1:-1, 1:-1, 0],
    np.s_[::-1, ..., 1::2],
    np.s_[3:0:-2, 4::-3, -100:100:4],
    np.s_[2:2],
    np.s_[None, 1],
    np.s_[[0, 2], :, [1, 5]],
    RAMP > 100,
]


@pytest.mark.parametrize("dimensions", ["IJK", "KIJ"])
@pytest.mark.parametrize("index", INDICES, ids=range(len(INDICES)))
def test_indexing_is_numpys(index, dimensions):
    field, array = storage.from_array(RAMP, dimensions=dimensions), RAMP.copy()
    np.testing.assert_array_equal(field[index], array[index], strict=True)
    field[index] *= -2
    array[index] *= -2
    np.testing.assert_array_equal(field, array)
    np.testing.assert_array_equal(field[index], array[index], strict=True)
    field[index] = array[index] = 7
    np.testing.assert_array_equal(field, array)


def test_bad_indices_and_values_change_nothing():
    field = storage.from_array(RAMP)
    for index in (4, (0, 0, 0, 0), 1.5, (..., ...)):
        with pytest.raises(IndexError):
            field[index] = 0
    with pytest.raises(ValueError, match="broadcast"):
        field[0] = np.zeros(4)
    np.testing.assert_array_equal(field, RAMP)


def test_a_download_lasts_until_the_next_write():
    field = storage.from_array(RAMP)
    first = np.asarray(field)
    assert np.shares_memory(first, np.asarray(field))
    assert not np.shares_memory(first, np.array(field))
    with pytest.raises(ValueError, match="read-only"):
        first[0] = 1
    add_level(field)
    np.testing.assert_array_equal(field, RAMP + np.arange(6))
    np.testing.assert_array_equal(first, RAMP)


def test_equality_is_by_element():
    field = storage.from_array(RAMP)
    assert (field == storage.from_array(RAMP)).all()
    assert (field != 7).sum() == RAMP.size - 1
    assert not storage.zeros(1)


def test_copying_and_pickling():
    field = storage.from_array(RAMP, dimensions="KJI", aligned_index=(0, 1, 2))
    for twin in (copy.deepcopy(field), pickle.loads(pickle.dumps(field))):
        assert repr(twin) == repr(field)
        twin[0] = 0
        np.testing.assert_array_equal(twin[1:], RAMP[1:])
    np.testing.assert_array_equal(field, RAMP)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((2, -1), {}, "negative"),
        ((2, 1.5), {}, "integers"),
        ((2, 2), {"dtype": np.complex128}, "cannot hold complex128"),
        ((2, 2), {"dimensions": "II"}, "at most once"),
        ((2, 2), {"dimensions": "IJK"}, "same length"),
        ((2, 2), {"aligned_index": (3, 0)}, "no index"),
        ((2, 2), {"device": "cuda"}, "no device 'cuda'"),
    ],
)
def test_refusals(shape, options, message):
    with pytest.raises(gridwind.ArgumentError, match=message):
        storage.zeros(shape, **options)


def test_too_large_is_a_memory_error():
    with pytest.raises(MemoryError):
        storage.empty((100_000, 100_000, 1000))


def test_a_gpu_is_chosen_by_its_number():
    assert gridwind.device("gpu:0") == gridwind.device("gpu")
    assert storage.zeros((2, 2, 2), device="gpu:0").device == gridwind.device("gpu")
    with pytest.raises(gridwind.DeviceError, match="no adapter gpu:99"):
        gridwind.device("gpu:99")
