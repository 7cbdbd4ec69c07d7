"""`handrail log`."""

from __future__ import annotations

import json
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import click

from handrail import Context, EventKind, HandrailError, Verdict
from handrail.cli import Invocation, Result, printable, table
from handrail_audit.search import Search
from handrail_audit.verify import verify as verify_chain
from handrail_kit.durations import moment_option
from handrail_kit.records.audit_log import LogEntry, LogQuery, approved_rule_id
from handrail_kit.services.audit_log import AuditLog

_COLOURS = {Verdict.PASS: "green", Verdict.WARN: "yellow", Verdict.ASK: "red", Verdict.DENY: "red"}
_LONGEST_SUBJECT = 100
_MOST_BREAKS_SHOWN = 20


@click.command()
@click.argument("decision", metavar="[ID]", required=False)
@click.option("--id", metavar="ID", help="Show this decision in full.")
@click.option("--stops", is_flag=True, help="Show only asks and denials.")
@click.option("--verdict", multiple=True, type=click.Choice([v.value for v in Verdict]))
@click.option("--event", multiple=True, type=click.Choice([kind.value for kind in EventKind]))
@click.option("--host", metavar="NAME", help="Show only this agent host.")
@click.option("--session", metavar="ID", help="Show only sessions whose id starts with ID.")
@click.option("--agent", metavar="ID", help="Show only this subagent.")
@click.option("--tool", metavar="NAME", help="Show only this tool.")
@click.option("--rule", metavar="GLOB", help="Show only decisions in which this rule took part.")
@click.option("--project", metavar="DIR", help="Show only the project that contains this folder.")
@click.option("--path", metavar="PATH", help="Show only calls that change this file or folder.")
@click.option("--grep", metavar="TEXT", help="Show only entries that contain this exact text.")
@click.option(
    "--since", metavar="WHEN", callback=moment_option, help="An age such as 7d, or a date."
)
@click.option(
    "--until", metavar="WHEN", callback=moment_option, help="An age such as 2h, or a date."
)
@click.option("--after", metavar="HASH", help="Show only entries after the one with this hash.")
@click.option(
    "--limit", "-n", type=click.IntRange(0), default=50, help="How many entries to show; 0 for all."
)
@click.option("--follow", "-f", is_flag=True, help="Keep printing new entries.")
@click.option("--suspect", is_flag=True, help="Show the stops that look like false alarms.")
@click.option("--activity", is_flag=True, help="Count each day's decisions by verdict.")
@click.option("--verify", is_flag=True, help="Check that no entry was changed or removed.")
@click.pass_obj
def log(
    invocation: Invocation,
    /,
    decision: str | None,
    limit: int,
    follow: bool,
    suspect: bool,
    activity: bool,
    verify: bool,
    **filters: Any,
) -> Result | None:
    """Show Handrail's decisions on every host, oldest first, or the one with this ID in full."""
    filters["id"] = filters["id"] or decision
    given = {name for name, value in filters.items() if value}
    too_many_modes = sum((follow, suspect, activity, verify)) > 1
    if too_many_modes or (verify and given) or (activity and given - {"since"}):
        raise click.UsageError(
            "Give only one of --follow, --suspect, --activity and --verify. "
            "--activity takes no filter but --since, and --verify takes none."
        )
    if verify:
        return _verification()
    audit_log = invocation.context.require(AuditLog)
    if activity:
        return _activity(audit_log, filters["since"])
    query = _query(invocation, filters)
    if suspect:
        return _false_alarms(audit_log, query, limit)
    if follow:
        _follow(query, limit, as_json=invocation.json)
        return None
    return _listing(audit_log, query, limit)


def _query(invocation: Invocation, filters: dict[str, Any]) -> LogQuery:
    context = invocation.context
    verdicts = [Verdict(name) for name in filters["verdict"]]
    if filters["stops"]:
        verdicts = [verdict for verdict in verdicts or Verdict if verdict.stops]
        if not verdicts:
            raise click.UsageError("With --stops, --verdict must be ask or deny.")
    texts = {
        name: filters[name] or "" for name in ("id", "host", "session", "agent", "tool", "rule")
    }
    return LogQuery(
        **texts,
        verdicts=verdicts,
        events=[EventKind(name) for name in filters["event"]],
        projects=[_project_root(filters["project"], context)] if filters["project"] else [],
        changed_path=context.resolve(filters["path"]) if filters["path"] else None,
        text=filters["grep"] or "",
        since=filters["since"],
        until=filters["until"],
        after_hash=filters["after"] or "",
        skip_repeats=not (invocation.json or filters["event"] or filters["id"]),
    )


