"""The records of the `Rules` service."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

__all__ = ["PackCheck", "PackRule"]


@dataclass(frozen=True)
class PackRule:
    """One rule as its pack defines it, before the policy's overrides."""

    id: str
    verdict: str
    """`pass`, `warn`, `ask`, `deny`, `block-once`, `require-override` or `end-session`."""
    level: str
    """The lowest level of strictness at which the rule applies."""
    reason: str
    advice: str
    pack: str
    """The name of its pack."""
    origin: str
    """`installed`, `machine`, `user` or `project`."""
    file: Path


@dataclass(frozen=True)
class PackCheck:
    """The result of testing a pack's rules against their examples."""

    pack: str
    rules: int = 0
    examples: int = 0
    failures: tuple[str, ...] = ()
    """A sentence for each example that gave the wrong result."""
    untested: tuple[str, ...] = ()
    """The ids of the rules that lack an example to stop or an example to pass."""
