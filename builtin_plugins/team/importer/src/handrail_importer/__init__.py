"""Turns other guards' settings into a policy proposal."""

from handrail import Command, hookimpl
from handrail_kit.services.rules import Rules

requires = (Rules,)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "import",
            "handrail_importer.command:import_settings",
            "Turn another guard's settings into a policy proposal.",
            ("handrail import", "handrail import codewarden.json --out drafts"),
            area="Policy and rules",
        )
    ]
