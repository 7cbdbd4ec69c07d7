"""`handrail judge`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from handrail import Event, EventKind, ToolResult
from handrail.cli import JSON_OBJECT, Invocation, Result, printable
from handrail_judge.calls import tool_call

_ABOUT_TOOLS = (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL, EventKind.OTHER)
Callback = Callable[..., Result]


@click.group()
def judge() -> None:
    """Judge as the hook does: the decision is logged, and the session remembers it."""


def _in_a_session(command: Callback) -> Callback:
    for decorate in (
        click.pass_obj,
        click.option("--agent-id", default="", help="The subagent, if it is one."),
        click.option("--harness", default="harness", help="The harness's name, for the log."),
        click.option("--session-id", required=True, help="The agent's session."),
    ):
        command = decorate(command)
    return command


def _about_a_tool(command: Callback) -> Callback:
    for decorate in (
        click.option("--call-id", default="", help="Joins a call to its result."),
        click.option("--args", type=JSON_OBJECT, default={}, help="Its arguments."),
        click.option("--tool", required=True, help="Its name, such as bash, read, write or edit."),
    ):
        command = decorate(command)
    return command


def _decide(invocation: Invocation, kind: EventKind, harness: str, **fields: Any) -> Result:
    if not fields["session_id"]:
        raise click.UsageError("The session id is empty.")
    if harness in invocation.context.hosts:  # The log would credit that host with the call.
        raise click.UsageError(f"'{harness}' has hooks of its own. Give --harness another name.")
    event = Event(kind=kind, name=kind.value, cwd=invocation.cwd, host=harness, **fields)
    decision = invocation.context.derive(event, dry_run=False).decide()
    keys = ("id", "verdict", "rules", "reason", "guidance", "ends_session", "findings")
    data = {key: getattr(decision, key) for key in keys}
    if event.result:
        data["output"] = event.result.text
        for finding in decision.findings:
            data["output"] = finding.mask(data["output"]) if finding.mask else data["output"]
    lines = [decision.verdict, *decision.reason.splitlines(), *decision.guidance.splitlines()]
    return Result(data, "\n".join(map(printable, lines)), decision.verdict.stops)


@judge.command()
@_about_a_tool
@_in_a_session
def call(invocation: Invocation, /, tool: str, args: Any, call_id: str, **session: str) -> Result:
    """Judge a tool call before it runs. Run it only on exit status 0."""
    proposed = tool_call(tool, args, invocation.context.cwd, call_id)
    return _decide(invocation, EventKind.BEFORE_TOOL, tool=proposed, **session)


@judge.command()
@_about_a_tool
@click.option("--output", default="", help="The text that the agent would read.")
@click.option("--exit-code", type=int, help="A command's exit status.")
@click.option("--failed", is_flag=True, help="The tool failed.")
@_in_a_session
def result(
    invocation: Invocation,
    /,
    tool: str,
    args: Any,
    call_id: str,
    output: str,
    exit_code: int | None,
    failed: bool,
    **session: str,
) -> Result:
    """Judge a call's result. Give the agent the `output` that comes back: secrets are masked."""
    outcome = ToolResult(
        text=output, raw=output, exit_code=exit_code, failed=failed or bool(exit_code)
    )
    ran = tool_call(tool, args, invocation.context.cwd, call_id)
    return _decide(invocation, EventKind.AFTER_TOOL, tool=ran, result=outcome, **session)


@judge.command()
@click.argument("kind", type=click.Choice([k.value for k in EventKind if k not in _ABOUT_TOOLS]))
@click.option("--text", default="", help="The user's prompt, or at stop the agent's last message.")
@click.option(
    "--source",
    type=click.Choice(["startup", "resume", "compact", "clear"]),
    default="startup",
    help="Why the session starts.",
)
@click.option(
    "--continued", is_flag=True, help="At stop: a denial has already made the turn go on."
)
@_in_a_session
def event(invocation: Invocation, /, kind: str, source: str, **fields: Any) -> Result:
    """Judge an event that is about no tool."""
    source = source if kind == EventKind.SESSION_START else ""
    return _decide(invocation, EventKind(kind), source=source, **fields)
