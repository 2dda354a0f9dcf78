"""What gridwind tells the user without raising."""

import inspect
import logging
import warnings
from collections.abc import Iterable
from types import FrameType

from ._errors import StencilWarning, reworded


def deliver(notices: Iterable[str]) -> None:
    """Passes on what the library has logged, such as that `float64` is emulated."""
    # As warnings they could be turned into errors, raised by a call that has done its work.
    for notice in notices:
        logging.getLogger("gridwind").warning("%s", reworded(notice))


def warn(message: str) -> None:
    """Gives a `StencilWarning` that points at the user's code."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and _is_internal(frame):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, StencilWarning, level)


def _is_internal(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    is_generated = "GridwindStencilObject" in frame.f_globals
    return package in ("gridwind", "gt4py") or is_generated
