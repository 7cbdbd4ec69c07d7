"""Proves protection by running a real host against a scripted model."""

from __future__ import annotations

from typing import Any

from handrail import Command, Context, Service, hookimpl
from handrail_kit.services.host_prover import HostProver


def _prover(context: Context) -> HostProver:
    from handrail_live.proof import LiveProver

    return LiveProver(context)


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [Service(HostProver, _prover)]


@hookimpl
def handrail_commands() -> list[Command]:
    about = "Run one real host against a scripted model, as `doctor --live` does."
    examples = ("handrail live claude",)
    return [Command("live", "handrail_live.cli:live", about, examples, area="For programs")]
