from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, final

from numpy.typing import NDArray

from ._source import Source

_Pick: TypeAlias = tuple[int, int, int]

VERSION: str

def option_names() -> list[str]: ...
def check_options(options: dict[str, Any]) -> None: ...
def before_fork() -> None: ...
def after_fork() -> None: ...

@final
class Device:
    """A GPU, the host's processor, or the reference backend. `gridwind.device` returns them."""

    @staticmethod
    def _open(name: str) -> Device: ...
    @property
    def is_gpu(self) -> bool:
        """Whether stencils run through wgpu, as opposed to on the host."""
    @property
    def threads(self) -> int | None:
        """The most threads that a call on `cpu` uses, or `None` for any other device."""
    def flush(self) -> None:
        """Submits the calls that are recorded, without waiting for them."""
    def synchronize(self) -> None:
        """Waits until all calls so far have finished, and raises what went wrong in them."""
    def trim(self) -> None:
        """Gives the memory that no storage uses back to the system."""
    def profiler(self) -> Profiler:
        """Starts to time all that this device does, for any thread."""

@final
class Profiler:
    """Times all that a device does, from `Device.profiler` until `finish` or the end of its `with`."""

    def finish(self) -> Timings:
        """Waits for the work so far, and returns its times. Later calls return the same."""
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class Timings:
    """What a `Profiler` has measured. `str` gives it as a table."""

    @property
    def kernels(self) -> list[KernelTime]:
        """The kernels, the slowest first."""
    def chrome_trace(self) -> str:
        """Every dispatch and transfer as JSON, which Perfetto and `chrome://tracing` show."""

@final
class KernelTime:
    """All dispatches of one kernel."""

    @property
    def name(self) -> str:
        """The stencil, with `2/3` for the second of its three kernels; or gridwind's own work."""
    @property
    def dispatches(self) -> int:
        """How often it ran."""
    @property
    def time(self) -> float:
        """The seconds of them all."""
    @property
    def bytes(self) -> int:
        """The least traffic of them all: each input read once and each output written once."""
    @property
    def bandwidth(self) -> float:
        """The least traffic per second, of the median dispatch."""

class Buffer:
    def __new__(
        cls,
        device: Device,
        dtype: str,
        shape: Sequence[int],
        axes: Sequence[int],
        origin: Sequence[int],
    ) -> Self: ...
    @property
    def _version(self) -> int: ...
    def _fill(self, value: float) -> None: ...
    def _fill_halo(self, halo: Halo) -> None: ...
    def _copy_from(self, source: Buffer) -> None: ...
    def _reduce(self, picks: Sequence[_Pick]) -> Reduction: ...
    def _read(self, picks: Sequence[_Pick]) -> NDArray[Any]: ...
    def _write(self, picks: Sequence[_Pick], array: NDArray[Any]) -> None: ...

@final
class Stencil:
    def __new__(cls, source: Source, options: dict[str, Any]) -> Self: ...
    def lend(self, name: str, array: NDArray[Any], device: Device) -> Buffer | None: ...
    @property
    def record(self) -> dict[str, Any]: ...
    @property
    def name(self) -> str: ...
    @property
    def parameters(self) -> list[str]: ...
    @property
    def fields(self) -> list[tuple[str, str, str, list[int], list[list[int]], bool, bool]]: ...
    @property
    def scalars(self) -> list[tuple[str, str]]: ...
    @property
    def warnings(self) -> list[str]: ...

@final
class Call:
    def __new__(
        cls,
        stencil: Stencil,
        origins: dict[str, tuple[int, ...]],
        domain: Sequence[int] | None,
        default_device: Callable[[], Device],
    ) -> Self: ...
    def run(self, arguments: dict[str, Any]) -> bool: ...
    def freeze(self, arguments: dict[str, Any]) -> Frozen | None: ...
    def tune(self, arguments: dict[str, Any]) -> tuple[int, list[tuple[int, float]]] | None: ...

@final
class Shortcut:
    def __new__(cls, call: Call, fallback: Callable[..., None]) -> Self: ...
    def __call__(self, *args: Any, **kwargs: Any) -> None: ...

@final
class Frozen:
    def run(self, replacements: dict[str, Any]) -> bool: ...
    @property
    def domain(self) -> tuple[int, int, int]: ...

class Halo:
    def __new__(
        cls,
        boundaries: Sequence[object],
        origin: Sequence[int] | None,
        domain: Sequence[int] | None,
    ) -> Self: ...

@final
class Reduction:
    def is_ready(self) -> bool: ...
    def wait(self) -> tuple[int, float, float, float]: ...

@final
class Operations:
    def call(self, call: Call, arguments: dict[str, Any]) -> bool: ...
    def fill_halo(self, storage: Buffer, halo: Halo) -> None: ...
    def copy(self, source: Buffer, target: Buffer) -> None: ...
    def swap(self, a: Buffer, b: Buffer) -> None: ...
    def build(self) -> Program: ...

@final
class Program:
    @property
    def period(self) -> int: ...
    def run(self, steps: Sequence[dict[str, Any]]) -> None: ...
