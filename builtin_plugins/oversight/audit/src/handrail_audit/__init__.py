"""The audit log: every decision on every host, redacted and hash-chained."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from handrail import Check, Command, Context, Occasion, Recorder, Service, hookimpl, lazy
from handrail_kit.services.audit_log import AuditLog

if TYPE_CHECKING:
    from handrail.settings import Section


@hookimpl
def handrail_reporters() -> list[Recorder]:
    warning = "This call was not written to the audit log."
    return [Recorder("audit", lazy("handrail_audit.record:record"), failure_warning=warning)]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_audit.settings import Audit

    return [Audit]


@hookimpl
def handrail_commands() -> list[Command]:
    examples = (
        "handrail log --stops --since 7d",
        "handrail log --path src/app.py --json",
        "handrail log --suspect",
        "handrail log --verify",
    )
    return [
        Command(
            "log",
            "handrail_audit.cli:log",
            "Search or verify the audit log.",
            examples,
            area="Every day",
        )
    ]


def _audit_log(context: Context) -> AuditLog:
    from handrail_audit.service import Log

    return Log(context)


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [Service(AuditLog, _audit_log)]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check] | None:
    if occasion not in ("status", "doctor"):
        return None
    from handrail_audit.verify import health

    return health(occasion, context)
