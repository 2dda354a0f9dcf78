"""Which module of the package imports which."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "gridwind"


def imports(file):
    nodes = ast.walk(ast.parse(file.read_text(encoding="utf-8")))
    return [node for node in nodes if isinstance(node, ast.ImportFrom)]


def imported_files(file):
    for node in imports(file):
        if node.level:
            folder = file.parents[node.level - 1]
            for name in [node.module] if node.module else [alias.name for alias in node.names]:
                module = folder.joinpath(*name.split("."))
                files = (
                    module.with_suffix(".py"),
                    module.with_suffix(".pyi"),
                    module / "__init__.py",
                )
                yield next(filter(Path.exists, files), folder / "__init__.py")


def test_no_modules_import_each_other_in_a_circle():
    files = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi")]
    graph = {file: set(imported_files(file)) for file in files}
    assert PACKAGE / "_stencil.py" in graph[PACKAGE / "_compile.py"]
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(files)


def test_imports_are_named():
    names = {
        (file, it.name) for file in PACKAGE.rglob("*.py") for n in imports(file) for it in n.names
    }
    assert names and not [file for file, name in names if name == "*"]
