"""`handrail retro`: learnings drafted from the audit log, with no model and no network."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

import click

from handrail import Context, EventKind, HandrailError, Verdict
from handrail.cli import DefaultGroup, Invocation, Result, printable
from handrail_closeout.programs import run
from handrail_kit.records.audit_log import LogEntry, LogQuery
from handrail_kit.services.audit_log import AuditLog
from handrail_kit.services.knowledge import Knowledge

MAX_RULES = 10
MAX_EXAMPLES = 3
MAX_EXAMPLE_LENGTH = 160
_session = click.option("--session", help="The session's id. By default, this project's latest.")
_note = click.option("--note", multiple=True, help="A lesson of your own to add.")


class Lesson(NamedTuple):
    """What one rule stopped or warned about in a session."""

    rule: str
    stops: int
    warnings: int
    retries: int
    reason: str
    examples: list[str]
    then: str | None
    """The first call that passed after the rule's last stop."""


@click.group(cls=DefaultGroup)
def retro() -> None:
    """Look back on a session. Without a subcommand, print a draft."""


def _entries(context: Context, session: str | None) -> list[LogEntry]:
    """The session's entries in this project, oldest first."""
    log, projects = context.require(AuditLog), [context.root]
    if not session:
        newest_first = log.entries(LogQuery(projects=projects))
        session = next((entry.session for entry in newest_first if entry.session), None)
    found = list(log.entries(LogQuery(projects=projects, session=session))) if session else []
    if not found:
        raise HandrailError("unknown_session", "No such session is in this project's audit log.")
    return found[::-1]


def _example(context: Context, entry: LogEntry) -> str:
    return printable(entry.subject.replace(f"{context.root}/", ""))[:MAX_EXAMPLE_LENGTH]


def _reason_of(rule: str, entry: LogEntry) -> str:
    """The rule's own line. One stop can contain the reasons of several rules."""
    lines = entry.reason.removeprefix("Handrail: ").split("\n")
    return printable(next((line for line in lines if f"[{rule}]" in line), lines[0]))


def _lessons(context: Context, entries: list[LogEntry]) -> list[Lesson]:
    """One lesson for each of the rules that fired most often."""
    by_rule = defaultdict(list)
    for position, entry in enumerate(entries):
        for rule in entry.rules:
            by_rule[rule].append(position)
    most_frequent = sorted(by_rule.items(), key=lambda item: -len(item[1]))[:MAX_RULES]
    return [
        _lesson(context, rule, [entries[p] for p in positions], entries[positions[-1] + 1 :])
        for rule, positions in most_frequent
    ]


def _lesson(context: Context, rule: str, own: list[LogEntry], later: list[LogEntry]) -> Lesson:
    examples = [_example(context, entry) for entry in own]
    warnings = sum(entry.verdict is Verdict.WARN for entry in own)
    passed = (e for e in later if e.event is EventKind.BEFORE_TOOL and e.verdict is Verdict.PASS)
    instead = next(passed, None) if own[-1].verdict.stops else None
    return Lesson(
        rule=rule,
        stops=len(own) - warnings,
        warnings=warnings,
        retries=len(examples) - len(set(examples)),
        reason=_reason_of(rule, own[-1]),
        examples=list(dict.fromkeys(examples))[:MAX_EXAMPLES],
        then=_example(context, instead) if instead else None,
    )


def _page(lessons: list[Lesson], notes: tuple[str, ...], *, with_calls: bool) -> str:
    """The draft in Markdown. Commands and notes are indented, so that they are shown as text."""
    parts = []
    for lesson in lessons:
        parts.append(f"## `{lesson.rule}`")
        parts.append(
            f"Stops: {lesson.stops}, warnings: {lesson.warnings}, retries: {lesson.retries}."
        )
        if with_calls:
            rows = [lesson.reason, *(f"Tried: {example}" for example in lesson.examples)]
            if lesson.then:
                rows.append(f"Then:  {lesson.then}")
            parts.append("\n".join(f"    {row}" for row in rows))
    if notes:
        parts += ["## Notes", "\n".join(f"    {printable(note)}" for note in notes)]
    return "\n\n".join(parts)


@retro.command()
@_session
@_note
@click.option("--save", is_flag=True, help="Save the draft among the project's learnings.")
@click.pass_obj
def draft(invocation: Invocation, session: str | None, note: tuple[str, ...], save: bool) -> Result:
    """Draft learnings from a session's stops and warnings. Nothing is sent anywhere."""
    context = invocation.context
    entries = _entries(context, session)
    lessons = _lessons(context, entries)
    page, path = context.redact(_page(lessons, note, with_calls=True)), None
    if save and page:
        title = f"Retro of {entries[-1].time:%Y-%m-%d %H:%M}"
        covers = ", ".join(lesson.rule for lesson in lessons) or "notes from a session"
        path = context.name(context.require(Knowledge).learn(title, covers, page))
    data = {"session": entries[-1].session, "lessons": lessons, "text": page, "path": path}
    return Result(data, f"Wrote {path}" if path else page or "Nothing got in this session's way.")


@retro.command()
@click.argument("repository")
@_session
@_note
@click.pass_obj
def send(
    invocation: Invocation, repository: str, session: str | None, note: tuple[str, ...]
) -> Result:
    """File the rules' counts and your notes as an issue in REPOSITORY, after showing them.

    Commands and file names are left out; secrets, paths and email addresses in notes are masked.
    """
    invocation.require_network()
    invocation.require_person()
    context = invocation.context
    page = context.redact(
        _page(_lessons(context, _entries(context, session)), note, with_calls=False)
    )
    if not page:
        return Result({"url": None}, "There is nothing to send.")
    page = re.sub(r"(?<!\S)\S+@\S+\.\S+|(?<![\w:/])(?:~?/|[A-Z]:\\)\S+", "[masked]", page)
    click.echo(f"{page}\n", err=True)
    if not invocation.confirm(f"File this as an issue in {printable(repository)}?"):
        return Result({"url": None}, "Nothing was sent.", failed=True)
    create = ("issue", "create", f"--repo={repository}", "--title=Retro", "--body-file=-")
    url = run(context, context.root, "gh", *create, stdin=page)
    return Result({"url": url}, printable(url))
