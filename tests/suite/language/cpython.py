"""Writes random modules, runs them, and prints the values that CPython gives their constants.

Usage: cpython.py FOLDER FIRST_SEED COUNT. Each line of the output is `seed style name type value`.
A plain module has only what gridwind models; a wild one also has loops, calls and unknown code.
NumPy's scalars take part if NumPy is installed.
"""

# Running generated code, which often fails, is the purpose of this file.
# ruff: noqa: S102, BLE001, SIM905

import random
import struct
import sys
import textwrap
import types
import warnings
from pathlib import Path

try:
    import numpy
except ImportError:
    numpy = None

# Python gets this module, and gridwind does not.
FOREIGN = """
kept, hooks = [], []
def same(x): return x
def keep(x): kept.append(x); return x
def later(f): hooks.append(f); return f
def change(x):
    if isinstance(x, dict):
        for key in list(x): x[key] = change(x[key])
        x["a"] = x.get("a", 77)
    elif isinstance(x, list): x[:] = [*map(change, x), 78]
    elif isinstance(x, set): x.add(79)
    elif isinstance(x, tuple): list(map(change, x))
    elif isinstance(x, (int, float)): return 80
    else:
        for name in "abc":
            if hasattr(x, name): setattr(x, name, change(getattr(x, name)))
    return x
def poke():
    for x in kept: change(x)
    for f in hooks: f()
"""
LIBRARY = """
a, b = 1.5, {"a": 2, "b": [3, 4]}
def set_a(value):
    global a
    a = value
def put(table, key, value): table[key] = value
def show(*things): return ", ".join(f"{thing}" for thing in things)
"""
HEADER = """import contextlib, copy, enum, functools, math, sys
from dataclasses import dataclass
from types import SimpleNamespace
import foreign, library
@dataclass
class Pair:
    a: object = 1
    b: object = 2.5
class Box:
    c = 6
    def __init__(self, a): self.a = a
    def put(self, a): self.a = a
    def __len__(self): return 1
class Counter:
    a = 0
    def __neg__(self):
        self.a += 1
        return 0
class Level(enum.IntEnum):
    ONE = 1
    TWO = enum.auto()
    ALSO = 1
v0, v1, v2 = {"a": 1, "b": 2.5}, [1, 2.0, 3], SimpleNamespace(a=4, b=0.5)
v3, v4, v5 = {1, 2.5}, 7, 0.25
"""
VARIABLES = [f"v{n}" for n in range(8)]
NUMBERS = (
    "0 1 1.0 True False 2 3 -7 300 0.1 -0.0 2.5 1e16 (2**53+1) 1e308 Level.ONE Level.TWO".split()
)
if numpy:
    HEADER += "import numpy as np\n"
    NUMBERS += (
        "np.float32(0.1) np.float64(1) np.int8(100) np.int32(-7) np.int64(3) np.True_".split()
    )

# Each `{x}` is replaced by what the method `x` of `Writer` gives.
ARITHMETIC = [
    *(f"({{number}} {op} {{number}})" for op in "+ - * / // % & | ^ < <= == != and or".split()),
    *["({number} ** 2)", "({number} ** -1)", "({number} << 3)", "({number} >> 1)", "(-{number})"],
    *["(~{number})", "(not {any})", "({number} < {number} <= {number})", "({name} := {number})"],
    *["({number} if {any} else {number})", "({any} is {any})", "({number} is True)"],
    *(f"{function}({{number}})" for function in "abs int float bool round math.floor".split()),
    *["min({number}, {number})", "max({list})", "sum({list})", "math.sqrt({number})"],
    *["len({dict})", "len({list})", "len({set})", "len({{{number}, {number}, {number}}})"],
    *["({key} in {dict})", "({number} in {set})", "({number} not in {list})"],
    *["{dict}.get({key}, {number})", "{dict}.pop({key}, {number})", "{list}.pop()"],
    *["{dict}.setdefault({key}, {number})", "list({dict})[-1]", "({tuple} == {tuple})"],
]
if numpy:
    ARITHMETIC += ["np.sqrt({number})", "np.float32({number})", "np.floor({number})"]
