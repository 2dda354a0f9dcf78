def _bytes(array):
    """Like MPI, this takes only contiguous memory of the host."""
    return memoryview(array).cast("B")


class MPIComm:
    def Sendrecv(self, sendobj, recvobj):
        _bytes(recvobj)[:] = _bytes(sendobj)

    def Allreduce(self, sendobj, recvobj, op):
        self.Sendrecv(op(sendobj), recvobj)

    def Allreduce_inplace(self, recvobj, op):
        self.Sendrecv(op(recvobj), recvobj)
