import re
import runpy
from pathlib import Path


def examples(page):
    manual = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))


def test_the_examples_of_the_manual_run(write, capsys):
    runpy.run_path(str(write("manual.py", examples("python.md"))), run_name="manual")
    assert capsys.readouterr().out.count("total 360.000000") == 3


def test_the_example_of_arrays_runs(python):
    assert python(examples("arrays.md") + "print(by_level.shape)") == "(10,)"
