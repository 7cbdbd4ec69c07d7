"""`handrail closeout`."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from handrail import HandrailError
from handrail.cli import DefaultGroup, Invocation, Result, options, plain, printable
from handrail.git import Repository
from handrail_closeout import worktrees
from handrail_closeout.plan import Plan, Planner, Request, Step
from handrail_closeout.programs import run
from handrail_kit.locations import require_repo


@click.group(cls=DefaultGroup)
def closeout() -> None:
    """Merge a branch and clean up after it. Without `apply`, it only previews."""


_methods = click.Choice(["squash", "merge", "rebase"])
_about_a_branch = options(
    click.argument("branch", required=False),
    click.option("--local", is_flag=True, help="Merge here, not through a pull request."),
    click.option("--base", help="The branch that it goes into. By default it is detected."),
    click.option("--method", type=_methods, default="merge", help="How GitHub merges."),
)


def _planning(invocation: Invocation, branch: str | None, **how: Any) -> Callable[[], Plan]:
    repo = require_repo(invocation.context)
    if not (branch := branch or repo.text("branch", "--show-current")):
        raise HandrailError("unknown_branch", "HEAD is detached.", "Name the branch to close out.")
    home = Repository(worktrees.listed(repo)[0].path, repo.common_dir)
    request = Request(branch, **how)
    return lambda: Planner(invocation, home, request).make()


def _shown(plan: Plan, closing: str = "", **more: Any) -> Result:
    lines = [f"Closeout of {plan.branch}{' (already merged)' if plan.merged else ''}:"]
    lines += [f"  {number}. {step.description}" for number, step in enumerate(plan.steps, 1)]
    lines += [f"Not yet: {obstacle}" for obstacle in plan.obstacles] or [closing]
    data = plain(plan) | {"id": plan.id, **more}
    return Result(data, "\n".join(map(printable, filter(None, lines))), bool(plan.obstacles))


@closeout.command()
@_about_a_branch
@click.pass_obj
def preview(invocation: Invocation, /, **request: Any) -> Result:
    """Show what closing out BRANCH would do, and what stands in its way. Nothing is changed."""
    plan = _planning(invocation, **request)()
    command = _apply_line(plan, request) + f" --plan {plan.id}"
    return _shown(plan, f"A person can do this with: {command}", command=command)


def _apply_line(plan: Plan, request: dict[str, Any]) -> str:
    flags = ["--local"] * request["local"] + [f"--base={request['base']}"] * bool(request["base"])
    flags += [f"--method={request['method']}"] * (request["method"] != "merge")
    return shlex.join(["handrail", "closeout", "apply", plan.branch, *flags])


@closeout.command()
@click.option("--plan", "plan_id", help="Refuse unless this previewed plan still holds.")
@_about_a_branch
@click.pass_obj
def apply(invocation: Invocation, /, plan_id: str | None, **request: Any) -> Result:
    """Merge BRANCH, then remove exactly what the preview lists. Run it again to resume."""
    invocation.require_person()
    replan = _planning(invocation, **request)
    plan = replan()
    if plan.obstacles:
        return _shown(plan, done=[])
    if plan_id not in (None, plan.id):
        hint = "Preview it again: `handrail closeout preview`."
        raise HandrailError("plan_stale", "Things have changed since that preview.", hint)
    click.echo(_shown(plan).text, err=True)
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
        hint = f"Done so far: {so_far}. To resume: {_apply_line(plan, request)}"
        raise HandrailError(error.code, error.message, hint) from error
    lines = [f"Done: {description}" for description in done]
    lines += [] if invocation.cwd.exists() else [f"This folder is gone: cd {plan.steps[-1].cwd}"]
    return Result({"done": done}, "\n".join(map(printable, lines)))


def _is_still_due(step: Step, agreed: Plan, now: Plan) -> bool:
    """Each step is taken only if a fresh look finds the same, and a removal only once merged."""
    if now.obstacles or now.head != agreed.head:
        problem = now.obstacles[0] if now.obstacles else f"{now.branch} has moved."
        raise HandrailError("plan_stale", f"Stopped, as things have changed. {problem}")
    if step.kind not in ("verify", "merge") and not now.merged:
        raise HandrailError("not_merged", "It is not merged yet; it may wait in a merge queue.")
    same_kind = [each for each in now.steps if (each.kind, each.argv) == (step.kind, step.argv)]
    if step.kind in ("switch", "worktree", "branch") and now.steps[0] not in same_kind:
        raise HandrailError(
            "plan_stale", f"Stopped, as this was not previewed: {now.steps[0].description}."
        )
    if step.kind == "worktree" and not set(now.ignored) <= set(agreed.ignored):
        raise HandrailError("plan_stale", "Stopped, as the worktree has new ignored files.")
    return bool(same_kind)


def _perform(invocation: Invocation, step: Step, plan: Plan) -> None:
    context = invocation.context
    if step.kind == "verify":
        offline = ["--offline"] * invocation.offline
        if not context.call("verify", "--no-write", f"--cwd={step.cwd}", *offline)["passed"]:
            raise HandrailError("checks_failed", f"`handrail verify` does not pass in {step.cwd}.")
        return
    run(context, step.cwd, *step.argv)
    if step.kind == "branch":
        with suppress(HandrailError):  # Most branches have no settings.
            run(context, step.cwd, "git", "config", "--remove-section", f"branch.{plan.branch}")
