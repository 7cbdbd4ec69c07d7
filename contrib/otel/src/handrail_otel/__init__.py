"""Exports the audit log through OpenTelemetry, from a process of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import Check, Command, Context, Occasion, Recorder, hookimpl, lazy
from handrail_kit.services.audit_log import AuditLog

if TYPE_CHECKING:
    from handrail.settings import Section

requires = (AuditLog,)


@hookimpl
def handrail_reporters() -> list[Recorder]:
    return [Recorder("otel", lazy("handrail_otel.schedule:export_soon"))]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_otel.schedule import Otel

    return [Otel]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check] | None:
    from handrail_otel.schedule import health

    return health(context) if occasion in ("status", "doctor") else None


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "otel export",
            "handrail_otel.export:export",
            "Send new audit entries to your OpenTelemetry collector.",
            ("handrail otel export",),
            area="Scans and CI",
        )
    ]
