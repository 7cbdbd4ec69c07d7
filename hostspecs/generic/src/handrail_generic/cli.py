"""`handrail judge`."""

from __future__ import annotations

from typing import Any

import click

from handrail import Event, EventKind, Registry, ToolResult, decide
from handrail.cli import JSON_OBJECT, Invocation, Result, options, printable
from handrail_kit.hosts.generic import tool_call

_TOOL_EVENTS = (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL)
_SESSION_EVENTS = [kind.value for kind in EventKind if kind not in (*_TOOL_EVENTS, EventKind.OTHER)]


@click.group()
def judge() -> None:
    """Judge an agent's actions as a hook would. Each decision is logged as part of a session."""


_session_options = options(
    click.option("--session-id", required=True, help="The agent's session."),
    click.option("--harness", default="harness", help="The harness's name, for the log."),
    click.option("--agent-id", default="", help="The subagent's id, if a subagent is acting."),
)
_tool_options = options(
    click.option("--tool", required=True, help="The tool's name, such as bash or edit."),
    click.option("--args", type=JSON_OBJECT, default={}, help="The tool's arguments."),
    click.option("--call-id", default="", help="An id that a call and its result share."),
)


def _decide(invocation: Invocation, kind: EventKind, harness: str, **fields: Any) -> Result:
    if not fields["session_id"]:
        raise click.UsageError("The session id is empty.")
    if (
        harness in Registry(invocation.context).hosts
    ):  # The log would credit that host with the call.
        raise click.UsageError(f"'{harness}' has hooks of its own. Give --harness another name.")
    if "tool" in fields:
        args, call_id = fields.pop("args"), fields.pop("call_id")
        fields["tool"] = tool_call(fields["tool"], args, invocation.context.cwd, call_id)
    event = Event(kind=kind, name=kind.value, cwd=invocation.cwd, host=harness, **fields)
    decision = decide(invocation.context.derive(event, dry_run=False))
    keys = ("id", "verdict", "rules", "reason", "guidance", "ends_session", "findings")
    data = {key: getattr(decision, key) for key in keys}
    if event.result:
        data["output"] = decision.masked(event.result.text)
    lines = [decision.verdict, *decision.reason.splitlines(), *decision.guidance.splitlines()]
    return Result(data, "\n".join(map(printable, lines)), decision.verdict.stops)


@judge.command()
@_tool_options
@_session_options
@click.pass_obj
def call(invocation: Invocation, /, **given: Any) -> Result:
    """Judge a tool call before it runs. Run it only on exit status 0."""
    return _decide(invocation, EventKind.BEFORE_TOOL, **given)


@judge.command()
@_tool_options
@click.option("--output", default="", help="The text that the agent would read.")
@click.option("--exit-code", type=int, help="A command's exit status.")
@click.option("--failed", is_flag=True, help="The tool failed.")
@_session_options
@click.pass_obj
def result(invocation: Invocation, /, output: str, exit_code: int | None, **given: Any) -> Result:
    """Judge a call's result. Give the agent the `output` that comes back: secrets are masked."""
    failed = given.pop("failed") or bool(exit_code)
    outcome = ToolResult(text=output, raw=output, exit_code=exit_code, failed=failed)
    return _decide(invocation, EventKind.AFTER_TOOL, result=outcome, **given)


@judge.command()
@click.argument("kind", type=click.Choice(_SESSION_EVENTS))
@click.option("--text", default="", help="The user's prompt, or at stop the agent's last message.")
@click.option(
    "--source",
    type=click.Choice(["startup", "resume", "compact", "clear"]),
    default="startup",
    help="Why the session starts.",
)
@click.option("--continued", is_flag=True, help="At stop: a denial already extended this turn.")
@_session_options
@click.pass_obj
def event(invocation: Invocation, /, kind: str, source: str, **fields: Any) -> Result:
    """Judge a session event, such as a prompt or the end of a turn."""
    source = source if kind == EventKind.SESSION_START else ""
    return _decide(invocation, EventKind(kind), source=source, **fields)
