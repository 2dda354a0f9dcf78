"""Checks that the fields of a call mean the same by the names of their dimensions."""

from collections.abc import Hashable, Mapping

from ._buffer import Storage
from ._dimensions import DATA, axis_name, named_axis
from ._errors import ArgumentError
from ._host import ArrayField
from ._notices import warn

#: The axis of each dimension that a field names, in the field's own order.
_Named = dict[Hashable, int]


def check_names(values: Mapping[str, Storage | ArrayField]) -> None:
    fields = {name: _named(value) for name, value in values.items()}
    _refuse_two_meanings(fields)
    for name, value in values.items():
        if isinstance(value, ArrayField) and _is_guessed(value.named):
            _warn_of_other_order(name, fields)


def _named(value: Storage | ArrayField) -> _Named:
    if isinstance(value, ArrayField):
        return value.named
    return dict(zip(value.__gt_dims__, value._axes, strict=True))


def _refuse_two_meanings(fields: Mapping[str, _Named]) -> None:
    """Refuses a dimension such as `lat` that is one axis in one field and another in the next."""
    seen: dict[Hashable, tuple[str, int]] = {}
    for name, named in fields.items():
        for identifier, axis in named.items():
            other, known = seen.setdefault(identifier, (name, axis))
            if known != axis and min(known, axis) < DATA:
                raise ArgumentError(
                    f"the dimension {identifier!r} is {axis_name(known)} in `{other}` but "
                    f"{axis_name(axis)} in `{name}`; give both the same order, or name their "
                    "dimensions I, J and K"
                )


def _is_guessed(named: _Named) -> bool:
    """Whether only their order tells some of these dimensions apart."""
    return sum(axis < DATA and named_axis(name) is None for name, axis in named.items()) > 1


def _warn_of_other_order(name: str, fields: Mapping[str, _Named]) -> None:
    """Beside `("z", "y", "x")`, the guess that `("z", "lat", "lon")` is K, I, J is likely wrong."""
    own = list(fields[name].values())
    for other, named in fields.items():
        axes = list(named.values())
        if axes != own and sorted(axes) == sorted(own):
            ours, theirs = (", ".join(map(axis_name, each)) for each in (own, axes))
            warn(
                f"the dimensions {tuple(fields[name])} of `{name}` are taken as {ours}, but "
                f"{tuple(named)} of `{other}` as {theirs}; if that is wrong, name the dimensions "
                "I, J and K"
            )
            return
