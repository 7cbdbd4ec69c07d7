"""Guards a LangChain agent: `create_agent(model, tools, middleware=[HandrailMiddleware()])`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage

from handrail_agents._guard import Guard

__all__ = ["HandrailMiddleware"]


class HandrailMiddleware(AgentMiddleware[Any, Any, Any]):
    """Put it last in the list, so that it judges the call as other middleware has changed it."""

    def __init__(self, guard: Guard | None = None) -> None:
        super().__init__()
        self.guard = guard or Guard(name="langchain")

    def before_agent(self, state: Any, runtime: Any) -> None:
        self.guard.start_turn(_last_text(state))

    async def abefore_agent(self, state: Any, runtime: Any) -> None:
        await asyncio.to_thread(self.before_agent, state, runtime)

    def after_agent(self, state: Any, runtime: Any) -> None:
        self.guard.end_turn(_last_text(state))

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        if refusal := self._refusal(request):
            return refusal
        try:
            result = handler(request)
        except Exception as error:
            self._report(request, error)
            raise
        return self._report(request, result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        if refusal := await asyncio.to_thread(self._refusal, request):
            return refusal
        try:
            result = await handler(request)
        except Exception as error:
            await asyncio.to_thread(self._report, request, error)
            raise
        return await asyncio.to_thread(self._report, request, result)

    def _refusal(self, request: ToolCallRequest) -> ToolMessage | None:
        call = request.tool_call
        reason = self.guard.before_tool(call["name"], call["args"], call["id"] or "")
        if not reason:
            return None
        return ToolMessage(reason, tool_call_id=call["id"], name=call["name"], status="error")

    def _report(self, request: ToolCallRequest, result: object) -> object:
        """Report a message, a graph command or an exception. Only a message can be rewritten."""
        call = request.tool_call
        output, failed = result, isinstance(result, Exception)
        if isinstance(result, ToolMessage):
            output, failed = result.content, result.status == "error"
        text = self.guard.after_tool(
            call["name"], call["args"], output, call["id"] or "", failed=failed
        )
        if text is not None and isinstance(result, ToolMessage):
            return result.model_copy(update={"content": text})
        return result


def _last_text(state: Any) -> str:
    messages = state.get("messages")
    return str(messages[-1].text) if messages else ""
