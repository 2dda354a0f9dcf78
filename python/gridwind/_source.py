"""What a stencil is compiled from, as plain data."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

#: The name of a module, the file that diagnostics name, and its text.
Module: TypeAlias = tuple[str, str, str]
#: Names with Python expressions.
Expressions: TypeAlias = Sequence[tuple[str, str]]


def new_module_name() -> str:
    """A name that no other module has in any process, so a stencil can take in another's modules."""
    return f"__module_{secrets.token_hex(8)}__"


@dataclass(frozen=True, kw_only=True)
class Source:
    """The stencil `name` of the file `path` or, without one, of the first of `modules`.

    Pickles hold these fields by name, so none may be renamed, and a new one needs a default.
    """

    name: str | None
    path: str | None = None
    #: They need nothing but each other.
    modules: Sequence[Module] = ()
    externals: Expressions = ()
    dtypes: Expressions = ()
    defines: Expressions = ()
    #: To search for imports.
    folders: Sequence[str] = ()
    #: The temporaries that are parameters too.
    kept: Sequence[str] = ()
    #: Those of literals, whatever the text says.
    float_bits: int | None = None
    int_bits: int | None = None
    #: The files and variables that an earlier compilation has read, to stand in for today's.
    record: dict[str, Any] | None = None
