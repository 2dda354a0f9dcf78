"""xarray's dimensions, which gridwind reads by name and GT4Py's own backends by position."""

from .._dimensions import axis_name
from .._host import ArrayField
from .._notices import warn


def warn_of_other_order(name: str, field: ArrayField) -> None:
    """Warns if GT4Py's own backends would take the dimensions of `field` for other axes."""
    if tuple(field.named.values()) in ((), field.axes):
        return
    if getattr(field.source, "__gt_dims__", None) is not None:  # GT4Py honours these.
        return
    by_name, by_position = (
        ", ".join(map(axis_name, axes)) for axes in (field.named.values(), field.axes)
    )
    warn(
        f"gridwind takes the dimensions {tuple(field.named)} of `{name}` by their names, as "
        f"{by_name}, but GT4Py's own backends take them in order, as {by_position}; "
        "transpose the array to make them agree, or pass its `.data` for GT4Py's meaning"
    )
