"""Runs the commands and the Python of README.md in a copy of the checkout.

It needs NumPy, Xvfb and xdotool. The README's Rust is a doctest of the library.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# Each build as written would take many minutes, so these reuse what the other tests have built.
PRELUDE = r"""
set -eu
eval "$(grep ^features= python/test.sh)"
export MATURIN_PEP517_ARGS="--profile dev --features $features" BROWSER=ls
cargo() {
    case $1 in
        # With an example, the dependencies have the features that they have in the tests.
        install) command cargo "$@" --debug --bins --example quickstart ;;
        doc) command cargo "$@" --no-deps --all-features ;;
        *) command cargo ${@/#--release/} ;;
    esac
}
set -x
"""
CLOSE_WINDOW = """
xdotool search --sync --onlyvisible --name 'Shallow water' sleep 3 windowfocus --sync &&
    xdotool keydown Escape
"""


def blocks(language: str) -> list[str]:
    return [text for kind, text in BLOCK.findall(README) if kind == language]


def commands() -> list[str]:
    """Those of the blocks and then those in the prose, but for the one that CI runs itself."""
    in_blocks = "".join(blocks("sh")).splitlines()
    quoted = re.findall(r"`([^`]+)`", BLOCK.sub("", README))
    in_prose = [text for text in quoted if re.match(r"(cargo|gridwind|pip|python3?) |\./", text)]
    (tests,) = [line for line in in_blocks if line.startswith("./test.sh")]
    assert tests.partition("#")[0].strip() in (ROOT / ".ci/run").read_text().splitlines()
    return [line for line in in_blocks + in_prose if line != tests]


def copy_checkout(clone: Path) -> None:
    """The copies keep their times, so cargo takes its earlier builds for current."""
    ignored = [Path(line).name for line in (ROOT / ".gitignore").read_text().split()]
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".git", *ignored))


@contextmanager
def display_with_a_user() -> Iterator[dict[str, str]]:
    """The variables for a virtual screen, on which the demo must appear and is then closed."""
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        variables = {"DISPLAY": f":{server.stdout.readline().strip()}"}
        try:
            user = subprocess.Popen(["sh", "-c", CLOSE_WINDOW], env=os.environ | variables)
            yield variables
            assert user.wait(timeout=10) == 0
        finally:
            server.terminate()  # xdotool ends with it.


def laplacian(a: np.ndarray) -> np.ndarray:
    return a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] - 4.0 * a[1:-1, 1:-1]


def main(scratch: Path) -> None:
    assert {kind for kind, _ in BLOCK.findall(README)} == {"sh", "python", "rust"}
    clone = scratch / "clone"
    copy_checkout(clone)
    environment = os.environ | {
        "CARGO_INSTALL_ROOT": str(scratch),
        "CARGO_TARGET_DIR": str(ROOT / "target"),
        "PATH": f"{scratch / 'bin'}:{os.environ['PATH']}",
    }
    with display_with_a_user() as display:
        shell = ["timeout", "30m", "bash", "-c", "\n".join([PRELUDE, *commands()])]
        subprocess.run(shell, cwd=clone, env=environment | display, check=True)
    assert (scratch / "bin/gridwind").is_file()

    (stencil,) = blocks("python")
    assert stencil in (clone / "examples/hdiff.py").read_text(encoding="utf-8")
    subprocess.run([clone / ".venv/bin/python", "-c", stencil], cwd=scratch, check=True)

    expected = np.load(clone / "in.npz")["phi"]
    expected[2:-2, 2:-2] -= 0.02 * laplacian(laplacian(expected))
    np.testing.assert_array_equal(np.load(clone / "out.npz")["phi_new"], expected)
    print("README.md: every command ran")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
