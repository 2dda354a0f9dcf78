from gt4py import storage as gt_storage

from ..quantity.quantity import Quantity


def zeros(shape, origin, backend):
    """Dimensions go by position, so a column is along I. The fourth is named by its length."""
    dimensions = [*"IJK", *map(str, shape[3:])][: len(shape)]
    data = gt_storage.zeros(
        shape, dtype=float, aligned_index=origin, dimensions=dimensions, backend=backend.gt4py
    )
    return Quantity(data, dimensions, backend)
