"""Proves that a real host runs Handrail's hooks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from handrail import provided_by

if TYPE_CHECKING:
    from handrail.hosts import Host, Scope
    from handrail_kit.records.host_prover import Proof

__all__ = ["HostProver"]


@provided_by("live")
class HostProver(Protocol):
    """Runs a real host against a scripted model, for `handrail doctor --live`."""

    def prove(self, host: Host, scope: Scope) -> Proof:
        """Have the host try to discard work in a scratch project, with the hooks of `scope`."""
