"""`handrail log`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain, islice
from typing import Any

import click

from handrail import Context, EventKind, HandrailError, Verdict
from handrail.cli import Invocation, Result, printable, table
from handrail_audit import search
from handrail_audit.search import Entry, Query
from handrail_audit.suspects import subject, suspects
from handrail_audit.verify import verify as verify_chain

_COLOURS = {"pass": "green", "warn": "yellow", "ask": "red", "deny": "red"}
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LONGEST_SUBJECT = 100
_MOST_BREAKS_TOLD = 20


def _moment(_: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+)([smhdw])", text):
            moment = datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        else:
            moment = datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter("give an age such as 2h or 7d, or a date.", param=option) from None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


@click.command()
@click.argument("decision", metavar="[ID]", required=False)
@click.option("--id", metavar="ID", help="Show this decision in full.")
@click.option("--stops", is_flag=True, help="Only asks and denials.")
@click.option("--verdict", multiple=True, type=click.Choice([v.value for v in Verdict]))
@click.option("--event", multiple=True, type=click.Choice([kind.value for kind in EventKind]))
@click.option("--host", metavar="NAME", help="Only this agent host.")
@click.option("--session", metavar="ID", help="Only sessions whose id begins so.")
@click.option("--agent", metavar="ID", help="Only this subagent.")
@click.option("--tool", metavar="NAME", help="Only this tool.")
@click.option("--rule", metavar="GLOB", help="Only decisions in which this rule took part.")
@click.option("--project", metavar="DIR", help="Only the project that holds this folder.")
@click.option("--path", metavar="PATH", help="Only calls that write or delete this, or below it.")
@click.option("--grep", metavar="TEXT", help="Only entries that hold this text.")
@click.option("--since", metavar="WHEN", callback=_moment, help="An age such as 7d, or a date.")
@click.option("--until", metavar="WHEN", callback=_moment, help="An age such as 2h, or a date.")
@click.option("--after", metavar="HASH", help="Only entries after the one with this hash.")
@click.option(
    "--limit", "-n", type=click.IntRange(0), default=50, help="The newest so many; 0 for all."
)
@click.option("--follow", "-f", is_flag=True, help="Keep printing new entries.")
@click.option("--suspect", is_flag=True, help="Show the stops that look like false alarms.")
@click.option("--activity", is_flag=True, help="Count each day's tool calls by verdict.")
@click.option("--verify", is_flag=True, help="Check that nothing was changed or removed.")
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
    narrowed = any(value for name, value in filters.items() if verify or name != "since")
    if follow + suspect + activity + verify > 1 or ((activity or verify) and narrowed):
        raise click.UsageError(
            "Give one of --follow, --suspect, --activity and --verify. "
            "--activity takes only --since, and --verify no filter."
        )
    if verify:
        return _verification()
    if activity:
        days = search.activity(filters["since"] or "")
        rows = [list(days[0]), *(list(day.values()) for day in days)] if days else []
        return Result({"days": days}, table(rows) or "Nothing is logged yet.")
    filters["stops"] |= suspect
    filters["brief"] = not (invocation.json or filters["event"] or filters["id"])
    query = _query(invocation.context, filters)
    if suspect:
        return _suspects(suspects(query.newest_first())[: limit or None])
    later = query.follow() if follow else None
    entries = list(islice(query.newest_first(), limit or None))[::-1]
    if later:
        with suppress(KeyboardInterrupt):
            for entry in chain(entries, (entry for entry in later if entry not in entries)):
                click.echo(json.dumps(entry) if invocation.json else _line(entry))
        return None
    if filters["id"] and not entries:
        hint = "`handrail log --stops` lists recent stops."
        raise HandrailError("unknown_id", f"No decision has the id '{filters['id']}'.", hint)
    lines = () if invocation.json else map(_in_full if filters["id"] else _line, entries)
    return Result({"entries": entries}, "\n".join(lines) or "No entries.")


def _query(context: Context, filters: dict[str, Any]) -> Query:
    def project(folder: str) -> search.Condition:
        path = context.resolve(folder)
        return search.equals("project", str(getattr(context.repository_at(path), "root", path)))

    makers: dict[str, Callable[[Any], search.Condition]] = {
        **{name: partial(search.equals, name) for name in ("id", "host", "agent", "tool")},
        "stops": lambda _: search.equals("verdict", "ask", "deny"),
        "verdict": lambda values: search.equals("verdict", *values),
        "event": lambda values: search.equals("event", *values),
        "session": partial(search.begins, "session"),
        "rule": search.has_rule,
        "project": project,
        "path": lambda value: search.changes(context.resolve(value)),
        "grep": search.mentions,
        "brief": lambda _: search.NO_ECHO,
    }
    conditions = [make(filters[name]) for name, make in makers.items() if filters[name]]
    conditions += [search.ANY_CHANGE] if filters["path"] else []
    return Query(
        conditions, filters["since"] or "", filters["until"] or "~", filters["after"] or ""
    )


def _line(entry: Entry) -> str:
    try:
        when = f"{datetime.fromisoformat(entry['time']).astimezone():%Y-%m-%d %H:%M:%S}"
    except ValueError:  # `--verify` reports a changed entry.
        when = printable(entry["time"])
    verdict = click.style(printable(entry["verdict"]).ljust(4), fg=_COLOURS.get(entry["verdict"]))
    about = subject(entry)
    about = about if len(about) <= _LONGEST_SUBJECT else about[:_LONGEST_SUBJECT] + "..."
    after = "after: " if entry["event"] == "after_tool" else ""
    approved = [rule for rule in entry.get("also") or () if rule.startswith("approved.")]
    rules = f"  [{', '.join(named)}]" if (named := [*entry["rules"], *approved]) else ""
    rest = printable(f"{entry['host'] or '-':8}  {after}{about}{rules}")
    return f"{when}  {printable(entry['id'])}  {verdict}  {rest}"


def _in_full(entry: Entry) -> str:
    return table(
        (name if position == 0 else "", line)
        for name, value in entry.items()
        if value and name != "v"
        for position, line in enumerate(
            value if isinstance(value, list) else f"{value}".split("\n")
        )
    )


def _suspects(found: list[Entry]) -> Result:
    lines = [f"{_line(entry)}\n    {'; '.join(entry['signs'])}" for entry in found]
    hint = "To soften a rule, add it to [policy.overrides] in your handrail.toml."
    text = "\n".join([*lines, hint]) if found else "No stop looks like a false alarm."
    return Result({"entries": found}, text)


def _verification() -> Result:
    result = verify_chain()
    lines = [f"Broken: {problem}." for problem in result.breaks[:_MOST_BREAKS_TOLD]]
    if (more := len(result.breaks) - _MOST_BREAKS_TOLD) > 0:
        lines.append(f"And {more} more breaks.")
    ending = f", ending in {result.last.hash}" if result.entries else ""
    text = "\n".join(lines) or f"The chain is intact: {result.entries:,} entries{ending}."
    data = {"intact": not result.breaks, **vars(result)}
    return Result(data, text, failed=bool(result.breaks))
