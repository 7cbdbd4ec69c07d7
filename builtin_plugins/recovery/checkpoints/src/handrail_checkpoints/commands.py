"""`handrail checkpoints` and `handrail undo`."""

from __future__ import annotations

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result, printable, table
from handrail_checkpoints import restore
from handrail_checkpoints.diffs import changes_after
from handrail_checkpoints.timeline import Timeline, take
from handrail_checkpoints.vault import Checkpoint, Tree

MOST_LISTED = 40
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _described(timeline: Timeline, checkpoint: Checkpoint) -> dict[str, Any]:
    tree, lost = timeline.vault.tree(checkpoint), timeline.vault.lost(checkpoint)
    return {
        "id": checkpoint.id,
        "time": datetime.fromtimestamp(checkpoint.time).astimezone().isoformat(timespec="seconds"),
        "command": timeline.context.redact(checkpoint.command),
        "session": checkpoint.session,
        "branch": checkpoint.branch,
        "head": tree.head,
        "files": len(tree.files),
        "bytes": sum(kept.size for kept in tree.files.values()),
        "staged": sorted(tree.staged),
        "lost": {name: loss[0] for name, loss in lost.items()},
        "skipped": tree.skipped,
    }


def _heading(described: dict[str, Any]) -> str:
    when = described["time"][:19].replace("T", " ")
    return f"Checkpoint {described['id']} of {when}, before: {printable(described['command'])}"


def _skipped_lines(title: str, skipped: dict[str, str]) -> list[str]:
    lines = [f"  {printable(name)}: {printable(reason)}" for name, reason in skipped.items()]
    return [title, *lines] if lines else []


@click.command()
@click.argument("checkpoint", metavar="[ID]", required=False)
@click.option("--now", is_flag=True, help="Compare ID with the present, not with the next one.")
@click.option("--limit", default=20, type=click.IntRange(1), help="List this many of the newest.")
@click.pass_obj
def checkpoints(invocation: Invocation, checkpoint: str | None, now: bool, limit: int) -> Result:
    """List this worktree's checkpoints, or show the diff of what changed after ID."""
    timeline = Timeline(invocation.context)
    if checkpoint:
        return _show(timeline, timeline.find(checkpoint), until_now=now)
    listed = [_described(timeline, each) for each in timeline.checkpoints[::-1][:limit]]
    rows = [
        (
            each["id"],
            each["time"][5:16].replace("T", " "),
            each["files"],
            len(each["lost"]) or "",
            each["command"][:70],
        )
        for each in listed
    ]
    lines = ["No checkpoint has been taken here yet."]
    if listed:
        lines = [table([("ID", "TAKEN", "FILES", "LOST", "FOLLOWED BY"), *rows])]
        lines += _skipped_lines("Not kept in the newest:", listed[0]["skipped"])
    data = {"root": timeline.vault.root, "total": len(timeline.checkpoints), "checkpoints": listed}
    return Result(data, "\n".join(lines))


def _show(timeline: Timeline, checkpoint: Checkpoint, *, until_now: bool) -> Result:
    described = _described(timeline, checkpoint)
    changes = changes_after(timeline, checkpoint, until_now=until_now)
    lines = [_heading(described), *([] if changes else ["No file changed after it."])]
    for change in changes:
        note = f" ({change.withheld})" if change.withheld else ""
        lines.append(click.style(f"{change.change} {printable(change.path)}{note}", bold=True))
        for line in change.diff.splitlines()[2:]:
            lines.append(click.style(printable(line.expandtabs()), fg=_COLOURS.get(line[:1])))
    lines += _skipped_lines("Not kept:", described["skipped"])
    return Result(described | {"changes": changes}, "\n".join(lines))


