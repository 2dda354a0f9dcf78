"""Halo fills and reductions. `Storage` has the methods that start them."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from . import _native
from ._dimensions import triple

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

    def __new__(
        cls,
        *,
        i: _Boundary = None,
        j: _Boundary = None,
        k: _Boundary = None,
        origin: Sequence[int] | None = None,
        domain: Sequence[int] | None = None,
    ) -> Self:
        place = triple("the origin", origin), triple("the domain", domain)
        return super().__new__(cls, (i, j, k), *place)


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
        self._result: Statistics | None = None
        self._lock = threading.Lock()

    def is_ready(self) -> bool:
        """Whether `wait` would return without waiting for the device."""
        with self._lock:
            return self._reduction.is_ready()

    def wait(self) -> Statistics:
        """The result, once it has arrived. It raises what `gridwind.synchronize` raises."""
        with self._lock:
            if self._result is None:
                count, total, least, greatest = self._reduction.wait()
                self._result = Statistics(count=count, sum=total, min=least, max=greatest)
            return self._result


Halo.__module__ = Statistics.__module__ = PendingStatistics.__module__ = "gridwind"
