"""`handrail trust`."""

from __future__ import annotations

from pathlib import Path

import click

from handrail import Context, HandrailError, Registry, as_text
from handrail.cli import Invocation, Result, printable, table
from handrail.settings import Trust
from handrail_policy.loosenings import describe, other_files_needing_trust, waiting_for_trust

MOST_LINES_SHOWN = 40


@click.command()
@click.option("--list", "list_only", is_flag=True, help="Show what is trusted and what waits.")
@click.option("--revoke", is_flag=True, help="Take back all trust in this project.")
@click.pass_obj
def trust(invocation: Invocation, list_only: bool, revoke: bool) -> Result:
    """Let this project's settings loosen your policy. Each stays trusted until it is changed."""
    context = invocation.context
    if list_only and revoke:
        raise click.UsageError("Give --list or --revoke, not both.")
    if list_only:
        return _listing(context)
    if revoke:
        pinned = Trust(context).pinned()
        Trust(context).revoke()
        message = "Nothing in this project is trusted now." if pinned else "Nothing was trusted."
        return Result({"revoked": pinned}, message)
    invocation.require_person()
    if context.policy.problems:
        raise context.policy.problems[0]
    waiting = {
        p: content for p, content in _files(context).items() if not context.trusts(p, content)
    }
    if not any(_needs_trust(path, context) for path in waiting):
        return Result({"trusted": []}, "Nothing here waits for trust.")
    click.echo("\n".join(map(printable, _describe_effects(waiting, context))), err=True)
    if not invocation.confirm("Trust this content?"):
        raise HandrailError("declined", "Nothing was trusted.")
    Trust(context).grant(waiting)
    names = ", ".join(map(context.name, waiting))
    return Result({"trusted": list(waiting)}, printable(f"Trusted, until changed: {names}."))


def _files(context: Context) -> dict[Path, bytes]:
    layers = {layer.path: layer.content for layer in context.policy.layers if layer.from_project}
    return layers | {path: path.read_bytes() for path in other_files_needing_trust(context)}


def _needs_trust(path: Path, context: Context) -> bool:
    """Whether trusting a file that is not trusted as a whole would put anything in force."""
    if all(layer.path != path for layer in context.policy.layers):
        return True
    has_loosening = any(each.path == path for each in waiting_for_trust(context))
    return has_loosening or path in Registry(context).files_needing_trust()


def _describe_effects(waiting: dict[Path, bytes], context: Context) -> list[str]:
    """Describe what takes effect once the waiting files are trusted."""
    policy = context.policy
    granted = waiting_for_trust(context)
    lines = [f"Files: {', '.join(map(context.name, waiting))}"]
    lines += ["These loosenings take effect:"] if granted else ["No setting is loosened."]
    lines += [f"  {describe(each, context)}" for each in granted]
    for path in waiting.keys() - {layer.path for layer in policy.layers}:
        text = context.redact(as_text(waiting[path])).splitlines()
        lines.append(f"{context.name(path)} takes effect, with any program that it names:")
        lines += [f"  | {line}" for line in text[:MOST_LINES_SHOWN]]
        if (more := len(text) - MOST_LINES_SHOWN) > 0:
            lines.append(f"  and {more} more lines: read the file before you answer")
    return lines


def _listing(context: Context) -> Result:
    pinned = Trust(context).pinned()

    def state(path: Path) -> str:
        if context.trusts(path):
            return "trusted"
        if not _needs_trust(path, context):
            return "nothing waits"
        return "changed since trusted" if path in pinned else "not trusted"

    states = {path: state(path) for path in [*_files(context), *pinned]}
    text = table((each, context.name(path)) for path, each in states.items())
    files = [{"path": path, "state": each} for path, each in states.items()]
    return Result({"files": files}, text or "This project has no file that needs trust.")