@click.command()
@click.argument("words", metavar="[ID] [PATH]...", nargs=-1)
@click.option(
    "--path", "paths", multiple=True, metavar="PATH", help="Restore only this file or folder."
)
@click.option("--staged", is_flag=True, help="Write the versions that were staged into the files.")
@click.option("--yes", "-y", is_flag=True, help="Restore without asking.")
@click.pass_obj
def undo(
    invocation: Invocation, words: tuple[str, ...], paths: tuple[str, ...], staged: bool, yes: bool
) -> Result:
    """Preview, then restore what the last loss took, or the checkpoint ID, or only PATHs."""
    context = invocation.context
    timeline = Timeline(context)
    checkpoint = words[0] if words and not _is_path(timeline, words[0]) else None
    names = [_name(context, path) for path in (*words[bool(checkpoint) :], *paths)]
    plan = restore.choose(timeline, checkpoint, names, staged=staged)
    if not plan:
        gone = restore.never_kept(timeline.vault, timeline.checkpoints, names)
        told = "".join(f" {name} {reason}." for name, reason in list(gone.items())[:5])
        wanted = f"another version of {', '.join(names)}" if names else "a lost file"
        message = printable(f"No checkpoint of {context.root} holds {wanted}.{told}")
        hint = "`handrail checkpoints` lists them, and `handrail undo ID` restores a chosen one."
        raise HandrailError("nothing_to_undo", message, hint)
    plan.skipped |= restore.never_kept(timeline.vault, timeline.since(plan.checkpoint), names)
    described = _described(timeline, plan.checkpoint)
    lines, saved = _preview(described, plan), None
    if plan.steps and invocation.interactive and not yes:
        click.echo("\n".join(lines), err=True)
        lines = []
    skipped_before = dict(plan.skipped)
    if plan.steps and invocation.confirm("Restore these files?", yes=yes):
        saved = _apply(context, timeline, plan)
        untold = lines or plan.skipped != skipped_before
        lines = [
            *(_preview(described, plan) if untold else ()),
            f"{'Partly restored' if plan.skipped else 'Restored'}. "
            f"`handrail undo {saved}` takes this back.",
        ]
    elif plan.steps:
        lines.append("Nothing was changed. Add --yes to restore.")
    elif plan.skipped:
        lines.append("No file can be restored.")
    else:
        lines.append("The files are already as they were then.")
    data = {
        "checkpoint": described,
        "applied": bool(saved),
        "files": plan.steps,
        "skipped": plan.skipped,
        "undo_checkpoint": saved,
    }
    return Result(data, "\n".join(lines), failed=bool((yes or saved) and plan.skipped))


def _preview(described: dict[str, Any], plan: restore.Plan) -> list[str]:
    lines = [_heading(described)]
    for step in sorted(plan.steps, key=lambda step: not step.replaces_later_edits)[:MOST_LISTED]:
        note = " (replaces later edits)" if step.replaces_later_edits else ""
        lines.append(f"  {step.action:9} {printable(step.path)}{note}")
    if len(plan.steps) > MOST_LISTED:
        lines.append(f"  and {len(plan.steps) - MOST_LISTED} more")
    return lines + _skipped_lines("Not restored:", plan.skipped)


def _apply(context: Context, timeline: Timeline, plan: restore.Plan) -> str:
    """Keep the present first, and leave alone whatever could not be kept."""
    names = [step.path for step in plan.steps]

    def keep(command: str, *, is_undo: bool) -> tuple[str, Tree]:
        fresh = context.derive(dry_run=False)
        return take(fresh, context.root, command, names, needs_tree=True, is_undo=is_undo)

    try:
        saved, tree = keep("handrail undo", is_undo=True)
    except OSError as error:
        raise HandrailError(
            "checkpoint_failed",
            f"Nothing was restored, since the present state could not be kept first: {error}.",
            "Free some space, or make Handrail's state folder writable.",
        ) from error
    safe = restore.versions(timeline, tree, names)
    for name in names:
        present = restore.on_disk(context.root / name)
        if os.path.lexists(context.root / name) and not (
            present and name in safe and safe[name].content == present.content
        ):
            plan.skipped[name] = "the file that is there now could not be kept; move it away first"
    plan.steps = [step for step in plan.steps if step.path not in plan.skipped]
    restore.carry_out(plan, timeline.vault)
    with suppress(OSError):  # This tells what the undo wrote from what is edited after it.
        keep("", is_undo=False)
    return saved


def _is_path(timeline: Timeline, word: str) -> bool:
    """Whether an argument names a file or folder that is there or was lost, and not an id."""
    if not word.isalnum() or os.path.lexists(timeline.context.cwd / word):
        return True
    lost = (name for each in timeline.checkpoints for name in timeline.vault.lost(each))
    return any(word in name.split("/") for name in lost)


def _name(context: Context, spelled: str) -> str:
    parent, name = os.path.split(os.path.normpath(context.cwd / spelled))
    path = Path(os.path.realpath(parent), name)
    if not path.is_relative_to(context.root):
        raise HandrailError(
            "usage", f"{spelled} is outside {context.root}.", "Run it in that worktree."
        )
    return path.relative_to(context.root).as_posix()
