"""`handrail statusline`."""

from __future__ import annotations

import json
import select
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from handrail import Context, Event, EventKind, Registry
from handrail.cli import Invocation, Result, printable
from handrail_kit.locations import project_roots
from handrail_kit.services.approvals import Approvals
from handrail_kit.services.policy_report import PolicyReport

WAIT_SECONDS = 0.05


@click.command()
@click.pass_obj
def statusline(invocation: Invocation) -> Result:
    """Print the level and whatever needs attention, in one line.

    If standard input holds a JSON object with `cwd`, as hosts send, the line is for that folder.
    """
    folder = _folder_from_stdin() or invocation.cwd
    context = invocation.context.derive(Event(kind=EventKind.OTHER, cwd=folder))
    notes = list(_notes(context))
    line = " · ".join([f"Handrail {context.level}", *notes])
    return Result({"level": context.level, "notes": notes, "line": line}, printable(line))


def _folder_from_stdin() -> Path | None:
    with suppress(OSError):  # An open pipe that stays silent must not hold up the line.
        if (
            not sys.stdin
            or sys.stdin.isatty()
            or not select.select([sys.stdin], [], [], WAIT_SECONDS)[0]
        ):
            return None
    with suppress(ValueError, LookupError, TypeError, OSError, RecursionError):
        folder = Path(json.loads(sys.stdin.buffer.read())["cwd"])
        return folder if folder.is_dir() else None
    return None


def _notes(context: Context) -> Iterator[str]:
    checks = Registry(context).health("status")
    failed = [check.name for check in checks if check.status == "fail"]
    if "hosts" in failed:
        yield "not installed"
    if broken := [name for name in dict.fromkeys(failed) if name != "hosts"]:
        yield f"broken: {', '.join(broken)}"
    if approvals := context.service(Approvals):
        if waiting := approvals.waiting(project_roots(context)):
            yield f"{len(waiting)} waiting (handrail approve)"
        if until := approvals.paused_until():
            yield f"paused until {until.astimezone():%H:%M}"
    if policy := context.service(PolicyReport):
        yield from _policy_notes(policy)


def _policy_notes(policy: PolicyReport) -> Iterator[str]:
    if until := policy.trial_end():
        yield f"trial through {until}"
    loosenings = [each for each in policy.loosenings() if each.grantable]
    for title, granted in (("loosened", True), ("awaiting trust", False)):
        if keys := dict.fromkeys(each.key for each in loosenings if each.granted is granted):
            yield f"{title}: {', '.join(keys)}"
