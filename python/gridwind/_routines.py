"""Halo fills and reductions. `Storage` has the methods that start them."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from . import _native
from ._dimensions import triple
from ._numbers import as_scalar, require_numbers

_Boundary: TypeAlias = Literal["periodic", "zero_gradient"] | float | np.number[Any] | None


class Halo(_native.Halo):
    """How to fill the halos of storages: `Halo(i="periodic", j="zero_gradient", k=0.0)`.

    The result is that of filling along I, then J, then K, each time across the whole storage, so
    corners are filled too. An axis that a storage lacks is passed over.

    Args:
        i, j, k: `"periodic"`, `"zero_gradient"`, a constant, or `None` to leave that axis alone.
        origin: the domain's first point along I, J and K. Without it each storage's own holds.
        domain: its size. Without it the halo after the domain is as wide as the one before it.
    """

    _keywords: dict[str, Any]

    def __new__(
        cls,
        *,
        i: _Boundary = None,
        j: _Boundary = None,
        k: _Boundary = None,
        origin: Sequence[int] | None = None,
        domain: Sequence[int] | None = None,
    ) -> Self:
        boundaries = {"i": i, "j": j, "k": k}
        for axis, boundary in boundaries.items():
            require_numbers(f"the constant of the boundary `{axis}`", boundary)
        origin, domain = triple("the origin", origin), triple("the domain", domain)
        self = super().__new__(cls, (i, j, k), origin, domain)
        self._keywords = {"origin": origin, "domain": domain} | {
            axis: given if given is None or isinstance(given, str) else as_scalar(axis, given)
            for axis, given in boundaries.items()
        }
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._keywords), ()


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """The sum and the extremes of some elements, computed in `float64` in a fixed order.

    A NaN among the elements makes all three NaN. Without elements, the extremes are infinite.
    """

    count: int
    sum: float
    min: float
    max: float

    @property
    def max_abs(self) -> float:
        """The largest magnitude; 0 if there are no elements."""
        return max(abs(self.min), abs(self.max)) if self.count else 0.0

    @property
    def is_finite(self) -> bool:
        """Whether no element is infinite or NaN."""
        return math.isfinite(self.max_abs)


class PendingStatistics:
    """`Statistics` that are on their way from the device."""

    def __init__(self, reduction: _native.Reduction) -> None:
        self._reduction = reduction

    def is_ready(self) -> bool:
        """Whether `wait` would return without waiting for the device."""
        return self._reduction.is_ready()

    def wait(self) -> Statistics:
        """The result, once it has arrived. It raises what `gridwind.synchronize` raises."""
        count, total, least, greatest = self._reduction.wait()
        return Statistics(count=count, sum=total, min=least, max=greatest)


Halo.__module__ = Statistics.__module__ = PendingStatistics.__module__ = "gridwind"
