"""One agent's session, as a sequence of Handrail's events."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

from handrail import (
    Decision,
    Event,
    EventKind,
    ToolCall,
    ToolResult,
    context_for,
    decide,
    with_texts,
)
from handrail_kit.hosts import generic
from handrail_kit.hosts.tools import Tool, Toolbox
from handrail_kit.json_data import texts_in

logger = logging.getLogger("handrail")


class Guard:
    """Judges the actions of one agent in one session.

    `cwd` is the folder in which the agent's tools work, and `name` is the agent's name in the log.
    `tools` describes the tools whose effects cannot be guessed from their names and arguments.
    """

    def __init__(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        name: str = "agent",
        session_id: str = "",
        tools: Mapping[str, Tool] | None = None,
    ) -> None:
        self.cwd = Path(os.path.realpath(cwd))
        self.name = name
        self.session_id = session_id or uuid4().hex
        self._tools = Toolbox(tools or {}, internal="")
        self._has_started = False
        self._unsent_guidance: list[str] = []

    def start_turn(self, prompt: str = "") -> None:
        """Call this when the agent gets a prompt. The first call also starts the session."""
        if not self._has_started:
            self._has_started = True
            self._observe(EventKind.SESSION_START, source="startup")
        self._observe(EventKind.PROMPT, text=prompt)

    def end_turn(self, last_message: str = "") -> None:
        """Call this when the agent has answered. From then on, its work counts as the user's."""
        self._observe(EventKind.STOP, text=last_message, continued=True)

    def before_tool(self, name: str, arguments: Mapping[str, Any], call_id: str = "") -> str:
        """Judge a call. If a text comes back, give it to the model and do not run the tool."""
        if not self._has_started:
            self.start_turn()
        try:
            decision = self._decide(
                EventKind.BEFORE_TOOL, tool=self._call(name, arguments, call_id)
            )
        except Exception as error:  # A call that cannot be judged must not run.
            logger.exception("Handrail could not judge a call of %s.", name)
            return f"Handrail could not judge this call, so it is stopped: {error}"
        if decision.verdict.stops:
            return decision.told
        self._unsent_guidance.append(decision.told)
        return ""

    def after_tool(
        self,
        name: str,
        arguments: Mapping[str, Any],
        output: object,
        call_id: str = "",
        *,
        exit_code: int | None = None,
        failed: bool = False,
    ) -> str | None:
        """Report a call's result. Returns the text that the model should get in its place, if any.

        In that text, secrets are masked and Handrail's notices are added.
        """
        is_json = isinstance(output, dict | list)
        raw = json.loads(json.dumps(output, default=str)) if is_json else str(output)
        text = "\n".join(texts_in(raw))
        result = ToolResult(
            text=text, raw=raw, exit_code=exit_code, failed=failed or bool(exit_code)
        )
        try:
            call = self._call(name, arguments, call_id)
            decision = self._decide(EventKind.AFTER_TOOL, tool=call, result=result)
        except Exception:
            logger.exception("Handrail could not judge the result of %s.", name)
            return None
        masked = with_texts(raw, decision.masked)
        # Guidance alone is no reason to turn an image or another object into text.
        if masked == raw and not decision.reason and not isinstance(output, str):
            self._unsent_guidance.append(decision.told)
            return None
        notes = [note for note in (*self._unsent_guidance, decision.told) if note]
        self._unsent_guidance = []
        if masked == raw and not notes:
            return None
        return "\n\n".join([json.dumps(masked, ensure_ascii=False) if is_json else masked, *notes])

    def _call(self, name: str, arguments: Mapping[str, Any], call_id: str) -> ToolCall:
        if name in self._tools.tools:
            return self._tools.call(name, arguments, self.cwd, call_id)
        return generic.tool_call(name, arguments, self.cwd, call_id)

    def _observe(self, kind: EventKind, **fields: Any) -> None:
        """Report an event that cannot be stopped. Its guidance goes with the next tool result."""
        try:
            decision = self._decide(kind, **fields)
        except Exception:
            logger.exception("Handrail could not judge the event %s.", kind)
            return
        if kind is not EventKind.STOP:
            self._unsent_guidance.append(decision.told)

    def _decide(self, kind: EventKind, **fields: Any) -> Decision:
        event = Event(
            kind=kind,
            name=kind.value,
            cwd=self.cwd,
            host=self.name,
            session_id=self.session_id,
            **fields,
        )
        decision = decide(context_for(event))
        if decision.reason:
            logger.warning("%s", decision.reason)
        return decision
