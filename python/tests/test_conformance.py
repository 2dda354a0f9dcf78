"""The conformance cases, through GT4Py's front end and through gridwind's own."""

import importlib.util
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from gt4py import storage as gt_storage
from gt4py.cartesian import gtscript
from gt4py.cartesian.frontend import gtscript_frontend

import gridwind
import gridwind.gt4py

ROOT = Path(__file__).parents[2] / "tests" / "conformance"
CASES = {
    path.parent.relative_to(ROOT).as_posix(): json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(ROOT.rglob("case.json"))
}
WITH_ORACLES = [name for name, case in CASES.items() if case.get("oracles")]
BEYOND = [name for name, case in CASES.items() if "beyond/" in name and "error" not in case]
LOOPS = [name for name, case in CASES.items() if "loops/" in name and "error" not in case]
ERRORS = [name for name, case in CASES.items() if "error" in case and "flags" not in case]

pytestmark = pytest.mark.filterwarnings("ignore::gridwind.StencilWarning")


@pytest.fixture
def definition_of(monkeypatch):
    """Runs a case's file, and gives its definition and options without compiling anything."""
    # Cases have helper modules and enums of the same names.
    monkeypatch.setattr(gtscript_frontend, "_ENUM_REGISTER", {})
    modules = set(sys.modules)

    def keep_options(backend=None, definition=None, **options):
        if definition is None:
            return lambda function: keep_options(backend, function, **options)
        definition.options = options
        return definition

    def run(name):
        monkeypatch.syspath_prepend(ROOT / name)
        spec = importlib.util.spec_from_file_location(Path(name).name, ROOT / name / "stencil.py")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        with monkeypatch.context() as patch:
            patch.setattr(gtscript, "stencil", keep_options)
            spec.loader.exec_module(module)
        definition = getattr(module, CASES[name]["stencil"])
        options = vars(definition).pop("options", {})
        options["externals"] = options.get("externals", {}) | CASES[name].get("externals", {})
        return definition, options

    yield run
    for added in set(sys.modules) - modules:
        if str(ROOT) in (getattr(sys.modules[added], "__file__", None) or ""):
            del sys.modules[added]


def inputs(name, parameters):
    with np.load(ROOT / name / "input.npz") as saved:
        return {key: saved[key] for key in saved if key in parameters}


def placement(name):
    return {key: CASES[name].get(key) for key in ("origin", "domain")}


def check(name, fields, answers="expected.npz"):
    """Fields that the case does not list must be untouched, and so must every halo."""
    with np.load(ROOT / name / answers) as saved:
        changed = dict(saved)
    assert changed.keys() <= fields.keys()
    for key, before in inputs(name, fields).items():
        got, want = np.asarray(fields[key]), changed.get(key, before)
        if key in changed and want.dtype.kind == "f":
            rtol, sizes = CASES[name]["rtol"], np.abs(want[np.isfinite(want)])
            atol = rtol * float(np.median(sizes)) if sizes.size else 0.0
            np.testing.assert_allclose(got, want, rtol=rtol, atol=atol, err_msg=key)
        else:
            np.testing.assert_array_equal(got, want, err_msg=key)


@pytest.mark.filterwarnings("ignore:The layout of the field")
@pytest.mark.parametrize("name", WITH_ORACLES + LOOPS)
def test_gt4py_backend(name, definition_of):
    definition, options = definition_of(name)
    stencil = gtscript.stencil("gridwind", definition, **options)
    fields = inputs(name, stencil.field_info)
    for key, array in fields.items():
        info = stencil.field_info[key]
        dtype = (array.dtype.name, info.data_dims) if info.data_dims else array.dtype.name
        if info.axes:
            fields[key] = gt_storage.from_array(
                array, dtype, backend="gridwind", dimensions=info.axes
            )
    scalars = {
        key: stencil.parameter_info[key].dtype.type(value)
        for key, value in CASES[name].get("params", {}).items()
    }
    stencil(**fields, **scalars, **placement(name))
    # Where GT4Py's front end is at fault, its backends can only give its answer.
    check(name, fields, "gt4py.npz" if (ROOT / name / "gt4py.npz").exists() else "expected.npz")


# The Rust tests run these on every backend. What is new here is how the values get to the compiler.
@pytest.mark.parametrize("name", sorted({*WITH_ORACLES, *BEYOND, *LOOPS}))
def test_decorator(name, definition_of, monkeypatch):
    monkeypatch.setenv("GRIDWIND_DEVICE", "reference")
    definition, options = definition_of(name)
    known = ("externals", "dtypes", "literal_float_precision", "literal_int_precision")
    stencil = gridwind.stencil(definition, **{key: options[key] for key in known if key in options})
    fields = inputs(name, stencil.fields)
    stencil(**fields, **CASES[name].get("params", {}), **placement(name))
    check(name, fields)


@pytest.mark.parametrize("name", ERRORS)
def test_load_refuses(name):
    case = CASES[name]
    with pytest.raises(gridwind.Error) as raised:
        path = ROOT / name / "stencil.py"
        stencil = gridwind.load(path, case["stencil"], externals=case.get("externals"))
        stencil(**inputs(name, stencil.fields), **case.get("params", {}), **placement(name))
    message, error = str(raised.value), case["error"]
    if "lines" in error:
        assert any(f"stencil.py:{line}:" in message for line in error["lines"])
    for word in error.get("mentions", []):
        option = {"define": "defines", "external": "externals", "dtype": "dtypes"}.get(word, word)
        assert re.search(rf"\b({re.escape(word)}|{re.escape(option)})\b", message)
