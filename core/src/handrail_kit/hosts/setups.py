"""Decides which of a host's events need a hook."""

from __future__ import annotations

from handrail import Context, EventKind, Registry
from handrail.hosts import Adapter, Scope, Setup

__all__ = ["setup_for"]


def setup_for(context: Context, host: Adapter, scope: Scope, *, trust_hooks: bool = False) -> Setup:
    """Return the setup that the installed gates need."""
    gates = Registry(context).gates
    wanted = {EventKind.BEFORE_TOOL, *(kind for gate in gates for kind in gate.events)}
    if scope != "user":
        wanted.add(EventKind.SESSION_START)  # This hook tells a teammate who lacks Handrail.
    events = {name: kind for name, kind in host.events.items() if kind in wanted}
    source = context.policy.general.install_from if scope == "project" else None
    return Setup(context, host.name, scope, events, trust_hooks, install_from=source)
