import re
import runpy
from pathlib import Path


def test_the_examples_of_the_manual_run(tmp_path, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    script = tmp_path / "manual.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), "utf-8")
    runpy.run_path(str(script), run_name="manual")
    assert capsys.readouterr().out.count("total 360.000000") == 3
