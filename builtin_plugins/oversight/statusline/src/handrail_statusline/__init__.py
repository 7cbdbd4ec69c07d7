"""Handrail's status in one line, for a host's status bar or a shell prompt."""

from handrail import Command, hookimpl


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "statusline",
            "handrail_statusline.cli:statusline",
            "Print the level and whatever needs attention, in one line.",
            ("handrail statusline",),
            area="Installation",
        )
    ]
