"""`handrail undo`."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result, printable
from handrail_checkpoints import history, listing, restoring
from handrail_checkpoints.observing import look
from handrail_checkpoints.planning import Plan, Planner
from handrail_checkpoints.project import Project, opened
from handrail_kit.durations import moment_option

MOST_LISTED = 40


@dataclass
class Request:
    """What the user asked to have restored."""

    checkpoint: str | None
    paths: list[str]
    session: str | None
    since: datetime | None
    only_lost: bool
    staged: bool


@click.command()
@click.argument("words", metavar="[ID] [PATH]...", nargs=-1)
@click.option(
    "--path", "paths", multiple=True, metavar="PATH", help="Restore only this file or folder."
)
@click.option(
    "--lost", is_flag=True, help="Restore only what was lost after ID, not ordinary edits."
)
@click.option(
    "--session", metavar="ID", help="Take back all that a session did. `last` is the latest."
)
@click.option(
    "--since",
    metavar="AGE",
    callback=moment_option,
    help="Take back all that agents did since then, such as 8h.",
)
@click.option(
    "--branch", is_flag=True, help="With --session or --since, also move the branch back."
)
@click.option("--staged", is_flag=True, help="Write the versions that were staged into the files.")
@click.option("--yes", "-y", is_flag=True, help="Restore without asking.")
@click.pass_obj
def undo(invocation: Invocation, /, words: tuple[str, ...], yes: bool, **options: Any) -> Result:
    """Preview, then restore what the last loss took, or what changed after checkpoint ID."""
    context = invocation.context
    checkpoint = words[0] if words and _is_id(context, words[0]) else None
    paths = [*(words[1:] if checkpoint else words), *options["paths"]]
    session, since = options["session"], options["since"]
    request = Request(checkpoint, paths, session, since, options["lost"], options["staged"])
    if (session or since) and (checkpoint or request.staged or request.only_lost):
        message = "--session and --since do not go with an ID, --lost or --staged."
        raise HandrailError("usage", message, "Leave out one or the other.")
    if checkpoint:
        store = listing.project_of(context, checkpoint)
    else:
        store = opened(context, listing.require_store(context))
    with store as project:
        if not checkpoint:
            look(project)
        plan = _choose(project, request)
        return _confirm_and_restore(invocation, project, plan, yes=yes, branch=options["branch"])


def _is_id(context: Context, word: str) -> bool:
    """Whether the first argument is a checkpoint's id, and not a file that is there or was."""
    if not re.fullmatch(r"[0-9a-z]+", word) or os.path.lexists(context.cwd / word):
        return False
    root = history.root_with_store(context)
    if root is None:
        return True
    with opened(context, root) as project:
        name = os.fsencode(_name(project, word))
        inside = "name = ? OR (name > ? AND name < ?) LIMIT 1"
        return not project.record.versions(inside, name, name + b"/", name + b"0")


def _name(project: Project, spelled: str) -> str:
    """The last part is not resolved, since it may be a link that is to be restored."""
    context = project.context
    path = context.resolve("~") / spelled[2:] if spelled.startswith("~/") else context.cwd / spelled
    parent, base = os.path.split(os.path.normpath(path))
    return project.name(Path(os.path.realpath(parent), base))


def _choose(project: Project, request: Request) -> Plan:
    names = [_name(project, path) for path in request.paths]
    planner = Planner(project, names)
    checkpoint = history.find(project, request.checkpoint) if request.checkpoint else None
    if request.session or request.since:
        session = request.session and history.find_session(project.record, request.session)
        return planner.take_back(history.Selection(project.record, session, request.since))
    if request.staged:
        plan = planner.staged(checkpoint)
    elif checkpoint and request.only_lost:
        plan = planner.lost_after(checkpoint)
    elif checkpoint and names:
        _require_known(project, checkpoint.number or 0, names)
        plan = planner.as_at(checkpoint)
    elif checkpoint:
        plan = planner.changes_after(checkpoint)
    else:
        plan = planner.last_loss() or planner.last_change()
    if plan is None:
        wanted = f"another version of {', '.join(request.paths)}" if names else "a lost file"
        message = printable(f"No checkpoint of {project.root} holds {wanted}.")
        hint = "`handrail checkpoints` lists them, and `handrail undo ID` restores a chosen one."
        raise HandrailError("nothing_to_undo", message, hint)
    return plan


def _require_known(project: Project, number: int, names: list[str]) -> None:
    for name in names:
        if not project.record.at_checkpoint(number, name):
            message = printable(f"That checkpoint does not hold {name}.")
            hint = "`handrail undo PATH` finds the last version that was kept."
            raise HandrailError("nothing_to_undo", message, hint)


def _confirm_and_restore(
    invocation: Invocation, project: Project, plan: Plan, *, yes: bool, branch: bool
) -> Result:
    described = listing.described(project, plan.checkpoint) if plan.checkpoint else None
    if branch:
        _include_branch(plan)
    has_work = bool(plan.steps or plan.folders or (plan.branch and invocation.interactive))
    is_asked = has_work and invocation.interactive and not yes
    if is_asked:
        click.echo("\n".join(_preview(described, plan)), err=True)
    saved, told = None, dict(plan.skipped)
    if has_work and invocation.confirm("Restore these files?", yes=yes):
        if is_asked and plan.branch and invocation.confirm(f"Move {plan.branch.path} back too?"):
            _include_branch(plan)
        saved = restoring.carry_out(project, plan)
    lines = [] if is_asked and plan.skipped == told else _preview(described, plan)
    lines.append(_outcome(plan, saved, has_work=has_work))
    if plan.branch and not is_asked:
        commit = plan.branch.version.content[:8]
        lines.append(
            f"The new commits are unpushed. Add --branch to move {plan.branch.path} to {commit}."
        )
    is_preview = has_work and not saved
    failed = bool(plan.skipped) and not is_preview
    return Result(_as_data(described, plan, saved), "\n".join(lines), failed=failed)


def _as_data(described: dict[str, Any] | None, plan: Plan, saved: str | None) -> dict[str, Any]:
    return {
        "checkpoint": described,
        "applied": bool(saved),
        "files": plan.steps,
        "skipped": plan.skipped,
        "spared": plan.spared,
        "branch": plan.branch and {"name": plan.branch.path, "commit": plan.branch.version.content},
        "undo_checkpoint": saved,
    }


def _include_branch(plan: Plan) -> None:
    if plan.branch:
        plan.steps.append(plan.branch)
        plan.branch = None


def _outcome(plan: Plan, saved: str | None, *, has_work: bool) -> str:
    if plan.skipped and not plan.steps:
        return "Nothing could be restored."
    if saved:
        extent = "Partly restored" if plan.skipped else "Restored"
        return f"{extent}. `handrail undo {saved}` takes this back."
    if has_work:
        return "Nothing was changed. Add --yes to restore."
    return "No file needs to be restored."


def _preview(described: dict[str, Any] | None, plan: Plan) -> list[str]:
    lines = [listing.heading(described)] if described else []
    steps = plan.steps or plan.folders
    for step in sorted(steps, key=lambda step: not step.replaces_later_edits)[:MOST_LISTED]:
        note = " (replaces later edits)" if step.replaces_later_edits else ""
        lines.append(f"  {step.action:9} {printable(step.path)}{note}")
    if len(steps) > MOST_LISTED:
        lines.append(f"  and {len(steps) - MOST_LISTED} more; --json lists them all")
    lines += listing.reason_lines("Left as it is:", plan.spared)
    return lines + listing.reason_lines("Not restored:", plan.skipped)
