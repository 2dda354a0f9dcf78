"""The devices of this process. Each is opened once, when it is first needed."""

import os
import threading
import warnings

from ._errors import ArgumentError
from ._native import Device

# A handler of a warning or a notice may ask for a device while one is being opened.
opening = threading.RLock()
_opened: dict[str, Device] = {}


def device(name: Device | str | None = None) -> Device:
    """The device `"gpu"` or `"reference"`, or the default one.

    The default is the one that `GRIDWIND_DEVICE` names. Without that it is the GPU or, with a
    warning if there is none, the reference backend.

    Raises:
        DeviceError: if the GPU is asked for and cannot be opened.
    """
    if isinstance(name, Device):
        return name
    name = name or os.environ.get("GRIDWIND_DEVICE", "")
    if name not in ("", "gpu", "reference"):
        raise ArgumentError(f"there is no device {name!r}: it is 'gpu' or 'reference'")
    with opening:
        if name not in _opened:
            _opened[name] = _open(name)
        return _opened[name]


def _open(name: str) -> Device:
    if name == "" and "gpu" in _opened:
        return _opened["gpu"]
    opened = Device._open(name)
    if opened.is_gpu:
        _opened["gpu"] = opened
    elif name == "":
        message = "gridwind found no GPU adapter, so its slow reference backend runs instead"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return opened


def synchronize() -> None:
    """Waits until all calls so far have finished. Reading a storage does so by itself.

    Raises:
        DeviceError: if the device is lost, or a `while` loop in one of the calls did not end.
    """
    with opening:
        opened = set(_opened.values())
    for each in opened:
        each.synchronize()
