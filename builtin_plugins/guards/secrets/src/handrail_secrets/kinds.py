"""The formats of credentials. They are listed, and their notation is explained, in `kinds.toml`."""

import re
import tomllib
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from handrail import lazy_pattern

GENERIC = "generic-api-key"
CHOSEN_PASSWORD = "chosen-password"
PASSWORD_HASH = "password-hash"
POSSIBLE_SECRET = "possible-secret"
WEAK = (CHOSEN_PASSWORD, PASSWORD_HASH, POSSIBLE_SECRET)
"""Only a scan looks for these kinds, and it only warns of them."""
SECRET_FILE = "secret-file"
_UUID = "H{8}-H{4}-H{4}-H{4}-H{12}"
_SHORT_NAME = re.compile(r"([AUBHLC])(?=\{\d)")
_CLASSES = {
    "A": "[A-Za-z0-9]",
    "U": "[A-Za-z0-9_-]",
    "B": "[A-Za-z0-9+/]",
    "H": "[0-9a-fA-F]",
    "L": "[a-z0-9]",
    "C": "[A-Z0-9]",
}


@cache
def compiled(shape: str) -> re.Pattern[bytes]:
    """A pattern that may use the short names of `kinds.toml`. It is compiled at its first use."""
    shape = shape.replace("<uuid>", _UUID)
    return lazy_pattern(_SHORT_NAME.sub(lambda found: _CLASSES[found[1]], shape).encode())


class Secret(NamedTuple):
    """A credential's kind, and its position in the data that was searched."""

    kind: str
    start: int
    end: int


Judge = Callable[[re.Match[bytes], int, bool], Secret | None]


class Reader(NamedTuple):
    """Looks for a secret at a mark."""

    after: re.Pattern[bytes]
    """What must follow the mark. Most marks fail here, and cost nothing more."""
    judge: Judge
    """Is given that match, the mark's start, and `eager`."""


class Marked(NamedTuple):
    """A format that is recognised by a fixed piece of text, its mark."""

    id: str
    marks: str
    after: str
    before: str = ""


class Named(NamedTuple):
    """A format that is recognised by the name that a value is assigned to."""

    id: str
    name: str
    shape: str


_FORMATS = tomllib.loads(Path(__file__).with_name("kinds.toml").read_text("utf-8"))
MARKED = tuple(Marked(**entry) for entry in _FORMATS["marked"])
NAMED = tuple(Named(**entry) for entry in _FORMATS["named"])


def named_kind(name: str, value: str) -> str:
    """The kind whose vendor the name mentions and whose shape the value has, or the generic one."""
    fitting = _kinds_named_in(name) if len(value) >= 16 else ()
    return next((k.id for k in fitting if compiled(k.shape).fullmatch(value.encode())), GENERIC)


@lru_cache(maxsize=256)
def _kinds_named_in(name: str) -> list[Named]:
    """Most patterns are one word. Compiling them all would add to the start of every scan."""
    return [
        kind
        for kind in NAMED
        if (kind.name in name if kind.name.isalpha() else re.search(kind.name, name))
    ]
