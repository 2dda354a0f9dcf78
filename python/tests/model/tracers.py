# ruff: noqa: F841
"""Two tracers diffuse on a plane whose edges are glued with a turn. Its argument is a backend."""

import json
import sys

import numpy as np

import gridwind.ndsl

# isort: split
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    PARALLEL,
    Field,
    I,
    K,
    computation,
    horizontal,
    interval,
    region,
)
from ndsl.buffer import sendable
from ndsl.comm.mpi import MPIComm
from ndsl.config.backend import Backend
from ndsl.dsl import gt4py_utils
from ndsl.halo.data_transformer import HaloDataTransformer
from ndsl.initialization.allocator import zeros
from ndsl.quantity.quantity import Quantity
from ndsl.xumpy import alloc, count_nonzero, minmax

N, LEVELS = 6, 4
SHAPE = (N + 2, N + 2, LEVELS)


def diffuse(q: Field[float], new: Field[float], rate: Field[K, float], unused: Field[float]):
    from __externals__ import i_end, i_start

    with computation(PARALLEL), interval(...):
        new = q + rate * (q[1, 0, 0] + q[-1, 0, 0] + q[0, 1, 0] + q[0, -1, 0] - 4.0 * q)
        with horizontal(region[i_start, :]):
            new = 0.5 * (q + q[-1, -1, 0])
        with horizontal(region[i_end, :]):
            new = 0.0


backend, comm, info = Backend(sys.argv[1]), MPIComm(), {"__aggregate_data": True}
tracers, rate = zeros((*SHAPE, 2), (1, 1, 0, 0), backend), zeros((LEVELS,), (0,), backend)
new = Quantity(alloc.ones(SHAPE, backend), "IJK", backend)
q, xp = tracers._data, tracers.np
q[...] = gt4py_utils.asarray(np.random.default_rng(0).random(q.shape), type(q))
rate._data[:] = 0.2 * xp.sin(xp.arange(LEVELS) + 0.5, dtype=np.float64)

options = {"device_sync": True} if backend.device == "gpu" else {}
edges = {"i_start": I[0], "i_end": I[-1] + 32767}
stencil = gtscript.stencil(backend.gt4py, diffuse, externals=edges, rebuild=True, **options)
origin = {"_all_": (1, 1, 0), "q": (1, 1, 0), "new": (1, 1, 0), "rate": (0,), "unused": (1, 1, 0)}
inner, size = slice(1, -1), N * LEVELS * 2
packer = HaloDataTransformer.get(
    xp,
    [
        ((slice(1, 2), inner), 1, (inner, slice(0, 1)), size),
        ((inner, slice(N, N + 1)), 3, (slice(0, 1), inner), size),
    ],
)


def step():
    packer.async_pack([tracers])
    comm.Sendrecv(packer.get_pack_buffer().array, packer.get_unpack_buffer().array)
    packer.async_unpack([tracers])
    q[0, 0] = q[1, 0]
    for n in range(2):
        fields = {"q": q[:, :, :, n], "new": new._data, "rate": rate._data, "unused": rate._data}
        stencil.run(_origin_=origin, _domain_=(N, N, LEVELS), exec_info=info, **fields)
        q[inner, inner, :, n] = new._data[inner, inner]


step()
device = gridwind.device("gpu" if backend.device == "gpu" else "cpu")
before = device.transfers()
step()
after = device.transfers()

reduced = xp.zeros(LEVELS)
comm.Allreduce(minmax.max_on_horizontal_plane(new._data), reduced, np.negative)
comm.Allreduce_inplace(reduced, np.square)
comm.Allreduce_inplace(q, np.negative)
assert np.array_equal(np.asarray(tracers)[..., 1][inner, inner], -np.asarray(new)[inner, inner])
gathered = np.empty(q.shape)
comm.Sendrecv(sendable(xp.zeros, q), gathered)
gt4py_utils.device_sync(backend)
report = {
    "values": [*gathered.flat, *gt4py_utils.asarray(reduced), int(count_nonzero.count_nonzero(q))],
    "moved": [after.uploaded - before.uploaded, after.downloaded - before.downloaded],
    "holder": type(q).__name__,
    "distinct": len({tracers, rate, new, tracers}),
}
print(json.dumps(report))
