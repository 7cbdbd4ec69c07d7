"""`handrail review`."""

from __future__ import annotations

from datetime import UTC, datetime

import click
from pydantic import ValidationError

from handrail import Context, HandrailError, Registry, with_texts
from handrail.cli import DefaultGroup, Invocation, Result, options, printable
from handrail_kit.hosts.facts import hosts_with
from handrail_kit.hosts.roles import Reviewer
from handrail_review import reviewer
from handrail_review.records import SELF_REVIEW, Record, StoredReviews, policy_accepts
from handrail_review.settings import Review
from handrail_review.subject import (
    KINDS,
    TICKET_FILES,
    Subject,
    current_ticket,
    diff_subject,
    files_subject,
)


@click.group(cls=DefaultGroup)
def review() -> None:
    """Have another agent review the work. A verdict holds only for the content that it saw.

    `run` may be left out: `review`, `review plan`, `review --base main`.
    """


_subject_options = options(
    click.argument("kind", type=click.Choice(KINDS), default="diff"),
    click.option("--base", help="Where the diff starts. By default, the branch's base."),
    click.option(
        "--file", multiple=True, help="A file with the plan or scenarios, in place of the ticket's."
    ),
)


def _subject(
    context: Context, kind: str, base: str | None, files: tuple[str, ...], *, with_text: bool
) -> Subject:
    if kind == "diff":
        if files:
            raise click.UsageError("--file is for a plan or scenarios, not for a diff.")
        return diff_subject(context, base, with_text=with_text)
    if files:
        return files_subject(context, [context.resolve(name) for name in files])
    if ticket := current_ticket(context):
        return files_subject(
            context, [context.resolve(context.root / ticket.path / TICKET_FILES[kind])]
        )
    raise click.UsageError(f"There is no open ticket, so name the {kind} with --file.")


@review.command()
@click.option("--goal", default="", help="What the work is meant to achieve.")
@click.option("--author", multiple=True, help="A host that wrote the work, if it is not detected.")
@click.option("--answer", metavar="JSON", help="Your own verdict, if no other agent is installed.")
@_subject_options
@click.pass_obj
def run(
    invocation: Invocation,
    kind: str,
    base: str | None,
    file: tuple[str, ...],
    goal: str,
    author: tuple[str, ...],
    answer: str | None,
) -> Result:
    """Review the diff, a plan or scenarios, with another vendor's CLI if there is one."""
    invocation.require_network()
    context = invocation.context
    if unknown := set(author) - Registry(context).hosts.keys():
        known = ", ".join(sorted(Registry(context).hosts))
        raise click.UsageError(f"The host '{min(unknown)}' is unknown. Choose from {known}.")
    subject = _subject(context, kind, base, file, with_text=True)
    _check_ready(context, subject)
    written_by = reviewer.authors(context, subject, author)
    if not goal and (ticket := current_ticket(context)):
        goal = ticket.goal
    alone = not reviewer.candidates(context, written_by) and policy_accepts(context, SELF_REVIEW)
    question = context.redact(reviewer.prompt(kind, subject, goal, for_author=alone))
    failures: list[str] = []
    if answer is not None:
        name, verdict = "the author", _own_answer(answer, allowed=alone)
    elif alone:
        step = "Run this command again with `--answer JSON`, to store it as a self-review."
        data = {"kind": kind, "passing": False, "state": "missing", "self_review": question}
        return Result(data, "\n".join(map(printable, [*question.split("\n"), step])), failed=True)
    else:
        name, verdict, failures = _first_answer(context, written_by, question)
    record = {
        "kind": kind,
        "hash": subject.hash,
        "base": subject.base,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "reviewer": name,
        "model": context.settings(Review).models.get(name),
        "authors": sorted(written_by),
        "independence": SELF_REVIEW if alone else reviewer.independence(name, written_by),
        "unseen": subject.unseen,
        "failures": failures,
        **with_texts(verdict.model_dump(), context.redact),
        "verdict": "approve" if verdict.passes else "request_changes",
    }
    StoredReviews(context).add(record)
    # The files are read again, since they may have changed during the review.
    return _status_result(context, kind, _subject(context, kind, base, file, with_text=False))


def _own_answer(text: str, *, allowed: bool) -> reviewer.Answer:
    if not allowed:
        message = "A self-review is accepted only if no agent CLI is installed to review the work."
        raise HandrailError("usage", message, "Leave out --answer, and see `cross_agent_only`.")
    try:
        return reviewer.Answer.model_validate_json(text)
    except ValidationError as error:
        message = f"--answer is not a verdict: {error.errors()[0]['msg']}."
        raise HandrailError("usage", message, "`handrail review` shows the form.") from None


def _check_ready(context: Context, subject: Subject) -> None:
    """Raises any error that can be foreseen, before the reviewer is called and costs money."""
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
        StoredReviews(context).check_writable()
    except OSError as error:
        hint = "Run it outside the sandbox; the reviewer needs the network too."
        raise HandrailError("io", f"A verdict could not be stored: {error}.", hint) from error


def _first_answer(
    context: Context, written_by: set[str], question: str
) -> tuple[str, reviewer.Answer, list[str]]:
    """The first reviewer that answers, its answer, and why the earlier ones were skipped."""
    failures: list[str] = []
    for host in reviewer.candidates(context, written_by):
        if not policy_accepts(context, reviewer.independence(host.name, written_by)):
            failures.append(f"{host.name} is not known to be independent of the author")
            continue
        try:
            return host.name, reviewer.ask(context, host, question), failures
        except HandrailError as error:
            failures.append(error.message)
    programs = [f"`{host.program}`" for host in hosts_with(context, Reviewer).values()]
    message = f"Nobody could review: {'; '.join(failures) or 'no agent CLI was found'}."
    hint = f"It needs {' or '.join(programs)}, installed and signed in. Then run it again."
    raise HandrailError("no_reviewer", message, hint)


@review.command()
@_subject_options
@click.pass_obj
def status(invocation: Invocation, kind: str, base: str | None, file: tuple[str, ...]) -> Result:
    """Say whether the present content has a passing review, and how independent it was."""
    context = invocation.context
    return _status_result(context, kind, _subject(context, kind, base, file, with_text=False))


def _status_result(context: Context, kind: str, subject: Subject) -> Result:
    status, record = StoredReviews(context).look_up(kind, subject)
    data = {
        "kind": kind,
        "passing": status.passing,
        "independent": status.independent,
        "state": status.state,
        "message": status.message,
        "independence": record["independence"] if record else None,
        "hash": subject.hash,
        "review": record,
    }
    details = _describe(record) if record else [f"Run `handrail review run {kind}`."]
    text = "\n".join(map(printable, [status.message, *details]))
    return Result(data, text, failed=not status.passing)


def _describe(record: Record) -> list[str]:
    authors = ", ".join(record["authors"]) or "an unknown author"
    lines = [f"Reviewed by {record['reviewer']}, written by {authors}: {record['independence']}."]
    lines += [f"Skipped: {failure}." for failure in record["failures"]]
    lines += [f"Not shown to the reviewer: {name}" for name in record["unseen"]]
    if record["summary"]:
        lines.append(record["summary"])
    for finding in record["findings"]:
        place = ":".join(str(part) for part in (finding["path"], finding["line"]) if part)
        message = f"{place}: {finding['message']}" if place else finding["message"]
        lines.append(f"  {finding['severity']:8}  {message}")
    return lines
