"""`handrail closeout`."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from handrail import Event, EventKind, HandrailError
from handrail.cli import DefaultGroup, Invocation, Result, options, plain, printable
from handrail.git import Repository
from handrail_closeout import worktrees
from handrail_closeout.plan import Plan, Planner, Request, Step
from handrail_closeout.programs import run
from handrail_kit.locations import require_repo
from handrail_kit.services.verifier import Verifier


@click.group(cls=DefaultGroup)
def closeout() -> None:
    """Merge a branch and clean up after it. Without `apply`, it only previews."""


_methods = click.Choice(["squash", "merge", "rebase"])
_branch_options = options(
    click.argument("branch", required=False),
    click.option("--local", is_flag=True, help="Merge locally, without a pull request."),
    click.option("--base", help="The branch to merge into. By default it is detected."),
    click.option("--method", type=_methods, default="merge", help="GitHub's merge method."),
)


def _planner_for(invocation: Invocation, branch: str | None, **how: Any) -> Callable[[], Plan]:
    """A function that plans the closeout from the current state, each time it is called."""
    repo = require_repo(invocation.context)
    if not (branch := branch or repo.text("branch", "--show-current")):
        raise HandrailError("unknown_branch", "HEAD is detached.", "Name the branch to close out.")
    home = Repository(worktrees.listed(repo)[0].path, repo.common_dir)
    request = Request(branch, **how)
    return lambda: Planner(invocation, home, request).make()


def _plan_result(plan: Plan, closing: str = "", **more: Any) -> Result:
    lines = [f"Closeout of {plan.branch}{' (already merged)' if plan.merged else ''}:"]
    lines += [f"  {number}. {step.description}" for number, step in enumerate(plan.steps, 1)]
    lines += [f"Not yet: {obstacle}" for obstacle in plan.obstacles] or [closing]
    data = plain(plan) | {"id": plan.id, **more}
    return Result(data, "\n".join(map(printable, filter(None, lines))), bool(plan.obstacles))


@closeout.command()
@_branch_options
@click.pass_obj
def preview(invocation: Invocation, /, **request: Any) -> Result:
    """Show what closing out BRANCH would do, and what stands in its way. Nothing is changed."""
    plan = _planner_for(invocation, **request)()
    command = _apply_command(plan, request) + f" --plan {plan.id}"
    return _plan_result(plan, f"A person can do this with: {command}", command=command)


def _apply_command(plan: Plan, request: dict[str, Any]) -> str:
    words = ["handrail", "closeout", "apply", plan.branch]
    if request["local"]:
        words.append("--local")
    if request["base"]:
        words.append(f"--base={request['base']}")
    if request["method"] != "merge":
        words.append(f"--method={request['method']}")
    return shlex.join(words)


@closeout.command()
@click.option("--plan", "plan_id", help="Refuse if the plan differs from this previewed one.")
@_branch_options
@click.pass_obj
def apply(invocation: Invocation, /, plan_id: str | None, **request: Any) -> Result:
    """Merge BRANCH, then remove exactly what the preview lists. Run it again to resume."""
    invocation.require_person()
    replan = _planner_for(invocation, **request)
    plan = replan()
    if plan.obstacles:
        return _plan_result(plan, done=[])
    if plan_id not in (None, plan.id):
        hint = "Preview it again: `handrail closeout preview`."
        raise HandrailError("plan_stale", "Things have changed since that preview.", hint)
    click.echo(_plan_result(plan).text, err=True)
    if not invocation.confirm("Do this?"):
        return Result({"done": []}, "Nothing was changed.", failed=True)
    done: list[str] = []
    try:
        for step in plan.steps:
            if _is_still_due(step, plan, replan()):
                _perform(invocation, step, plan)
                done.append(step.description)
    except HandrailError as error:
        so_far = "; ".join(done) or "nothing"
        hint = f"Done so far: {so_far}. To resume: {_apply_command(plan, request)}"
        raise HandrailError(error.code, error.message, hint) from error
    lines = [f"Done: {description}" for description in done]
    if not invocation.cwd.exists():
        lines.append(f"This folder is gone: cd {plan.steps[-1].cwd}")
    return Result({"done": done}, "\n".join(map(printable, lines)))


def _is_still_due(step: Step, agreed: Plan, now: Plan) -> bool:
    """Whether a fresh plan still has this step. Raises an error if it is not safe to go on."""
    if now.obstacles or now.head != agreed.head:
        problem = now.obstacles[0] if now.obstacles else f"{now.branch} has moved."
        raise HandrailError("plan_stale", f"Stopped because things have changed. {problem}")
    if step.kind not in ("verify", "merge") and not now.merged:
        raise HandrailError("not_merged", "It is not merged yet; it may wait in a merge queue.")
    same_kind = [each for each in now.steps if (each.kind, each.argv) == (step.kind, step.argv)]
    if step.kind in ("switch", "worktree", "branch") and now.steps[0] not in same_kind:
        raise HandrailError(
            "plan_stale", f"Stopped because this was not previewed: {now.steps[0].description}."
        )
    if step.kind == "worktree" and not set(now.ignored) <= set(agreed.ignored):
        raise HandrailError("plan_stale", "Stopped because the worktree has new ignored files.")
    return bool(same_kind)


def _perform(invocation: Invocation, step: Step, plan: Plan) -> None:
    context = invocation.context
    if step.kind == "verify":
        in_worktree = context.derive(Event(kind=EventKind.OTHER, cwd=step.cwd), dry_run=False)
        if not in_worktree.require(Verifier).verify(offline=invocation.offline).passed:
            raise HandrailError("checks_failed", f"`handrail verify` does not pass in {step.cwd}.")
        return
    run(context, step.cwd, *step.argv)
    if step.kind == "branch":
        with suppress(HandrailError):  # Most branches have no settings.
            run(context, step.cwd, "git", "config", "--remove-section", f"branch.{plan.branch}")
