"""`handrail review`."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

import click

from handrail import Context, HandrailError, Registry, with_texts
from handrail.cli import DefaultGroup, Invocation, Result, options, printable
from handrail.state import Store, locked
from handrail_kit.locations import require_repo
from handrail_review import reviewer
from handrail_review.settings import Review
from handrail_review.subject import (
    KINDS,
    TICKET_FILES,
    Subject,
    of_diff,
    of_files,
    ticket_under_way,
)

MOST_KEPT = 100
Record = dict[str, Any]


@click.group(cls=DefaultGroup)
def review() -> None:
    """Have another agent review the work. A verdict holds only for the content that it saw.

    `run` may be left out: `review`, `review plan`, `review --base main`.
    """


_about_a_subject = options(
    click.argument("kind", type=click.Choice(KINDS), default="diff"),
    click.option("--base", help="Where the diff starts. By default, the branch's base."),
    click.option("--file", multiple=True, help="The plan or scenarios, if not the ticket's."),
)


def _subject(
    context: Context, kind: str, base: str | None, files: tuple[str, ...], *, with_text: bool
) -> Subject:
    if kind != "diff" and not files and (ticket := ticket_under_way(context)):
        files = (str(context.root / ticket["path"] / TICKET_FILES[kind]),)
    if (kind == "diff") == bool(files):
        raise click.UsageError(
            "A plan or scenarios need a ticket or --file, and a diff takes none."
        )
    if kind == "diff":
        return of_diff(context, base, with_text=with_text)
    return of_files(context, [context.resolve(name) for name in files])


def _store(context: Context) -> Store:
    return context.project_store("review")


@review.command()
@click.option("--goal", default="", help="What the work is meant to achieve.")
@click.option("--author", multiple=True, help="A host that wrote it, beside those detected.")
@_about_a_subject
@click.pass_obj
def run(
    invocation: Invocation,
    kind: str,
    base: str | None,
    file: tuple[str, ...],
    goal: str,
    author: tuple[str, ...],
) -> Result:
    """Review the diff, a plan or scenarios, with another vendor's CLI if there is one."""
    invocation.require_network()
    context = invocation.context
    if unknown := set(author) - Registry(context).hosts.keys():
        raise click.UsageError(
            f"'{min(unknown)}' is none of {', '.join(sorted(Registry(context).hosts))}."
        )
    subject = _subject(context, kind, base, file, with_text=True)
    _check_ready(context, subject)
    written_by = reviewer.authors(context, subject, author)
    goal = goal or ticket_under_way(context).get("goal", "")
    question = context.redact(reviewer.prompt(kind, subject, goal))
    name, answer, failures = _first_answer(context, written_by, question)
    record = {
        "kind": kind,
        "hash": subject.hash,
        "base": subject.base,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "reviewer": name,
        "model": context.settings(Review).models.get(name),
        "authors": sorted(written_by),
        "independence": reviewer.independence(name, written_by),
        "unseen": subject.unseen,
        "failures": failures,
        **with_texts(answer.model_dump(), context.redact),
        "verdict": "approve" if answer.passes else "request_changes",
    }
    with _store(context).edit() as kept:
        kept["reviews"] = [*kept.get("reviews", []), record][-MOST_KEPT:]
    return _standing(context, kind, _subject(context, kind, base, file, with_text=False))


def _check_ready(context: Context, subject: Subject) -> None:
    """Refuse before anything is sent, or any money spent."""
    limit = context.settings(Review).max_bytes
    if not subject.files:
        raise HandrailError("nothing_to_review", "There is nothing to review.", "See --base.")
    if (size := len(subject.text.encode(errors="replace"))) > limit:
        hint = "Split the work, or raise `max_bytes` under [review]."
        raise HandrailError("over_limit", f"{size:,} bytes are past the limit of {limit:,}.", hint)
    if not Registry(context).can_redact:
        message = "No redactor is installed, so secrets could reach the reviewer."
        raise HandrailError("no_redactor", message, "Install the plugin `secrets`.")
    try:
        with locked(_store(context).path):
            _store(context).read()
    except OSError as error:
        hint = "Run it outside the sandbox; the reviewer needs the network too."
        raise HandrailError("io", f"A verdict could not be stored: {error}.", hint) from error


