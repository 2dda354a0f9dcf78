# ruff: noqa: F841
"""One array for two parameters of a statement that has several targets."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridwind
from gridwind import storage
from gridwind.gtscript import FORWARD, PARALLEL, Field, computation, interval

A = np.random.default_rng(5).integers(1, 99, (4, 4, 4)).astype(float)
A.flags.writeable = False


def rotate(u: Field[float], v: Field[float], u_new: Field[float], v_new: Field[float]):
    with computation(PARALLEL), interval(...):
        u_new, v_new = u + v, u - v


def turn(m: Field[(float, (3, 3))], wind: Field[(float, (3,))], out: Field[(float, (3,))]):
    with computation(PARALLEL), interval(...):
        out = m @ wind


def transposed(m: Field[(float, (3, 3))], out: Field[(float, (3, 3))]):
    with computation(FORWARD), interval(...):
        out = m.T


MATRICES = np.random.default_rng(6).integers(1, 9, (3, 2, 2, 3, 3)).astype(float)
makers = pytest.mark.parametrize(
    "make",
    [np.array, storage.from_array, lambda a: storage.from_array(a, device="reference")],
    ids=["host", "gpu", "reference"],
)


@makers
def test_a_tuple_assignment_in_place_reads_first(make):
    u, v = make(A), make(A.T)
    gridwind.stencil(rotate)(u, v, u, v)
    assert_array_equal(u, A + A.T)
    assert_array_equal(v, A - A.T)


@makers
def test_a_matrix_product_in_place_reads_first(make):
    wind = make(MATRICES[..., 0])
    gridwind.stencil(turn)(make(MATRICES), wind, wind)
    assert_array_equal(wind, (MATRICES @ MATRICES[..., :1])[..., 0])


def test_a_transpose_in_place_reads_first():
    m = storage.from_array(MATRICES)
    gridwind.stencil(transposed)(m, m)
    assert_array_equal(m, MATRICES.swapaxes(3, 4))


def test_a_frozen_call_whose_replacements_alias_reads_first():
    u, v, u_new, v_new = (storage.from_array(a) for a in (A, A.T, A, A))
    gridwind.stencil(rotate).freeze(u, v, u_new, v_new)(u_new=u, v_new=v)
    assert_array_equal(v, A - A.T)
