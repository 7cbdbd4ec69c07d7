"""Which agent and ticket wrote a change: the audit log's writes, laid over git's history.

The log knows files and times, not lines. A write belongs to the next commit of its file, if that
commit was made in the same worktree.
"""

from __future__ import annotations

import re
from collections import Counter
from datetime import datetime
from math import inf
from pathlib import Path

from handrail import HandrailError
from handrail_provenance import gitdata
from handrail_provenance.changes import commit_materialize
from handrail_provenance.inquiry import GIT_SECONDS, Facts, Inquiry
from handrail_provenance.spans import find_span

_BLAMED = re.compile(
    r"^([0-9a-f]{40,64}) \d+ \d+ (\d+)\n(?:(?!filename ).*\n)*filename (.*)\n", re.MULTILINE
)
_MADE_HERE = re.compile(
    r"^(\w+) (?:commit|cherry-pick|revert|[^:\n]*\((?:pick|reword|edit|squash|fixup|continue)\))",
    re.MULTILINE,
)


class Ledger:
    """What the audit log, the reflogs and the tickets say, each read once."""

    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry = inquiry
        self.calls: dict[Path, list[Facts]] = {}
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

    def _calls(self, path: Path) -> list[Facts]:
        """The first entry of each call that was let through to write `path`."""
        if path not in self.calls:
            first: dict[tuple[str, str], Facts] = {}
            ran = set()
            for entry in self._ask("log", f"--path={path}", "--limit=0").get("entries", []):
                key = (entry.get("session", ""), entry.get("call") or entry["id"])
                first.setdefault(key, entry)
                if entry["event"] == "after_tool" or entry["verdict"] in ("pass", "warn"):
                    ran.add(key)
            self.calls[path] = [entry for key, entry in first.items() if key in ran]
        return self.calls[path]

    def agents(self, name: str, commit: str | None) -> list[Facts]:
        """The agents whose writes to a file went into a commit, or are not committed yet."""
        root = self.birthplaces.get(commit) if commit else self.inquiry.repo.root
        calls = self._calls(root / name) if root else []
        if not calls:
            return []
        asked = ("-n2", "--format=%at", "--follow", commit or "HEAD", "--", name)
        times = [float(time) for time in self.inquiry.git("log", *asked, ok=(0, 128)).split()]
        end, start = [*(times if commit else [inf, *times]), 0, 0][:2]
        sessions: dict[tuple[str, ...], Facts] = {}
        for call in calls:
            if start < int(datetime.fromisoformat(call["time"]).timestamp()) <= end:
                who = {key: call.get(key, "") for key in ("host", "session", "agent")}
                found = who | {"ticket": self._ticket(call), "last_write": call["time"]}
                sessions[tuple(who.values())] = found
        return list(sessions.values())

    def _ticket(self, call: Facts) -> str | None:
        """Of the session's tickets, the last that was opened before the call, else the first."""
        if call["project"] not in self.tickets:
            listed = self._ask("ticket", "list", "--all", f"--cwd={call['project']}")
            self.tickets[call["project"]] = listed.get("tickets", [])
        own = (t for t in self.tickets[call["project"]] if call.get("session") in t["sessions"])
        opened = sorted(((ticket["created"] or "")[:19], ticket["id"]) for ticket in own)
        earlier = [each for each in opened if each[0] <= call["time"][:19]] or opened[:1]
        return earlier[-1][1] if earlier else None


def _blame(inquiry: Inquiry, name: str, lines: tuple[str, ...]) -> Counter[tuple[str | None, str]]:
    """How many lines each commit gave, under the file's name of that time."""
    counts: Counter[tuple[str | None, str]] = Counter()
    if gitdata.untracked(inquiry, name) == [name]:
        counts[None, name] = (inquiry.repo.root / name).read_bytes().count(b"\n")
        return counts
    for commit, count, then in _BLAMED.findall(
        inquiry.git("blame", "--incremental", *lines, "--", name)
    ):
        counts[commit if commit.strip("0") else None, name if then[0] == '"' else then] += int(
            count
        )
    return counts


def who_wrote(
    inquiry: Inquiry,
    path: str | None,
    start_line: int | None,
    end_line: int | None,
    commit: str | None,
) -> Facts:
    if bool(path) == bool(commit):
        raise HandrailError("usage", "Name a path or a --commit, but not both.")
    ledger = Ledger(inquiry)
    if path:
        span = find_span(inquiry, path, start_line, end_line)
        lines = (f"-L{span.start},{span.end}",) if span else ()
        blamed = _blame(inquiry, span.name if span else inquiry.name(path), lines)
        parts = inquiry.cut("changes", blamed.most_common())
    else:
        facts = commit_materialize(inquiry, str(commit), include_patch=False)
        parts = [((facts["commit"], file["path"]), file["added"]) for file in facts["files"]]
    ids = [id_ for (id_, _), _ in parts if id_]
    described = gitdata.log(inquiry, "--no-walk", *ids, "--") if ids else []
    commits = {each["commit"]: gitdata.shown(inquiry, each) for each, _ in described}
    changes: list[Facts] = [
        {"commit": id_, "path": name, "lines": count, "uncommitted": not id_}
        | commits.get(id_, {})
        | {"agents": ledger.agents(name, id_)}
        for (id_, name), count in parts
    ]
    names = dict.fromkeys(
        f"{agent['host']} (ticket {agent['ticket']})" if agent["ticket"] else agent["host"]
        for change in changes
        for agent in change["agents"]
    )
    told = f"written by {', '.join(names)}" if names else "no agent's write is on record"
    return {"summary": f"{path or commit}: {told}.", "changes": changes}
