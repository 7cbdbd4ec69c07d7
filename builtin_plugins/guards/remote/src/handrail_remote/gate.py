"""The gate, and its three rules."""

from __future__ import annotations

from collections.abc import Iterator

from handrail import Context, Effect, Finding, RuleInfo, Run, Send, Verdict
from handrail_remote import commands, requests, tools

_MESSAGES = {
    "remote.command": "This command deletes something from a service, where undo cannot reach.",
    "remote.request": "This request deletes something from a service, where undo cannot reach.",
    "remote.tool": "This tool deletes something from a service, where undo cannot reach.",
}
_ADVICE = "Tell the user what would be deleted, and ask."
_LONGEST_DETAIL = 160


def check(context: Context) -> Iterator[Finding]:
    tool = context.event.tool
    if tool and tool.kind == "mcp" and tools.deletes(tool, context):
        yield _finding("remote.tool", [tool.name])
    for effect in context.effects:
        if isinstance(effect, Run) and commands.deletes(effect, context):
            line = " ".join([effect.program, *effect.args])
            yield _finding("remote.command", _details(line, effect, context))
        elif isinstance(effect, Send) and (request := requests.deletion(effect)):
            yield _finding("remote.request", _details(request, effect, context))


def _details(text: str, effect: Effect, context: Context) -> list[str]:
    # Redact first, because half a secret is no longer recognised.
    shown = context.redact(text)[:_LONGEST_DETAIL]
    return [shown, f"From {effect.location}"] if effect.location else [shown]


def _finding(rule: str, details: list[str]) -> Finding:
    return Finding(rule, Verdict.ASK, _MESSAGES[rule], _ADVICE, tuple(details))


def listed(_: Context) -> Iterator[RuleInfo]:
    for rule, message in _MESSAGES.items():
        yield RuleInfo(rule, Verdict.ASK, message)
