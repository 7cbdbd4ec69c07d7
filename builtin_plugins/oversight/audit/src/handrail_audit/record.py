"""Turns a decision into a log entry."""

from __future__ import annotations

from typing import Any

from handrail import (
    Context,
    Decision,
    Delete,
    EventKind,
    FileEffect,
    Read,
    Registry,
    Verdict,
    Write,
)
from handrail_audit import chain
from handrail_kit.records.audit_log import PERSON_TOOL

LONGEST_TEXT = 10_000
MOST_PATHS = 200
_SHELL_FIELDS: dict[type, str] = {Write: "writes", Delete: "deletes"}
_FIELDS = _SHELL_FIELDS | {Read: "reads"}


def record(context: Context, decision: Decision) -> None:
    _append(context, _entry(context, decision))


def record_action(context: Context, command: str, description: str) -> None:
    entry = {
        "id": context.decision_id,
        "verdict": str(Verdict.PASS),
        "event": str(EventKind.OTHER),
        "cwd": str(context.cwd),
        "project": str(context.root),
        "tool": PERSON_TOOL,
        "command": context.redact(command),
        "reason": context.redact(description)[:LONGEST_TEXT],
    }
    _append(context, entry)


def _append(context: Context, entry: dict[str, Any]) -> None:
    try:
        chain.append(entry, lambda: _retention_days(context))
    except OSError as error:
        raise chain.cannot_write(error) from error


def _retention_days(context: Context) -> int | None:
    """None while the policy is broken, so that the default prunes nothing that the user keeps."""
    from handrail_audit.settings import Audit

    return None if context.policy.problems else context.settings(Audit).retention_days


def _entry(context: Context, decision: Decision) -> dict[str, Any]:
    event, tool = context.event, context.event.tool
    entry: dict[str, Any] = {
        "id": decision.id,
        "verdict": str(decision.verdict),
        "event": str(event.kind),  # Must follow the verdict: `activity` searches for the pair.
        "host": event.host,
        "session": event.session_id,
        "agent": event.agent_id,
        "cwd": str(context.cwd),
        "project": str(context.root),
    }
    if decision.findings:
        entry["rules"] = decision.rules
        entry["also"] = sorted({f.rule for f in decision.findings}.difference(entry["rules"]))
        if Registry(context).can_redact:
            entry["reason"] = decision.reason[:LONGEST_TEXT]
    if tool:
        entry |= {"tool": tool.name, "kind": tool.kind, "call": tool.id}
        entry |= _paths(context, _SHELL_FIELDS if tool.kind == "shell" else _FIELDS)
    if tool and (command := tool.command) and Registry(context).can_redact:
        # Redact first: a secret that is cut in two would no longer be recognised.
        command = context.redact(command)
        entry |= {"command": command[:LONGEST_TEXT], "truncated": len(command) > LONGEST_TEXT}
    return {key: value for key, value in entry.items() if value}


def _paths(context: Context, fields: dict[type, str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for effect in context.effects:
        field = fields.get(type(effect))
        if field and isinstance(effect, FileEffect) and effect.path and not effect.remote:
            paths = found.setdefault(field, [])
            if len(paths) < MOST_PATHS and (path := context.redact(str(effect.path))) not in paths:
                paths.append(path)
    return found
