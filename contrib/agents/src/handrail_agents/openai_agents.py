"""Guards an agent of the OpenAI Agents SDK: `Runner.run(guard(agent), prompt)`."""

from __future__ import annotations

import asyncio
import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    ApplyPatchOperation,
    ApplyPatchResult,
    ApplyPatchTool,
    CustomTool,
    FunctionTool,
    LocalShellTool,
    ShellResult,
    ShellTool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolOutputGuardrail,
)

from handrail_agents._guard import Guard
from handrail_kit.json_data import decode_nested, table_in

__all__ = ["guard"]

_PATCH_HEADERS = {
    "create_file": "Add File",
    "update_file": "Update File",
    "delete_file": "Delete File",
}


def guard(agent: Agent[Any], session: Guard | None = None) -> Agent[Any]:
    """Guard the agent's tools and MCP servers, and those of the agents in its `handoffs`.

    The agent is changed in place, and returned.
    """
    session = session or Guard(name="openai-agents")
    waiting, guarded_servers = [agent], set()
    while waiting:
        current = waiting.pop()
        if isinstance(current.hooks, _TurnHooks):
            continue
        current.hooks = _TurnHooks(session, current.hooks, starts_turn=current is agent)
        current.tools = [_guarded(tool, session) for tool in current.tools]
        for server in current.mcp_servers:
            if id(server) not in guarded_servers:
                guarded_servers.add(id(server))
                _add_guardrails(server, session, prefix=f"mcp__{server.name}__")
        waiting += [target for target in current.handoffs if isinstance(target, Agent)]
    return agent


def _guarded(original: Any, session: Guard) -> Any:
    """A guarded copy of a tool. Hosted tools run on OpenAI's machines, and are left alone."""
    tool = copy.copy(original)
    if isinstance(tool, FunctionTool):
        _add_guardrails(tool, session)
    elif isinstance(tool, ShellTool) and tool.executor:
        tool.executor = _wrapped(session, "shell", tool.executor, _shell_call)
    elif isinstance(tool, LocalShellTool):
        tool.executor = _wrapped(session, "shell", tool.executor, _local_shell_call)
    elif isinstance(tool, CustomTool):
        tool.on_invoke_tool = _wrapped(session, tool.name, tool.on_invoke_tool, _custom_call)
    elif isinstance(tool, ApplyPatchTool):
        tool.editor = _GuardedEditor(session, tool.editor)
    else:
        return original
    return tool


def _add_guardrails(target: Any, session: Guard, prefix: str = "") -> None:
    """Add Handrail to the guardrails of a function tool or an MCP server."""

    def call_of(data: Any) -> tuple[str, dict[str, Any]]:
        return prefix + data.context.tool_name, table_in(decode_nested(data.context.tool_arguments))

    async def before(data: Any) -> ToolGuardrailFunctionOutput:
        call_id = data.context.tool_call_id
        return _outcome(await asyncio.to_thread(session.before_tool, *call_of(data), call_id))

    async def after(data: Any) -> ToolGuardrailFunctionOutput:
        output, call_id = data.output, data.context.tool_call_id
        return _outcome(
            await asyncio.to_thread(session.after_tool, *call_of(data), output, call_id)
        )

    target.tool_input_guardrails = [
        *(target.tool_input_guardrails or ()),
        ToolInputGuardrail(before),
    ]
    target.tool_output_guardrails = [
        *(target.tool_output_guardrails or ()),
        ToolOutputGuardrail(after),
    ]


def _outcome(replacement: str | None) -> ToolGuardrailFunctionOutput:
    if replacement:
        return ToolGuardrailFunctionOutput.reject_content(replacement)
    return ToolGuardrailFunctionOutput.allow()


def _wrapped(
    session: Guard,
    name: str,
    execute: Callable[..., Any],
    describe: Callable[..., tuple[Mapping[str, Any], str]],
    refuse: Callable[[str], Any] = str,
) -> Callable[..., Any]:
    """`execute` behind the guard. `describe` gives a call's arguments and id."""

    async def guarded(*request: Any) -> Any:
        arguments, call_id = describe(*request)
        if refusal := await asyncio.to_thread(session.before_tool, name, arguments, call_id):
            return refuse(refusal)
        try:
            result = execute(*request)
            result = await result if inspect.isawaitable(result) else result
        except Exception as error:
            await asyncio.to_thread(
                session.after_tool, name, arguments, error, call_id, failed=True
            )
            raise
        output, exit_code = _output_of(result)
        text = await asyncio.to_thread(
            session.after_tool, name, arguments, output, call_id, exit_code=exit_code
        )
        return result if text is None else text

    return guarded


def _output_of(result: Any) -> tuple[Any, int | None]:
    """A result as plain values, and the exit code of its last command."""
    if isinstance(result, ApplyPatchResult):
        return {"status": result.status, "output": result.output}, None
    if isinstance(result, ShellResult) and result.output:
        commands = [
            {"stdout": each.stdout, "stderr": each.stderr, "exit_code": each.exit_code}
            for each in result.output
        ]
        return commands, result.output[-1].exit_code
    return result, None


def _shell_call(request: Any) -> tuple[Mapping[str, Any], str]:
    """Each command may run in a shell of its own, so a `cd` in one must not move the next."""
    commands = request.data.action.commands
    source = commands[0] if len(commands) == 1 else "\n".join(f"({each}\n)" for each in commands)
    return {"command": source}, request.data.call_id


def _local_shell_call(request: Any) -> tuple[Mapping[str, Any], str]:
    action = request.data.action
    return {"command": list(action.command), "cwd": action.working_directory}, request.data.call_id


def _custom_call(context: Any, text: str) -> tuple[Mapping[str, Any], str]:
    return {"input": text}, context.tool_call_id


def _patch_call(operation: ApplyPatchOperation) -> tuple[Mapping[str, Any], str]:
    lines = [f"*** {_PATCH_HEADERS[operation.type]}: {operation.path}"]
    if operation.move_to:
        lines.append(f"*** Move to: {operation.move_to}")
    return {"patch": "\n".join([*lines, operation.diff or ""])}, operation.call_id or ""


class _GuardedEditor:
    def __init__(self, session: Guard, editor: Any) -> None:
        def refuse(reason: str) -> ApplyPatchResult:
            return ApplyPatchResult(status="failed", output=reason)

        def wrap(method: Callable[..., Any]) -> Callable[..., Any]:
            return _wrapped(session, "apply_patch", method, _patch_call, refuse)

        self.create_file = wrap(editor.create_file)
        self.update_file = wrap(editor.update_file)
        self.delete_file = wrap(editor.delete_file)


class _TurnHooks(AgentHooks[Any]):
    """Tells the guard when a turn starts and ends, and calls the agent's own hooks as before."""

    def __init__(self, session: Guard, own: Any, *, starts_turn: bool) -> None:
        self._session, self._own, self._starts_turn = session, own or AgentHooks(), starts_turn
        for name in dir(AgentHooks()):
            if name.startswith("on_") and name not in ("on_start", "on_end"):
                setattr(self, name, getattr(self._own, name))

    async def on_start(self, context: Any, agent: Any) -> None:
        if self._starts_turn:
            last_item = table_in(context.turn_input[-1] if context.turn_input else None)
            await asyncio.to_thread(self._session.start_turn, str(last_item.get("content", "")))
        await self._own.on_start(context, agent)

    async def on_end(self, context: Any, agent: Any, output: Any) -> None:
        await self._own.on_end(context, agent, output)
        await asyncio.to_thread(self._session.end_turn, str(output))
