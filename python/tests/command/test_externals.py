"""`--externals FILE`"""

import json
from pathlib import Path

import numpy as np
import pytest

SOURCE = """
    @gtscript.stencil(backend="numpy", externals={"RATE": 9.0, "KEPT": 5})
    def fill(q: Field[float]):
        from __externals__ import KEPT, MODE, ON, RATE, namelist
        with computation(PARALLEL):
            with interval(0, 1):
                q = RATE
            with interval(1, 2):
                q = namelist.dt + KEPT
            with interval(2, 3):
                if __INLINED(ON and MODE == '1 / 0 "é\\\\'):
                    q = 1.0
"""
#: A careless parser is off in its last digit.
RATE = 0.9918967494357925
FILES = {
    "a.json": json.dumps(
        {"RATE": RATE, "ON": True, "MODE": '1 / 0 "é\\', "namelist": {"dt": 30}}, indent=1
    ),
    "a.toml": f"RATE = {RATE}\nON = true\nMODE = '1 / 0 \"é\\'\n[namelist]\ndt = 30\n",
}


@pytest.fixture
def fill(folder):
    folder.write("model.py", "\n    from gt4py.cartesian import gtscript\n" + SOURCE)
    np.savez("in.npz", q=np.zeros((1, 1, 3)))

    def fill(name, text, flags="", status=0, encoding="utf-8"):
        Path(name).write_bytes(text.encode(encoding))
        return folder.run("fill", f"--externals {name} {flags}", "in.npz", "out.npz", status)

    return fill


def result():
    with np.load("out.npz") as out:
        return out["q"][0, 0].tolist()


@pytest.mark.parametrize("name", FILES)
def test_a_file_overrides_the_decorator_and_a_flag_overrides_it(name, fill):
    assert fill(name, FILES[name]) == ""
    assert result() == [RATE, 35, 1]
    fill(name, FILES[name].replace("\n", "\r\n"), "--external namelist.dt=2", encoding="utf-8-sig")
    assert result() == [RATE, 7, 1]


def test_unused_names_share_a_warning(fill):
    message = fill("a.toml", "A = [1, {b = nan}]\nB = 2\n" + FILES["a.toml"], "--external C=3")
    assert "never uses A, B\n" in message and "`--external C` has no effect" in message


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{\n"ON": True}', "a.json:2:7: this is not valid JSON"),
        ("a.toml", "A = 1\nON = True", "a.toml:2:6: this is not valid TOML"),
        ("a.json", "[1]", "must hold one object"),
        ("a.yaml", "A: 1", "must end in .json or .toml"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(name, text, cause, fill):
    assert cause in fill(name, text, status=1)


def test_another_encoding_is_refused_and_the_file_is_never_replaced(fill):
    assert "UTF-8" in fill("a.json", FILES["a.json"], status=1, encoding="utf-16")
    assert "would replace a.json" in fill("a.json", FILES["a.json"], "--trace a.json", status=1)