FRESH = [
    *["{{{key}: {any}, {key}: {number}}}", "[{any}, {number}]", "({any}, {number})", "Pair({any})"],
    *["{{{number}, {number}}}", "SimpleNamespace(a={any}, b={number})", "dict({dict}, b={number})"],
    *["{{**{dict}, {key}: {any}}}", "{dict}.copy()", "({dict} | {dict})", "({list} + {list})"],
    *["list({list})", "[*{list}, {any}]", "({set} | {set})", "tuple({list})", "Counter()"],
]
CHANGES = [
    *["{dict}[{key}] = {any}", "{dict}[{key}] += {number}", "del {dict}[{key}]", "{dict}.clear()"],
    *["{dict}.update({dict}, a={number})", "{dict}.popitem()", "{dict}.pop({key})"],
    *["{list}.append({any})", "{list}.extend({list})", "{list}[{index}] = {any}", "{list}.clear()"],
    *["del {list}[{index}]", "{set}.add({number})", "{set}.discard({number})"],
    *["{object}.{attribute} = {any}", "{object}.{attribute} *= {number}"],
    *["setattr({object}, '{attribute}', {number})", "del {object}.{attribute}"],
    *["{name} = {any}", "{name} = {held}", "{name} += {number}", "{name} += {list}"],
    *["{name} |= {dict}", "{name} |= {set}", "{name}, {name} = {any}, {any}", "{number}"],
]
PLAIN = [
    *CHANGES,
    *["{name} = {held}", "{name} = {name} = {fresh}", "{name}, *{name} = {list}"],
    *[
        "class {name}:\n    a = {any}\n    b = {number}",
        "class {name}({object}):\n    c = {number}",
    ],
    *["if {any}:\n{block}\nelse:\n{block}", "globals().update({name}={any})", "print({held})"],
    *["library.show({held}, {held})", "from library import a as {name}", "foreign.same(1)"],
    *["vars({object})['{attribute}'] = {number}", "if __name__ == '__main__':\n{block}"],
]
WILD = [
    *["if {flag}:\n{block}", "if {flag}:\n{block}\nelif {number}:\n{block}\nelse:\n{block}"],
    *["for {name} in ({held}, {held}):\n{block}", "for _ in range(3):\n{block}\n{block}"],
    *["for _ in range(2):\n{block}\n    if {flag}: {jump}\n{block}\nelse:\n{block}"],
    *["while {list} and {flag}:\n{block}\n    break", "for {name} in {dict}.values():\n{block}"],
    *["try:\n{block}\n    {risk}\n{block}\nexcept Exception:\n{block}\nfinally:\n{block}"],
    *["try:\n{block}\n    {risk}\nexcept Exception:\n    pass\nelse:\n{block}"],
    *["with contextlib.suppress(Exception):\n{block}\n    {risk}\n{block}"],
    *["match {any}:\n    case [{name}, *_] | {{'a': {name}}}: {change}\n    case _: {change}"],
    *["{name} = {held} if {flag} else {held}", "{name} = {flag} and {any} or {held}"],
    *["[({name} := x) for x in ({held}, {any})]", "[x.clear() for x in [{dict}, {list}]]"],
    *["{name} = [x for x in {list}]", "{name} = {list}[:1]", "{name} = copy.copy({held})"],
    *["{name} = copy.deepcopy({held})", "{name} = list({dict}.values())", "{list}.reverse()"],
    *["{list}.insert(0, {any})", "{list}.sort()", "{list}[:1] = [{any}]", "{name} *= 2"],
    *["{set}.pop()", "{name} -= {set}", "{dict}[foreign.same({key})] = {any}", "-{object}"],
    *["foreign.change({held})", "foreign.keep({held})", "{name} = foreign.same({held})"],
    *["foreign.poke()", "foreign.poke()", "f()", "f()", "{name} = f()", "g({held})"],
    *["{define}", "{define}", "@foreign.later\n{define}", "f = lambda: {number}"],
    *["def g(x, y={held}):\n    x[{key}] = y\n    return x", "def g(x):\n    x.a = {any}"],
    *["f = functools.partial(foreign.change, {held})", "f = {dict}.clear", "f = {list}.pop"],
    *["f = ({number} for _ in range(9)).__next__", "f = map({list}.append, range(9)).__next__"],
    *["def h():\n    while True: yield {number}\nf = h().__next__", "foreign.later(f)"],
    *[
        "@foreign.change\nclass {name}:\n    a = {number}",
        "{name} = Box({any})",
        "{object}.put({any})",
    ],
    *["library.set_a({any})", "library.put({dict}, {key}, {any})", "exec('{name} = 81')"],
    *["globals()[foreign.same('{name}')] = {any}", "sys.modules['library'].a = {number}"],
    *[
        "type({object}).a = {number}",
        "sorted([1, 2], key=lambda x: {number})",
        "f = Counter().__neg__",
    ],
]


class Modules:
    """Runs text with new instances of the modules that it imports."""

    def __init__(self):
        self.code = {
            "foreign": compile(FOREIGN, "", "exec"),
            "library": compile(LIBRARY, "", "exec"),
        }
        self.header = compile(HEADER, "", "exec")

    def run(self, statements):
        for name, code in [*self.code.items(), ("subject", self.header)]:
            module = sys.modules[name] = types.ModuleType(name)
            module.print = lambda *_: None
            exec(code, vars(module))
        for code in statements:
            exec(code, vars(module))
        return vars(module)


def parts(path, value, depth):
    """An expression for `value` and for each thing in it."""
    yield path, value
    inner = []
    if isinstance(value, dict):
        inner = [(f"{path}[{k!r}]", v) for k, v in value.items() if type(k) in (str, int, float)]
    elif isinstance(value, (list, tuple)):
        inner = [(f"{path}[{n}]", item) for n, item in enumerate(value[:4])]
    elif hasattr(value, "__dict__"):
        inner = [(f"{path}.{name}", getattr(value, name)) for name in "abc" if hasattr(value, name)]
    for part in inner if depth else []:
        yield from parts(*part, depth - 1)


