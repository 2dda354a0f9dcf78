"""Times operations of `gridwind.array` beside NumPy's, on the default device.

    python benches/arrays.py

For large arrays the time includes a wait for the device. For small ones it is the host's own:
the processor time of this thread, submissions included, which leaves out a software driver's.
"""

import resource
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import gridwind
import gridwind.array as xp

LARGE = ["a[...] = b * c + d", "a.sum()", "a.sum(axis=0)", "a.sum(axis=2)", "a[1:-1, 1:-1] += 1.0"]
SMALL = [
    "b + c",
    "b * 2.0",
    "a += b",
    "m.sqrt(b)",
    "m.where(mask, b, c)",
    "b[1:-1, 1:-1]",
    "a[...] = b",
    "a[0, 1] = a[2, 3]",
    "a[0, 1, 2] = 1.0",
    "b[0, 1, 2]",
    "b.sum()",
    "b[:3].flatten()",
    "m.flip(b, 0)",
    "m.zeros((6, 6))",
    "a[mask] = 0.0",
    "b[rows]",
    "float(b[0, 1, 2])",
]
ROUNDS = 15


def names(module: Any, shape: tuple[int, ...], place: Callable[[Any], Any]) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    fields = {name: place(rng.random(shape)) for name in "abcd"}
    return fields | {"m": module, "mask": fields["b"] > 0.5, "rows": module.asarray([2, 0])}


def seconds(statement: str, scope: dict[str, Any], count: int, clock: Callable[[], float]) -> float:
    start = clock()
    exec(f"for _ in range({count}): {statement}", scope)  # noqa: S102
    gridwind.device().flush() if clock is time.thread_time else gridwind.synchronize()
    elapsed = clock() - start
    gridwind.synchronize()
    return elapsed / count


def compare(
    statements: list[str], scopes: list[dict[str, Any]], count: int, clock: Callable[[], float]
) -> None:
    for statement in statements:
        # The two take turns, so that a disturbance hits both.
        pairs = [[seconds(statement, it, count, clock) for it in scopes] for _ in range(ROUNDS)]
        ours, numpys = (statistics.median(times) * 1e6 for times in zip(*pairs, strict=True))
        ratio = statistics.median(ours / numpys for ours, numpys in pairs)
        print(f"  {statement:24} {ours:10.2f} µs {numpys:10.2f} µs {ratio:8.2f}")


def main() -> None:
    # First, while the peak is its own.
    peaks = []
    scope = names(xp, (48, 48, 16), xp.asarray)
    for _ in range(10):
        seconds("a[...] = b * c + d.mean(axis=0)", scope, 1000, time.perf_counter)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    print(f"peak memory after 10,000 steps over that after 1,000: {peaks[-1] / peaks[0]:.3f}")

    print(f"{gridwind.device()}: its time, NumPy's, and their ratio")
    for title, place in [
        ("arrays", xp.asarray),
        ("views of storages", lambda host: gridwind.storage.from_array(host).view),
    ]:
        print(f"256 x 256 x 80, {title}")
        shape = (256, 256, 80)
        compare(
            LARGE, [names(xp, shape, place), names(np, shape, np.asarray)], 1, time.perf_counter
        )
    print("6 x 6 x 4")
    scopes = [names(xp, (6, 6, 4), xp.asarray), names(np, (6, 6, 4), np.asarray)]
    compare(SMALL, scopes, 1000, time.thread_time)


if __name__ == "__main__":
    main()
