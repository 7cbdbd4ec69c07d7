"""Who changes what, and how often, counted back from HEAD's author date."""

from __future__ import annotations

from collections import Counter, defaultdict
from datetime import datetime
from typing import NamedTuple

from handrail import HandrailError
from handrail.cli import counted
from handrail_provenance import gitdata
from handrail_provenance.changes import area_of
from handrail_provenance.query import Facts, Query

DAY = 86_400
HIGH_SCORE = 70


class Touch(NamedTuple):
    """One commit's change to one file, under the file's latest name."""

    commit: str
    days_ago: float
    author: str
    email: str
    path: str
    churn: int


def _touches(query: Query, name: str, days: int, max_commits: int) -> list[Touch]:
    """The changes at or below `name` in the `days` before HEAD, newest first."""
    head = query.commit_id("HEAD")
    anchor = int(query.git("log", "-n1", "--format=%at", head, "--"))
    path = query.repo.root / name
    only = ["--"] if name == "." else ["--", name]
    if path.is_file():
        only.insert(0, "--follow")
    since = f"--max-age={max(anchor - days * DAY, 0)}"
    options = ("--no-merges", "--numstat", "-z", "-M", since, f"-n{max_commits + 1}")
    found = gitdata.log(query, *options, head, *only)
    if not found and not path.exists():
        raise HandrailError("not_found", f"{name} does not exist, and no recent commit names it.")
    touches, latest_name = [], dict[str, str]()
    for commit, stats in query.limit_rows("commits read", found, complete=False, limit=max_commits):
        if commit["commit"] in query.shallow:  # It would count as the author of every line.
            continue
        age = (anchor - datetime.fromisoformat(commit["date"]).timestamp()) / DAY
        who, renames = (commit["author"], commit["email"].lower()), {}
        for file in gitdata.numstat(stats):
            latest: str = latest_name.get(file["path"]) or file["path"]
            if file["old_path"]:
                renames[file["old_path"]] = latest
            touches.append(
                Touch(commit["commit"], age, *who, latest, file["added"] + file["deleted"])
            )
        latest_name |= renames
    return _within(touches, days)


def _within(touches: list[Touch], days: int) -> list[Touch]:
    return [touch for touch in touches if touch.days_ago <= days]


def _counts(touches: list[Touch]) -> dict[str, int]:
    return {
        "commits": len({touch.commit for touch in touches}),
        "churn": sum(touch.churn for touch in touches),
        "paths": len({touch.path for touch in touches}),
        "authors": len({touch.email for touch in touches}),
    }


def hotspots(
    query: Query,
    path: str | None,
    windows: tuple[int, ...],
    group_by: str,
    directory_depth: int,
    max_commits: int,
) -> Facts:
    name = query.name(path) if path else "."
    windows = tuple(sorted(set(windows))) or (90,)
    touches = _touches(query, name, windows[-1], max_commits)
    reports = []
    for days in windows:
        groups = defaultdict(list)
        for touch in _within(touches, days):
            key = touch.path if group_by == "file" else area_of(touch.path, directory_depth)
            groups[key].append(touch)
        rows: list[Facts] = [{"path": key, **_counts(groups[key])} for key in sorted(groups)]
        report: Facts = {"days": days, "commits": _counts(_within(touches, days))["commits"]}
        for title, measure in (("highest_churn", "churn"), ("most_active", "commits")):
            ranked = sorted(rows, key=lambda row: -row[measure])
            report[title] = query.limit_rows(f"{title} in {days} days", ranked)
        reports.append(report)
    top = "".join(f"; most churn in {row['path']}" for row in reports[-1]["highest_churn"][:1])
    commits = counted(reports[-1]["commits"], "commit")
    summary = f"{name}: {commits} in {windows[-1]} days{top}."
    return {"summary": summary, "windows": reports}


def _share(part: float, whole: float) -> float:
    return min(part / whole, 1) if whole else 0


def authority(query: Query, path: str | None, window_days: int, max_commits: int) -> Facts:
    name = query.name(path) if path else "."
    touches = _touches(query, name, window_days, max_commits)
    whole, by_author = _counts(touches), defaultdict(list)
    for touch in touches:
        by_author[touch.email].append(touch)
    weights = {"commits": 0.5, "churn": 0.3, "paths": 0.2}
    rows: list[Facts] = []
    for email, own in by_author.items():
        counts = {key: count for key, count in _counts(own).items() if key in weights}
        score = sum(weight * _share(counts[key], whole[key]) for key, weight in weights.items())
        rows.append(
            {"author": own[0].author, "email": email, "score": round(100 * score, 1)} | counts
        )
    rows.sort(key=lambda row: (-row["score"], row["email"]))
    leader = f"{rows[0]['author']} leads with {rows[0]['score']}" if rows else "no commits"
    return {
        "summary": f"{name} in {window_days} days: {leader}.",
        "formula": "100 * (0.5 commit share + 0.3 churn share + 0.2 path share)",
        "totals": whole,
        "authors": query.limit_rows("authors", rows),
    }


def stability_report(
    query: Query,
    path: str | None,
    recent_window_days: int,
    baseline_window_days: int,
    max_commits: int,
) -> Facts:
    if recent_window_days > baseline_window_days:
        raise HandrailError("usage", "The recent window is longer than the baseline window.")
    name = query.name(path) if path else "."
    touches = _touches(query, name, baseline_window_days, max_commits)
    baseline = _counts(touches)
    authors = Counter({touch.commit: touch.email for touch in touches}.values())
    changed = (entry.name for entry in query.repo.status.entries if entry.staged != "!")
    factors = {
        "baseline_commits": baseline["commits"],
        "baseline_paths": baseline["paths"],
        "recent_commits": _counts(_within(touches, recent_window_days))["commits"],
        "top_author_commits": max(authors.values(), default=0),
        "uncommitted_paths": sum(name == "." or f"{n}/".startswith(f"{name}/") for n in changed),
    }
    # Without commits in the window, ownership counts as full and any edit as 100% pending.
    ownership = 100 * _share(factors["top_author_commits"], baseline["commits"]) if touches else 100
    recent = 100 * _share(factors["recent_commits"], baseline["commits"])
    pending = 100 * _share(factors["uncommitted_paths"], baseline["paths"] or 1)
    stability = (ownership + (100 - recent) + (100 - pending)) / 3
    lacks_history = not touches and query.shallow  # Missing history does not prove stability.
    otherwise = "steady" if stability >= HIGH_SCORE and not lacks_history else "watch"
    assessment = "volatile" if max(recent, pending) >= HIGH_SCORE else otherwise
    scores = {"stability": stability, "ownership": ownership, "recent": recent, "pending": pending}
    return {
        "summary": f"{name} is {assessment}: stability {stability:.0f} of 100.",
        "assessment": assessment,
        "formula": "(ownership + (100 - recent) + (100 - pending)) / 3",
        "scores": {key: round(score, 1) for key, score in scores.items()},
        "factors": factors,
    }
