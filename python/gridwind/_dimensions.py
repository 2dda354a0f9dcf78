"""Which axis a dimension plays. Axes are numbers: I, J and K are 0 to 2, data dimensions follow."""

import operator
import re
from collections.abc import Hashable, Iterable, Sequence

from ._errors import ArgumentError
from ._numbers import require_numbers

I, J, K, DATA = range(4)

_NAMED = {"i": I, "j": J, "k": K, "x": I, "y": J, "z": K}


def axis_name(axis: int) -> str:
    """`"I"`, `"J"`, `"K"`, `"0"`, `"1"` and so on, as `__gt_dims__` spells them."""
    return "IJK"[axis] if axis < DATA else str(axis - DATA)


def named_axis(identifier: Hashable) -> int | None:
    """The axis that an identifier names by itself, if any."""
    # GTScript's axes, `gt4py.next.Dimension` and members of enums, in this order.
    spellings = (getattr(identifier, key, None) for key in ("__gt_axis_name__", "value", "name"))
    name = next((text for text in spellings if isinstance(text, str)), str(identifier))
    if re.fullmatch("[0-9]+", name):
        return DATA + int(name)
    if _kind(identifier) == "vertical":
        return K
    return _NAMED.get(name.lower().removesuffix("dim"))


def _kind(identifier: Hashable) -> str:
    return str(getattr(identifier, "kind", ""))


def axes_of(identifiers: Sequence[Hashable], expected: Sequence[int] = (I, J, K)) -> list[int]:
    """The axis of each identifier. Those that name none take what is left of `expected` in order.

    Raises:
        ArgumentError: if two are the same axis, or the data dimensions have a gap.
    """
    named = [named_axis(identifier) for identifier in identifiers]
    left = [axis for axis in expected if axis < DATA]
    left += range(DATA, DATA + len(identifiers))
    left = [axis for axis in left if axis not in named]
    axes = []
    for identifier, axis in zip(identifiers, named, strict=True):
        if axis is None:
            is_local = _kind(identifier) == "local"
            axis = next(free for free in left if free >= DATA or not is_local)
            left.remove(axis)
        axes.append(axis)
    data = sorted(axis for axis in axes if axis >= DATA)
    if len(set(axes)) != len(axes) or data != list(range(DATA, DATA + len(data))):
        raise ArgumentError(
            f"the dimensions {tuple(identifiers)} must play each of I, J and K at most once, "
            "and number data dimensions from 0"
        )
    return axes


def integers(what: str, values: Iterable[int]) -> tuple[int, ...]:
    """A shape, origin or domain as Python's integers. `what` names it in the error."""
    try:
        items = tuple(values)
        numbers = tuple(map(operator.index, items))
    except TypeError:
        raise ArgumentError(f"{what} must be a sequence of integers, not {values!r}") from None
    require_numbers(what, items)
    if any(abs(number) >> 62 for number in numbers):
        raise ArgumentError(f"{what} {numbers} is too large")
    return numbers


def sizes(what: str, values: Iterable[int]) -> tuple[int, ...]:
    """As `integers`, where none may be negative."""
    numbers = integers(what, values)
    if any(number < 0 for number in numbers):
        raise ArgumentError(f"{what} {numbers} has a negative number")
    return numbers


def triple(what: str, values: Iterable[int] | None) -> tuple[int, ...] | None:
    """As `sizes`, for what is along I, J and K or is left out."""
    if values is None:
        return None
    if len(numbers := sizes(what, values)) != DATA:
        raise ArgumentError(f"{what} needs a number for each of I, J and K, but it is {numbers}")
    return numbers
