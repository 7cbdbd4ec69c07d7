"""`handrail policy`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import click

from handrail import Context, HandrailError, with_texts
from handrail.cli import Invocation, Result, plain, printable, table
from handrail.settings import Trust, project_policy_file, user_policy_file
from handrail.state import digest, private_dir, state_dir, write_atomic
from handrail_policy import standing
from handrail_policy.known import unknown_ids
from handrail_policy.overrides import trial_end
from handrail_policy.proposal import Proposal
from handrail_policy.replay import Replay, replay
from handrail_policy.schema import json_schema

_MOST_BYTES = 2 << 20  # Enough for validation to see that a file is past its limit.
_MOST_CALLS_TOLD = 25
_WIDEST = 60
_user = click.option("--user", is_flag=True, help="FILE is for your own policy, not the project's.")
_since = click.option(
    "--since", default="30d", metavar="WHEN", help="Replay calls since this age or date."
)


@click.group(invoke_without_command=True)
@click.pass_context
def policy(ctx: click.Context) -> Result | None:
    """Show, check or apply the policy."""
    return None if ctx.invoked_subcommand else ctx.invoke(show)


@policy.command()
@click.option("--changed", is_flag=True, help="Leave out the defaults.")
@click.pass_obj
def show(invocation: Invocation, changed: bool) -> Result:
    """Show each value in force and the file that it comes from."""
    context = invocation.context
    current = context.policy
    rows = [row for row in standing.values(context) if row["origins"] or not changed]
    lines = []
    for row in rows:
        setting = printable(f"{row['key']} = {standing.shown(row['value'], context)}")
        origins = ", ".join(context.name(Path(origin)) for origin in row["origins"]) or "default"
        lines.append(f"{setting:{_WIDEST}}  " + click.style(printable(f"# {origins}"), dim=True))
    notes = [
        f"Loosening: {standing.describe(each, context)} ({standing.state_of(each, context)})."
        for each in standing.loosenings(context)
    ]
    notes += unknown_ids(context)
    notes += [f"Broken: {error.message} {error.hint}" for error in current.problems]
    data = {
        "user_file": user_policy_file(),
        "project_file": project_policy_file(context),
        "files": current.layers,
        "level": context.level,
        "trial_until": trial_end(context),
        "values": rows,
        "loosenings": [
            plain(each) | {"state": standing.state_of(each, context)}
            for each in standing.loosenings(context)
        ],
        "problems": [error.message for error in current.problems],
    }
    text = "\n".join([*lines, *map(printable, notes)]) or "Every value is its default."
    return Result(with_texts(plain(data), context.redact), text, failed=bool(current.problems))


@policy.command()
@click.argument("file", required=False)
@_user
@_since
@click.pass_obj
def check(invocation: Invocation, file: str | None, user: bool, since: str) -> Result:
    """Validate FILE, show what it would change, and replay logged calls under it.

    `-` reads standard input. Without FILE, the present policy is checked.
    """
    context = invocation.context
    return _evidence(_proposal(file, user, context), since, context)


@policy.command()
@click.argument("file")
@_user
@_since
@click.pass_obj
def apply(invocation: Invocation, file: str, user: bool, since: str) -> Result:
    """Check FILE and, once you agree, make it the policy and trust it."""
    invocation.require_person()
    context = invocation.context
    proposal = _proposal(file, user, context)
    real = proposal.target.resolve()
    if not proposal.for_user and not real.is_relative_to(proposal.target.parent):
        message = f"{proposal.target} is a link to {real}, outside the project."
        raise HandrailError("outside_project", message, "Remove the link, or edit that file.")
    evidence = _evidence(proposal, since, context)
    if evidence.failed:
        return evidence
    layers = proposal.policy(context).layers
    click.echo(evidence.text, err=True)
    if not invocation.confirm(f"Write this to {printable(proposal.target)}?"):
        raise HandrailError("declined", "Nothing was changed.")
    told = f"Applied to {proposal.target}."
    if proposal.target.is_file() and (old := proposal.target.read_bytes()) != proposal.content:
        copy = private_dir(state_dir() / "policies") / f"{digest(old)}.toml"
        write_atomic(copy, old, 0o600)
        told += f" What it held is kept in {copy}."
    private_dir(proposal.target.parent)
    write_atomic(proposal.target, proposal.content)
    if not proposal.for_user:
        Trust(context).grant({layer.path: layer.content for layer in layers if layer.from_project})
    return Result(evidence.data, printable(told))


@policy.command()
@click.pass_obj
def schema(invocation: Invocation) -> Result:
    """Print the JSON Schema of handrail.toml, with the sections of all installed plugins."""
    document = json_schema(invocation.context)
    return Result(document, json.dumps(document, indent=2))


def _proposal(file: str | None, user: bool, context: Context) -> Proposal:
    if file == "-":
        return Proposal.of(Path("The proposal"), sys.stdin.buffer.read(_MOST_BYTES), user, context)
    present = user_policy_file() if user else project_policy_file(context)
    path = context.resolve(file) if file else present
    if not path.is_file():
        if file:
            raise HandrailError("not_found", f"There is no file {path}.")
        return Proposal.of(path, b"", user, context)
    with path.open("rb") as opened:
        return Proposal.of(path, opened.read(_MOST_BYTES), user, context)


def _evidence(proposal: Proposal, since: str, context: Context) -> Result:
    problems = [context.redact(problem) for problem in proposal.problems(context)]
    data: dict[str, Any] = {"valid": not problems, "target": proposal.target, "problems": problems}
    if problems:
        return Result(data, "\n".join(map(printable, problems)), failed=True)
    changes, replayed = proposal.changes(context), replay(proposal, since, context)
    ignored = [each for each in proposal.policy(context).loosenings if not each.grantable]
    if proposal.source != proposal.target:
        lines = ["Valid. It changes:" if changes else "Valid. No value in force changes."]
    else:
        lines = ["Valid, and in force" + (", but for what waits for trust:" if changes else ".")]
    lines += [line for change in changes for line in _change_lines(change, context)]
    lines += [f"{each.key} is {standing.state_of(each, context)}." for each in ignored]
    unknown = list(unknown_ids(proposal.context(context)))
    lines += unknown
    data |= {
        "warnings": unknown,
        "changes": changes,
        "ignored": [each.key for each in ignored],
        "replay": replayed,
    }
    return Result(data, "\n".join([*map(printable, lines), *_replay_lines(replayed, since)]))


def _change_lines(change: dict[str, Any], context: Context) -> list[str]:
    before, after = change["before"], change["after"]
    trust = "  (needs trust)" * change["needs_trust"]
    whole = f"{standing.shown(before, context)} -> {standing.shown(after, context)}"
    if len(whole) <= 2 * _WIDEST or not (isinstance(before, list) and isinstance(after, list)):
        return [f"  {change['key']}: {whole}{trust}"]
    old, new = ({standing.shown(e, context): None for e in side} for side in (before, after))
    lines = [f"    - {entry}" for entry in old if entry not in new]
    lines += [f"    + {entry}" for entry in new if entry not in old]
    return [f"  {change['key']}:{trust}", *(lines or ["    the same entries, in another order"])]


def _replay_lines(replayed: Replay | None, since: str) -> list[str]:
    if replayed is None:
        return ["No call was replayed: the audit plugin is not installed."]
    period = f"since {since}" if "-" in since else f"of the last {since}"
    lines = []
    for calls, outcome in ((replayed.stopped, "now stop"), (replayed.freed, "no longer stop")):
        total = sum(call["count"] for call in calls)
        if total or calls is replayed.stopped:
            ending = ":" if total else "."
            lines.append(
                f"{total:,} of the {replayed.calls:,} calls {period} would {outcome}{ending}"
            )
        rows = [
            (f"  {call['count']:>4}x", call["id"], call["call"][:_WIDEST], " ".join(call["rules"]))
            for call in sorted(calls, key=lambda call: -call["count"])
        ]
        lines += table(rows[:_MOST_CALLS_TOLD]).splitlines()
        if (more := len(rows) - _MOST_CALLS_TOLD) > 0:
            lines.append(f"  and {more} more, which --json lists")
    if replayed.skipped:
        lines.append(f"{replayed.skipped:,} could not be replayed: the command or folder is gone.")
    return lines
