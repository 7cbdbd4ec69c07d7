"""Which agent and ticket wrote a change: the audit log's writes, laid over git's history.

A write can only belong to the next commit of its file. It does if they share a line. Where its
lines are not known, it may, provided that the commit was made in the same worktree.
"""

from __future__ import annotations

import re
from collections import defaultdict
from datetime import datetime
from functools import cache
from math import inf
from pathlib import Path

from handrail import HandrailError, lazy_pattern
from handrail_provenance import fingerprints, gitdata
from handrail_provenance.changes import commit_materialize, parent_of
from handrail_provenance.inquiry import GIT_SECONDS, Facts, Inquiry
from handrail_provenance.layers import lines_in, stored
from handrail_provenance.spans import Span, find_span

_BLAMED = lazy_pattern(
    r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)\n(?:(?!filename ).*\n)*filename (.*)\n", re.MULTILINE
)
_MADE_HERE = lazy_pattern(
    r"^(\w+) (?:commit|cherry-pick|revert|[^:\n]*\((?:pick|reword|edit|squash|fixup|continue)\))",
    re.MULTILINE,
)


class Ledger:
    """What the audit log, the reflogs and the tickets say, each read once."""

    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry = inquiry
        self.writes = cache(self._writes)
        self.birthplaces: dict[str, Path] = {}
        for root in inquiry.repo.worktrees:
            if repo := inquiry.context.repository_at(root):
                asked = ("log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--")
                reflog = repo.text(*asked, ok=(0, 128), timeout=GIT_SECONDS)
                self.birthplaces |= dict.fromkeys(_MADE_HERE.findall(reflog), root)
        self.tickets: dict[str, list[Facts]] = {}

    def _ask(self, *argv: str) -> Facts:
        try:
            answer = dict(self.inquiry.context.call(*argv))
        except HandrailError as error:
            if argv[0] == "log" or error.code not in ("unknown_command", "not_enrolled"):
                self.inquiry.warnings.append(f"`handrail {argv[0]}` gave no answer: {error}")
            return {}
        self.inquiry.sources.append(f"handrail {argv[0]}")
        return answer

    def _writes(self, name: str) -> list[Facts]:
        """Each call that was let through to write `name`, in a present or removed worktree."""
        first: dict[tuple[str, str], Facts] = {}
        ran = set()
        for entry in self._ask("log", f"--grep=/{name}", "--limit=0").get("entries", []):
            key = (entry["session"], entry["call"] or entry["id"])
            first.setdefault(key, entry)
            if entry["event"] == "after_tool" or entry["verdict"] in ("pass", "warn"):
                ran.add(key)
        found, written = [], cache(fingerprints.of_session)
        for call in (entry for key, entry in first.items() if key in ran):
            for path in call["writes"] + call["deletes"]:
                root = Path(path.removesuffix(f"/{name}"))
                is_gone = str(root) == call["project"] and not root.exists()
                if path != str(root) and (root in self.inquiry.repo.worktrees or is_gone):
                    lines = written(call["session"], path).get(call["id"])
                    found.append(call | {"root": root, "lines": lines})
        return found

    def _times(self, name: str, commit: str | None) -> tuple[float, float, float]:
        """When the file's commit before was made, and when this one was made and last amended."""
        asked = ("-n2", "--format=%at %ct", "--follow", commit or "HEAD", "--", name)
        times = [*map(float, self.inquiry.git("log", *asked, ok=(0, 128)).split())]
        made, amended, before, *_ = [*(times if commit else [inf, inf, *times]), 0, 0, 0]
        return before, made, amended

    def agents(self, name: str, commit: str | None, lines: list[str]) -> list[Facts]:
        """The agents that wrote these lines of a commit, or of the uncommitted work."""
        if not (calls := self.writes(name)):
            return []
        before, made, amended = self._times(name, commit)
        home = self.birthplaces.get(commit) if commit else self.inquiry.repo.root
        wanted, sessions = fingerprints.of_lines(lines), dict[tuple[str, ...], Facts]()
        for call in calls:
            time = int(datetime.fromisoformat(call["time"]).timestamp())
            if exact := bool(wanted and call["lines"] is not None):
                fits = (
                    wanted & call["lines"] and time <= amended and (commit or call["root"] == home)
                )
            else:
                fits = call["root"] == home and time <= made
            if fits and time >= before + (not exact):
                who = {key: call[key] for key in ("host", "session", "agent")}
                known = sessions.setdefault(tuple(who.values()), who | {"evidence": "file"})
                known |= {"ticket": self._ticket(call), "last_write": call["time"]}
                known |= {"evidence": "lines"} if exact else {}
        return list(sessions.values())

    def _ticket(self, call: Facts) -> str | None:
        """Of the session's tickets, the last that was opened before the call, else the first."""
        if call["project"] not in self.tickets:
            # The tickets of a removed worktree came along with its work.
            folder = call["project"] if Path(call["project"]).is_dir() else self.inquiry.repo.root
            listed = self._ask("ticket", "list", "--all", f"--cwd={folder}")
            self.tickets[call["project"]] = listed.get("tickets", [])
        own = (t for t in self.tickets[call["project"]] if call["session"] in t["sessions"])
        opened = sorted(((ticket["created"] or "")[:19], ticket["id"]) for ticket in own)
        earlier = [each for each in opened if each[0] <= call["time"][:19]] or opened[:1]
        return earlier[-1][1] if earlier else None


