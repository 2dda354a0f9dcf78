# ruff: noqa: F841
"""Programs, halo fills and reductions."""

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval

import gridwind
import gridwind.gt4py
from gridwind import Halo, Program, storage

RAMP = np.arange(120.0).reshape(6, 5, 4) - 70


def advect(q: Field[float], q_new: Field[float], *, courant: float, gain: float = 2.0):
    with computation(PARALLEL), interval(...):
        q_new = gain * (q - courant * (q - q[-1, 0, 0]))


@pytest.mark.parametrize("through_gt4py", [False, True])
def test_a_time_loop(through_gt4py):
    stencil = gtscript.stencil("gridwind", advect) if through_gt4py else gridwind.stencil(advect)
    q = storage.from_array(RAMP, aligned_index=(1, 0, 0))
    q_new, before = storage.zeros_like(q), storage.zeros_like(q)
    program = (
        Program.builder()
        .copy(q, before)
        .fill_halo(q, Halo(i="periodic"))
        .call(stencil, q, q_new, domain=(4, 5, 4))
        .swap(q, q_new)
        .build()
    )
    assert program.period == 2
    np.testing.assert_array_equal(q, RAMP)
    program.run(3, courant=1.0)
    np.testing.assert_array_equal(np.asarray(q)[1:-1], 8 * np.roll(RAMP[1:-1], 3, axis=0))
    np.testing.assert_array_equal(before[1:-1], 4 * np.roll(RAMP[1:-1], 2, axis=0))
    program.run_with(5, lambda step: {"courant": int(step in (1, 4))})
    np.testing.assert_array_equal(q[q.interior], 256 * np.roll(RAMP[1:-1], 5, axis=0))
    with pytest.raises(gridwind.ArgumentError, match="courant"):
        program.run(1)


def test_a_program_refuses_fields_on_the_host():
    stencil, q = gridwind.stencil(advect), storage.from_array(RAMP)
    with pytest.raises(gridwind.ArgumentError, match="must come from `gridwind.storage`"):
        Program.builder().call(stencil, q, RAMP)
    with pytest.raises(gridwind.ArgumentError, match="not on ndarray"):
        Program.builder().swap(q, RAMP)
    with pytest.raises(gridwind.ArgumentError, match="not alike"):
        Program.builder().swap(q, storage.zeros((1, 1, 1))).build()


def test_halo_fill():
    field = storage.from_array(RAMP.T, dimensions="KJI", aligned_index=(1, 1, 2))
    field.fill_halo(Halo(i="periodic", j="zero_gradient", k=0))
    want = np.pad(RAMP[2:-2, 1:-1, 1:-1], [(2, 2), (0, 0), (0, 0)], "wrap")
    want = np.pad(np.pad(want, [(0, 0), (1, 1), (0, 0)], "edge"), [(0, 0), (0, 0), (1, 1)])
    np.testing.assert_array_equal(field, want.T)

    field.fill_halo(Halo(k=np.float32(9), origin=(0, 0, 0), domain=(6, 5, 3)))
    want[..., 3] = 9
    np.testing.assert_array_equal(field, want.T)
    with pytest.raises(gridwind.ArgumentError, match="'periodic', 'zero_gradient' or a number"):
        Halo(i="cyclic")


def test_statistics():
    field = storage.from_array(RAMP, aligned_index=(1, 1, 0))
    for index in (..., field.interior, np.s_[::-2, 3]):
        got, part = field.statistics(index), RAMP[index]
        assert (got.count, got.sum) == (part.size, part.sum())
        assert (got.min, got.max, got.max_abs) == (part.min(), part.max(), abs(part).max())
    pending = field.statistics_later()
    field[0, 0, 0] = np.nan
    assert not field.statistics().is_finite
    assert pending.is_ready()
    assert pending.wait().is_finite
    assert pending.wait().sum == RAMP.sum()


def test_a_copy_between_like_storages_stays_on_the_device(on_device):
    field = storage.from_array(RAMP, aligned_index=(1, 1, 0))
    with on_device():
        twin = storage.from_array(field)
    field[...] = field
    twin[::-1] = twin
    np.testing.assert_array_equal(field, RAMP)
    np.testing.assert_array_equal(twin, RAMP[::-1])
