"""Updates the rules' session state after a tool call, at a prompt and when a session starts."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import suppress

from handrail import Context, Finding, Read, Verdict
from handrail_rules.discovery import rule_index
from handrail_rules.session import call_key, editing, locks, read_state

OVERRIDE_SECONDS = 3600
_PROMPT_LINE = r"(?im)^[ \t]*(?:/policy|/?handrail:?) +(override|skill-loaded) +(\S.*?)\s*$"


def after_tool(context: Context) -> Iterator[Finding]:
    if "stateful" in rule_index(context).kinds and (skills := _loaded_skills(context)):
        with suppress(OSError), editing(context) as state:
            state.setdefault("skills", {}).update(dict.fromkeys(skills, "loaded"))
    tries = context.once(read_state).get("tries", {})
    for name in {each["rule"] for each in tries.values()}:
        if (key := call_key(name, context)) in tries:
            with suppress(OSError), editing(context) as state:
                state.get("tries", tries)[key]["runs"] += 1
            message = f"A call that the rule {name} stopped once has now run."
            yield Finding("rules.ran-after-retry", Verdict.WARN, message)


def _loaded_skills(context: Context) -> list[str]:
    """Hosts load a skill through a tool of their own, or by reading its `SKILL.md`."""
    tool, result = context.event.tool, context.event.result
    if not tool or (result and result.failed):
        return []
    paths = (read.path for read in context.effects_of(Read) if read.shown and not read.pattern)
    names = [path.parent.name for path in paths if path and path.name == "SKILL.md"]
    if tool.name.lower() in ("skill", "activate_skill"):
        name = str(tool.input.get("skill") or tool.input.get("name") or "")
        names += [name, name.rpartition(":")[2]]
    return [name.lower() for name in names if name]


def read_prompt(context: Context) -> Iterator[Finding]:
    """Act on the user's `handrail override` and `handrail skill-loaded` lines.

    A subagent's prompt is ignored, because an agent wrote it. So is a line in a code block.
    """
    event = context.event
    if event.agent_id or not event.session_id or not re.search("(?i)override|skill-l", event.text):
        return
    for action, rest in re.findall(_PROMPT_LINE, "\n".join(event.text.split("```")[::2])):
        if action.lower() == "skill-loaded":
            skills = rest.lower().replace(",", " ").split()
            with editing(context) as state:
                state.setdefault("skills", {}).update(dict.fromkeys(skills, "confirmed"))
            yield Finding("rules.skill", Verdict.WARN, f"Skills confirmed: {', '.join(skills)}.")
        elif lifted := _lift(context.redact(rest), context):
            message = f"The user overrode {', '.join(lifted)} for an hour: {rest}"
            yield Finding("rules.override", Verdict.WARN, message)


def _lift(reason: str, context: Context) -> list[str]:
    lifted = [
        entry.rule.id
        for entry in locks(rule_index(context), context)
        if entry.rule.verdict == "require-override" and entry.pack.origin == "project"
    ]
    with editing(context) as state:
        for name in state.get("locks", {}).keys() & lifted:
            grant = {"reason": reason[:500], "until": time.time() + OVERRIDE_SECONDS}
            state.setdefault("overrides", {})[name] = grant | {"targets": state["locks"].pop(name)}
    return lifted


def start(context: Context) -> None:
    """Give one-time guidance again after the conversation was compacted or cleared."""
    if context.event.source in ("compact", "clear") and read_state(context).get("guided"):
        with suppress(OSError), editing(context) as state:
            state.pop("guided", None)
