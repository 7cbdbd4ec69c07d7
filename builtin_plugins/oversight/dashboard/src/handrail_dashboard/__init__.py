"""A local page for activity, health, checkpoints and policy."""

from handrail import Command, hookimpl

requires = ("audit", "checkpoints", "policy")


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "dashboard",
            "handrail_dashboard.cli:dashboard",
            "Serve a local page of activity, health, checkpoints and policy.",
            ("handrail dashboard", "handrail dashboard --open --port 8765"),
            area="Every day",
        )
    ]
