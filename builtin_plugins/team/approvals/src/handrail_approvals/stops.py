"""Lets an approved call through, and remembers any other stop so that it can be approved."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from handrail import Context, Decision, Finding, HandrailError, Registry, ToolCall, Verdict
from handrail.state import Store, digest
from handrail_approvals import grants
from handrail_kit.services.audit_log import approved_rule_id

KEPT_SECONDS = 24 * 3600
LONGEST_TEXT = 10_000


def approve_or_offer(
    findings: Sequence[Finding], context: Context
) -> list[tuple[Finding, Finding]]:
    tool = context.event.tool
    if tool is None:
        return []
    stops = [finding for finding in findings if finding.verdict.stops]
    call, rules = _identity(tool, context), sorted({finding.rule for finding in stops})
    if grant := grants.claim(call, rules, dry_run=context.dry_run):
        context.looked_at.append(f"the approval {grant['id']}, which allows this call")
        return [(f, Finding(approved_rule_id(f.rule), Verdict.PASS, f.message)) for f in stops]
    if context.dry_run:
        return []
    decision = Decision(tuple(stops))
    _remember({"call": call, "rules": rules, **_described(tool, decision, context)})
    return [(stops[0], replace(stops[0], footer=_footer(decision, context)))]


def _identity(tool: ToolCall, context: Context) -> str:
    """A key that a retry shares. A shell call's description and timeout are not part of it."""
    given = None if tool.command is not None and tool.kind == "shell" else [tool.name, tool.input]
    parts = [str(context.cwd), given, repr(tool.effects)]
    return digest(json.dumps(parts, sort_keys=True, default=repr), 64)


def _footer(decision: Decision, context: Context) -> str:
    if decision.verdict is Verdict.ASK:
        host = Registry(context).hosts.get(context.event.host)
        if host and host.capabilities.asks:
            return f"Stop id: {context.decision_id} (`handrail log --id` shows it in full)"
    command = f"handrail approve {context.decision_id}"
    return f"A person can allow this one call by running `{command}` in their own terminal."


def _described(tool: ToolCall, decision: Decision, context: Context) -> dict[str, Any]:
    text = " ".join([tool.name, *(context.name(change.path) for change in context.changes)])
    reason = ""
    if Registry(context).can_redact:
        given = json.dumps(tool.input, default=repr, ensure_ascii=False) if tool.input else ""
        text = context.redact(tool.command or f"{text}\n{given}".strip())
        reason = context.redact(decision.reason)
    if (more := len(text) - LONGEST_TEXT) > 0:
        text = f"{text[:LONGEST_TEXT]}\n[and {more:,} more characters]"
    return {
        "id": context.decision_id,
        "time": time.time(),
        "host": context.event.host,
        "cwd": str(context.cwd),
        "text": text,
        "reason": reason[:LONGEST_TEXT],
    }


def _store(stop_id: str) -> Store:
    return Store(f"approvals/stops/{stop_id}")


def _remember(stop: dict[str, Any]) -> None:
    """Store each stop in a file of its own, so that no lock is needed."""
    store = _store(stop["id"])
    store.write(stop)
    if stop["id"].startswith("0"):  # Ids are random, so this is one stop in sixteen.
        for entry in os.scandir(store.path.parent):
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < stop["time"] - KEPT_SECONDS:
                    os.unlink(entry)


def find(stop_id: str) -> dict[str, Any]:
    stop = _store(stop_id).read() if re.fullmatch("[0-9a-f]{8}", stop_id) else {}
    if not stop or stop["time"] < time.time() - KEPT_SECONDS:
        raise HandrailError(
            "unknown_id",
            f"No stop of the last day that can be approved has the id '{stop_id}'.",
            "`handrail log --stops` lists recent stops. A final stop cannot be approved.",
        )
    return stop