def described(value):
    """The type and the value of a number that a parameter can hold."""
    value = value.item() if numpy and isinstance(value, numpy.generic) else value
    if isinstance(value, bool):
        return "bool", int(value)
    if isinstance(value, int) and abs(value) < 2**63:
        return "int", int(value)
    if isinstance(value, float):
        return "float", struct.unpack("q", struct.pack("d", value))[0]
    return None


class Writer:
    def __init__(self, seed, is_wild, modules):
        self.random, self.is_wild, self.modules = random.Random(seed), is_wild, modules
        self.texts, self.code, self.depth, self.probes = [], [], 0, []
        self.attempt("pass")

    def attempt(self, text, is_fit=lambda variables: True):
        """Adds a statement unless it raises."""
        try:
            code = compile(text, "", "exec")
            variables = self.modules.run([*self.code, code])
        except Exception:
            return False
        if not is_fit(variables):
            return False
        self.texts.append(text)
        self.code.append(code)
        self.variables = variables
        roots = [name for name in [*VARIABLES, "library", "Box"] if name in variables]
        self.parts = [part for root in roots for part in parts(root, variables[root], 2)]
        return True

    def __getitem__(self, kind):
        return getattr(self, kind)()

    def fill(self, templates):
        self.depth += 1
        text = self.random.choice(templates).format_map(self)
        self.depth -= 1
        return text

    def existing(self, is_fit, otherwise):
        return self.random.choice(
            [path for path, value in self.parts if is_fit(value)] or [otherwise]
        )

    def is_shallow(self, chance):
        return self.depth < 4 and self.random.random() < chance

    def number(self):
        if self.is_shallow(0.3):
            return self.fill(ARITHMETIC)
        return self.existing(described, "1") if self.random.random() < 0.5 else self.fill(NUMBERS)

    def any(self):
        return self.fresh() if self.is_shallow(0.25) else self.fill(["{number}", "{held}"])

    def statement(self):
        return self.fill(
            WILD if self.is_wild and self.is_shallow(0.5) else PLAIN if self.depth < 3 else CHANGES
        )

    def block(self):
        return textwrap.indent(self.statement(), "    ")

    def define(self):
        return self.fill(
            [
                "def f():\n    global "
                + ", ".join(VARIABLES)
                + "\n{block}\n{block}\n    return {any}",
                "def f():\n{block}\n    if {flag}: return {held}\n{block}",
            ]
        )

    def held(self):
        return self.existing(lambda value: not described(value), "[]")

    def dict(self):
        return self.existing(lambda value: isinstance(value, dict), "{}")

    def list(self):
        return self.existing(lambda value: isinstance(value, list), "[1]")

    def set(self):
        return self.existing(lambda value: isinstance(value, set), "{1}")

    def tuple(self):
        return self.existing(lambda value: isinstance(value, tuple), "(1, 2.0)")

    def object(self):
        return self.existing(lambda v: hasattr(v, "__dict__") and not described(v), "Box")

    def fresh(self):
        return self.fill(FRESH)

    def change(self):
        return self.fill(CHANGES)

    def name(self):
        return self.fill(VARIABLES)

    def key(self):
        return self.fill(["'a'", "'a'", "'b'", "'c'", "1", "1.0", "True", "2.5", "(1, 2)"])

    def index(self):
        return self.fill(["0", "1", "-1"])

    def attribute(self):
        return self.fill("abc")

    def flag(self):
        return self.fill(["foreign.same(True)", "foreign.same(False)"])

    def jump(self):
        return self.fill(["break", "continue"])

    def risk(self):
        return self.fill(["1 / {number}", "{dict}[{key}]", "assert {flag}", "{object}.c"])

    def probe(self):
        name = f"P{len(self.probes)}"
        source = (
            self.existing(described, "1") if self.random.random() < 0.6 else self.fill(ARITHMETIC)
        )
        if self.attempt(f"{name} = {source}", lambda variables: described(variables[name])):
            self.probes.append((name, *described(self.variables[name])))

    def write(self):
        for _ in range(20):
            if self.attempt(self.statement()) and self.random.random() < 0.5:
                self.probe()
        for _ in range(8):
            self.probe()
        return HEADER + "\n".join(self.texts) + "\n"


def main():
    warnings.simplefilter("ignore")
    folder, first, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    (folder / "library.py").write_text(LIBRARY)
    modules = Modules()
    for seed in range(first, first + count):
        style = "wild" if seed % 3 else "plain"
        writer = Writer(seed, style == "wild", modules)
        (folder / f"module{seed}.py").write_text(writer.write())
        for probe in writer.probes:
            print(seed, style, *probe)


if __name__ == "__main__":
    main()
