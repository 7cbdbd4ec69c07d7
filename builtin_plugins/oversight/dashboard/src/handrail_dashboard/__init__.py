"""A local web page for agents' sessions, the log, checkpoints and the policy."""

from handrail import Command, hookimpl
from handrail_kit.services.audit_log import AuditLog
from handrail_kit.services.checkpoints import Checkpoints
from handrail_kit.services.policy_report import PolicyReport
from handrail_kit.services.summaries import Summaries

requires = (AuditLog, Checkpoints, PolicyReport, Summaries)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "dashboard",
            "handrail_dashboard.cli:dashboard",
            "Browse sessions, the log, checkpoints and the policy.",
            ("handrail dashboard", "handrail dashboard --open --port 8765"),
            area="Every day",
        )
    ]
