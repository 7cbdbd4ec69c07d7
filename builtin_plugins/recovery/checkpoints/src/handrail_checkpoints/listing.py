"""`handrail checkpoints` and `handrail diff`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result, counted, printable, table
from handrail_checkpoints import history, reports, stores
from handrail_checkpoints.diffs import file_changes
from handrail_checkpoints.model import CheckpointRow, Kind
from handrail_checkpoints.observing import look
from handrail_checkpoints.project import Project, opened
from handrail_checkpoints.stores import size_text
from handrail_kit.durations import moment_option
from handrail_kit.records.checkpoints import FileChange

MOST_SKIPPED_NAMED = 100
ID_LENGTH = 8
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@contextmanager
def project_of(context: Context, checkpoint: str) -> Iterator[Project]:
    """The project that has this checkpoint: the present one, or else any on this machine."""
    here = history.root_with_store(context)
    roots = [here] if here else []
    if len(checkpoint) == ID_LENGTH:
        roots += [root for _, root, _ in stores.labelled() if root != here]
    for root in roots:
        with opened(context, root) as project:
            if history.matching(project.record, checkpoint):
                look(project)
                yield project
                return
    raise history.unknown_checkpoint(checkpoint, context.root)


def described(project: Project, checkpoint: CheckpointRow) -> dict[str, Any]:
    """A checkpoint as `--json` gives it."""
    record, number = project.record, checkpoint.number
    call = history.call_after(record, checkpoint)
    alive = "born <= ?1 AND (ended IS NULL OR ended > ?1)"
    uncommitted = f"{alive} AND kind = 'file' AND NOT committed"
    sql = f"SELECT count(*), total(size) FROM versions WHERE {uncommitted}"
    files, size = record.execute(sql, number).fetchall()[0]
    rare = record.versions(f"{alive} AND (problem != '' OR kind = 'staged') LIMIT 1000", number)
    skipped = [version for version in rare if version.problem and not version.committed]
    return {
        "id": checkpoint.id,
        "time": reports.moment(call.started).isoformat(),
        "command": project.context.redact(call.command),
        "session": call.session,
        "branch": checkpoint.branch,
        "head": checkpoint.head,
        "files": files,
        "bytes": int(size),
        "staged": sorted(version.name for version in rare if version.kind == Kind.STAGED),
        "lost": history.still_lost(record, checkpoint),
        "skipped": {version.name: version.problem for version in skipped[:MOST_SKIPPED_NAMED]},
    }


def heading(checkpoint: Mapping[str, Any]) -> str:
    when = checkpoint["time"][:19].replace("T", " ")
    command = printable(checkpoint["command"] or "changes that no call made")
    return f"Checkpoint {checkpoint['id']} of {when}, before: {command}"


def reason_lines(title: str, reasons: Mapping[str, str]) -> list[str]:
    lines = [f"  {printable(name)}: {printable(reason)}" for name, reason in reasons.items()]
    return [title, *lines] if lines else []


def _diff_lines(changes: Sequence[FileChange]) -> Iterator[str]:
    for change in changes:
        note = f" ({change.withheld})" if change.withheld else ""
        yield click.style(f"{change.change} {printable(change.path)}{note}", bold=True)
        for line in change.diff.splitlines()[2:]:
            yield click.style(printable(line.expandtabs()), fg=_COLOURS.get(line[:1]))


@click.command()
@click.argument("checkpoint", metavar="[ID]", required=False)
@click.option("--now", is_flag=True, help="Compare ID with the present, not with the next one.")
@click.option("--limit", default=20, type=click.IntRange(1), help="List this many of the newest.")
@click.option("--purge", is_flag=True, help="Delete the checkpoints of all projects.")
@click.pass_obj
def checkpoints(
    invocation: Invocation, checkpoint: str | None, now: bool, limit: int, purge: bool
) -> Result:
    """List this project's checkpoints, or show the diff of what changed after checkpoint ID."""
    if purge and checkpoint:
        raise HandrailError("usage", "--purge deletes all checkpoints, so it takes no ID.")
    if purge:
        return _purge(invocation)
    if checkpoint:
        with project_of(invocation.context, checkpoint) as project:
            return _show(project, history.find(project, checkpoint), until_now=now)
    return _list(invocation.context, limit)


def _usage() -> list[dict[str, Any]]:
    sizes = [
        {"root": root, "bytes": stores.disk_usage(folder)} for folder, root, _ in stores.labelled()
    ]
    return sorted(sizes, key=lambda each: each["bytes"], reverse=True)


