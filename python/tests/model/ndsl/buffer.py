def is_c_contiguous(array):
    return array.flags.c_contiguous


def safe_mpi_allocate(allocator, shape, dtype):
    return allocator(shape, dtype=dtype)


class Buffer:
    def __init__(self, key, array):
        self.array = array


def sendable(allocator, array):
    if is_c_contiguous(array):
        return array
    staged = safe_mpi_allocate(allocator, array.shape, dtype=array.dtype)
    staged[:] = array
    return staged


def new_buffer(allocator, size):
    return Buffer(None, safe_mpi_allocate(allocator, (size,), dtype=float))
