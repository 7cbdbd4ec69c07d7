"""What rules remember of an agent's session: tries, guidance, skills, locks and overrides.

The gate only reads this state. The recorder writes it afterwards, and only for rules whose stop
was not lifted by an override or an approval.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from handrail import Context, Decision, Finding, HandrailError, Verdict
from handrail.state import digest
from handrail_rules.index import Entry, RuleIndex

LIFT = "The user can lift this with a prompt line of its own: `handrail override REASON`."
ENDED = "This session has ended. Tell the user why; work can go on in a new session."


def read_state(context: Context) -> dict[str, Any]:
    """If the state cannot be read, nothing counts as granted and every rule still applies."""
    with suppress(HandrailError):
        if context.event.session_id:
            return context.session_store("rules").read()
    return {}


@contextmanager
def editing(context: Context) -> Iterator[dict[str, Any]]:
    if context.dry_run or not context.event.session_id:
        yield {}
        return
    with context.session_store("rules").edit() as state:
        yield state


def _pending(_context: Context) -> list[tuple[str, str, str, Any]]:
    """Makes the request's list of (id, table, key, value) to store. Use with `Context.once`."""
    return []


def verdict_of(entry: Entry) -> Verdict:
    """The rule's verdict. `block-once`, `require-override` and `end-session` count as denials."""
    return Verdict(entry.rule.verdict if entry.rule.verdict in tuple(Verdict) else "deny")


def finding_for(entry: Entry, details: tuple[str, ...], context: Context) -> Finding:
    rule = entry.rule
    verdict = verdict_of(entry) if context.level.at_least(rule.level) else Verdict.PASS
    finding = Finding(rule.id, verdict, rule.reason, rule.advice, details)
    return replace(finding, guidance=rule.guide, personal=entry.pack.origin in ("user", "machine"))


def _advised(finding: Finding, advice: str, **changes: Any) -> Finding:
    return replace(finding, advice=f"{finding.advice} {advice}".strip(), **changes)


def call_key(rule_id: str, context: Context) -> str:
    """A key that is equal for two tries of the same call under the same rule."""
    tool = context.event.tool
    call = tool and (tool.command or json.dumps([tool.name, dict(tool.input)], sort_keys=True))
    return digest(f"{rule_id}\0{context.cwd}\0{(call or '').strip()}")


def _target(detail: str) -> str:
    """The line number is dropped, so that an override covers the whole file."""
    return digest(re.sub(r":\d+$", "", detail))


def in_session(entry: Entry, details: tuple[str, ...], context: Context) -> list[Finding]:
    """The rule's finding, given what has happened in this session."""
    rule, finding = entry.rule, finding_for(entry, details, context)
    if not context.level.at_least(rule.level):
        return [replace(finding, guidance="")]
    if rule.skills:
        loaded = context.once(read_state).get("skills", {})
        missing = ", ".join(skill for skill in rule.skills if skill.lower() not in loaded)
        if not missing:
            return []
        confirm = f"the user can confirm it with the prompt line `handrail skill-loaded {missing}`"
        finding = _advised(finding, f"Load the skill {missing} first, or {confirm}.")
    if rule.guide_once:
        key = f"{rule.id} {context.event.agent_id}"
        if key in context.once(read_state).get("guided", {}):
            finding = replace(finding, guidance="")
        else:
            context.once(_pending).append((rule.id, "guided", key, True))
    return [_apply_action(entry, finding, context)]


def block_once(finding: Finding, context: Context) -> Finding:
    """Deny the first try of this call, and only warn when the same call is tried again."""
    key = call_key(finding.rule, context)
    if key in context.once(read_state).get("tries", {}):
        return replace(finding, verdict=Verdict.WARN, advice="It runs, as it was tried twice.")
    context.once(_pending).append((finding.rule, "tries", key, {"rule": finding.rule, "runs": 0}))
    advice = "If it is really meant, the very same call will pass next time."
    return _advised(finding, advice, verdict=Verdict.DENY)


def _apply_action(entry: Entry, finding: Finding, context: Context) -> Finding:
    rule, pending = entry.rule, context.once(_pending)
    if rule.verdict == "block-once":
        return block_once(finding, context)
    if rule.verdict == "end-session":
        pending.append((rule.id, "locks", rule.id, []))
        return _advised(finding, ENDED, ends_session=True)
    if rule.verdict != "require-override":
        return finding
    if entry.pack.origin != "project":
        # A prompt is easy to forge, so it may lift only a project's own rules.
        return replace(finding, verdict=Verdict.ASK)
    targets = [_target(detail) for detail in finding.details]
    grant = context.once(read_state).get("overrides", {}).get(rule.id)
    if grant and time.time() < grant["until"] and set(targets) <= set(grant["targets"]):
        return replace(finding, verdict=Verdict.WARN, advice="The user has overridden this rule.")
    pending.append((rule.id, "locks", rule.id, targets))
    return _advised(finding, f"Edits are locked. {LIFT}")


def locks(index: RuleIndex, context: Context) -> list[Entry]:
    """The rules that have locked this session, unless they were changed or removed since."""
    held = (index.by_id.get(name) for name in context.once(read_state).get("locks", {}))
    return [e for e in held if e and e.rule.verdict in ("require-override", "end-session")]


def held_by_lock(index: RuleIndex, reported: set[str], context: Context) -> Iterator[Finding]:
    for entry in (entry for entry in locks(index, context) if entry.rule.id not in reported):
        finding = replace(finding_for(entry, (), context), guidance="")
        if entry.rule.verdict == "end-session":
            yield replace(finding, advice=ENDED, ends_session=True)
        elif any(change.path.is_relative_to(context.root) for change in context.changes):
            yield replace(finding, advice=f"Edits are locked. {LIFT}")


def remember(context: Context, decision: Decision) -> None:
    if not (pending := context.once(_pending)):
        return
    stopping = {finding.rule for finding in decision.findings if finding.verdict.stops}
    with editing(context) as state:
        for rule_id, table, key, value in pending:
            if table == "guided" or rule_id in stopping:
                kept = state.setdefault(table, {})
                kept[key] = sorted({*kept.get(key, ()), *value}) if table == "locks" else value
