"""One policy file as a layer of the policy, and what that layer is allowed to loosen."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from handrail.state import digest


@dataclass(frozen=True)
class Layer:
    """The content of one policy file."""

    path: Path
    """The file."""
    content: bytes = field(repr=False)
    """The file's bytes, or those of a draft that stands in for the file."""
    from_project: bool = False
    """Whether the project supplies the file, so that it may loosen only with trust."""
    trusted: bool = True
    """Whether a person has trusted the whole content."""
    trusted_entries: frozenset[str] = field(default=frozenset(), repr=False)
    """The hashes of the single settings that a person has trusted, in any version of any file."""
    from_variable: bool = False
    """Whether an environment variable added the file, which an agent could set."""
    managed: bool = False
    """Whether the file is part of the machine-wide policy."""

    def is_trusted_with(self, key: str, entry: Any) -> bool:
        """Return whether one entry of a setting is trusted, as in `("a.table", {"key": 1})`."""
        return self.trusted or entry_hash(key, entry) in self.trusted_entries


@dataclass(frozen=True)
class Loosening:
    """The part of a project's setting that does not tighten the policy."""

    path: Path
    """The file that holds the setting."""
    key: str
    """The setting's name, such as `loc.max_lines`."""
    value: Any
    """The part of the value that loosens."""
    granted: bool
    """Whether the loosening is in force."""
    grantable: bool = True
    """False if trust cannot help: the setting is the user's alone, or it is locked."""


class Lock(NamedTuple):
    """What the machine-wide policy keeps users and projects from loosening."""

    unlocked: tuple[str, ...]
    keys_set: frozenset[str]
    """The settings that the machine-wide policy names."""

    def covers(self, name: str) -> bool:
        return not any(fnmatchcase(name, pattern) for pattern in self.unlocked)


def entry_hash(key: str, entry: Any) -> str:
    return digest(key.encode() + b"=" + to_json(entry, fallback=str), 32)
