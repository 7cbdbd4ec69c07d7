"""Turns a decision into a log entry."""

from __future__ import annotations

from typing import Any

from handrail import Context, Decision, Delete, FileEffect, Read, Write
from handrail_audit import chain

LONGEST_TEXT = 10_000
MOST_PATHS = 200


def record(context: Context, decision: Decision) -> None:
    chain.append(_entry(context, decision), lambda: _retention_days(context))


def _retention_days(context: Context) -> int | None:
    """None while the policy is broken: the default must not prune what the user wants kept."""
    from handrail_audit.settings import Audit

    return None if context.policy.problems else context.settings(Audit).retention_days


def _entry(context: Context, decision: Decision) -> dict[str, Any]:
    event, rules = context.event, decision.rules
    entry: dict[str, Any] = {
        "id": decision.id,
        "verdict": decision.verdict.value,
        "event": event.kind.value,  # Right after the verdict: `activity` counts the pair.
        "host": event.host,
        "session": event.session_id,
        "agent": event.agent_id,
        "cwd": str(context.cwd),
        "project": str(context.root),
        "rules": rules,
        "also": sorted({finding.rule for finding in decision.findings}.difference(rules)),
    }
    if event.tool:
        entry |= {"tool": event.tool.name, "kind": event.tool.kind, "call": event.tool.id}
        entry |= _paths(context, with_reads=event.tool.kind != "shell")
    if context.can_redact:
        # Redact first: a secret that is cut in two would no longer be recognised.
        command = context.redact((event.tool and event.tool.command) or "")
        entry["command"] = command[:LONGEST_TEXT]
        entry["truncated"] = len(command) > LONGEST_TEXT
        entry["reason"] = decision.reason[:LONGEST_TEXT]
    return {key: value for key, value in entry.items() if value}


def _paths(context: Context, with_reads: bool) -> dict[str, list[str]]:
    fields = {Write: "writes", Delete: "deletes"} | ({Read: "reads"} if with_reads else {})
    found: dict[str, dict[str, None]] = {}
    for effect in context.effects_of(FileEffect):
        if effect.path and not effect.remote and (field := fields.get(type(effect))):
            found.setdefault(field, {})[str(effect.path)] = None
    return {
        field: [context.redact(path) for path in list(paths)[:MOST_PATHS]]
        for field, paths in found.items()
    }
