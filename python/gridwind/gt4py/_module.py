"""The module that defines a stencil's class, written with GT4Py's template."""

import functools
from typing import Any

from gt4py.cartesian.backend import BaseModuleGenerator
from gt4py.cartesian.definitions import BuildOptions

from .._native import option_names
from .._options import checked
from ._printer import print_stencil


def own_options(options: BuildOptions) -> dict[str, Any]:
    return checked({name: options.backend_opts.get(name) for name in option_names()})


class ModuleGenerator(BaseModuleGenerator):
    """What does not depend on the front end."""

    def __init__(self, builder: Any) -> None:
        self.builder, self.template = builder, _template()

    def docstring(self) -> str:
        return super().generate_docstring()

    def generate_docstring(self) -> str:
        return self.docstring().replace("\\", "\\\\").replace('"', '\\"')

    def generate_imports(self) -> str:
        return "from gridwind.gt4py import GridwindStencilObject"

    def generate_base_class_name(self) -> str:
        return "GridwindStencilObject"

    def generate_class_members(self) -> str:
        backend: Any = self.builder.backend
        return f"\n_gridwind_device_ = {backend._device!r}\n_gridwind_waits_ = {backend._waits()}\n"

    def generate_implementation(self) -> str:
        names = [*self.args_data.field_info, *self.args_data.parameter_info]
        arguments = ", ".join(f"{name!r}: {name}" for name in names)
        return f"self._launch(_domain_, _origin_, exec_info, {{{arguments}}})"


# GT4Py compiles it for each stencil, which takes longer than our front end.
@functools.cache
def _template() -> Any:
    holder = object.__new__(ModuleGenerator)
    BaseModuleGenerator.__init__(holder, None)  # type: ignore[arg-type]
    return holder.template


class LoweredModuleGenerator(ModuleGenerator):
    """The module holds the stencil as GT4Py's front end has lowered it."""

    def generate_class_members(self) -> str:
        # `gtir` has lost the parameters that are not used; the pipeline's input has not.
        name, source = print_stencil(self.builder.gtir, self.builder.gtir_pipeline.gtir.params)
        lines = "".join(f"    {line!r}\n" for line in source.splitlines(keepends=True))
        return super().generate_class_members() + (
            f"\n_gridwind_name_ = {name!r}\n"
            f"\n_gridwind_options_ = {own_options(self.builder.options)!r}\n"
            f"\n_gridwind_source_ = (\n{lines})\n"
        )
