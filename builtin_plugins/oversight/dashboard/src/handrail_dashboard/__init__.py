"""A local page for activity, health, checkpoints and policy."""

from handrail import Command, hookimpl
from handrail_kit.services.audit_log import AuditLog
from handrail_kit.services.policy_report import PolicyReport

requires = (AuditLog, "checkpoints", PolicyReport)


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
