import numpy as np

from ..buffer import new_buffer


class HaloDataTransformer:
    @staticmethod
    def get(np_module, exchange_descriptors_x, exchange_descriptors_y=None):
        assert np_module is np, "there is no packer for this module"
        return HaloDataTransformerCPU(np, exchange_descriptors_x)


class HaloDataTransformerCPU:
    """Each exchange has an index to send, quarter turns, an index to receive, and a size."""

    def __init__(self, np_module, exchange_descriptors_x, exchange_descriptors_y=None):
        self.exchanges = exchange_descriptors_x
        ends = np.cumsum([0] + [size for *_, size in self.exchanges])
        self.parts = list(map(slice, ends, ends[1:]))
        self._pack_buffer = new_buffer(np_module.zeros, ends[-1])
        self._unpack_buffer = new_buffer(np_module.zeros, ends[-1])

    def get_pack_buffer(self):
        return self._pack_buffer

    def get_unpack_buffer(self):
        return self._unpack_buffer

    def async_pack(self, quantities_x, quantities_y=None):
        (quantity,) = quantities_x
        for (index, turns, _, _), part in zip(self.exchanges, self.parts, strict=True):
            turned = quantity.np.rot90(quantity._data[index], turns, axes=(0, 1))
            self._pack_buffer.array[part] = turned.flatten()

    def async_unpack(self, quantities_x, quantities_y=None):
        (quantity,) = quantities_x
        for (_, _, index, _), part in zip(self.exchanges, self.parts, strict=True):
            halo = quantity._data[index]
            halo[:] = np.reshape(self._unpack_buffer.array[part], halo.shape, order="C")
