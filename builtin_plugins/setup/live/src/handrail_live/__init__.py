"""Proves protection by running a real host against a scripted model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import Check, Command, Context, hookimpl

if TYPE_CHECKING:
    from handrail.hosts import Host, Scope


@hookimpl
def handrail_prove(host: Host, scope: Scope, context: Context) -> list[Check]:
    from handrail_live.proof import prove

    return [prove(context, host, scope)]


@hookimpl
def handrail_commands() -> list[Command]:
    about = "Run one real host against a scripted model, as `doctor --live` does."
    examples = ("handrail live claude",)
    return [Command("live", "handrail_live.cli:live", about, examples, area="For programs")]
