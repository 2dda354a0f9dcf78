import contextlib
import os
import signal
import subprocess
import sys
import textwrap

import pytest

# Whatever the machine's default is. The tests of what is particular to a GPU ask for one.
os.environ.setdefault("GRIDWIND_DEVICE", "cpu")


@pytest.fixture(scope="session", autouse=True)
def empty_caches(tmp_path_factory):
    from gt4py.cartesian import config

    folder = str(tmp_path_factory.mktemp("gt4py"))
    config.cache_settings["root_path"] = os.environ["GT_CACHE_ROOT"] = folder
    os.environ["GRIDWIND_CACHE_DIR"] = str(tmp_path_factory.mktemp("gridwind"))


@pytest.fixture
def on_device():
    """`with on_device():` fails if more crosses than so many `bytes` in either direction."""
    import gridwind

    @contextlib.contextmanager
    def on_device(bytes=0):
        before = gridwind.device().transfers()
        yield
        after = gridwind.device().transfers()
        assert after.uploaded - before.uploaded <= bytes
        assert after.downloaded - before.downloaded <= bytes

    return on_device


@pytest.fixture
def write(tmp_path):
    """`write(name, text)` saves indented text in the test's folder, and returns its path."""

    def write(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text).removeprefix("\n"), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def python(tmp_path, write):
    """`python(text)` runs a script in a process of its own, and returns what it printed."""

    def python(text):
        command = [sys.executable, write("script.py", text)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes) as process:
            try:
                out, errors = process.communicate(timeout=300)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                pytest.fail("the script or one of its children hangs")
        assert process.returncode == 0, errors
        return out.strip()

    return python
