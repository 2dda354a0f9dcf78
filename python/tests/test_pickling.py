"""Pickles and copies of stencils and halos."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval
from numpy.testing import assert_array_equal

import gridwind
import gridwind.gt4py
from gridwind import storage

A = np.random.default_rng(5).integers(1, 99, (4, 4, 4)).astype(float)
A.flags.writeable = False


def through_pickle(value):
    """Twice, because what was unpickled must pickle again."""
    return pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(value))))


def advance(q: Field[float], *, dt: float):
    with computation(PARALLEL), interval(...):
        q += dt


def scaler(factor):
    @gridwind.stencil(externals={"SHIFT": 1.0})
    def scale(q: Field[float], *, gain: float = 1.0):
        from __externals__ import SHIFT

        with computation(PARALLEL), interval(...):
            q = gain * factor * q + SHIFT

    return scale


@pytest.mark.parametrize("clone", [through_pickle, copy.deepcopy])
def test_stencils_of_a_factory_are_pickled_with_their_constants(clone):
    q, used = A.copy(), scaler(3.0)
    used(A.copy())
    triple, tenfold = clone([used, scaler(10.0)])
    triple(q)
    tenfold(q, gain=2.0)
    assert_array_equal(q, 20 * (3 * A + 1) + 1)
    assert (triple.name, dict(triple.fields)) == (used.name, dict(used.fields))


def test_a_loaded_stencil_is_pickled_as_it_was_compiled(write):
    source = """
        from constants import RATE

        def damp(q: Field[float]):
            with computation(PARALLEL), interval(...):
                q *= RATE
    """
    constants, path = write("constants.py", "RATE = 0.5"), write("damp.py", source)
    pickled, q = pickle.dumps(gridwind.load(path)), A.copy()
    constants.write_text("RATE = 9.0")
    path.unlink()
    through_pickle(pickle.loads(pickled))(q)
    assert_array_equal(q, A / 2)


def test_a_halo_can_be_pickled():
    q = storage.from_array(A, aligned_index=(1, 1, 0))
    q.fill_halo(through_pickle(gridwind.Halo(i="periodic", j=np.float32(7))))
    wrapped = np.pad(A[1:-1, 1:-1], [(1, 1), (0, 0), (0, 0)], "wrap")
    assert_array_equal(q, np.pad(wrapped, [(0, 0), (1, 1), (0, 0)], constant_values=7.0))


def test_a_halo_keeps_its_place():
    halo, q = gridwind.Halo(i=0, origin=(1, 0, 0), domain=(1, 4, 4)), storage.from_array(A)
    q.fill_halo(through_pickle(halo))
    assert_array_equal(q[...].any(axis=(1, 2)), [False, True, False, False])


def test_the_environment_of_the_compilation_is_kept(monkeypatch):
    monkeypatch.setenv("GT4PY_LITERAL_FLOAT_PRECISION", "32")
    stencil = scaler(0.1)
    monkeypatch.delenv("GT4PY_LITERAL_FLOAT_PRECISION")
    assert str(through_pickle(stencil)) == str(stencil) != str(scaler(0.1))


def test_a_stencil_from_a_pickle_can_be_called_by_another():
    triple = scaler(3.0)
    again, tenfold = through_pickle([triple, scaler(10.0)])

    @gridwind.stencil
    def chain(q: Field[float]):
        triple(q)
        again(q)
        tenfold(q)

    q = A.copy()
    through_pickle(chain)(q)
    assert_array_equal(q, 10 * (3 * (3 * A + 1) + 1) + 1)
    assert again.__name__ == "scale"


def test_a_frozen_stencil_is_pickled_with_its_fields():
    q = storage.from_array(A)
    frozen, copied = through_pickle((gridwind.stencil(advance).freeze(q, dt=2.0), q))
    frozen()
    assert_array_equal(copied, A + 2)
    assert_array_equal(q, A)


def test_gt4pys_stencils_are_pickled_frozen_or_not():
    stencil, q = gtscript.stencil("gridwind", advance), storage.from_array(A)
    frozen = stencil.freeze(origin={"q": (0, 0, 0)}, domain=(4, 4, 4))
    through_pickle(stencil)(q, dt=1.0)
    through_pickle(frozen)(q=q, dt=2.0)
    assert_array_equal(q, A + 3)
    assert copy.copy(stencil) is stencil


def test_the_pickles_of_the_first_release_that_wrote_them_still_open():
    stored = (Path(__file__).parent / "data" / "first.pickle").read_bytes()
    q, halve, add_two, periodic = pickle.loads(stored)
    assert q[:, 0, 0].tolist() == [0.0, 1.0, 2.0, 3.0]
    add_two()
    halve(q)
    q.fill_halo(periodic)
    assert q[:, 0, 0].tolist() == [2.0, 1.5, 2.0, 1.5]
