"""The records of the `HostProver` service."""

from __future__ import annotations

from dataclasses import dataclass

from handrail import Check

__all__ = ["Proof"]


@dataclass(frozen=True)
class Proof:
    """The outcome of trying a hook on a destructive command."""

    check: Check
    denial: str = ""
    """What the model was told, if Handrail stopped the command."""
