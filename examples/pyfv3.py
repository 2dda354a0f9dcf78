"""Two steps of PyFV3's baroclinic wave, at c12 with 16 levels. docs/models.md says what it needs.

    mpiexec -n 6 python -m mpi4py examples/pyfv3.py st:gridwind:cpu:JKI fields.npz

The first argument is any of NDSL's backends, and the second gets the prognostic fields of rank 0.
"""

import importlib
import itertools
import sys
import time
import types
import warnings
from datetime import timedelta
from typing import Any

import numpy as np

import gridwind.ndsl  # Before anything of GT4Py. Only this and the backend's name are gridwind's.

FIELDS = ["u", "v", "w", "delp", "delz", "pt", "qvapor"]  # The condensates stay zero.
LEVELS = 16
# Pace's baroclinic_c12. Whatever is not here is zero or false.
SETTINGS: dict[str, Any] = dict(  # noqa: C408
    npx=13, npy=13, npz=LEVELS, ntiles=6, layout=(1, 1), dt_atmos=225, k_split=1, n_split=1, nwat=6,
    a_imp=1.0, p_fac=0.05, d2_bg_k1=0.2, d2_bg_k2=0.1, d4_bg=0.15, d_con=1.0, dddmp=0.5, nord=3,
    delt_max=0.002, vtdm4=0.06, rf_cutoff=3000.0, tau=10.0, n_sponge=4, nf_omega=1, c2l_ord=4,
    hord_dp=6, hord_mt=6, hord_tm=6, hord_vt=6, hord_tr=8, kord_mt=9, kord_tm=-9, kord_tr=9, kord_wz=9,
    tau_r2g=900.0, tau_smlt=900.0, tau_imlt=600.0, tau_i2s=1000.0, tau_l2r=900.0, tau_l2v=300.0,
    tau_v2l=90.0, sat_adj0=0.9, qs_mlt=1e-6, ql0_max=2e-3, t_sub=184.0, qi_gen=1.82e-6, qi_lim=1.0,
    qi0_max=1e-4, dw_ocean=0.1, dw_land=0.15, cld_min=0.05, rad_snow=True, rad_rain=True,
    rad_graupel=True, do_sat_adj=True, do_vort_damp=True, do_qa=True, fill=True, rf_fast=True,
    z_tracer=True, moist_phys=True, use_old_omega=True, grid_type=0, icloud_f=0, m_split=0,
)  # fmt: skip


class CopyCorners:
    """Column by column through indexing, which is also the way of PyFV3 in 2026."""

    def __init__(self, direction: str, stencil_factory: object) -> None:
        self.order = 1 if direction == "x" else -1

    def __call__(self, field: Any) -> None:
        for east, north, i, j in itertools.product((0, 1), (0, 1), range(3), range(3)):
            to, source = (
                (-2 - x if east else x, -2 - y if north else y)
                for x, y in ((i, j)[:: self.order], (j, 5 - i)[:: self.order])
            )
            field[to] = field[source]


def bridge(ndsl: Any) -> None:
    """Gives the PyFV3 of 2024 the names that NDSL has dropped since. It needs them on any backend."""
    for (old, new), kind in itertools.product(zip("XYZ", "IJK"), ("_DIM", "_INTERFACE_DIM")):
        setattr(ndsl.constants, old + kind, getattr(ndsl.constants, new + kind))
    unset = type("Unset", (), {"__getattr__": lambda self, name: False})()
    namelist: Any = types.SimpleNamespace(Namelist=None, NamelistDefaults=unset)
    sys.modules["ndsl.namelist"] = namelist
    corners: Any = importlib.import_module("ndsl.stencils.corners")
    corners.CopyCorners, fill = CopyCorners, corners.FillCornersBGrid
    corners.FillCornersBGrid = lambda direction, **rest: fill("ij"[direction == "y"], **rest)
    backend = property(lambda self: self.backend)
    ndsl.Quantity.gt4py_backend = ndsl.quantity.QuantityMetadata.gt4py_backend = backend

    def quantity(*args: Any, gt4py_backend: Any, **rest: Any) -> Any:
        return ndsl.Quantity(*args, backend=gt4py_backend, **rest)

    for name in "dycore_state", "stencils.delnflux":
        importlib.import_module(f"pyFV3.{name}").Quantity = quantity
    warnings.filterwarnings("ignore", "Quantity.data|Suboptimal data layout")


def main(name: str, out: str) -> None:
    import ndsl
    from mpi4py import MPI
    from ndsl.grid import DampingCoefficients, GridData, MetricTerms

    bridge(ndsl)
    from pyFV3 import DynamicalCore, DynamicalCoreConfig
    from pyFV3.initialization import init_analytic_state

    def meet() -> None:  # Without spinning, which would take the cores from the ranks that compile.
        barrier = MPI.COMM_WORLD.Ibarrier()
        while not barrier.Test():
            time.sleep(0.05)

    backend = ndsl.Backend(name)
    comm = ndsl.CubedSphereCommunicator.from_layout(ndsl.MPIComm(), (1, 1))
    sizer = ndsl.SubtileGridSizer.from_tile_params(12, 12, LEVELS, 3, (1, 1), backend=backend)
    quantities = ndsl.QuantityFactory(sizer, backend=backend)
    config = ndsl.StencilConfig(compilation_config=ndsl.CompilationConfig(backend, rebuild=False))
    stencils = ndsl.StencilFactory(
        config, ndsl.GridIndexing.from_sizer_and_communicator(sizer, comm)
    )
    pressure = 300 + (1e5 - 300) * np.linspace(0, 1, LEVELS + 1) ** 2
    bk = np.maximum(0, (pressure - 1e4) / 9e4)
    terms = MetricTerms(
        quantity_factory=quantities, communicator=comm, ak=pressure - 1e5 * bk, bk=bk
    )
    grid = GridData.new_from_metric_terms(terms)
    damping = DampingCoefficients.new_from_metric_terms(terms)
    state = init_analytic_state("baroclinic", grid, quantities, False, False, True, comm)
    # The wave's symmetry leaves ties in the limiters, which turn rounding into errors of 1e-5.
    noise = np.random.RandomState(comm.rank)
    for field in state.u, state.v, state.pt:
        field.view[:] += field.np.asarray(noise.uniform(-0.1, 0.1, field.extent))

    if comm.rank:  # Rank 0 goes first, so that its time is that of a core of its own.
        meet()
    start = time.perf_counter()
    settings, step = DynamicalCoreConfig(**SETTINGS), timedelta(seconds=SETTINGS["dt_atmos"])
    core = DynamicalCore(
        comm, grid, stencils, quantities, damping, settings, state.phis, state, step
    )
    report = {"compile_seconds": time.perf_counter() - start}
    if not comm.rank:
        meet()
    meet()
    device = gridwind.device(backend.device.value if "gridwind" in name else "cpu")
    for which in "first", "second":
        before = device.transfers()
        start = time.perf_counter()
        core.step_dynamics(state)
        report[f"{which}_step_seconds"] = time.perf_counter() - start
    report["uploaded"] = device.transfers().uploaded - before.uploaded
    report["downloaded"] = device.transfers().downloaded - before.downloaded
    if not comm.rank:
        np.savez_compressed(out, **{f: getattr(state, f).field_as_xarray.values for f in FIELDS})
        print(*(f"{key} {round(value, 2)}" for key, value in report.items()), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
