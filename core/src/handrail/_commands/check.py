"""`handrail check` and `handrail explain`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from handrail import Context, Decision, Effect, Event, Format, HandrailError, Report
from handrail.cli import Invocation, Result, check_lines, plain, printable

_COLOURS = {"pass": "green", "warn": "yellow", "ask": "red", "deny": "red"}
_LONGEST_VALUE = 200


def _judge(invocation: Invocation, command: str) -> tuple[Context, Decision]:
    command = sys.stdin.read() if command == "-" else command
    if not command.strip():
        raise HandrailError("usage", "The command is empty.", "Try `handrail check 'git status'`.")
    context = invocation.context.derive(Event.for_command(command, invocation.cwd))
    with redirect_stdout(sys.stderr):
        return context, context.decide()


def _summary(decision: Decision) -> dict[str, Any]:
    return {key: getattr(decision, key) for key in ("verdict", "rules", "reason", "findings")}


def _verdict_lines(decision: Decision) -> list[str]:
    verdict = click.style(decision.verdict, fg=_COLOURS[decision.verdict], bold=True)
    return [verdict, *map(printable, decision.reason.splitlines())]


@click.command()
@click.argument("command")
@click.option("--format", "format_name", metavar="NAME", help="Render the findings in this format.")
@click.pass_obj
def check(invocation: Invocation, command: str, format_name: str | None) -> Result:
    """Judge COMMAND as the hook would, without running it. `-` reads it from standard input."""
    context, decision = _judge(invocation, command)
    text = "\n".join(_verdict_lines(decision))
    if format_name:
        report = Report(title="Command check", findings=decision.findings)
        text = Format.named(format_name, context).render(report)
    return Result(_summary(decision), text, decision.verdict.stops)


@click.command()
@click.argument("command", required=False)
@click.pass_obj
def explain(invocation: Invocation, command: str | None) -> Result:
    """Show COMMAND's parse and effects, what was looked at and the deciding rule.

    Without COMMAND, say where the work stands and what is next.
    """
    if command is None:
        checks = invocation.context.health("explain")
        nothing = "Nothing is waiting here. `handrail status` shows what is protected."
        return Result({"checks": checks}, check_lines(checks) or nothing)
    context, decision = _judge(invocation, command)
    effects = [_described(effect, context) for effect in context.effects]
    looked_at = [context.redact(note) for note in dict.fromkeys(context.looked_at)]
    loosenings = context.loosenings
    sections = {
        "Effects": [_effect_line(effect) for effect in effects],
        "Looked at": looked_at,
        "Loosened by the project": [
            f"{each.key} = {plain(each.value)} ({'in force' if each.granted else 'not in force'})"
            for each in loosenings
        ],
    }
    lines = [f"Level: {context.level}"]
    for title, rows in sections.items():
        lines += [f"{title}:", *(f"  {printable(row)}" for row in rows)] if rows else []
    verdict, *reason = _verdict_lines(decision)
    data = _summary(decision) | {
        "level": context.level,
        "effects": effects,
        "looked_at": looked_at,
        "loosenings": loosenings,
    }
    return Result(data, "\n".join([*lines, f"Verdict: {verdict}", *reason]))


def _described(effect: Effect, context: Context) -> dict[str, Any]:
    def redacted(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return [redacted(item) for item in value]
        return context.redact(value) if isinstance(value, str) else value

    return {"effect": type(effect).__name__.lower(), **redacted(plain(effect))}


def _effect_line(effect: dict[str, Any]) -> str:
    if effect["effect"] == "run":
        effect = effect | {"flags": None, "operands": None, "text": None}
    kind, *values = ((k, v) for k, v in effect.items() if v and k not in ("shown", "cwd_known"))
    shown = (
        key if value is True else f"{key}={str(value)[:_LONGEST_VALUE]}" for key, value in values
    )
    return f"{kind[1]:7} {' '.join(shown)}"
