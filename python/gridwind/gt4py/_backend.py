"""The backend, and the module that it leaves in GT4Py's build cache."""

from typing import Any, ClassVar

from gt4py.cartesian.backend import BaseBackend, BaseModuleGenerator, register
from gt4py.cartesian.definitions import BuildOptions
from gt4py.storage.cartesian import layout

from .._native import VERSION, option_names
from .._options import checked
from ._printer import print_stencil

# As on the device, I is fastest and J slowest, so that a copy moves whole rows.
_LAYOUT = layout.layout_maker_factory((2, 0, 1))


def _is_optimal_layout(array: Any, dimensions: tuple[str, ...]) -> bool:
    # The stand-in for a device storage has no elements of its own, and so no strides.
    return not any(array.strides) or bool(layout.layout_checker_factory(_LAYOUT)(array, dimensions))


def _own_options(options: BuildOptions) -> dict[str, Any]:
    return checked({name: options.backend_opts.get(name) for name in option_names()})


class _ModuleGenerator(BaseModuleGenerator):
    def generate_imports(self) -> str:
        return "from gridwind.gt4py import GridwindStencilObject"

    def generate_base_class_name(self) -> str:
        return "GridwindStencilObject"

    def generate_class_members(self) -> str:
        # `gtir` has lost the parameters that are not used; the pipeline's input has not.
        name, source = print_stencil(self.builder.gtir, self.builder.gtir_pipeline.gtir.params)
        lines = "".join(f"    {line!r}\n" for line in source.splitlines(keepends=True))
        return (
            f"\n_gridwind_name_ = {name!r}\n"
            f"\n_gridwind_options_ = {_own_options(self.builder.options)!r}\n"
            f"\n_gridwind_source_ = (\n{lines})\n"
        )

    def generate_implementation(self) -> str:
        names = [*self.args_data.field_info, *self.args_data.parameter_info]
        arguments = ", ".join(f"{name!r}: {name}" for name in names)
        return f"self._launch(_domain_, _origin_, exec_info, {{{arguments}}})"


@register
class GridwindBackend(BaseBackend):
    """Runs stencils through gridwind, on the machine's GPU or its processor."""

    name = "gridwind"
    options: ClassVar[dict[str, Any]] = {name: {"versioning": True} for name in option_names()}
    # For "gpu", GT4Py would demand CuPy arrays.
    storage_info: ClassVar[layout.LayoutInfo] = {
        "alignment": 1,
        "device": "cpu",
        "layout_map": _LAYOUT,
        "is_optimal_layout": _is_optimal_layout,
    }
    languages: ClassVar[dict[str, Any]] = {"computation": "wgsl", "bindings": ["python"]}
    MODULE_GENERATOR_CLASS = _ModuleGenerator

    @classmethod
    def filter_options_for_id(cls, options: BuildOptions) -> BuildOptions:
        """Adds gridwind's version, so that a new one does not load the modules of an old one."""
        filtered = super().filter_options_for_id(options)
        filtered.backend_opts = _own_options(options) | {"gridwind_version": VERSION}
        return filtered