def _first_answer(
    context: Context, written_by: set[str], question: str
) -> tuple[str, reviewer.Answer, list[str]]:
    failures: list[str] = []
    for host in reviewer.candidates(context, written_by):
        if not _counts(context, reviewer.independence(host.name, written_by)):
            failures.append(f"{host.name} is not known to be independent of the author")
            continue
        try:
            return host.name, reviewer.ask(context, host, question), failures
        except HandrailError as error:
            failures.append(error.message)
    programs = [
        f"`{host.program}`" for host in Registry(context).hosts.values() if host.answering_arguments
    ]
    message = f"Nobody could review: {'; '.join(failures) or 'no agent CLI was found'}."
    hint = f"It needs {' or '.join(programs)}, installed and signed in. Then run it again."
    raise HandrailError("no_reviewer", message, hint)


def _counts(context: Context, independence: str) -> bool:
    return independence == "cross-agent" or not context.settings(Review).cross_agent_only


@review.command()
@_about_a_subject
@click.pass_obj
def status(invocation: Invocation, kind: str, base: str | None, file: tuple[str, ...]) -> Result:
    """Say whether the present content has a passing review, and how independent it was."""
    context = invocation.context
    return _standing(context, kind, _subject(context, kind, base, file, with_text=False))


def _covers(context: Context, record: Record, subject: Subject) -> bool:
    """The same content, and a diff that began no later than the one asked about."""
    if record["hash"] != subject.hash:
        return False
    if record["base"] == subject.base:
        return True
    common = ("merge-base", record["base"], str(subject.base))
    return bool(require_repo(context).text(*common, ok=(0, 1, 128)) == record["base"])


def _standing(context: Context, kind: str, subject: Subject) -> Result:
    records = [each for each in _store(context).read().get("reviews", []) if each["kind"] == kind]
    record = next((r for r in reversed(records) if _covers(context, r, subject)), None)
    if not record:
        state = "stale" if records else "missing"
    elif record["verdict"] != "approve":
        state = "changes_requested"
    else:
        state = "passed" if _counts(context, record["independence"]) else "not_independent"
    message = {
        "missing": f"The {kind} has no review.",
        "stale": f"No review covers the {kind} as it now is.",
        "changes_requested": f"The reviewer asks for changes to the {kind}.",
        "not_independent": f"The {kind} has no review by an independent agent.",
        "passed": f"The {kind} passed its review.",
    }[state]
    data = {
        "kind": kind,
        "passing": state == "passed",
        "independent": bool(record and record["independence"] == "cross-agent"),
        "state": state,
        "message": message,
        "independence": record and record["independence"],
        "hash": subject.hash,
        "review": record,
    }
    lines = [message, *(_lines(record) if record else [f"Run `handrail review run {kind}`."])]
    return Result(data, "\n".join(map(printable, lines)), failed=state != "passed")


def _lines(record: Record) -> list[str]:
    authors = ", ".join(record["authors"]) or "an unknown author"
    lines = [f"Reviewed by {record['reviewer']}, written by {authors}: {record['independence']}."]
    lines += [f"Passed over: {failure}." for failure in record["failures"]]
    lines += [f"Not shown to the reviewer: {name}" for name in record["unseen"]]
    lines += [record["summary"]] if record["summary"] else []
    for finding in record["findings"]:
        place = ":".join(str(part) for part in (finding["path"], finding["line"]) if part)
        lines.append(f"  {finding['severity']:8}  {place}{place and ': '}{finding['message']}")
    return lines
