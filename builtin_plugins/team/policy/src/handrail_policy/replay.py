"""Puts logged calls to the gates again, under a proposed policy. Nothing is run or stored."""

from __future__ import annotations

import json
import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from handrail import (
    Context,
    Delete,
    Effect,
    Event,
    EventKind,
    Read,
    ToolCall,
    Verdict,
    Write,
    decide,
)
from handrail_policy.proposal import Proposal

MOST_CALLS = 200_000
_IDENTITY = ("cwd", "tool", "kind", "command", "writes", "deletes", "reads", "truncated")


@dataclass
class Replay:
    calls: int = 0
    skipped: int = 0
    """Calls whose command was not kept whole, or whose folder is gone."""
    stopped: list[dict[str, Any]] = field(default_factory=list)
    """Each distinct call that would now stop, with its count."""
    freed: list[dict[str, Any]] = field(default_factory=list)


def replay(proposal: Proposal, since: str, context: Context) -> Replay | None:
    """None if no audit log is installed.

    A call is judged under both policies against today's files, so only the policy can make the
    difference. A policy that is already in place is compared with what was logged.
    """
    entries = _logged(proposal, since, context)
    if entries is None:
        return None
    in_place = proposal.source == proposal.target
    keys = [
        json.dumps([in_place and _logged_verdict(entry), *(entry[name] for name in _IDENTITY)])
        for entry in entries
    ]
    result, counts = Replay(calls=len(entries)), Counter(keys)
    for key, entry in dict(zip(keys, entries, strict=True)).items():
        if (event := _event(entry)) is None:
            result.skipped += counts[key]
            continue
        before = _logged_verdict(entry) if in_place else decide(context.derive(event)).verdict
        proposed = proposal.context(context, event)
        after = decide(proposed)
        if in_place and not before.stops and after.verdict.stops and not _met(entry, after.rules):
            # The files may have changed since, and then it stops without this policy too.
            before = decide(replace(proposal, content=b"").context(context, event)).verdict
        if before.stops != after.verdict.stops:
            paths = entry["writes"] + entry["deletes"] + entry["reads"]
            call = entry["command"] or " ".join(
                [entry["tool"], *map(proposed.name, map(Path, paths))]
            )
            change = {"id": entry["id"], "call": call, "count": counts[key], "before": before}
            change |= {"after": after.verdict, "rules": after.rules}
            (result.stopped if after.verdict.stops else result.freed).append(change)
    return result


def _logged_verdict(entry: dict[str, Any]) -> Verdict:
    """A call that a person approved was stopped by the policy."""
    approved = any(rule.startswith("approved.") for rule in entry["also"])
    return Verdict.ASK if approved else Verdict(entry["verdict"])


def _met(entry: dict[str, Any], rules: list[str]) -> bool:
    """Whether one of the rules had a finding back then, though it did not stop the call."""
    return not {*entry["rules"], *entry["also"]}.isdisjoint(rules)


def _logged(proposal: Proposal, since: str, context: Context) -> list[dict[str, Any]] | None:
    if not context.has_command("log"):
        return None
    roots = context.repo.worktrees if context.repo else [context.root]
    scopes = [[]] if proposal.for_user else [["--project", str(root)] for root in roots]
    query = ("log", "--event", "before_tool", "--since", since, "--limit", str(MOST_CALLS))
    return [entry for scope in scopes for entry in context.call(*query, *scope)["entries"]]


def _event(entry: dict[str, Any]) -> Event | None:
    if entry["truncated"] or not entry["tool"] or not os.path.isdir(entry["cwd"]):
        return None
    if entry["kind"] == "shell":
        return Event.for_command(entry["command"], entry["cwd"]) if entry["command"] else None
    effects: list[Effect] = [
        kind(path=Path(path), spelled=path)
        for kind, name in ((Read, "reads"), (Write, "writes"), (Delete, "deletes"))
        for path in entry[name]
    ]
    tool = ToolCall(name=entry["tool"], kind=entry["kind"], effects=tuple(effects))
    return Event(kind=EventKind.BEFORE_TOOL, cwd=Path(entry["cwd"]), tool=tool)
