"""Claude Code's hook protocol, which most other hosts follow with small changes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from handrail import Decision, Event, EventKind, ToolCall, ToolResult, with_texts
from handrail.hosts import Adapter, Reply, Request, bad_payload
from handrail.limits import checked_path
from handrail_kit.hosts._payloads import CommonPayload
from handrail_kit.hosts.tools import Toolbox
from handrail_kit.json_data import parse_json, table_in, texts_in
from handrail_kit.paths import real_path

LONGEST_ENDING = 200


class CommonAdapter(Adapter):
    """An adapter for payloads with `hook_event_name` and replies with `hookSpecificOutput`."""

    payload: ClassVar[type[CommonPayload]] = CommonPayload
    """The model that validates the host's payloads."""
    tools: ClassVar[Toolbox]
    """The host's own tools."""
    exit_code_pattern: ClassVar[str] = ""
    """A regular expression whose group finds a command's exit code at the end of its result."""
    shows_messages: ClassVar[bool] = True
    """Whether the host shows a reply's `systemMessage` to the user."""
    events: ClassVar[Mapping[str, EventKind]] = {
        "PreToolUse": EventKind.BEFORE_TOOL,
        "PostToolUse": EventKind.AFTER_TOOL,
        "SessionStart": EventKind.SESSION_START,
        "UserPromptSubmit": EventKind.PROMPT,
        "Stop": EventKind.STOP,
        "SessionEnd": EventKind.SESSION_END,
    }

    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        given = self.payload.read(payload)
        name = given.hook_event_name or request.event
        kind = self.events.get(name, EventKind.OTHER)
        if not name or (request.event in self.events and kind is EventKind.OTHER):
            raise bad_payload(f"its event is {name!r}, not one that this hook serves")
        about_tool = kind in (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL)
        if about_tool and (not given.tool_name or given.tool_input is None):
            raise bad_payload("it lacks 'tool_name' or 'tool_input'")
        cwd = real_path(request.cwd, checked_path(given.cwd))
        return Event(
            kind=kind,
            name=name,
            host=self.name,
            cwd=cwd,
            session_id=given.session_id,
            agent_id=given.agent_id or "",
            tool=self.tool_call(given, cwd) if about_tool else None,
            result=self.tool_result(given) if kind is EventKind.AFTER_TOOL else None,
            text=given.prompt or given.last_assistant_message or "",
            source=given.source,
            continued=given.stop_hook_active,
            transcript=Path(given.transcript_path) if given.transcript_path else None,
        )

    def tool_call(self, payload: Any, cwd: Path) -> ToolCall:
        """The call in a validated payload, with the effects that its arguments name."""
        arguments = payload.tool_input or {}
        return self.tools.call(payload.tool_name, arguments, cwd, payload.tool_use_id)

    def tool_result(self, payload: Any) -> ToolResult:
        """The result in a validated payload of an after-tool event."""
        failed = payload.error is not None
        raw = None if failed else payload.tool_response
        text = payload.error if failed else "\n".join(texts_in(raw))
        exit_code = None
        if self.exit_code_pattern and self.tools.is_shell(payload.tool_name):
            found = re.search(rf"(?:{self.exit_code_pattern})\s*\Z", text[-LONGEST_ENDING:])
            exit_code = int(found[1]) if found else None
        return ToolResult(text=text, exit_code=exit_code, failed=failed or bool(exit_code), raw=raw)

    def render(self, event: Event, decision: Decision) -> Reply:
        return Reply.of(self.answer(event, decision) if decision.findings else {})

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        """The reply as a JSON object. It has no spare keys, because strict hosts refuse those."""
        if decision.verdict.stops and event.kind is EventKind.BEFORE_TOOL:
            return self.denial(event, decision)
        if decision.verdict.stops and event.kind in (EventKind.STOP, EventKind.PROMPT):
            return {"decision": "block", "reason": decision.told}
        answer: dict[str, Any] = {"systemMessage": decision.reason} if decision.reason else {}
        if decision.told and event.kind in self.capabilities.context_events:
            guidance = {
                "hookEventName": event.name,
                "additionalContext": self.guidance(event, decision),
            }
            answer["hookSpecificOutput"] = guidance
        return answer

    def add_masked_output(self, answer: dict[str, Any], event: Event, decision: Decision) -> None:
        """If a finding masks the tool's output, put the new output in `updatedToolOutput`."""
        raw = event.result and event.result.raw
        if raw and (masked := with_texts(raw, decision.masked)) != raw:
            specific = answer.setdefault("hookSpecificOutput", {"hookEventName": event.name})
            specific["updatedToolOutput"] = masked

    def guidance(self, event: Event, decision: Decision) -> str:
        """What the agent is told. It is asked to relay a notice that the user cannot see."""
        if decision.reason and event.kind is EventKind.AFTER_TOOL and not self.shows_messages:
            return f"{decision.told}\n\nThe user cannot see this notice. Mention it in your reply."
        return decision.told

    def denial(self, event: Event, decision: Decision) -> dict[str, Any]:
        """The reply that stops a tool call, or that asks the user if the host can do so."""
        return {
            "hookSpecificOutput": {
                "hookEventName": event.name,
                "permissionDecision": decision.verdict.value if self.capabilities.asks else "deny",
                "permissionDecisionReason": decision.told,
            }
        }

    def sees_calls(self, event: str) -> bool:
        """Whether a hook for this event runs before tool calls."""
        return self.events.get(event) is EventKind.BEFORE_TOOL

    def sample_payload(self, command: str, cwd: Path) -> dict[str, Any]:
        """The payload that the host sends before it runs a shell command."""
        tool_name, shell = self.tools.main_shell()
        return {
            "hook_event_name": next(filter(self.sees_calls, self.events)),
            "cwd": str(cwd),
            "tool_name": tool_name,
            "tool_input": {shell.command: command},
        }

    def stop_reason(self, reply: Reply) -> str | None:
        """The reason for which the host would stop a call on this reply, or None if it runs."""
        if reply.exit_code:
            return reply.stderr if reply.exit_code == 2 else None
        specific = table_in(parse_json(reply.stdout), "hookSpecificOutput")
        stops = specific.get("permissionDecision") in ("deny", "ask")
        return specific["permissionDecisionReason"] if stops else None