Parts = dict[tuple[str | None, str], list[str]]
"""The lines that each commit gave, under the file's name of that time. None is uncommitted."""


def _blame(inquiry: Inquiry, name: str, span: Span | None) -> Parts:
    if not (inquiry.repo.root / name).is_file():
        hint = "Name a file, its lines as in src/app.py:10-20, or a commit."
        raise HandrailError("not_found", f"{name} is no file.", hint)
    lines = lines_in(stored(inquiry, name))
    first, last = (span.within(len(lines)) if span else Span(name, 1, len(lines)))[1:]
    if not (inquiry.head and inquiry.git("ls-files", "--", name)):
        return {(None, name): lines[first - 1 : last]}
    parts: Parts = defaultdict(list)
    only = [f"-L{first},{last}"] if span else []
    blamed = inquiry.git("blame", "--incremental", *only, "--", name)
    for commit, start, count, then in _BLAMED.findall(blamed):
        key = (commit if commit.strip("0") else None, name if then[0] == '"' else then)
        parts[key] += lines[int(start) - 1 : int(start) - 1 + int(count)]
    return dict(sorted(parts.items(), key=lambda part: -len(part[1])))


def _added(inquiry: Inquiry, commit: str) -> Parts:
    facts, parts = commit_materialize(inquiry, commit, include_patch=False), Parts()
    revisions = (parent_of(inquiry, facts), facts["commit"])
    for file in facts["files"]:
        patch = gitdata.bare_patch(inquiry, gitdata.names_of(file), *revisions)
        parts[facts["commit"], file["path"]] = re.findall(r"\n\+(.*)", patch.partition("\n@@")[2])
    return parts


def _verdict(agents: list[Facts]) -> str:
    names: dict[str, dict[str, None]] = {"written by": {}, "perhaps written by": {}}
    for agent in agents:
        name = f"{agent['host']} (ticket {agent['ticket']})" if agent["ticket"] else agent["host"]
        names["written by" if agent["evidence"] == "lines" else "perhaps written by"][name] = None
    told = (f"{words} {', '.join(who)}" for words, who in names.items() if who)
    return "; ".join(told) or "no agent's write is on record"


def who_wrote(
    inquiry: Inquiry,
    path: str | None,
    start_line: int | None,
    end_line: int | None,
    commit: str | None,
) -> Facts:
    if bool(path) == bool(commit):
        raise HandrailError("usage", "Name either a path or a commit.")
    span = find_span(inquiry, path, start_line, end_line) if path else None
    if path and (span or (inquiry.context.cwd / path).exists() or not inquiry.find_commit(path)):
        blamed = _blame(inquiry, span.name if span else inquiry.name(path), span)
        parts = dict(inquiry.cut("changes", list(blamed.items())))
    else:
        parts = _added(inquiry, str(path or commit))
    ids = [id_ for id_, _ in parts if id_]
    described = gitdata.log(inquiry, "--no-walk", *ids, "--") if ids else []
    commits = {each["commit"]: gitdata.shown(inquiry, each) for each, _ in described}
    ledger = Ledger(inquiry)
    changes: list[Facts] = [
        {"commit": id_, "path": name, "lines": len(lines), "uncommitted": not id_}
        | commits.get(id_, {})
        | {"agents": ledger.agents(name, id_, lines)}
        for (id_, name), lines in parts.items()
    ]
    told = _verdict([agent for change in changes for agent in change["agents"]])
    return {"summary": f"{path or commit}: {told}.", "changes": changes}
