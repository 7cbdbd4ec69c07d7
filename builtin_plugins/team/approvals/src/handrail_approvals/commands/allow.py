"""`handrail allow`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click
import tomlkit
from tomlkit.items import AoT

from handrail import Context, Event, EventKind, HandrailError, as_text
from handrail.cli import Invocation, Result, printable
from handrail.settings import Layer, Trust, project_policy_file, user_policy_file
from handrail.state import private_dir, write_atomic
from handrail_approvals import stops
from handrail_approvals.commands.shared import describe, log_action, mark_settled
from handrail_approvals.stops import Stop


@click.command()
@click.argument("id")
@click.option("--project", is_flag=True, help="Write to the project's policy, for the whole team.")
@click.option("--user", is_flag=True, help="Write to your own policy. This is the default.")
@click.option("--dry-run", is_flag=True, help="Only show the exception.")
@click.pass_obj
def allow(invocation: Invocation, id: str, project: bool, user: bool, dry_run: bool) -> Result:
    """Stop the false alarm with this ID for good.

    The exception waives only the rules that gave the stop, and only for this command or these
    files. It is shown before it is written to the policy.
    """
    if project and user:
        raise click.UsageError("Give --project or --user, not both.")
    if not dry_run:
        invocation.require_person()
    stop = _allowable_stop(id, project)
    context = invocation.context.derive(Event(kind=EventKind.OTHER, cwd=Path(stop.cwd)))
    if locked := [rule for rule in stop.rules if context.policy.is_locked(rule)]:
        message = f"The machine-wide policy allows no exception to {', '.join(locked)}."
        raise HandrailError(
            "locked", message, f"`handrail approve {stop.id}` lets it through once."
        )
    file = _policy_file(context, project)
    folder = context.cwd.relative_to(context.root).as_posix() if project else str(context.cwd)
    exceptions = [{"rule": rule, **stop.target, "folder": folder} for rule in stop.rules]
    shown = tomlkit.dumps({"approvals": {"allow": exceptions}}).strip().split("\n")
    preview = [f"This would be added to {file}:", *(f"  {line}" for line in shown)]
    text = "\n".join([describe(stop), "", *map(printable, preview)])
    data = {"file": file, "exceptions": exceptions, "written": not dry_run}
    if dry_run:
        return Result(data, text)
    click.echo(text, err=True)
    if not invocation.confirm("Add this exception?"):
        raise HandrailError("declined", "Nothing was changed.")
    command = f"handrail allow {stop.id}{' --project' if project else ''}"
    log_action(context, command, "\n".join([f"Added to {file}:", *shown]))
    _write(file, exceptions, project, context)
    mark_settled(stop)
    return Result(data, printable(f"Added to {file}. Tell the agent to make the same call again."))


def _allowable_stop(stop_id: str, for_project: bool) -> Stop:
    stop = stops.load(stop_id)
    if stop is None:
        raise HandrailError(
            "unknown_id",
            f"No stop of the last week that can be allowed has the id '{stop_id}'.",
            "`handrail approve` lists the waiting stops. A final stop cannot be allowed.",
        )
    if not stop.target:
        raise HandrailError(
            "cannot_allow",
            "This call cannot be written to a policy: it may hold a secret, or is too long.",
            f"Let it through for a time with `handrail approve {stop.id} --for 1d`.",
        )
    if stop.personal and for_project:
        message = "One of your own rules gave this stop, and a project's policy cannot waive it."
        raise HandrailError("cannot_allow", message, "Leave out --project.")
    if not os.path.isdir(stop.cwd):
        raise HandrailError("cannot_allow", f"The call's folder, {stop.cwd}, no longer exists.")
    return stop


def _policy_file(context: Context, for_project: bool) -> Path:
    if context.policy.problems:
        raise context.policy.problems[0]
    if not for_project:
        return user_policy_file()
    file = project_policy_file(context)
    if not file.resolve().is_relative_to(file.parent):
        message = f"{file} is a link to {file.resolve()}, outside the project."
        raise HandrailError("outside_project", message, "Leave out --project.")
    return file


def _write(
    file: Path, exceptions: list[dict[str, Any]], for_project: bool, context: Context
) -> None:
    old = file.read_bytes() if file.is_file() else b""
    new = _with_exceptions(as_text(old), exceptions).encode()
    context.policy.with_layers([Layer(file, new)])  # Raises unless the result is valid.
    private_dir(file.parent)
    write_atomic(file, new)
    if for_project and context.trusts(file, old):
        Trust(context).grant({file: new})
    elif for_project:  # The person has seen only the exceptions, so nothing else gains trust.
        Trust(context).remember_entries(file, _with_exceptions("", exceptions).encode())


def _with_exceptions(policy: str, exceptions: list[dict[str, Any]]) -> str:
    """Keep the file's comments, layout and line endings."""
    document = tomlkit.parse(policy.replace("\r\n", "\n"))
    section = document.setdefault("approvals", tomlkit.table(is_super_table=True))
    entries = section.setdefault("allow", tomlkit.aot())
    for exception in exceptions:
        if exception not in entries.unwrap():
            table = tomlkit.table() if isinstance(entries, AoT) else tomlkit.inline_table()
            table.update(exception)
            entries.append(table)
    text = tomlkit.dumps(document)
    return text.replace("\n", "\r\n") if "\r\n" in policy else text
