"""Guards a Pydantic AI agent: `Agent(model, capabilities=[Handrail()])`."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ToolCallPart

from handrail_agents._guard import Guard

__all__ = ["Handrail"]


@dataclass
class Handrail(AbstractCapability[Any]):
    """Judges every tool call of the agent, those to MCP servers included."""

    guard: Guard = field(default_factory=lambda: Guard(name="pydantic-ai"))

    async def before_run(self, ctx: RunContext[Any]) -> None:
        prompt = ctx.prompt if isinstance(ctx.prompt, str) else ""
        await asyncio.to_thread(self.guard.start_turn, prompt)

    async def after_run(self, ctx: RunContext[Any], *, result: Any) -> Any:
        await asyncio.to_thread(self.guard.end_turn, str(result.output))
        return result

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        name, arguments, call_id = call.tool_name, call.args_as_dict(), call.tool_call_id
        if refusal := await asyncio.to_thread(self.guard.before_tool, name, arguments, call_id):
            return refusal
        try:
            output = await handler(args)
        except Exception as error:
            await asyncio.to_thread(
                self.guard.after_tool, name, arguments, error, call_id, failed=True
            )
            raise
        text = await asyncio.to_thread(self.guard.after_tool, name, arguments, output, call_id)
        return output if text is None else text
