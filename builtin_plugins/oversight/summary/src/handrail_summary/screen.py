"""Lays a summary out so that it fits on one screen, however much happened."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from datetime import date, datetime

import click

from handrail import Context
from handrail.cli import counted, printable
from handrail_kit.records.approvals import WaitingStop
from handrail_kit.records.summaries import CallLoss, ChangedFile, GitAction, LastTest, Summary

MOST_LOSSES = 2
MOST_WAITING = 2
MOST_COMMITS = 2
LABEL_WIDTH = 10
TEXT_WIDTH = 70


def render(summary: Summary, context: Context) -> str:
    """The result has at most 24 lines of 80 columns, apart from long undo commands and problems."""
    test = summary.last_test
    sections = [
        ("Lost", _losses(summary.losses, context), "Nothing was lost.", "red"),
        ("Waiting", _waiting(summary.waiting), "No stop waits for you.", "yellow"),
        ("Git", _git(summary.git), "No commits and no pushes.", None),
        ("Changed", _changed(summary.changed), "No files.", None),
        ("Outside", _outside(summary.outside), "No known writes outside the project.", "yellow"),
        ("Secrets", _exposures(summary), "None was seen to reach the model.", "red"),
        ("Tests", _test(test), "No test run was seen.", "green" if test and test.passed else "red"),
    ]
    lines = [click.style(line, bold=True) for line in _heading(summary)]
    for label, rows, if_empty, colour in sections:
        if label == "Lost" and not rows and summary.not_checked:
            if_empty = "No loss is known, but see below."
        first, *rest = map(printable, rows or [if_empty])
        styled = click.style(label.ljust(LABEL_WIDTH), fg=colour if rows else None, bold=True)
        lines += [styled + first, *(" " * LABEL_WIDTH + row for row in rest)]
    return "\n".join([*lines, *map(printable, summary.not_checked)])


def _heading(summary: Summary) -> list[str]:
    sessions = summary.sessions
    ids = [session.id[:8] for session in sessions]
    if len(sessions) == 1:
        who = f"session {sessions[0].id[:13]} of {sessions[0].host or 'an agent'}"
    else:
        who = f"{len(sessions)} sessions ({_listed(ids, 40)})"
    start = min(session.started for session in sessions)
    end = max(session.last_active for session in sessions)
    calls, stops = sum(s.calls for s in sessions), sum(s.stops for s in sessions)
    return [
        _cut(f"{summary.project.name}: {who}", LABEL_WIDTH + TEXT_WIDTH),
        f"{_clock(start)} to {_clock(end)}, {counted(calls, 'tool call')}, {stops} stopped",
    ]


def _losses(losses: list[CallLoss], context: Context) -> list[str]:
    open_losses = [loss for loss in losses if loss.is_open]
    rows = []
    for loss in open_losses[:MOST_LOSSES]:
        count = counted(len(loss.restorable) + len(loss.gone), "file")
        rows.append(f"{count} at {_clock(loss.time)}, by `{_cut(loss.command, 36)}`")
        if loss.restorable:
            rows += [
                f"  {_listed(loss.restorable, TEXT_WIDTH - 2)}",
                f"  {loss.undo_from(context.root)}",
            ]
        if loss.gone:
            rows.append(f"  Gone for good: {_listed(loss.gone, TEXT_WIDTH - 17)}")
    if rest := open_losses[MOST_LOSSES:]:
        count = counted(sum(len(loss.restorable) + len(loss.gone) for loss in rest), "more file")
        rows.append(f"{count}: see `handrail dashboard`, or add --json.")
    elif restored := sum(len(loss.restored) for loss in losses):
        rows.append(f"{counted(restored, 'lost file')} restored already.")
    return rows


def _waiting(waiting: list[WaitingStop]) -> list[str]:
    most_tried = sorted(waiting, key=lambda stop: -stop.attempts)
    rows = []
    for stop in most_tried[:MOST_WAITING]:
        times = f" ({stop.attempts} tries)" if stop.attempts > 1 else ""
        rows.append(f"handrail approve {stop.id}  # {_cut(stop.call, 41 - len(times))}{times}")
    if (more := len(waiting) - MOST_WAITING) > 0:
        rows.append(f"{more} more, which `handrail approve` lists.")
    return rows


def _git(actions: list[GitAction]) -> list[str]:
    if not actions:
        return []
    commits = [action for action in actions if action.kind == "commit"]
    branches = dict.fromkeys(action.description for action in actions if action.kind == "push")
    pushes = f"pushed to {_listed(branches, 44)}" if branches else "no pushes"
    newest = (f"  {each.commit} {_cut(each.description, 56)}" for each in commits[:MOST_COMMITS])
    return [f"{counted(len(commits), 'commit')}, {pushes}", *newest]


def _changed(files: list[ChangedFile]) -> list[str]:
    if not files:
        return []
    kinds = Counter(file.change for file in files)
    counts = ", ".join(f"{count} {change}" for change, count in kinds.most_common())
    names = _listed([file.name for file in files], TEXT_WIDTH - 2)
    return [f"{counted(len(files), 'file')}: {counts}", f"  {names}"]


def _outside(files: list[ChangedFile]) -> list[str]:
    return [_listed([f"{f.name} ({f.change})" for f in files], TEXT_WIDTH)] if files else []


def _exposures(summary: Summary) -> list[str]:
    if not summary.exposures:
        return []
    calls = dict.fromkeys(f"`{_cut(each.call, 25)}`" for each in summary.exposures)
    return [f"Revoke what the model saw in {_listed(calls, 41)}"]


def _test(test: LastTest | None) -> list[str]:
    if test is None:
        return []
    outcome = ", ".join(f"{count} {word}" for word, count in test.counts.items() if count)
    outcome = outcome or ("Passed" if test.passed else "Failed")
    if not test.passed and test.counts and not test.counts["failed"]:
        outcome += ", but the run failed"
    stale = f", {counted(test.edits_since, 'edit')} ago" if test.edits_since else ""
    result = f"{outcome} at {_clock(test.time)}{stale}"
    return [f"{result}: {_cut(test.command, max(TEXT_WIDTH - len(result) - 2, 10))}"]


def _clock(time: datetime) -> str:
    local = time.astimezone()
    return f"{local:%H:%M}" if local.date() == date.today() else f"{local:%b %d %H:%M}"


def _cut(text: str, width: int) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else f"{line[: width - 3]}..."


def _listed(names: Collection[str], width: int) -> str:
    """As many names as fit in the width, and the number of the others."""
    if len(whole := printable(", ".join(names))) <= width:
        return whole
    first, *others = names
    room = width - (len(f" and {len(others)} more") if others else 0)
    shown = [_cut(first, room)]
    for name in map(printable, others):
        if len(", ".join([*shown, name])) > room:
            break
        shown.append(name)
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")
