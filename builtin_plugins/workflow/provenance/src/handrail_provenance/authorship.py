"""Finds the agent and ticket behind a change, by comparing the audit log with git's history.

A logged write can belong only to the next commit of its file. If the written lines are known, the
write belongs to that commit when the two share a line. If they are not known, the write may belong
to the commit when both happened in the same worktree.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache
from math import inf
from pathlib import Path
from typing import NamedTuple

from handrail import Event, EventKind, HandrailError, lazy_pattern
from handrail_kit.diffs import read_diff, unquote_name
from handrail_kit.git import literal_pathspec, tracked_files
from handrail_kit.records.audit_log import LogEntry, LogQuery, log_time
from handrail_kit.records.tickets import TicketInfo
from handrail_kit.services.audit_log import AuditLog
from handrail_kit.services.tickets import Tickets
from handrail_provenance import fingerprints, gitdata
from handrail_provenance.changes import commit_materialize, parent_of
from handrail_provenance.layers import lines_in, stored_bytes
from handrail_provenance.query import GIT_SECONDS, Facts, Query
from handrail_provenance.spans import Span, find_span

_BLAME_BLOCK = lazy_pattern(
    r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)\n(?:(?!filename ).*\n)*filename (.*)\n", re.MULTILINE
)
_REFLOG_COMMIT = lazy_pattern(
    r"^(\w+) (?:commit|cherry-pick|revert|[^:\n]*\((?:pick|reword|edit|squash|fixup|continue)\))",
    re.MULTILINE,
)


class LoggedWrite(NamedTuple):
    entry: LogEntry
    worktree: Path
    checksums: set[int] | None
    """The checksums of the lines that the call added, or None if they are not known."""


class CommitTimes(NamedTuple):
    """Unix times. Those of uncommitted work are infinite."""

    previous: float
    """When the file's commit before this one was authored."""
    authored: float
    committed: float
    """This is later than `authored` if the commit was amended or rebased."""


class WriteHistory:
    """The writes in the audit log, with the reflogs and tickets. Each is read only once."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self.writes = cache(self._writes)
        self.tickets = cache(self._tickets)
        self.committed_in: dict[str, Path] = {}
        """The worktree in which each commit was made."""
        for root in query.repo.worktrees:
            if repo := query.context.repository_at(root):
                asked = ("log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--")
                reflog = repo.text(*asked, ok=(0, 128), timeout=GIT_SECONDS)
                self.committed_in |= dict.fromkeys(_REFLOG_COMMIT.findall(reflog), root)

    def _calls_that_ran(self, name: str) -> list[LogEntry]:
        """The first entry of each call that changed a file of this name, oldest first."""
        try:
            log = self.query.context.require(AuditLog)
            entries = list(log.entries(LogQuery(changed_name=name)))
        except HandrailError as error:
            self.query.warnings.append(f"The audit log could not be read: {error}")
            return []
        self.query.sources.append("handrail log")
        first: dict[tuple[str, str], LogEntry] = {}
        ran = set()
        for entry in reversed(entries):
            key = (entry.session, entry.call or entry.id)
            first.setdefault(key, entry)
            if entry.event is EventKind.AFTER_TOOL or not entry.verdict.stops:
                ran.add(key)
        return [entry for key, entry in first.items() if key in ran]

    def _writes(self, name: str) -> list[LoggedWrite]:
        """The writes to `name` in this repository's worktrees, including removed worktrees."""
        found, written = [], cache(fingerprints.written_in_session)
        for entry in self._calls_that_ran(name):
            for path in (*entry.writes, *entry.deletes):
                root = Path(path.removesuffix(f"/{name}"))
                was_removed = str(root) == entry.project and not root.exists()
                if path != str(root) and (root in self.query.repo.worktrees or was_removed):
                    found.append(
                        LoggedWrite(entry, root, written(entry.session, path).get(entry.id))
                    )
        return found

    def _times(self, name: str, commit: str | None) -> CommitTimes:
        asked = ("-n2", "--format=%at %ct", "--follow", commit or "HEAD", "--", name)
        times = [float(time) for time in self.query.git("log", *asked, ok=(0, 128)).split()]
        if not commit:
            times = [inf, inf, *times]
        authored, committed, previous, *_ = [*times, 0, 0, 0]
        return CommitTimes(previous, authored, committed)

    def _evidence(
        self, write: LoggedWrite, commit: str | None, times: CommitTimes, checksums: set[int]
    ) -> str | None:
        """`lines` or `file` if the write may be part of the commit, and None if it cannot be."""
        worktree = self.committed_in.get(commit) if commit else self.query.repo.root
        time = int(write.entry.time.timestamp())
        if checksums and write.checksums is not None:
            in_time = times.previous <= time <= times.committed
            in_place = commit or write.worktree == worktree
            return "lines" if in_time and in_place and checksums & write.checksums else None
        in_time = times.previous < time <= times.authored
        return "file" if in_time and write.worktree == worktree else None

    def agents(self, name: str, commit: str | None, lines: list[str]) -> list[Facts]:
        """The agents that wrote these lines of a commit, or of the uncommitted work."""
        if not (writes := self.writes(name)):
            return []
        times, checksums = self._times(name, commit), fingerprints.checksums(lines)
        agents: dict[tuple[str, ...], Facts] = {}
        for write in writes:
            if evidence := self._evidence(write, commit, times, checksums):
                entry = write.entry
                who = {"host": entry.host, "session": entry.session, "agent": entry.agent}
                agent = agents.setdefault(tuple(who.values()), who | {"evidence": evidence})
                agent |= {"ticket": self._ticket(entry), "last_write": log_time(entry.time)}
                if evidence == "lines":
                    agent["evidence"] = evidence
        return list(agents.values())

    def _tickets(self, project: str) -> list[TicketInfo]:
        # If the worktree was removed, its tickets were merged along with its work.
        folder = Path(project) if Path(project).is_dir() else self.query.repo.root
        context = self.query.context.derive(Event(kind=EventKind.OTHER, cwd=folder))
        if not (context.enrolled and (tickets := context.service(Tickets))):
            return []
        self.query.sources.append("handrail ticket")
        return tickets.all()

    def _ticket(self, entry: LogEntry) -> str | None:
        """The session's last ticket that was opened before the call, or else its first ticket."""
        own = (ticket for ticket in self.tickets(entry.project) if entry.session in ticket.sessions)
        opened = sorted(((ticket.created or "")[:19], ticket.id) for ticket in own)
        earlier = [each for each in opened if each[0] <= log_time(entry.time)[:19]] or opened[:1]
        return earlier[-1][1] if earlier else None


