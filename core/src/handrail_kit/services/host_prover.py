"""Proves that a real host runs Handrail's hooks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from handrail import Check, provided_by

if TYPE_CHECKING:
    from handrail.hosts import Host, Scope

__all__ = ["HostProver", "Proof"]


@dataclass(frozen=True)
class Proof:
    """The outcome of trying a hook on a destructive command."""

    check: Check
    denial: str = ""
    """What the model was told, if Handrail stopped the command."""


@provided_by("live")
class HostProver(Protocol):
    """Runs a real host against a scripted model, for `handrail doctor --live`."""

    def prove(self, host: Host, scope: Scope) -> Proof:
        """Have the host try to discard work in a scratch project, with the hooks of `scope`."""
