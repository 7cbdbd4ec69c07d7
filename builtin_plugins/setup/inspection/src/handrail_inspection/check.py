"""`handrail check` and `handrail explain`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from shlex import quote
from typing import Any

import click

from handrail import (
    Context,
    Decision,
    Delete,
    Effect,
    Event,
    FileEffect,
    HandrailError,
    Opaque,
    Read,
    Registry,
    Report,
    Run,
    Script,
    Send,
    Unknown,
    Write,
    decide,
    with_texts,
)
from handrail.cli import Invocation, Result, check_lines, plain, printable

_COLOURS = {"pass": "green", "warn": "yellow", "ask": "red", "deny": "red"}
_LONGEST_VALUE = 200


def _judge(invocation: Invocation, command: str) -> tuple[Context, Decision]:
    command = sys.stdin.read() if command == "-" else command
    if not command.strip():
        raise HandrailError("usage", "The command is empty.", "Try `handrail check 'git status'`.")
    context = invocation.context.derive(Event.for_command(command, invocation.cwd))
    with redirect_stdout(sys.stderr):
        return context, decide(context)


def _summary(decision: Decision) -> dict[str, Any]:
    return {key: getattr(decision, key) for key in ("verdict", "rules", "reason", "findings")}


def _verdict_lines(decision: Decision) -> list[str]:
    verdict = click.style(decision.verdict, fg=_COLOURS[decision.verdict], bold=True)
    return [verdict, *map(printable, decision.reason.splitlines())]


class _TakesCommandLine(click.Command):
    """Adds a hint to the usage error when the command to judge was not put in quotes."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_unquoted = len(args) > 1 and not args[0].startswith("-") and " " not in args[0]
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if not is_unquoted:
                raise
            message = f"{error.format_message()} Put the whole command in quotes."
            raise click.UsageError(message) from error


@click.command(cls=_TakesCommandLine)
@click.argument("command")
@click.option("--format", "format_name", metavar="NAME", help="Render the findings in this format.")
@click.pass_obj
def check(invocation: Invocation, command: str, format_name: str | None) -> Result:
    """Judge COMMAND as the hook would, without running it. `-` reads it from standard input."""
    context, decision = _judge(invocation, command)
    text = "\n".join(_verdict_lines(decision))
    if format_name:
        report = Report(title="Command check", findings=decision.findings)
        text = Registry(context).format(format_name).render(report)
    return Result(_summary(decision), text, decision.verdict.stops)


@click.command(cls=_TakesCommandLine)
@click.argument("command", required=False)
@click.pass_obj
def explain(invocation: Invocation, command: str | None) -> Result:
    """Show COMMAND's parse and effects, what was looked at and the deciding rule.

    Without COMMAND, say where the work stands and what is next.
    """
    if command is None:
        checks = Registry(invocation.context).health("explain")
        nothing = "Nothing is waiting here. `handrail status` shows what is protected."
        return Result({"checks": checks}, check_lines(checks) or nothing)
    context, decision = _judge(invocation, command)
    effects = [_described(effect, context) for effect in context.effects]
    looked_at = [context.redact(note) for note in dict.fromkeys(context.looked_at)]
    loosenings = context.policy.listed_loosenings(context)
    sections = {
        "Effects": [_effect_line(effect, context) for effect in context.effects],
        "Looked at": looked_at,
        "Loosened by the project": [
            f"{each.key} = {plain(each.value)} ({'in force' if each.granted else 'not in force'})"
            for each in loosenings
        ],
    }
    lines = [f"Level: {context.level}"]
    for title, rows in sections.items():
        if rows:
            lines += [f"{title}:", *(f"  {printable(row)}" for row in rows)]
    verdict, *reason = _verdict_lines(decision)
    data = _summary(decision) | {
        "level": context.level,
        "effects": effects,
        "looked_at": looked_at,
        "loosenings": loosenings,
    }
    return Result(data, "\n".join([*lines, f"Verdict: {verdict}", *reason]))


def _described(effect: Effect, context: Context) -> dict[str, Any]:
    return {"effect": type(effect).__name__.lower(), **with_texts(plain(effect), context.redact)}


def _effect_line(effect: Effect, context: Context) -> str:
    subject, notes = _in_words(effect, context)
    if effect.remote:
        notes.append(f"on {effect.remote}")
    # Redact before cutting, or half a secret would no longer be recognised.
    subject = " ".join(context.redact(subject).split())
    if len(subject) > _LONGEST_VALUE:
        subject = f"{subject[:_LONGEST_VALUE]}..."
    line = f"{type(effect).__name__.lower():7} {subject}"
    return f"{line} ({context.redact(', '.join(notes))})" if notes else line


def _in_words(effect: Effect, context: Context) -> tuple[str, list[str]]:
    """Return what the effect concerns, and notes about the effect."""
    match effect:
        case Run():
            words = (effect.program, *effect.args)
            command = " ".join(w if isinstance(w, Unknown) else quote(w) for w in words)
            if effect.cwd and effect.cwd != context.cwd and not effect.remote:
                return command, [f"in {context.name(effect.cwd)}"]
            return command, []
        case FileEffect():
            subject = context.name(effect.path) if effect.path else effect.spelled
            return subject, list(_file_notes(effect, context))
        case Script():
            return effect.source, [effect.language]
        case Send():
            sent = [f"with {context.name(file)}" for file in effect.files]
            return f"{effect.method} {effect.destination}", sent
        case Opaque():
            return effect.text, [effect.reason]
    return str(plain(effect)), []


def _file_notes(effect: FileEffect, context: Context) -> Iterator[str]:
    if not effect.path:
        yield "not known beforehand"
    if effect.within:
        yield f"within {context.name(effect.within)}"
    if effect.recursive:
        yield "with all below it"
    if isinstance(effect, Write):
        yield effect.mode
    if isinstance(effect, Read) and not effect.shown:
        yield "not shown to the agent"
    if isinstance(effect, Delete) and effect.moved_to:
        yield f"moved to {context.name(effect.moved_to)}"
