"""`handrail policy`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result, printable, table
from handrail.settings import Trust, project_policy_file, user_policy_file
from handrail.state import digest, private_dir, state_dir, write_atomic
from handrail_kit.durations import parse_moment
from handrail_kit.records.policy_report import ChangedCall, ProposalCheck, Replay, SettingChange
from handrail_kit.services.policy_report import PolicyReport
from handrail_policy.loosenings import describe, why_ignored
from handrail_policy.proposal import MOST_BYTES, Proposal
from handrail_policy.rule_ids import override_warnings
from handrail_policy.schema import json_schema
from handrail_policy.service import check_proposal
from handrail_policy.values import format_value

_MOST_CALLS_SHOWN = 25
_PROGRESS_FROM_CALLS = 100
_COLUMN_WIDTH = 60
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
    report, problems = context.require(PolicyReport), context.policy.problems
    settings = [each for each in report.settings() if each.origins or not changed]
    loosenings = report.loosenings()
    lines = []
    for each in settings:
        assignment = printable(f"{each.key} = {format_value(each.value, context)}")
        origins = ", ".join(context.name(Path(origin)) for origin in each.origins) or "default"
        comment = click.style(printable(f"# {origins}"), dim=True)
        lines.append(f"{assignment:{_COLUMN_WIDTH}}  {comment}")
    notes = [f"Loosening: {describe(each, context)} ({each.state})." for each in loosenings]
    notes += override_warnings(context)
    notes += [f"Broken: {error.message} {error.hint}" for error in problems]
    data = {
        "user_file": user_policy_file(),
        "project_file": project_policy_file(context),
        "files": context.policy.layers,
        "level": context.level,
        "trial_until": report.trial_end(),
        "values": settings,
        "loosenings": loosenings,
        "problems": [context.redact(error.message) for error in problems],
    }
    text = "\n".join([*lines, *map(printable, notes)]) or "Every value is its default."
    return Result(data, text, failed=bool(problems))


@policy.command()
@click.argument("file", required=False)
@_user
@_since
@click.pass_obj
def check(invocation: Invocation, file: str | None, user: bool, since: str) -> Result:
    """Validate FILE, show what it would change, and replay logged calls under it.

    `-` reads standard input. Without FILE, the present policy is checked.
    """
    return _checked(_proposal(file, user, invocation.context), since, invocation)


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
    checked = _checked(proposal, since, invocation)
    if checked.failed:
        return checked
    layers = proposal.policy(context).layers
    click.echo(checked.text, err=True)
    if not invocation.confirm(f"Write this to {printable(proposal.target)}?"):
        raise HandrailError("declined", "Nothing was changed.")
    message = f"Applied to {proposal.target}."
    if proposal.target.is_file() and (old := proposal.target.read_bytes()) != proposal.content:
        backup = private_dir(state_dir() / "policies") / f"{digest(old)}.toml"
        write_atomic(backup, old, 0o600)
        message += f" Its previous content is kept in {backup}."
    private_dir(proposal.target.parent)
    write_atomic(proposal.target, proposal.content)
    if not proposal.for_user:
        Trust(context).grant({layer.path: layer.content for layer in layers if layer.from_project})
    return Result(checked.data, printable(message))


@policy.command()
@click.pass_obj
def schema(invocation: Invocation) -> Result:
    """Print the JSON Schema of handrail.toml, with the sections of all installed plugins."""
    document = json_schema(invocation.context)
    return Result(document, json.dumps(document, indent=2))


def _proposal(file: str | None, user: bool, context: Context) -> Proposal:
    if file == "-":
        return Proposal.of(Path("The proposal"), sys.stdin.buffer.read(MOST_BYTES), user, context)
    if file:
        return Proposal.read(context.resolve(file), user, context)
    present = user_policy_file() if user else project_policy_file(context)
    if present.is_file():
        return Proposal.read(present, user, context)
    return Proposal.of(present, b"", user, context)


def _checked(proposal: Proposal, since: str, invocation: Invocation) -> Result:
    context = invocation.context
    try:
        start = parse_moment(since)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--since") from None
    progress = _show_progress if invocation.shows_progress else None
    result = check_proposal(proposal, start, context, progress)
    if not result.valid:
        return Result(result, "\n".join(map(printable, result.problems)), failed=True)
    lines = [_heading(proposal, result)]
    lines += [line for change in result.changes for line in _change_lines(change, context)]
    lines += [f"{key} is {why_ignored(key, context)}." for key in result.ignored]
    lines += result.warnings
    return Result(result, "\n".join([*map(printable, lines), *_replay_lines(result.replay, since)]))


def _show_progress(done: int, total: int) -> None:
    """Rewrite one line on the terminal, and erase it at the last call."""
    if total >= _PROGRESS_FROM_CALLS and (done % 20 == 0 or done + 1 == total):
        line = f"Replaying call {done + 1:,} of {total:,}"
        click.echo(f"\r{' ' * len(line) if done + 1 == total else line}\r", nl=False, err=True)


def _heading(proposal: Proposal, result: ProposalCheck) -> str:
    if not proposal.is_in_place:
        return "Valid. It changes:" if result.changes else "Valid. No value in force changes."
    if result.changes:
        return "Valid, and in force, except for these values, which wait for trust:"
    return "Valid, and in force."


def _change_lines(change: SettingChange, context: Context) -> list[str]:
    """Show a change on one line or, for a long list, entry by entry."""
    trust = "  (needs trust)" if change.needs_trust else ""
    whole = f"{format_value(change.before, context)} -> {format_value(change.after, context)}"
    are_lists = isinstance(change.before, list) and isinstance(change.after, list)
    if len(whole) <= 2 * _COLUMN_WIDTH or not are_lists:
        return [f"  {change.key}: {whole}{trust}"]
    old = dict.fromkeys(format_value(entry, context) for entry in change.before)
    new = dict.fromkeys(format_value(entry, context) for entry in change.after)
    lines = [f"    - {entry}" for entry in old if entry not in new]
    lines += [f"    + {entry}" for entry in new if entry not in old]
    return [f"  {change.key}:{trust}", *(lines or ["    the same entries, in another order"])]


def _replay_lines(replay: Replay | None, since: str) -> list[str]:
    if replay is None:
        return ["No call was replayed: the audit plugin is not installed."]
    period = f"since {since}" if "-" in since else f"of the last {since}"
    scope = f"of the {replay.calls:,} calls {period}"
    lines = _call_lines(replay.stopped, f"{scope} would now stop")
    if replay.freed:
        lines += _call_lines(replay.freed, f"{scope} would no longer stop")
    if replay.skipped:
        lines.append(f"{replay.skipped:,} could not be replayed: the command or folder is gone.")
    return lines


def _call_lines(calls: list[ChangedCall], outcome: str) -> list[str]:
    if not calls:
        return [f"0 {outcome}."]
    rows = [
        (f"  {call.count:>4}x", call.id, call.call[:_COLUMN_WIDTH], " ".join(call.rules))
        for call in calls[:_MOST_CALLS_SHOWN]
    ]
    lines = [f"{sum(call.count for call in calls):,} {outcome}:", *table(rows).splitlines()]
    if (more := len(calls) - _MOST_CALLS_SHOWN) > 0:
        lines.append(f"  and {more} more, which --json lists")
    return lines
