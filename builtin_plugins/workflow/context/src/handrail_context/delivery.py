"""Gives the agent its brief and nested instructions once, at an event that reaches the model.

Each agent in a session has a ledger with these keys:

- `given`: the instruction files that the agent has received;
- `waiting`: the files that did not fit, or that came up at an event that the model does not see;
- `at_start`: the files that the host itself gave when the session started;
- `forgotten`: the files that the agent had received before a compaction;
- `brief`: whether the brief is due.

The gate marks files as given under a lock, so that parallel calls do not repeat them. If the final
decision keeps the guidance from the model, the recorder puts those files back in the queue.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

from handrail import (
    Check,
    Context,
    Decision,
    EventKind,
    FileEffect,
    Finding,
    HandrailError,
    Registry,
    Verdict,
)
from handrail_context import instructions
from handrail_context.settings import ContextSettings

T = TypeVar("T")
Ledger = dict[str, Any]
RULE = "context.guidance"
BRIEF_BYTES = 2048
_BRIEF_EVENTS = (EventKind.SESSION_START, EventKind.BEFORE_COMPACT)
_MEMORY_RESETS = ("compact", "clear")


def read_ledger(context: Context) -> Ledger:
    with suppress(HandrailError):
        agents = context.session_store("context").read().get("agents", {})
        return dict(agents.get(context.event.agent_id, {}))
    return {}


def _update_ledger(context: Context, change: Callable[[Ledger], T]) -> T:
    """Applies `change` under a lock. If storing fails, the guidance is given and may repeat."""
    event = context.event
    if event.session_id and not context.dry_run:
        with suppress(OSError, HandrailError), context.session_store("context").edit() as state:
            state.update(session=event.session_id, project=str(context.root))
            state["host"] = state.get("host") or event.host
            return change(state.setdefault("agents", {}).setdefault(event.agent_id, {}))
    return change(read_ledger(context))


def _events_that_reach_the_model(context: Context) -> Collection[EventKind]:
    host = context.event.host and Registry(context).hosts.get(context.event.host)
    return host.capabilities.context_events if host else frozenset(EventKind)


def _claimed(_: Context) -> Ledger:
    """What this event's guidance contains. The gate and the recorder share it by `Context.once`."""
    return {}


def deliver(context: Context) -> list[Finding]:
    event, reaching_events = context.event, _events_that_reach_the_model(context)
    # A call that has not run yet may still be stopped, so it is better to wait for its result.
    if event.kind is EventKind.BEFORE_TOOL and EventKind.AFTER_TOOL in reaching_events:
        return []
    if event.kind in _BRIEF_EVENTS:
        _update_ledger(context, lambda ledger: _begin(context, ledger))
    paths = (e.path for e in context.effects_of(FileEffect) if e.path and not e.remote)
    text = pending_guidance(
        context, instructions.discover(context, paths), reaches_model=event.kind in reaching_events
    )
    return [Finding(RULE, Verdict.PASS, guidance=text)] if text else []


def pending_guidance(context: Context, found: list[str], *, reaches_model: bool = True) -> str:
    """Queues the files in `found`, and returns all the guidance that is due and fits."""
    known = read_ledger(context)
    new = [name for name in found if name not in known.get("given", ())]
    brief_due = reaches_model and (known.get("brief") or context.event.kind in _BRIEF_EVENTS)
    if not (new or brief_due or (reaches_model and known.get("waiting"))):
        return ""
    settings = context.settings(ContextSettings)
    briefing = brief(context, brief_checks(context, known)) if brief_due else ""
    # Guidance before a compaction goes to the summariser and not to the agent, so it stays due.
    reaches_agent = reaches_model and context.event.kind is not EventKind.BEFORE_COMPACT

    def claim(ledger: Ledger) -> str:
        from_host = [name for name in new if _host_gives(context, name)]
        given = [*ledger.get("given", ()), *from_host]
        due = [n for n in dict.fromkeys([*ledger.get("waiting", ()), *new]) if n not in given]
        room = settings.max_files if reaches_agent else 0
        text, sent = instructions.compose(context, due, room, settings.max_bytes)
        ledger["given"] = list(dict.fromkeys([*given, *sent]))
        ledger["waiting"] = due[len(sent) :] if settings.max_files else []
        context.once(_claimed).update(
            names=sent, brief=reaches_agent and ledger.pop("brief", False)
        )
        return "\n\n".join(filter(None, (briefing, text)))

    return _update_ledger(context, claim)


