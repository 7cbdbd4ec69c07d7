"""`handrail retro`: learnings drafted from the audit log, with no model and no network."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

import click

from handrail import Context, HandrailError
from handrail.cli import DefaultGroup, Invocation, Result, printable
from handrail_closeout.programs import run

MOST_RULES, MOST_EXAMPLES, LONGEST_EXAMPLE = 10, 3, 160
Entry = dict[str, Any]
_session = click.option("--session", help="The session's id. By default, this project's latest.")
_note = click.option("--note", multiple=True, help="A lesson of your own to add.")


@click.group(cls=DefaultGroup)
def retro() -> None:
    """Look back on a session. Alone, it prints a draft."""


def _entries(context: Context, session: str | None) -> list[Entry]:
    log = ("log", f"--project={context.root}")
    latest = (e["session"] for e in reversed(context.call(*log)["entries"]) if e["session"])
    session = session or next(latest, None)
    found = context.call(*log, f"--session={session}", "--limit=0")["entries"] if session else []
    if not found:
        raise HandrailError("unknown_session", "No such session is in this project's audit log.")
    return list(found)


def _subject(context: Context, entry: Entry) -> str:
    paths = (*entry["writes"], *entry["deletes"], *entry["reads"])
    named = " ".join([entry["tool"] or entry["event"], *paths])
    return printable((entry["command"] or named).replace(f"{context.root}/", ""))


def _said_by(rule: str, entry: Entry) -> str:
    """One stop can hold the reasons of several rules."""
    lines = entry["reason"].removeprefix("Handrail: ").split("\n")
    return printable(next((line for line in lines if f"[{rule}]" in line), lines[0]))


def _lessons(context: Context, entries: list[Entry]) -> list[Entry]:
    """For each rule that spoke: what it stopped, and what the agent did instead."""
    by_rule = defaultdict(list)
    for position, entry in enumerate(entries):
        for rule in entry["rules"]:
            by_rule[rule].append(position)
    lessons = []
    for rule, positions in sorted(by_rule.items(), key=lambda item: -len(item[1]))[:MOST_RULES]:
        own, later = [entries[p] for p in positions], entries[positions[-1] + 1 :]
        passed = (e for e in later if e["event"] == "before_tool" and e["verdict"] == "pass")
        instead = next(passed, None) if own[-1]["verdict"] != "warn" else None
        subjects = [_subject(context, entry)[:LONGEST_EXAMPLE] for entry in own]
        lesson = {
            "rule": rule,
            "stops": sum(entry["verdict"] != "warn" for entry in own),
            "warnings": sum(entry["verdict"] == "warn" for entry in own),
            "retries": len(subjects) - len(set(subjects)),
            "reason": _said_by(rule, own[-1]),
            "examples": list(dict.fromkeys(subjects))[:MOST_EXAMPLES],
            "then": instead and _subject(context, instead)[:LONGEST_EXAMPLE],
        }
        lessons.append(lesson)
    return lessons


def _page(lessons: list[Entry], notes: tuple[str, ...], *, with_calls: bool) -> str:
    parts = []
    for lesson in lessons:
        counts = ", ".join(f"{key}: {lesson[key]}" for key in ("stops", "warnings", "retries"))
        parts += [f"## `{lesson['rule']}`", f"{counts.capitalize()}."]
        if with_calls:  # Indented, so that Markdown shows it as it is.
            rows = [lesson["reason"], *(f"Tried: {each}" for each in lesson["examples"])]
            rows += [f"Then:  {lesson['then']}"] if lesson["then"] else []
            parts.append("\n".join(f"    {row}" for row in rows))
    if notes:
        parts += ["## Notes", "\n".join(f"    {printable(note)}" for note in notes)]
    return "\n\n".join(parts)


@retro.command()
@_session
@_note
@click.option("--save", is_flag=True, help="Keep it among the project's learnings.")
@click.pass_obj
def draft(invocation: Invocation, session: str | None, note: tuple[str, ...], save: bool) -> Result:
    """Draft learnings from a session's stops and warnings. Nothing is sent anywhere."""
    context = invocation.context
    entries = _entries(context, session)
    lessons = _lessons(context, entries)
    page, path = context.redact(_page(lessons, note, with_calls=True)), None
    if save and page:
        title = f"Retro of {entries[-1]['time'][:16].replace('T', ' ')}"
        covers = ", ".join(lesson["rule"] for lesson in lessons) or "notes from a session"
        saved = context.call("knowledge", "learn", title, f"--covers={covers}", f"--text={page}")
        path = saved["path"]
    data = {"session": entries[-1]["session"], "lessons": lessons, "text": page, "path": path}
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