def _project_root(folder: str, context: Context) -> Path:
    path = context.resolve(folder)
    repository = context.repository_at(path)
    return repository.root if repository else path


def _listing(audit_log: AuditLog, query: LogQuery, limit: int) -> Result:
    entries = list(islice(audit_log.entries(query), limit or None))[::-1]
    if query.id and not entries:
        hint = "`handrail log --stops` lists recent stops."
        raise HandrailError("unknown_id", f"No decision has the id '{query.id}'.", hint)
    text = "\n".join(map(_in_full if query.id else _one_line, entries))
    return Result({"entries": [entry.as_json() for entry in entries]}, text or "No entries.")


def _follow(query: LogQuery, limit: int, *, as_json: bool) -> None:
    def show(entry: LogEntry) -> None:
        click.echo(json.dumps(entry.as_json()) if as_json else _one_line(entry))

    search = Search(query)
    new_entries = search.follow()  # Started first, so that no entry falls between the two lists.
    recent = list(islice(search.newest_first(), limit or None))
    with suppress(KeyboardInterrupt):
        for entry in reversed(recent):
            show(entry)
        for entry in new_entries:
            if entry not in recent:
                show(entry)


def _one_line(entry: LogEntry) -> str:
    verdict = click.style(f"{entry.verdict:4}", fg=_COLOURS[entry.verdict])
    subject = entry.subject
    if len(subject) > _LONGEST_SUBJECT:
        subject = subject[:_LONGEST_SUBJECT] + "..."
    if entry.event is EventKind.AFTER_TOOL:
        subject = f"after: {subject}"
    if rules := [*entry.rules, *map(approved_rule_id, entry.approved_rules)]:
        subject += f"  [{', '.join(rules)}]"
    rest = printable(f"{_actor(entry):8}  {subject}")
    return f"{entry.time.astimezone():%Y-%m-%d %H:%M:%S}  {printable(entry.id)}  {verdict}  {rest}"


def _actor(entry: LogEntry) -> str:
    return "you" if entry.by_person else entry.host or "-"


def _in_full(entry: LogEntry) -> str:
    rows = []
    for name, value in entry.as_json().items():
        if value and name != "v":
            first, *rest = value if isinstance(value, list) else str(value).split("\n")
            rows += [(name, first), *(("", line) for line in rest)]
    return table(rows)


def _activity(audit_log: AuditLog, since: datetime | None) -> Result:
    days = [{"day": each.day, **each.counts} for each in audit_log.activity(since)]
    if not days:
        return Result({"days": []}, "Nothing is logged yet.")
    return Result({"days": days}, table([list(days[0]), *(list(day.values()) for day in days)]))


def _false_alarms(audit_log: AuditLog, query: LogQuery, limit: int) -> Result:
    alarms = audit_log.likely_false_alarms(query)[: limit or None]
    if not alarms:
        return Result({"entries": []}, "No stop looks like a false alarm.")
    lines = [f"{_one_line(each.entry)}\n    {'; '.join(each.signs)}" for each in alarms]
    lines.append("`handrail allow ID` stops one of these false alarms for good.")
    data = [each.entry.as_json() | {"stops": each.stops, "signs": each.signs} for each in alarms]
    return Result({"entries": data}, "\n".join(lines))


def _verification() -> Result:
    result = verify_chain()
    lines = [f"Broken: {problem}." for problem in result.breaks[:_MOST_BREAKS_SHOWN]]
    if (more := len(result.breaks) - _MOST_BREAKS_SHOWN) > 0:
        lines.append(f"And {more} more breaks.")
    ending = f", ending in {result.last.hash}" if result.entries else ""
    text = "\n".join(lines) or f"The chain is intact: {result.entries:,} entries{ending}."
    data = {"intact": not result.breaks, **vars(result)}
    return Result(data, text, failed=bool(result.breaks))
