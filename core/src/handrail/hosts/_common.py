"""The payload, reply and settings shapes that several hosts have in common."""

from __future__ import annotations

import json
import shlex
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from handrail import Context, Decision, Event, EventKind, ToolCall, ToolResult
from handrail._errors import bad_payload
from handrail._files import read_text
from handrail.hosts._calls import texts_in
from handrail.hosts._edits import Edit, Scope, Setup, is_ours, json_edit, parse_json
from handrail.hosts._host import Host, Reply, Request
from handrail.hosts._payloads import Payload

ABSENT = (
    "This project is guarded by Handrail, which you do not have. Its README says how to get it."
)


class CommonPayload(Payload):
    hook_event_name: str = ""
    session_id: str = ""
    agent_id: str | None = None
    transcript_path: str | None = None
    cwd: str = ""
    tool_name: str = ""
    tool_input: dict[str, Any] | None = None
    tool_use_id: str = ""
    tool_response: Any = None
    prompt: str | None = None
    source: str = ""
    last_assistant_message: str | None = None
    stop_hook_active: bool = False


class CommonHost(Host):
    """A host with `hook_event_name` payloads and `{"hooks": {EVENT: [GROUP]}}` settings."""

    payload: ClassVar[type[CommonPayload]] = CommonPayload
    comments: ClassVar[bool] = False
    """Whether it reads a settings file that holds comments."""

    @abstractmethod
    def tool_call(self, payload: Any, cwd: Path) -> ToolCall:
        """The call, with the effects that its arguments name."""

    @abstractmethod
    def hooks_file(self, context: Context, scope: Scope) -> Path:
        """The settings file that holds our hooks."""

    def tool_result(self, payload: Any) -> ToolResult:
        return ToolResult(
            text="\n".join(texts_in(payload.tool_response)), raw=payload.tool_response
        )

    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        given = self.payload.read(payload)
        name = given.hook_event_name or request.event
        kind = self.events.get(name, EventKind.OTHER)
        if not name or (request.event in self.events and kind is EventKind.OTHER):
            raise bad_payload(f"its event is {name!r}, not one that this hook serves")
        about_tool = kind in (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL)
        if about_tool and (not given.tool_name or given.tool_input is None):
            raise bad_payload("it lacks 'tool_name' or 'tool_input'")
        cwd = (request.cwd / given.cwd).resolve()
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

    def render(self, event: Event, decision: Decision) -> Reply:
        return Reply.of(self.answer(event, decision) if decision.findings else {})

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        """The reply's object. It holds no key that a strict host would refuse."""
        told = "\n\n".join(filter(None, (decision.reason, decision.guidance)))
        specific = {"hookEventName": event.name}
        if decision.verdict.stops and event.kind is EventKind.BEFORE_TOOL:
            verdict = decision.verdict.value if self.capabilities.asks else "deny"
            specific |= {"permissionDecision": verdict, "permissionDecisionReason": told}
            return {"hookSpecificOutput": specific}
        if decision.verdict.stops and event.kind in (EventKind.STOP, EventKind.PROMPT):
            return {"decision": "block", "reason": told}
        answer: dict[str, Any] = {"systemMessage": decision.reason} if decision.reason else {}
        if told and event.kind in self.capabilities.context_events:
            answer["hookSpecificOutput"] = specific | {"additionalContext": told}
        return answer

    def sample_payload(self, command: str, cwd: Path) -> dict[str, Any]:
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return {"hook_event_name": "PreToolUse", "cwd": str(cwd), **call}

    def stop_reason(self, reply: Reply) -> str | None:
        if reply.exit_code:
            return reply.stderr or None
        specific = json.loads(reply.stdout or "{}").get("hookSpecificOutput", {})
        stops = specific.get("permissionDecision") in ("deny", "ask")
        return specific["permissionDecisionReason"] if stops else None

    def handler(self, setup: Setup, event: str) -> dict[str, Any]:
        """One event's entry. Only before a tool may a failure block: at Stop it would loop."""
        kind = setup.events[event]
        absent = json.dumps({"systemMessage": ABSENT}) if kind is EventKind.SESSION_START else ""
        command = setup.command(event, absent=absent)
        handler = {"type": "command", "command": command, "timeout": setup.timeout}
        if kind is EventKind.BEFORE_TOOL:
            handler["onFailure"] = "block"
        if setup.scope == "user" and kind is EventKind.BEFORE_TOOL:
            way_back = (
                "Handrail cannot run. In a terminal, install it again and run `handrail install`, "
                f"or delete its hooks from {self.hooks_file(setup.context, setup.scope)}"
            )
            handler["command"] = f"{command} || {{ echo {shlex.quote(way_back)} >&2; exit 2; }}"
        elif setup.scope == "user":
            handler["command"] = f"{command} || true"
        return handler

    def edits(self, setup: Setup) -> Iterable[Edit]:
        handlers = {event: self.handler(setup, event) for event in setup.events}
        add, remove = partial(_converge, handlers), partial(_converge, {})
        yield json_edit(
            self.hooks_file(setup.context, setup.scope), add, remove, comments=self.comments
        )

    def settings_in(self, path: Path) -> dict[str, Any]:
        """A JSON file of the host's; empty if it is missing or broken."""
        with suppress(ValueError, RecursionError):
            return parse_json(read_text(path) or "", comments=self.comments)
        return {}

    def our_hooks(self, settings: Mapping[str, Any]) -> Iterator[tuple[str, int, int, Any]]:
        """Each of our handlers: its event, its group's position, its own, and its group."""
        with suppress(AttributeError, TypeError):
            for event, groups in settings.get("hooks", {}).items():
                for position, group in enumerate(groups):
                    for inner, handler in enumerate(group.get("hooks", ())):
                        if is_ours(handler.get("command")):
                            yield event, position, inner, group

    def hook_commands(self, setup: Setup) -> Mapping[str, str]:
        found = self.our_hooks(self.settings_in(self.hooks_file(setup.context, setup.scope)))
        return {event: group["hooks"][inner]["command"] for event, _, inner, group in found}

    def guarded_parts(self, path: Path, text: str) -> object:
        """What an agent must not change in a protected file. Raises `ValueError`."""
        found = self.our_hooks(parse_json(text, comments=self.comments))
        return [(event, group.get("matcher"), group["hooks"][i]) for event, _, i, group in found]

    def disarms(self, path: Path, before: str, after: str | None) -> bool:
        try:
            return after is None or self.guarded_parts(path, before) != self.guarded_parts(
                path, after
            )
        except (ValueError, RecursionError):
            return before != after


def _converge(handlers: Mapping[str, Any], settings: dict[str, Any]) -> None:
    """Leave exactly these handlers of ours. Ours keep their place, as trust may go by position."""
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(e, []), list) for e in handlers):
        raise ValueError("'hooks' is not an object that holds a list for each event")
    had_any = bool(hooks)
    for event in {**hooks, **handlers}:
        groups = hooks.get(event, [])
        if isinstance(groups, list) and (groups or event in handlers):
            hooks[event] = _groups_with(handlers.get(event), groups)
            if not hooks[event]:
                del hooks[event]
    if hooks:
        settings["hooks"] = hooks
    elif had_any:
        del settings["hooks"]


def _groups_with(handler: Any, groups: list[Any]) -> list[Any]:
    waiting = [{"hooks": [handler]}] if handler else []
    result = []
    for group in groups:
        entries = group.get("hooks") if isinstance(group, dict) else None
        entries = entries if isinstance(entries, list) else []
        theirs = [e for e in entries if not (isinstance(e, dict) and is_ours(e.get("command")))]
        if theirs == entries:
            result.append(group)
        elif theirs:
            result.append(group | {"hooks": theirs})
        elif waiting:
            result.append(waiting.pop())
    return result + waiting