def _begin(context: Context, ledger: Ledger) -> None:
    """Updates the ledger when a session starts, resumes, is compacted or is cleared."""
    event = context.event
    if event.kind is EventKind.BEFORE_COMPACT or event.source in _MEMORY_RESETS:
        seen = dict.fromkeys([*ledger.get("forgotten", ()), *ledger.pop("given", ())])
        ledger["forgotten"] = [] if event.source == "clear" else list(seen)
    ledger["brief"] = True
    starts = event.kind is EventKind.SESSION_START and event.source not in _MEMORY_RESETS
    # Only at the start is the working folder the one from which the host read its instructions.
    if starts and (host := Registry(context).hosts.get(event.host)):
        above = instructions.discover(context, [context.cwd])
        names = host.capabilities.starting_instructions
        ledger["at_start"] = [name for name in above if _host_file_covers(context, name, names)]
    ledger["given"] = list(dict.fromkeys([*ledger.get("given", ()), *ledger.get("at_start", ())]))


def _host_gives(context: Context, name: str) -> bool:
    from handrail_kit.hosts.facts import instructions_given  # `handrail check` needs no host.

    given = instructions_given(context, (context.root / name).parent)
    return _host_file_covers(context, name, given)


def _host_file_covers(context: Context, name: str, host_reads: Collection[str]) -> bool:
    """Whether a file that the host reads in that folder is, copies or imports `name`."""
    folder, own = posixpath.split(name)
    theirs = (instructions.read(context, f"{folder}/{other}") for other in host_reads)
    imports = {f"@{own}", f"@./{own}"}
    return any(t == instructions.read(context, name) or imports & {*t.split()} for t in theirs)


def brief_checks(context: Context, ledger: Ledger) -> list[Check]:
    checks = Registry(context).health("brief")
    touched = dict.fromkeys([*ledger.get("forgotten", ()), *ledger.get("given", ())])
    if seen := [name for name in touched if name not in ledger.get("at_start", ())]:
        checks.append(Check("instructions", "info", f"Seen so far: {', '.join(seen)}", data=seen))
    return checks


def brief(context: Context, checks: list[Check]) -> str:
    """The brief's text. Each line gets an equal share, so a long one cannot displace others."""
    share = BRIEF_BYTES // max(len(checks), 1)

    def within(text: str, size: int) -> str:
        data = context.redact(text).encode(errors="replace")
        return data[:size].decode(errors="ignore") + ("…" if len(data) > size else "")

    lines = [
        f"- {c.name}: {within(c.message, share)}"
        + (c.next_step and f" Next: {within(c.next_step, share)}")
        for c in checks
    ]
    return "\n".join(["Handrail: where this work stands.", *lines]) if lines else ""


def requeue_if_undelivered(context: Context, decision: Decision) -> None:
    """Undoes the delivery after a denial or a question, since the model sees no guidance then."""
    claimed = context.once(_claimed)
    if not any(claimed.values()):
        return
    shown = any(finding.rule == RULE and finding.guidance for finding in decision.findings)
    if shown and not decision.verdict.stops:
        return

    def requeue(ledger: Ledger) -> None:
        ledger["given"] = [n for n in ledger.get("given", ()) if n not in claimed["names"]]
        ledger["waiting"] = [*claimed["names"], *ledger.get("waiting", ())]
        ledger["brief"] = claimed["brief"] or ledger.get("brief", False)

    _update_ledger(context, requeue)
