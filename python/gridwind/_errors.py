"""The exceptions. Each prints as the complete diagnostic, with its place in the source."""

import re


class Error(Exception):
    """The base of all that gridwind raises, but for the `IndexError` and `OverflowError` of arrays."""


class SourceError(Error):
    """The source cannot be read, or is no valid stencil."""


class ArgumentError(Error, TypeError, ValueError):
    """A field, scalar, origin, domain, shape or option does not suit. Nothing was written."""


class DeviceError(Error, RuntimeError):
    """There is no adapter, the device is lost, or a loop did not end."""


class OutOfMemoryError(DeviceError, MemoryError):
    """The device cannot hold a storage. It is still usable."""


class NotFiniteError(Error, FloatingPointError):
    """Under `check_finite`, a statement makes a NaN or an infinity. The call has written nothing."""


class StencilWarning(UserWarning):
    """A likely mistake in a stencil, or in a call of it."""


for _class in (
    Error,
    SourceError,
    ArgumentError,
    DeviceError,
    OutOfMemoryError,
    NotFiniteError,
    StencilWarning,
):
    _class.__module__ = "gridwind"

_BY_KIND: dict[str, type[Exception]] = {
    "Source": SourceError,
    "Option": ArgumentError,
    "Call": ArgumentError,
    "Storage": ArgumentError,
    "WrongDevice": ArgumentError,
    "NotFinite": NotFiniteError,
    "Index": IndexError,
    "Overflow": OverflowError,
    "OutOfMemory": OutOfMemoryError,
    "TooLarge": OutOfMemoryError,
}

# The library's remedies name the options as the command line spells them.
_SPELLINGS = [
    (r", or all with `--externals FILE`", ""),
    (r"`--(external|define|dtype) ([^=`]+)=([^`]+)`", r'`\1s={"\2": \3}`'),
    (r"`--(external|define|dtype) ([^=`]+)`", r'`\1s["\2"]`'),
    (r"`--(external|define|dtype)`", r"`\1s`"),
    (r"`--path DIR`", "`paths=[DIR]`"),
    (r"`--stencil NAME`", "`name`"),
    (r" or `--literal-precision 32`", ""),
    (r"`--literal-precision 32`", "`literal_float_precision=32`"),
    (r"`--literal-precision 32\|64`", "`literal_float_precision` or `literal_int_precision`"),
    (r"`--precision (\w+)`", r'`precision="\1"`'),
    (r"`--loop-limit`", "`loop_limit`"),
    # Outside a remedy, this could be a name of the user's.
    (r"^(\s*= .*)`dims`", r"\1`dimensions`"),
]


def reworded(message: str) -> str:
    """A diagnostic of the Rust library as an exception or a warning says it."""
    lines = message.removeprefix("error: ").removeprefix("warning: ").rstrip().split("\n")
    for number, line in enumerate(lines):
        if not re.match(r"\s*\d+ │", line):  # The user's source is quoted as it is.
            for pattern, spelling in _SPELLINGS:
                lines[number] = re.sub(pattern, spelling, lines[number])
    return "\n".join(lines)


def from_native(kind: str, message: str) -> Exception:
    """The exception for an error of the Rust library, given the name of its `ErrorKind`."""
    return _BY_KIND.get(kind, DeviceError)(reworded(message))
