"""Keeps forked children from hanging. That they cannot use their parent's GPU, the library says."""

import os
from collections.abc import Callable
from typing import Any, NoReturn

from . import _native
from ._device import opening
from ._errors import DeviceError

_is_child = False


def _before() -> None:
    """A child must inherit neither a lock that is held nor a driver that is half started."""
    opening.acquire()
    _native.before_fork()


def _after() -> None:
    _native.after_fork()
    opening.release()


def _after_in_child() -> None:
    global _is_child
    _is_child = True
    _after()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after_in_child)


def unpickled(make: Callable[..., Any], *arguments: Any) -> Any:
    """`make(*arguments)` or, if a child's device refuses that, a stand-in that says so when used.

    An exception while a worker of `multiprocessing.Pool` unpickles its task loses the task, and the
    parent waits for ever. One from the first use reaches the parent.
    """
    try:
        return make(*arguments)
    except DeviceError as error:
        if not _is_child:
            raise
        return _Unusable(error)


class _Unusable:
    def __init__(self, error: DeviceError) -> None:
        self._error = error

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise self._error

    __getattr__ = __call__ = __getitem__ = __setitem__ = __len__ = __iter__ = _refuse
    __eq__ = __ne__ = __reduce__ = _refuse
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<unusable: {self._error}>"
