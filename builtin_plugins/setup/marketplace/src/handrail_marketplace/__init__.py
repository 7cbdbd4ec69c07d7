"""Handrail as a host's own kind of plugin."""

from handrail import Command, hookimpl


@hookimpl
def handrail_commands() -> list[Command]:
    about = "Write Handrail as a plugin marketplace for your agents."
    examples = ("handrail marketplace ../handrail-marketplace",)
    return [
        Command(
            "marketplace",
            "handrail_marketplace.cli:marketplace",
            about,
            examples,
            area="Installation",
        )
    ]
