"""Forked and spawned workers. The limits of time only end those that hang."""

import pytest


@pytest.fixture(autouse=True)
def on_the_gpu(monkeypatch):
    monkeypatch.setenv("GRIDWIND_DEVICE", "gpu")


WORKERS = """
    import multiprocessing
    import sys

    import gridwind
    import numpy as np
    from gridwind.gtscript import PARALLEL, Field, computation, interval

    @gridwind.stencil
    def double(q: Field[float]):
        with computation(PARALLEL), interval(...):
            q *= 2.0

    def work(stencil, q):
        stencil(q)
        return float(np.sum(q[...]))
"""
FORK = """
    def child():
        try:
            print({})
        except gridwind.Error as error:
            print("refused:", error)

    kept = gridwind.storage.ones((2, 2, 2))
    assert work(double, kept) == 16.0
    double(kept)
    pending = kept.statistics_later()
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(120)
    status = process.exitcode
    process.kill()
    assert status == 0, "the child hangs" if status is None else f"the child died: {{status}}"
    assert work(double, kept) == 64.0
"""


@pytest.mark.parametrize(
    "use",
    [
        "work(double, np.ones((2, 2, 2)))",
        "work(double, kept)",
        "kept.statistics()",
        "pending.wait()",
        "gridwind.synchronize()",
        "kept.device.profiler()",
    ],
)
def test_use_of_the_gpu_after_fork_says_why_not(use, python):
    said = python(WORKERS + FORK.format(use))
    assert said.startswith("refused:") and "fork" in said and "spawn" in said


def test_the_reference_device_works_after_fork(python):
    use = "work(double, gridwind.storage.ones((2, 2, 2), device='reference'))"
    assert python(WORKERS + FORK.format(use)) == "16.0"


def test_a_child_starts_threads_of_its_own(python, monkeypatch):
    monkeypatch.setenv("GRIDWIND_DEVICE", "cpu")
    monkeypatch.setenv("GRIDWIND_THREADS", "3")
    script = """
    large = gridwind.storage.ones((100, 100, 100))
    double(large)
    """
    assert python(WORKERS + script + FORK.format("work(double, large)")) == "4000000.0"


def test_a_pool_that_is_sent_a_storage_reports_the_refusal(python):
    script = """
    kept = gridwind.storage.ones((2, 2, 2))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            pool.apply_async(work, (double, kept)).get(120)
        except gridwind.DeviceError as error:
            print(error)
    """
    assert "spawn" in python(WORKERS + script)


@pytest.mark.parametrize(("device", "want"), [("gpu", "{3}"), ("cpu", "{0}"), ("reference", "{0}")])
def test_a_child_inherits_no_lock_from_a_busy_thread(device, want, python):
    script = f"""
    import os, signal, threading

    kept = gridwind.storage.zeros((64, 64, 16), device="{device}")
    frozen, done = double.freeze(kept), threading.Event()

    def keep_busy():
        while not done.is_set():
            frozen()

    threading.Thread(target=keep_busy).start()
    statuses = set()
    while len(statuses) < 20 and not any(status < 0 for _, status in statuses):
        child = os.fork()
        if child == 0:
            signal.alarm(60)
            try:
                frozen()
            except gridwind.DeviceError:
                os._exit(3)
            os._exit(0)
        statuses.add((child, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))
    done.set()
    print({{status for _, status in statuses}})
    """
    assert python(WORKERS + script) == want


def test_a_forked_child_that_never_uses_the_device_can_exit(python):
    script = """
    import os, signal

    kept = gridwind.storage.ones((2, 2, 2))
    profiler, frozen = kept.device.profiler(), double.freeze(kept)
    program = gridwind.Program.builder().call(double, kept).build()
    double(kept)
    pending = kept.statistics_later()
    child = os.fork()
    if child == 0:
        signal.alarm(120)
        sys.exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert python(WORKERS + script) == "0"


def test_a_fork_before_any_use_of_the_device_works(python):
    script = """
    def job(value):
        return work(double, np.full((2, 2, 2), value))

    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.map_async(job, [1.0, 2.0]).get(120))
    """
    assert python(WORKERS + script) == "[16.0, 32.0]"


def test_stencils_travel_to_spawned_workers(python, write):
    write(
        "add.py", "def add(q: Field[float]):\n with computation(PARALLEL), interval(...): q += 2.0"
    )
    script = """
    if __name__ == "__main__":
        import gridwind.gt4py
        from gt4py.cartesian import gtscript

        @gtscript.stencil("gridwind")
        def triple(q: gtscript.Field[float]):
            with computation(PARALLEL), interval(...):
                q *= 3.0

        stencils = [double, gridwind.load("add.py"), triple]
        jobs = [(stencil, np.ones((2, 2, 2))) for stencil in stencils]
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.starmap_async(work, jobs).get(120))
    """
    assert python(WORKERS + script) == "[16.0, 24.0, 24.0]"