Parts = dict[tuple[str | None, str], list[str]]
"""Lines by commit and by the file's name in that commit. The commit None is uncommitted work."""


def _blame(query: Query, name: str, span: Span | None) -> Parts:
    if not (query.repo.root / name).is_file():
        hint = "Name a file, its lines as in src/app.py:10-20, or a commit."
        raise HandrailError("not_found", f"{name} is not a file.", hint)
    lines = lines_in(stored_bytes(query, name))
    first, last = (span.within(len(lines)) if span else Span(name, 1, len(lines)))[1:]
    if not (query.head and tracked_files(query.repo, literal_pathspec(name))):
        return {(None, name): lines[first - 1 : last]}
    parts: Parts = defaultdict(list)
    only = [f"-L{first},{last}"] if span else []
    blamed = query.git("blame", "--incremental", *only, "--", name)
    for commit, start, count, old_name in _BLAME_BLOCK.findall(blamed):
        key = (commit if commit.strip("0") else None, unquote_name(old_name))
        parts[key] += lines[int(start) - 1 : int(start) - 1 + int(count)]
    return dict(sorted(parts.items(), key=lambda part: -len(part[1])))


def _added(query: Query, commit: str) -> Parts:
    facts, parts = commit_materialize(query, commit, include_patch=False), Parts()
    compared = gitdata.Compared((parent_of(query, facts), facts["commit"]))
    for file in facts["files"]:
        diffs = read_diff(gitdata.unmasked_patch(query, gitdata.names_of(file), compared))
        parts[facts["commit"], file["path"]] = [line.text for diff in diffs for line in diff.added]
    return parts


def _summary(agents: list[Facts]) -> str:
    names: dict[str, dict[str, None]] = {"written by": {}, "perhaps written by": {}}
    for agent in agents:
        name = f"{agent['host']} (ticket {agent['ticket']})" if agent["ticket"] else agent["host"]
        names["written by" if agent["evidence"] == "lines" else "perhaps written by"][name] = None
    description = (f"{words} {', '.join(who)}" for words, who in names.items() if who)
    return "; ".join(description) or "no agent's write is on record"


def who_wrote(
    query: Query,
    path: str | None,
    start_line: int | None,
    end_line: int | None,
    commit: str | None,
) -> Facts:
    if bool(path) == bool(commit):
        raise HandrailError("usage", "Name either a path or a commit.")
    span = find_span(query, path, start_line, end_line) if path else None
    if path and (span or (query.context.cwd / path).exists() or not query.find_commit(path)):
        blamed = _blame(query, span.name if span else query.name(path), span)
        parts = dict(query.limit_rows("changes", list(blamed.items())))
    else:
        parts = _added(query, str(path or commit))
    ids = [id_ for id_, _ in parts if id_]
    described = gitdata.log(query, "--no-walk", *ids, "--") if ids else []
    commits = {each["commit"]: gitdata.for_output(query, each) for each, _ in described}
    history = WriteHistory(query)
    changes: list[Facts] = [
        {"commit": id_, "path": name, "lines": len(lines), "uncommitted": not id_}
        | commits.get(id_, {})
        | {"agents": history.agents(name, id_, lines)}
        for (id_, name), lines in parts.items()
    ]
    description = _summary([agent for change in changes for agent in change["agents"]])
    return {"summary": f"{path or commit}: {description}.", "changes": changes}
