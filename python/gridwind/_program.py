"""Whole time steps, prepared once and replayed."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, Self

from . import _native
from ._buffer import Storage
from ._errors import ArgumentError
from ._numbers import require_numbers
from ._routines import Halo
from ._signature import Domain, Origin
from ._stencil import own_stencil


class Program:
    """The calls, halo fills, copies and swaps of one time step, to be replayed.

        step = (
            gridwind.Program.builder()
            .fill_halo(q, gridwind.Halo(i="periodic"))
            .call(advect, q, q_new, domain=(8, 1, 1))
            .swap(q, q_new)
            .build()
        )
        step.run(100, courant=0.5)

    A step reaches the device in one submission. The program keeps its storages alive.
    """

    def __init__(self, native: _native.Program) -> None:
        self._native = native

    @staticmethod
    def builder() -> "ProgramBuilder":
        """Starts a list of operations."""
        return ProgramBuilder()

    @property
    def period(self) -> int:
        """The steps after which its swaps have brought all contents back to where they were."""
        return self._native.period

    def run(self, steps: int, /, **scalars: Any) -> None:
        """Runs `steps` steps. On a GPU this returns once they are recorded.

        Each of `scalars` goes to every call that was not given a scalar of that name. Afterwards
        each storage holds what it would if every swap had exchanged contents. That is free if
        `steps` is a multiple of `period`, and otherwise takes one pass over the swapped storages.

        Raises:
            ArgumentError: if a scalar is missing, unknown or of another type.
            DeviceError: if the device fails.
        """
        self.run_with(steps, lambda _: scalars)

    def run_with(self, steps: int, scalars: Callable[[int], Mapping[str, Any]], /) -> None:
        """Like `run`, with scalars that change: `scalars` is given each step's number, from 0.

        It is asked up to `period` steps ahead, so it should not look at the program's storages.
        """
        require_numbers("`steps`", steps)
        if operator.index(steps) < 0:
            raise ArgumentError(f"a program cannot run {steps} steps")
        # Between periods all contents are in place, so Ctrl-C can end the run there.
        for first in range(0, steps, self.period):
            numbers = range(first, min(first + self.period, steps))
            self._native.run([dict(scalars(number)) for number in numbers])


class ProgramBuilder:
    """The operations of a `Program`, in the order in which a step runs them.

    Each method adds one and returns the builder. All fields must be on one device.
    """

    def __init__(self) -> None:
        self._operations = _native.Operations()

    def call(
        self,
        stencil: Any,
        /,
        *args: Any,
        origin: Origin = None,
        domain: Domain = None,
        **kwargs: Any,
    ) -> Self:
        """Calls a `gridwind.Stencil`, or a GT4Py stencil of the backend `"gridwind"`.

        The arguments are those of a call. Scalars that are left out are given to `Program.run`.
        """
        own = own_stencil(stencil)
        if own is None:
            raise ArgumentError(
                "a program calls gridwind's stencils and those of the backend 'gridwind', "
                f"not {type(stencil).__name__}"
            )
        call = own._place(origin, domain).direct
        if call is None or not self._operations.call(call, own._by_name(args, kwargs)):
            raise ArgumentError(
                f"a program runs on the device, so the fields of `{own.name}` must come from "
                "`gridwind.storage` or `gridwind.array`, and their origins cannot be negative"
            )
        return self

    def fill_halo(self, storage: Storage, halo: Halo) -> Self:
        """Fills the halo of `storage`, as `Storage.fill_halo` does."""
        self._operations.fill_halo(_on_device(storage), halo)
        return self

    def copy(self, source: Storage, target: Storage) -> Self:
        """Copies all of `source` to a storage like it."""
        self._operations.copy(_on_device(source), _on_device(target))
        return self

    def swap(self, a: Storage, b: Storage) -> Self:
        """Lets two storages that are alike trade their contents. Nothing moves during a step."""
        self._operations.swap(_on_device(a), _on_device(b))
        return self

    def build(self) -> Program:
        """Checks the operations and compiles the stencils.

        Raises:
            ArgumentError: for the first operation that is wrong.
        """
        return Program(self._operations.build())


def _on_device(storage: object) -> Storage:
    if not isinstance(storage, Storage):
        kind = type(storage).__name__
        raise ArgumentError(
            f"fills, copies and swaps work on fields from `gridwind.storage`, not on {kind}"
        )
    return storage


Program.__module__ = ProgramBuilder.__module__ = "gridwind"
