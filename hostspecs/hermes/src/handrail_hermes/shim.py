"""Handrail's plugin for Hermes. It passes events to Handrail and does what the reply says.

Written by `handrail install`. It runs inside Hermes, so it uses only the standard library.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

SETUP: dict[str, Any] = {}

_start_guidance: dict[str, str] = {}  # Kept until the first prompt of each session.
_judged_stops: set[str] = set()  # The sessions whose turn was already allowed to end.


def _directory(task_id: str) -> str:
    """The terminal's directory. Hermes also resolves the paths of its file tools against it."""
    get_cwd = getattr(sys.modules.get("tools.terminal_tool"), "get_session_cwd", None)
    current = get_cwd(task_id) if get_cwd else None
    return current or os.environ.get("TERMINAL_CWD") or os.getcwd()


def _ask(event: str, given: dict[str, Any], **fields: Any) -> dict[str, Any]:
    """Handrail's reply, with the keys of its `hookSpecificOutput` at the top."""
    if event not in SETUP["events"]:
        return {}
    try:
        session = {
            "session_id": given.get("session_id") or "",
            "cwd": _directory(given.get("task_id", "")),
        }
        done = subprocess.run(
            [*SETUP["argv"], event, SETUP["events"][event]],
            input=json.dumps({"hook_event_name": event, **session, **fields}, default=str),
            capture_output=True,
            encoding="utf-8",
            timeout=SETUP["timeout"],
        )
        if done.returncode:
            raise OSError(done.stderr)
        reply = json.loads(done.stdout or "{}")
        return {**reply, **reply.get("hookSpecificOutput", {})}
    except Exception as error:  # Hermes would log the exception and run the call.
        return {"permissionDecisionReason": f"{SETUP['failed']}\n{error}"}


def _call(given: dict[str, Any]) -> dict[str, Any]:
    call_id = given.get("tool_call_id") or ""
    return {
        "tool_name": given.get("tool_name"),
        "tool_input": given.get("args"),
        "tool_use_id": call_id,
    }


def on_session_start(**given: Any) -> None:
    reply = _ask("SessionStart", given, source="startup")
    _start_guidance[given.get("session_id", "")] = reply.get("additionalContext", "")


def pre_llm_call(**given: Any) -> dict[str, str] | None:
    session = given.get("session_id", "")
    _judged_stops.discard(session)
    reply = _ask("UserPromptSubmit", given, prompt=str(given.get("user_message") or ""))
    texts = (_start_guidance.pop(session, ""), reply.get("additionalContext"), reply.get("reason"))
    return {"context": "\n\n".join(filter(None, texts))} if any(texts) else None


def pre_tool_call(**given: Any) -> dict[str, str] | None:
    reason = _ask("PreToolUse", given, **_call(given)).get("permissionDecisionReason")
    return {"action": "block", "message": reason} if reason else None


def transform_tool_result(**given: Any) -> str | None:
    result = given.get("result")
    with suppress(TypeError, ValueError):
        result = json.loads(given["result"])
    reply = _ask("PostToolUse", given, **_call(given), tool_response=result)
    result, guidance = reply.get("updatedToolOutput", result), reply.get("additionalContext")
    if not guidance and "updatedToolOutput" not in reply:
        return None
    if isinstance(result, dict):  # Hermes parses this text again, so it must stay JSON.
        return json.dumps(
            result | {"handrail": guidance} if guidance else result, ensure_ascii=False
        )
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return f"{text}\n\n{guidance}" if guidance else text


def pre_verify(**given: Any) -> dict[str, str] | None:
    """Hermes calls this before it ends a turn in which a file tool changed something."""
    said, continued = given.get("final_response"), bool(given.get("attempt"))
    reply = _ask("Stop", given, last_assistant_message=said, stop_hook_active=continued)
    if reply.get("decision") == "block":
        return {"action": "continue", "message": reply["reason"]}
    _judged_stops.add(given.get("session_id", ""))
    return None


def post_llm_call(**given: Any) -> None:
    """Any other turn has already ended here, so it cannot be made to go on."""
    if given.get("session_id", "") not in _judged_stops:
        said = given.get("assistant_response")
        _ask("Stop", given, last_assistant_message=said, stop_hook_active=True)


def on_session_finalize(**given: Any) -> None:
    _judged_stops.discard(given.get("session_id", ""))
    _ask("SessionEnd", given)


def register(hermes: Any) -> None:
    session_hooks = (on_session_start, pre_llm_call, pre_verify, post_llm_call, on_session_finalize)
    for hook in (*session_hooks, pre_tool_call, transform_tool_result):
        hermes.register_hook(hook.__name__, hook)
