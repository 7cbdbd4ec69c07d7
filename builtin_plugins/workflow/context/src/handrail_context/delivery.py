"""Hands the agent its brief and nested instructions, once, at an event where it will hear them.

Each agent of a session has a ledger: what it was `given`, what is `waiting`, and whether its
`brief` is due. The gate claims under a lock, so that parallel calls do not repeat each other; the
recorder takes the claim back if the decision then kept the guidance from the model.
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
_BEGINNINGS = (EventKind.SESSION_START, EventKind.BEFORE_COMPACT)
_FORGETTING = ("compact", "clear")


def ledger_of(context: Context) -> Ledger:
    with suppress(HandrailError):
        agents = context.session_store("context").read().get("agents", {})
        return dict(agents.get(context.event.agent_id, {}))
    return {}


def _edit(context: Context, change: Callable[[Ledger], T]) -> T:
    """Where nothing can be stored the agent is still told, and may be told again."""
    event = context.event
    if event.session_id and not context.dry_run:
        with suppress(OSError, HandrailError), context.session_store("context").edit() as state:
            state.update(session=event.session_id, project=str(context.root))
            state["host"] = state.get("host") or event.host
            return change(state.setdefault("agents", {}).setdefault(event.agent_id, {}))
    return change(ledger_of(context))


def _heard_at(context: Context) -> Collection[EventKind]:
    host = context.event.host and Registry(context).hosts.get(context.event.host)
    return host.capabilities.context_events if host else frozenset(EventKind)


def _claimed(_: Context) -> Ledger:
    """With `Context.once`: what this event's guidance holds."""
    return {}


def deliver(context: Context) -> list[Finding]:
    event, heard_at = context.event, _heard_at(context)
    # A call that is yet to run may be stopped, so its result is the better moment.
    if event.kind is EventKind.BEFORE_TOOL and EventKind.AFTER_TOOL in heard_at:
        return []
    if event.kind in _BEGINNINGS:
        _edit(context, lambda ledger: _begin(context, ledger))
    paths = (e.path for e in context.effects_of(FileEffect) if e.path and not e.remote)
    text = offer(context, instructions.discover(context, paths), heard=event.kind in heard_at)
    return [Finding(RULE, Verdict.PASS, guidance=text)] if text else []


def offer(context: Context, found: list[str], *, heard: bool = True) -> str:
    """Note the instructions that were touched, and give all that is due and fits."""
    known = ledger_of(context)
    new = [name for name in found if name not in known.get("given", ())]
    brief_due = heard and (known.get("brief") or context.event.kind in _BEGINNINGS)
    if not (new or brief_due or (heard and known.get("waiting"))):
        return ""
    settings = context.settings(ContextSettings)
    briefing = brief(context, brief_checks(context, known)) if brief_due else ""
    # What is said before compaction goes to the summariser, so everything stays due.
    reaches_agent = heard and context.event.kind is not EventKind.BEFORE_COMPACT

    def claim(ledger: Ledger) -> str:
        theirs = [name for name in new if _host_gives(context, name)]
        given = [*ledger.get("given", ()), *theirs]
        due = [n for n in dict.fromkeys([*ledger.get("waiting", ()), *new]) if n not in given]
        room = settings.max_files if reaches_agent else 0
        text, sent = instructions.compose(context, due, room, settings.max_bytes)
        ledger["given"] = list(dict.fromkeys([*given, *sent]))
        ledger["waiting"] = due[len(sent) :] if settings.max_files else []
        context.once(_claimed).update(
            names=sent, brief=reaches_agent and ledger.pop("brief", False)
        )
        return "\n\n".join(filter(None, (briefing, text)))

    return _edit(context, claim)


def _begin(context: Context, ledger: Ledger) -> None:
    event = context.event
    if event.kind is EventKind.BEFORE_COMPACT or event.source in _FORGETTING:
        seen = dict.fromkeys([*ledger.get("forgotten", ()), *ledger.pop("given", ())])
        ledger["forgotten"] = [] if event.source == "clear" else list(seen)
    ledger["brief"] = True
    starts = event.kind is EventKind.SESSION_START and event.source not in _FORGETTING
    if starts and (
        host := Registry(context).hosts.get(event.host)
    ):  # Later the agent may have moved.
        above = instructions.discover(context, [context.cwd])
        names = host.capabilities.starting_instructions
        ledger["at_start"] = [name for name in above if _stands_for(context, name, names)]
    ledger["given"] = list(dict.fromkeys([*ledger.get("given", ()), *ledger.get("at_start", ())]))


def _host_gives(context: Context, name: str) -> bool:
    host, folder = Registry(context).hosts.get(context.event.host), (context.root / name).parent
    return bool(host and _stands_for(context, name, host.instructions_given(context, folder)))


def _stands_for(context: Context, name: str, host_reads: Collection[str]) -> bool:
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
    """Each line has its share of the budget, so that a long scope cannot push out a lock."""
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


def take_back_if_unheard(context: Context, decision: Decision) -> None:
    """A stopped prompt reaches no model, and a question goes to the person."""
    claimed = context.once(_claimed)
    if not any(claimed.values()):
        return
    shown = any(finding.rule == RULE and finding.guidance for finding in decision.findings)
    if shown and not decision.verdict.stops:
        return

    def take_back(ledger: Ledger) -> None:
        ledger["given"] = [n for n in ledger.get("given", ()) if n not in claimed["names"]]
        ledger["waiting"] = [*claimed["names"], *ledger.get("waiting", ())]
        ledger["brief"] = claimed["brief"] or ledger.get("brief", False)

    _edit(context, take_back)
