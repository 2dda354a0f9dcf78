"""The devices of this process. Each is opened once, when it is first needed."""

import re
import threading

from ._errors import ArgumentError
from ._native import Device

# A handler of a warning or a notice may ask for a device while one is being opened.
opening = threading.RLock()
_opened: dict[str, Device] = {}
_chosen = ""


def device(name: Device | str | None = None) -> Device:
    """The device `"gpu"`, `"cpu"` or `"reference"`, or the default one.

    `"gpu:0"`, `"gpu:1"` and so on are the adapters as `gridwind adapters` numbers them.
    The default is the one that `GRIDWIND_DEVICE` names, or else a hardware GPU, or else `"cpu"`.
    A software adapter is taken if `"gpu"` has been asked for before.

    Raises:
        DeviceError: if the device cannot be opened.
    """
    if isinstance(name, Device):
        return name
    asker = "" if name else ", which GRIDWIND_DEVICE names"
    name = name or _chosen or Device._variable()
    if name in _opened:
        return _opened[name]
    if not (isinstance(name, str) and re.fullmatch(r"|gpu(:[0-9]+)?|cpu|reference", name)):
        raise ArgumentError(
            f"there is no device {name!r}{asker}: it is 'gpu', 'gpu:N', 'cpu' or 'reference'"
        )
    with opening:
        if name not in _opened:
            # A program that has asked for an adapter may mix its storages with default ones.
            follows = name == "" and "gpu" in _opened
            opened = _opened["gpu"] if follows else Device._open(name or "default")
            opened = _opened[name] = _opened.setdefault(opened._name, opened)
            if name == "" and opened.is_gpu:
                _opened.setdefault("gpu", opened)
        return _opened[name]


def choose_default(name: str) -> None:
    """For a model whose own configuration names the device."""
    global _chosen
    device(name)
    _chosen = name


def name_of(opened: Device) -> str:
    """The name for which `device` gives it."""
    return "gpu" if opened == _opened.get("gpu") else opened._name


def synchronize() -> None:
    """Waits until all calls so far have finished. Reading a storage does so by itself.

    Raises:
        DeviceError: if the device is lost, or a loop in one of the calls did not end.
    """
    with opening:
        opened = set(_opened.values())
    for each in opened:
        each.synchronize()
