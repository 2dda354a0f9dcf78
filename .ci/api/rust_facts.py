"""The Rust API with all features, as `public-api` lists it, less what no user can observe."""

import os
import re
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RUSTDOC_JSON = ROOT / "target/doc/gridwind.json"

NO_PROMISE = re.compile(
    r"impl(<.*>)? !"  # Gaining an auto trait breaks nothing.
    r"|impl(<.*>)? core::(Freeze|UnsafeUnpin) "  # These are unstable.
    r"|impl(?!.*( for |: ))"  # It has no bounds, and its methods have lines of their own.
    r"|pub mod gridwind::guide"  # Only rustdoc sees it.
)
FUNCTION = re.compile(r"(pub (?:\w+ )*fn )(.*?)(::[a-z_0-9]+[<(].*)")


def items() -> list[str]:
    document = "cargo rustdoc --quiet --locked --lib --all-features --target-dir target"
    subprocess.run(
        [*document.split(), "--", "-Zunstable-options", "--output-format=json"],
        env=os.environ | {"RUSTDOC": str(HERE / "rustdoc")},
        cwd=ROOT,
        check=True,
    )
    lister = ["cargo", "run", "--quiet", "--locked", "--target-dir", f"{ROOT}/target/lister"]
    listed = subprocess.check_output([*lister, RUSTDOC_JSON], cwd=HERE / "lister", text=True)
    return listed.splitlines()


def without_private_paths(item: str, modules: set[str]) -> str:
    def shorten(path: re.Match[str]) -> str:
        if path[1] in modules:
            return path[0]
        crate = path[1].partition("::")[0]
        return "private::" if crate == "gridwind" else f"{crate}::"

    item = re.sub(r"\b([a-z_]\w*(?:::[a-z_]\w*)+)::(?=[A-Z])", shorten, item)
    return re.sub(r"(pub struct .*)\(_(, _)*\)", r"\1", item)


def facts() -> Iterator[str]:
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))
    yield from (f"feature {name}" for name in manifest["features"])
    yield from (f"feature {name} is a default" for name in manifest["features"]["default"])

    listed = items()
    modules = {item.removeprefix("pub mod ") for item in listed if item.startswith("pub mod ")}
    listed = [without_private_paths(item, modules) for item in listed]
    in_trait_impl = False
    for item in listed:
        if re.match(r"(unsafe )?impl|.*pub (\w+ )?(struct|enum|trait) ", item):
            in_trait_impl = " for " in item
        if (function := FUNCTION.fullmatch(item)) and function[2] not in modules:
            # The trait settles these signatures, which a derive spells in its own way.
            if not in_trait_impl:
                rest = re.sub(rf"{re.escape(function[2])}(?![\w<])", "Self", function[3])
                yield function[1] + function[2] + rest
        elif not NO_PROMISE.match(item):
            yield item
