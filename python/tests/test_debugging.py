"""The check for the first NaN, and kept temporaries. The Rust tests have their rules."""

import inspect
import pickle
import threading

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval, log, sqrt

import gridwind
import gridwind.gt4py
from gridwind import storage

SHAPE = (5, 4, 3)


def drag(energy: Field[float], stress: Field[float]):
    with computation(PARALLEL), interval(...):
        speed = sqrt(2.0 * energy)
        stress = 0.5 * speed  # noqa: F841


@gtscript.function
def height(p):
    logarithm = log(p)
    return -8000.0 * logarithm


def departing(energy: Field[float], stress: Field[float]):
    with computation(PARALLEL), interval(...):
        # A division of integers sends it through GT4Py's front end.
        speed = 1 / 2 + sqrt(energy)
        stress = height(speed - 0.5)  # noqa: F841


def place(function, line):
    return f"test_debugging.py:{inspect.getsourcelines(function)[1] + line}"


def ones_but(value):
    array = np.ones(SHAPE)
    array[3, 2, 1] = value
    return array


def in_a_program(stencil, energy, stress):
    program = gridwind.Program.builder().call(stencil, energy, stress).build()
    return lambda: program.run(2)


CALLS = {
    "storages": lambda stencil, *fields: lambda: stencil(*fields),
    "arrays": lambda stencil, *fields: lambda: stencil(*(it.view for it in fields)),
    "host": lambda stencil, *fields: lambda: stencil(*map(np.array, fields)),
    "frozen": lambda stencil, *fields: stencil.freeze(*fields),
    "program": in_a_program,
}


@pytest.mark.parametrize("prepare", CALLS.values(), ids=CALLS)
def test_each_kind_of_call_is_checked_inside_the_block_alone(prepare):
    stress = storage.zeros(SHAPE)
    call = prepare(gridwind.stencil(drag), storage.from_array(ones_but(-1.0)), stress)
    with pytest.raises(gridwind.NotFiniteError) as raised, gridwind.check_finite():
        call()
    assert isinstance(raised.value, FloatingPointError)
    for part in ("`speed`", "[3, 2, 1]", place(drag, 2), "energy is -1.0"):
        assert part in str(raised.value)
    assert not np.asarray(stress).any()
    call()


def test_blocks_nest_and_belong_to_their_thread():
    stencil, stress = gridwind.stencil(drag), np.zeros(SHAPE, order="F")
    with gridwind.check_finite():
        with gridwind.check_finite():
            stencil(np.full(SHAPE, 2.0, order="F"), stress)
        with pytest.raises(FloatingPointError):
            stencil(np.asfortranarray(ones_but(-1.0)), stress)
        assert (stress == 1.0).all()
        thread = threading.Thread(target=stencil, args=(ones_but(-1.0), stress))
        thread.start()
        thread.join()
    assert np.isnan(stress).sum() == 1


@pytest.mark.filterwarnings("ignore:The layout of the field")
@pytest.mark.parametrize(
    ("definition", "value", "expected"),
    [(drag, -1.0, (drag, 2)), (departing, -1.0, (departing, 3)), (departing, 0.0, (height, 2))],
)
def test_the_gt4py_backend_names_the_users_line(definition, value, expected):
    stencil = gtscript.stencil("gridwind", definition)
    assert hasattr(stencil, "_gridwind_source_") == (definition is departing)
    with pytest.raises(FloatingPointError, match=rf"{place(*expected)}\b"), gridwind.check_finite():
        stencil(ones_but(value), np.zeros(SHAPE))


def test_a_kept_temporary_is_the_last_parameter():
    stencil = pickle.loads(pickle.dumps(gridwind.stencil(drag, keep=["speed"])))
    stress, speed = np.zeros(SHAPE), np.zeros(SHAPE)
    stencil(np.full(SHAPE, 8.0), stress, speed=speed)
    assert (speed == 4.0).all() and (stress == 2.0).all()
    assert list(gridwind.load(__file__, "drag", keep="speed").fields) == list(stencil.fields)

    with pytest.raises(gridwind.ArgumentError, match="its temporaries are speed"):
        gridwind.stencil(drag, keep=["sped"])
    with pytest.raises(gridwind.ArgumentError, match="names of temporaries"):
        gridwind.stencil(drag, keep=[1])
