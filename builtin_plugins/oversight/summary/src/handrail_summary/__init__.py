"""One screen that says what an agent did, whether it lost anything, and whether it is stuck."""

from __future__ import annotations

from typing import Any

from handrail import Command, Context, Decision, EventKind, Recorder, Service, hookimpl
from handrail_kit.services.audit_log import AuditLog
from handrail_kit.services.summaries import Summaries

requires = (AuditLog,)


def _record(context: Context, decision: Decision) -> None:
    event = context.event
    if event.kind is EventKind.AFTER_TOOL and event.tool and event.tool.kind == "shell":
        from handrail_summary.test_runs import remember_test_run

        remember_test_run(context)


@hookimpl
def handrail_reporters() -> list[Recorder]:
    return [Recorder("test results", _record)]


def _summaries(context: Context) -> Summaries:
    from handrail_summary.service import Summariser

    return Summariser(context)


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [Service(Summaries, _summaries)]


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "summary",
            "handrail_summary.cli:summary",
            "Show what an agent did, what it lost, and what waits for you.",
            ("handrail summary", "handrail summary --since 8h"),
            area="Every day",
        )
    ]
