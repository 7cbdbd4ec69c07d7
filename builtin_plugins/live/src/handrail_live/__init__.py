"""Proves protection by running a real host against a scripted model."""

from handrail import Command, hookimpl


@hookimpl
def handrail_commands() -> list[Command]:
    about = "Run one real host against a scripted model, as `doctor --live` does."
    return [
        Command("live", "handrail_live.cli:live", about, ("handrail live claude",), area="Set-up")
    ]
