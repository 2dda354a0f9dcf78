"""The backend, which chooses a front end for each stencil."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

from gt4py.cartesian.backend import BaseBackend, register
from gt4py.cartesian.definitions import BuildOptions
from gt4py.cartesian.stencil_object import StencilObject
from gt4py.storage.cartesian import layout

from .._errors import SourceError
from .._native import VERSION, option_names
from ._direct import Direct
from ._module import LoweredModuleGenerator, own_options
from ._places import located

T = TypeVar("T")
# As on the device, I is fastest and J slowest, so that a copy moves whole rows.
_LAYOUT = layout.layout_maker_factory((2, 0, 1))
#: Those of GT4Py's own backends. A model passes them to whichever it has.
_IGNORED = """add_profile_info clean debug_mode extra_compile_args extra_opt_flags
    ignore_np_errstate oir_pipeline opt_level verbose""".split()  # noqa: SIM905


def _is_optimal_layout(array: Any, dimensions: tuple[str, ...]) -> bool:
    # The stand-in for a device storage has no elements of its own, and so no strides.
    return not any(array.strides) or bool(layout.layout_checker_factory(_LAYOUT)(array, dimensions))


@register
class GridwindBackend(BaseBackend):
    """Runs stencils through gridwind, on the machine's GPU or its processor."""

    name = "gridwind"
    options: ClassVar[dict[str, Any]] = {
        name: {"versioning": name not in _IGNORED}
        for name in [*option_names(), "device_sync", *_IGNORED]
    }
    # For "gpu", GT4Py would demand CuPy arrays.
    storage_info: ClassVar[layout.LayoutInfo] = {
        "alignment": 1,
        "device": "cpu",
        "layout_map": _LAYOUT,
        "is_optimal_layout": _is_optimal_layout,
    }
    languages: ClassVar[dict[str, Any]] = {"computation": "wgsl", "bindings": ["python"]}
    MODULE_GENERATOR_CLASS = LoweredModuleGenerator
    #: Where a call runs if all its fields are on the host, unless that is the default device.
    _device: ClassVar[str | None] = None

    @classmethod
    def filter_options_for_id(cls, options: BuildOptions) -> BuildOptions:
        """Adds gridwind's version, so that a new one does not load the modules of an old one."""
        filtered = super().filter_options_for_id(options)
        filtered.backend_opts |= own_options(options) | {"gridwind_version": VERSION}
        return filtered

    def load(self) -> type[StencilObject] | None:
        start = time.perf_counter()
        if not isinstance(direct := self._direct(), Direct):
            return self._lowered(super().load)
        self.check_options(self.builder.options)
        made = direct.stencil_class() if self._mark(direct).exists() else None
        self._note("load_time", start)
        return made

    def generate(self) -> type[StencilObject]:
        start = time.perf_counter()
        if not isinstance(direct := self._direct(), Direct):
            return self._lowered(super().generate)
        self.check_options(self.builder.options)
        start = self._note("parse_time", start)
        made, mark = direct.stencil_class(), self._mark(direct)
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
        self._note("module_time", start)
        return made

    def _waits(self) -> bool:
        """Whether a call that is given `exec_info` waits for the device."""
        return bool(self.builder.options.backend_opts.get("device_sync", True))

    def _direct(self) -> Direct | SourceError | None:
        """What gridwind's own front end makes of the definition."""
        outcome: Direct | SourceError | None = self.builder.backend_data.get("gridwind")
        if "gridwind" not in self.builder.backend_data:
            try:
                outcome = Direct.compile(self.builder)
            except SourceError as refusal:
                outcome = refusal
            self.builder.with_backend_data({"gridwind": outcome})
        return outcome

    def _lowered(self, build: Callable[[], T]) -> T:
        """Builds with GT4Py's front end. Its errors keep their types, and gain our places."""
        try:
            made: Any = build()
        except Exception as error:
            if isinstance(ours := self._direct(), SourceError):
                if len(error.args) == 1 and error.args[0] == str(error):
                    error.args = (f"{error}\n\n{ours}",)
                else:
                    error.add_note(str(ours))
            raise
        if made is not None:
            externals = self.builder.externals.values()
            made._compile(located(made._gridwind_source_, self.builder.definition, externals))
        return cast(T, made)

    def _mark(self, direct: Direct) -> Path:
        """An empty file, by which `raise_if_not_cached` knows that the stencil has been built."""
        return self.builder.pkg_path / f"{direct.version}.built"

    def _note(self, key: str, start: float) -> float:
        now = time.perf_counter()
        if self.builder.options.build_info is not None:
            self.builder.options.build_info[key] = now - start
        return now
