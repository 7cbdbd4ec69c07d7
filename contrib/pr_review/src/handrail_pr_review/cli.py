"""`handrail pr-review`."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

import click
from pydantic import ValidationError

from handrail import Context, HandrailError, as_utf8, read_text
from handrail.cli import Invocation, Result, options, printable
from handrail.state import write_atomic
from handrail_kit.git import base_branches, diff_text, merge_base
from handrail_kit.locations import require_repo
from handrail_pr_review import jobs, workflow
from handrail_pr_review.evidence import files_in
from handrail_pr_review.github import GitHubRepository
from handrail_pr_review.jobs import Prerequisites
from handrail_pr_review.model import KEY_VARIABLES, Model, key_for, review
from handrail_pr_review.receipt import Receipt

_number = click.argument("number", type=click.IntRange(1))
_check_options = options(
    click.option("--check", multiple=True, help="A check that must pass first."),
    click.option("--no-checks", is_flag=True, help="Wait for no check."),
)
_model_options = options(
    click.option(
        "--provider",
        type=click.Choice(list(KEY_VARIABLES)),
        default="openai",
        help="The API to use.",
    ),
    click.option("--model", required=True, help="The model's name."),
    click.option("--base-url", help="Another endpoint that speaks the provider's API."),
    click.option(
        "--max-bytes",
        type=click.IntRange(1),
        default=200_000,
        help="Maximum size of the diff, in bytes.",
    ),
)


def _text(receipt: Receipt) -> str:
    lines = [receipt.headline]
    for title, items in receipt.sections().items():
        lines += [f"{title}:", *(f"  - {printable(item)}" for item in items)]
    return "\n".join(lines)


@click.group("pr-review")
def pr_review() -> None:
    """Have a model review pull requests. It advises; it never approves or sets a check."""


@pr_review.command()
@click.option("--source", required=True, help="Where jobs get Handrail: git+https://…@COMMIT.")
@click.option("--force", is_flag=True, help="Replace a workflow that differs.")
@_check_options
@_model_options
@click.pass_obj
def init(
    invocation: Invocation,
    /,
    source: str,
    force: bool,
    check: tuple[str, ...],
    no_checks: bool,
    **model: Any,
) -> Result:
    """Turn the reviewer on, by writing its GitHub workflows."""
    context = invocation.context
    files = workflow.render(source, Prerequisites(check, no_checks), Model(**model))
    paths = {name: context.resolve(context.root / name) for name in files}
    for name, path in paths.items():
        if not path.is_relative_to(context.root):
            raise HandrailError("bad_path", f"{name} leads out of the project.")
        differs = path.exists() and (read_text(path) or "").splitlines() != files[name].splitlines()
        if differs and not force:
            raise HandrailError("exists", f"{name} exists and differs.", "--force replaces it.")
    for name, path in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, files[name])
    secret = f"the secret {workflow.SECRET} to the GitHub environment {workflow.ENVIRONMENT}"
    data = {"path": paths[workflow.FILE], "trigger_path": paths[workflow.TRIGGER_FILE]}
    return Result(data, f"Wrote {' and '.join(files)}. Add {secret}, then commit both files.")


def _local_diff(context: Context, base: str | None) -> tuple[bytes, list[str]]:
    repo = require_repo(context)
    base = base or next(iter(base_branches(repo)), "HEAD")
    if not (start := merge_base(repo, base)):
        message = f"'{base}' is not a commit that shares history with HEAD."
        raise HandrailError("unknown_revision", message, "Name another with --base.")
    diff = os.fsencode(diff_text(repo, start, context_lines=8, timeout=None))
    new = (entry.name for entry in repo.status.entries if entry.staged == "?")
    return diff, [f"{name}: not tracked by git" for name in new]


@pr_review.command()
@click.option("--base", help="Where the diff starts. By default, the branch's base.")
@click.option("--diff", help="Review this patch, in git's format, instead. `-` is standard input.")
@_model_options
@click.pass_obj
def local(invocation: Invocation, /, base: str | None, diff: str | None, **model: Any) -> Result:
    """Review the work on this branch, and print the advice. Exits with 1 if it needs a human."""
    invocation.require_network()
    context = invocation.context
    chosen = Model(**model)
    key_for(context, chosen)  # A missing key is an error here, not a failed review.
    if diff:
        data = sys.stdin.buffer.read() if diff == "-" else (context.cwd / diff).read_bytes()
        data, gaps = as_utf8(data) or data, list[str]()
    else:
        data, gaps = _local_diff(context, base)
    if not (files := files_in(data.decode(errors="replace").replace("\r\n", "\n"))):
        why = f"{diff} is not a patch in git's format." if diff else "No tracked file has changed."
        hint = "`git add` new files, or choose the change with --base or --diff."
        raise HandrailError("nothing_to_review", why, hint)
    receipt = review(context, chosen, files, gaps, may_retry=False)
    return Result(receipt, _text(receipt), failed=receipt.route != "looks_ready")


@pr_review.command()
@_check_options
@click.pass_obj
def sweep(invocation: Invocation, check: tuple[str, ...], no_checks: bool) -> Result:
    """For the workflow: list the pull requests whose comment is outdated."""
    due = jobs.sweep(GitHubRepository(invocation), Prerequisites(check, no_checks))
    return Result({"pulls": due}, json.dumps(due))


@pr_review.command()
@_number
@click.option("--out", required=True, help="Where to write the receipt.")
@_check_options
@_model_options
@click.pass_obj
def inspect(
    invocation: Invocation,
    /,
    number: int,
    out: str,
    check: tuple[str, ...],
    no_checks: bool,
    **model: Any,
) -> Result:
    """For the workflow: review a pull request into a receipt. Nothing is written to GitHub."""
    context, needs = invocation.context, Prerequisites(check, no_checks)
    receipt = jobs.inspect(context, GitHubRepository(invocation), number, needs, Model(**model))
    write_atomic(context.resolve(out), receipt.model_dump_json())
    # Only the headline is printed, because Actions obeys commands that it finds in the output.
    return Result(receipt, receipt.headline)


@pr_review.command()
@_number
@click.option("--receipt", help="What `inspect` wrote. Without it, an old verdict is taken down.")
@click.pass_obj
def publish(invocation: Invocation, number: int, receipt: str | None) -> Result:
    """For the workflow: bring the pull request's one comment up to date. No model is asked."""
    given = None
    if receipt:
        try:
            given = Receipt.model_validate_json(invocation.context.resolve(receipt).read_bytes())
        except ValidationError as error:
            raise HandrailError(
                "bad_input", f"{receipt} is not a receipt of this version."
            ) from error
        if given.number != number:
            raise HandrailError("bad_input", f"{receipt} is about pull request {given.number}.")
    stamp = jobs.publish(GitHubRepository(invocation), number, given)
    return Result({"state": stamp.state}, f"Pull request {number}: {stamp.state}.")
