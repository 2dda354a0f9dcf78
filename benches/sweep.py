"""Time the model kernels over a range of sizes, beside a tuned copy and GT4Py.

A share is a kernel's least traffic per second over that of the fastest copy of the same size:
gridwind's copy stencil after tuning or, where CUDA is present, CuPy's if that is faster. A ratio is
GT4Py's best time over gridwind's. GT4Py runs `gt:gpu` and `dace:gpu` where CUDA is present, and its
two `gt:cpu` backends elsewhere. Every answer is checked against GT4Py's.
"""

import argparse
import contextlib
import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

import compare
import peer
from cases import inputs

KERNELS = [
    *(path for path in sorted(compare.MODELS.iterdir()) if not path.name.endswith("_f32")),
    Path(__file__).resolve().parent / "in_place",
]


def cupy_bandwidth(domain: list[int], precision: str, repeat: int) -> float:
    """The bytes per second, read and written, of a device-to-device copy."""
    import cupy

    source = cupy.ones(domain, f"float{compare.BITS[precision]}")
    target = cupy.empty_like(source)
    seconds = peer.seconds_per_call(lambda: cupy.copyto(target, source), repeat, on_gpu=True)
    return float(2 * source.nbytes / seconds)


def measure(folder: Path, precision: str, args: argparse.Namespace, *flags: str) -> compare.Row:
    print(f"{folder.name} {precision} {args.domain} {' '.join(flags)}", file=sys.stderr)
    options = argparse.Namespace(**vars(args), flags=flags)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        row = compare.compare(folder, precision, options, Path(scratch))
    if row.fault:
        sys.exit(f"{folder.name} {precision}: {row.fault}")
    return row


def fits(folder: Path, precision: str, args: argparse.Namespace) -> bool:
    volumes = sum(array.ndim == 3 for array in inputs(folder).values())
    return bool(volumes * np.prod(args.domain) * compare.BITS[precision] / 8 <= args.memory * 2**30)


def table(precision: str, args: argparse.Namespace) -> None:
    copy = compare.MODELS / "copy"
    tuned = measure(copy, precision, args, "--tune").gridwind
    bandwidth = tuned["bytes"] / tuned["batched_s"]
    if peer.has_cuda():
        bandwidth = max(bandwidth, cupy_bandwidth(args.domain, precision, args.repeat))
    print(f"\n{precision} on {json.dumps(args.domain)}, {tuned['adapter']}; ", end="")
    print(f"the copy moves {bandwidth / 1e9:.1f} GB/s\n")
    print(
        "| kernel | GT4Py, ms | gridwind, ms | ratio | share of copy |\n|---|---:|---:|---:|---:|"
    )
    ratios = []
    for folder in KERNELS:
        if not fits(folder, precision, args):
            print(f"| {folder.name} | needs more than --memory | | | |")
            continue
        row = measure(folder, precision, args)
        theirs, ours = min(row.peers_s.values()), row.gridwind["batched_s"]
        share = row.gridwind["bytes"] / ours / bandwidth
        ratios.append(theirs / ours)
        times = f"{theirs * 1e3:.3f} | {ours * 1e3:.3f}"
        print(f"| {folder.name} | {times} | {ratios[-1]:.2f} | {share:.0%} |", flush=True)
    if ratios:
        print(f"\ngeometric mean ratio: {statistics.geometric_mean(ratios):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--gridwind", metavar="PATH", required=True, help="the gridwind executable")
    add("--size", type=compare.positive, action="append", help="default: 32, 128, 512 and 1024")
    add("--precision", action="append", choices=compare.BITS, help="default: both")
    add("--repeat", type=compare.positive, default=15, metavar="N", help="default: %(default)s")
    add("--memory", type=float, default=3, metavar="GIB", help="for a kernel's fields; default: 3")
    args = parser.parse_args()
    args.device = "gpu"
    args.backends = peer.GPU_BACKENDS if peer.has_cuda() else compare.BACKENDS[:2]
    for size in args.size or [32, 128, 512, 1024]:
        args.domain = [size, size, 80]
        for precision in args.precision or compare.BITS:
            table(precision, args)


if __name__ == "__main__":
    main()
