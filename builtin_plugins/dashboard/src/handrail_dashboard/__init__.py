"""A local page for activity, health, checkpoints and policy."""

from handrail import Command, hookimpl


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


@hookimpl
def handrail_needs() -> list[str]:
    return ["audit", "checkpoints", "policy"]