def _list(context: Context, limit: int) -> Result:
    root, listed, total = history.root_with_store(context), [], 0
    if root:
        with opened(context, root) as project:
            look(project)
            listed = [described(project, row) for row in history.listed(project.record, limit)]
            total = history.count(project.record)
    lines = ["No checkpoint has been taken here yet."]
    if listed:
        lines = [table([("ID", "TAKEN", "FILES", "LOST", "FOLLOWED BY"), *map(_row, listed)])]
        lines += reason_lines("Not kept in the newest:", listed[0]["skipped"])
    root, projects = root or context.root, _usage()
    used = sum(each["bytes"] for each in projects)
    if projects:
        here = sum(each["bytes"] for each in projects if each["root"] == root)
        lines.append(
            f"Disk space: {size_text(here)} here,"
            f" {size_text(used)} in {counted(len(projects), 'project')}."
            " `handrail checkpoints --purge` frees it."
        )
    data = {
        "root": root,
        "total": total,
        "checkpoints": listed,
        "bytes": used,
        "projects": projects,
    }
    return Result(data, "\n".join(lines))


def _row(checkpoint: Mapping[str, Any]) -> tuple[object, ...]:
    when, lost = checkpoint["time"][5:16].replace("T", " "), len(checkpoint["lost"]) or ""
    return checkpoint["id"], when, checkpoint["files"], lost, checkpoint["command"][:70]


def _purge(invocation: Invocation) -> Result:
    """An agent could otherwise destroy the only way back from its own mistakes."""
    invocation.require_person()
    projects = _usage()
    used = sum(each["bytes"] for each in projects)
    click.echo(table((size_text(each["bytes"]), each["root"]) for each in projects), err=True)
    if not invocation.confirm(
        "Delete all of these checkpoints? They cannot be restored afterwards."
    ):
        return Result({"freed": 0}, "Nothing was deleted.")
    stores.remove(stores.all_stores_folder())
    return Result({"freed": used}, f"Freed {size_text(used)}.")


def _show(project: Project, checkpoint: CheckpointRow, *, until_now: bool) -> Result:
    assert checkpoint.number
    shown = described(project, checkpoint)
    until = None if until_now else checkpoint.number + 1
    differences = history.between(project.record, checkpoint.number, until)
    changes = file_changes(project, differences, with_diffs=True)
    lines = [heading(shown), *(_diff_lines(changes) if changes else ["No file changed after it."])]
    files = {change.path for change in changes}
    lines += [
        f"{how} {printable(name)}" for name, how in shown["lost"].items() if name not in files
    ]
    lines += reason_lines("Not kept:", shown["skipped"])
    return Result(shown | {"changes": changes}, "\n".join(lines))


def require_store(context: Context) -> Path:
    root = history.root_with_store(context)
    if root is None:
        message = printable(f"No checkpoint has been taken in {context.root}.")
        hint = "Run this in the project in which the agent worked, or name that one with --cwd."
        raise HandrailError("nothing_to_undo", message, hint)
    return root


@click.command()
@click.option(
    "--session", metavar="ID", help="Show what this session changed. The default is the last."
)
@click.option(
    "--since",
    metavar="AGE",
    callback=moment_option,
    help="Show what changed since then, such as 8h.",
)
@click.option("--names", is_flag=True, help="List the files without their diffs.")
@click.pass_obj
def diff(
    invocation: Invocation, session: str | None, since: datetime | None, names: bool
) -> Result:
    """Show everything that a session changed, or that changed since a time, committed or not."""
    context = invocation.context
    root = history.root_with_store(context)
    if root is None and not session:
        empty: dict[str, Any] = {
            "root": context.root,
            "session": None,
            "since": since,
            "changes": [],
        }
        return Result(empty, "No checkpoint has been taken here yet.")
    with opened(context, root or require_store(context)) as project:
        look(project)
        record = project.record
        if session or (not since and record.value("SELECT 1 FROM turns LIMIT 1")):
            session = history.find_session(record, session or "last")
            differences = history.Selection(record, session, since).changes()
        else:
            start = history.checkpoint_at(record, since or datetime.fromtimestamp(0))
            differences = history.between(record, start)
        changes = file_changes(project, differences, with_diffs=not names)
    by_whom = f" by session {printable(session)}" if session else ""
    lines = [*_diff_lines(changes), f"{counted(len(changes), 'file')} changed{by_whom}."]
    data = {"root": root, "session": session, "since": since, "changes": changes}
    return Result(data, "\n".join(lines))
