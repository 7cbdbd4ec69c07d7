"""The records of the `AuditLog` service."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from handrail import EventKind, Verdict

__all__ = [
    "PERSON_TOOL",
    "DayActivity",
    "LikelyFalseAlarm",
    "LogEntry",
    "LogQuery",
    "LoggedSession",
    "approved_rule_id",
    "log_time",
    "sessions_in",
]

PERSON_TOOL = "person"
"""The `tool` of an entry that records a person's command rather than an agent's call."""
_APPROVED_PREFIX = "approved."


def approved_rule_id(rule: str) -> str:
    """The id under which a finding of `rule` is logged once a person has approved the call."""
    return _APPROVED_PREFIX + rule


def log_time(moment: datetime) -> str:
    """A time as the log stores it. Times in this form can be compared as text."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    """One decision. Commands, paths and reasons are redacted, so paths are plain text."""

    time: datetime
    id: str
    """The id that a stop shows, and that `handrail approve` takes."""
    verdict: Verdict
    event: EventKind
    host: str = ""
    session: str = ""
    agent: str = ""
    """The subagent's id, if a subagent made the call."""
    tool: str = ""
    kind: str = ""
    """The kind of the tool, as in `ToolCall.kind`."""
    call: str = ""
    """The host's id for the call, which its `before_tool` and `after_tool` entries share."""
    command: str = ""
    truncated: bool = False
    """Whether the command was too long to be stored whole."""
    cwd: str = ""
    project: str = ""
    writes: tuple[str, ...] = ()
    deletes: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    """The files that were read, for tools other than the shell."""
    rules: tuple[str, ...] = ()
    """The rules that gave the verdict."""
    also: tuple[str, ...] = ()
    """Other rules that had a finding, which was milder or was waived."""
    reason: str = ""
    """What the agent was told."""
    seq: int = 0
    hash: str = ""
    """Identifies the entry in the hash chain. Use it for paging with `LogQuery`."""

    @property
    def approved_rules(self) -> list[str]:
        """The rules that would have stopped the call if a person had not approved it."""
        approved = (rule for rule in self.also if rule.startswith(_APPROVED_PREFIX))
        return [rule.removeprefix(_APPROVED_PREFIX) for rule in approved]

    @property
    def by_person(self) -> bool:
        """Whether the entry records a person's command, such as `handrail pause`."""
        return self.event is EventKind.OTHER and self.tool == PERSON_TOOL

    @property
    def subject(self) -> str:
        """What the entry is about: the command, or the tool and its paths in the project."""
        paths = (*self.writes, *self.deletes, *self.reads)
        names = (path.removeprefix(f"{self.project}/") for path in paths)
        return self.command or " ".join([self.tool, *names]).strip() or str(self.event)

    def as_json(self) -> dict[str, Any]:
        """The entry as `handrail log --json` prints it."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        lists = {name: list(value) for name, value in values.items() if isinstance(value, tuple)}
        texts = {
            "time": log_time(self.time),
            "verdict": str(self.verdict),
            "event": str(self.event),
        }
        return {"v": 1, **values, **lists, **texts}


@dataclass(frozen=True, kw_only=True)
class LogQuery:
    """Selects the entries that meet every condition that is given."""

    id: str = ""
    verdicts: Collection[Verdict] = ()
    events: Collection[EventKind] = ()
    host: str = ""
    session: str = ""
    """A session's id, or its beginning."""
    agent: str = ""
    tool: str = ""
    rule: str = ""
    """A glob that one of the entry's `rules` or `also` must match."""
    projects: Collection[Path] = ()
    """The roots of projects, of which the entry must be in one."""
    changed_path: Path | None = None
    """Only calls that write or delete this absolute path, or something below it."""
    changed_name: str = ""
    """Only calls that write or delete a path with this ending, such as `src/app.py`.

    This finds the writes to one file in all worktrees, including worktrees that were removed.
    """
    text: str = ""
    """Exact text in any field of the entry."""
    search: str = ""
    """Text in the entry's `subject`, in any letter case, that starts at the start of a word."""
    since: datetime | None = None
    until: datetime | None = None
    after_hash: str = ""
    """Only entries newer than this one. If it has been pruned, every entry is newer."""
    before_hash: str = ""
    """Only entries older than this one."""
    skip_repeats: bool = False
    """Leave out a pass after a tool, which only repeats the entry before the tool."""


@dataclass(frozen=True)
class DayActivity:
    """How many tool calls passed on one UTC day, and how many warnings and stops there were."""

    day: date
    counts: dict[Verdict, int]


@dataclass(frozen=True)
class LikelyFalseAlarm:
    """A call that was stopped and that was probably harmless."""

    entry: LogEntry
    """The call's newest stop."""
    stops: int
    signs: tuple[str, ...]
    """Why it looks like a false alarm, in words."""


@dataclass(frozen=True, kw_only=True)
class LoggedSession:
    """An agent's session, as far as it is in the log."""

    id: str
    host: str
    project: Path
    """The project of the session's newest entry."""
    started: datetime
    last_active: datetime
    calls: int
    stops: int


def sessions_in(newest_first: Iterable[LogEntry]) -> list[LoggedSession]:
    """The sessions of these entries, with the most recently active first."""
    newest: dict[str, LogEntry] = {}
    oldest: dict[str, LogEntry] = {}
    calls, stops = Counter[str](), Counter[str]()
    for entry in newest_first:
        if not entry.session:
            continue
        newest.setdefault(entry.session, entry)
        oldest[entry.session] = entry
        if entry.event is EventKind.BEFORE_TOOL:
            calls[entry.session] += 1
            if entry.verdict.stops:
                stops[entry.session] += 1
    return [
        LoggedSession(
            id=session,
            host=entry.host,
            project=Path(entry.project),
            started=oldest[session].time,
            last_active=entry.time,
            calls=calls[session],
            stops=stops[session],
        )
        for session, entry in newest.items()
    ]
