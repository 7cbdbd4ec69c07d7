"""Stores each stop that a person may approve, in a file of its own so that no lock is needed."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from handrail import Context, Decision, FileEffect, HandrailError, Registry, ToolCall
from handrail.state import Store, digest, state_dir
from handrail_approvals.same_effects import Signature, signature

APPROVABLE_SECONDS = 24 * 3600
KEPT_SECONDS = 7 * 24 * 3600
LONGEST_TEXT = 10_000
_FOLDER = "approvals/stops"


@dataclass(frozen=True, kw_only=True)
class Stop:
    """The fields with defaults are missing from files that earlier releases wrote."""

    id: str
    time: float
    host: str
    cwd: str
    call: str
    """A digest of the exact call."""
    rules: list[str]
    text: str
    """The redacted command, or the tool with its paths and input."""
    reason: str
    project: str = ""
    session: str = ""
    tool_call_id: str = ""
    effects: Signature | None = None
    is_shell: bool = False
    target: dict[str, Any] = field(default_factory=dict)
    """The `command`, `paths` or `tool` and `input` of an exception; empty if they hold a secret."""
    personal: bool = False
    """Whether a rule of the user's own gave the stop, which no project's policy can waive."""
    settled_at: float = 0
    """When a person approved or allowed the call."""

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Stop:
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})

    @property
    def is_approvable(self) -> bool:
        return self.time >= time.time() - APPROVABLE_SECONDS

    @property
    def headline(self) -> str:
        """The command, or the tool and its paths."""
        return self.text if self.is_shell else self.text.partition("\n")[0]


def call_digest(tool: ToolCall, context: Context) -> str:
    """A key that an exact retry shares. A shell call's description and timeout are left out."""
    given = None if _is_shell(tool) else [tool.name, tool.input]
    parts = [str(context.cwd), given, repr(tool.effects)]
    return digest(json.dumps(parts, sort_keys=True, default=repr), 64)


def input_json(tool: ToolCall) -> str:
    return json.dumps(tool.input, default=repr, ensure_ascii=False, sort_keys=True)


def _is_shell(tool: ToolCall) -> bool:
    return tool.command is not None and tool.kind == "shell"


def new_stop(tool: ToolCall, decision: Decision, context: Context) -> Stop:
    can_redact = Registry(context).can_redact
    return Stop(
        id=context.decision_id,
        time=time.time(),
        host=context.event.host,
        cwd=str(context.cwd),
        call=call_digest(tool, context),
        rules=sorted({finding.rule for finding in decision.findings}),
        text=_text(tool, context, can_redact),
        reason=context.redact(decision.reason)[:LONGEST_TEXT] if can_redact else "",
        project=str(context.root),
        session=context.event.session_id,
        tool_call_id=tool.id,
        effects=signature(context),
        is_shell=_is_shell(tool),
        target=_target(tool, context) if can_redact else {},
        personal=any(finding.personal for finding in decision.findings),
    )


def _paths(context: Context) -> list[str]:
    """The local files that the call touches, relative to its working directory if inside it."""
    paths = (each.path for each in context.effects_of(FileEffect) if each.path and not each.remote)
    return [
        str(path.relative_to(context.cwd) if path.is_relative_to(context.cwd) else path)
        for path in dict.fromkeys(paths)
    ]


def _text(tool: ToolCall, context: Context, can_redact: bool) -> str:
    text = " ".join([tool.name, *_paths(context)])
    if can_redact:
        details = input_json(tool) if tool.input else ""
        text = context.redact(tool.command or f"{text}\n{details}".strip())
    if (more := len(text) - LONGEST_TEXT) > 0:
        return f"{text[:LONGEST_TEXT]}\n[and {more:,} more characters]"
    return text


def _target(tool: ToolCall, context: Context) -> dict[str, Any]:
    target: dict[str, Any]
    if _is_shell(tool):
        target, text = {"command": tool.command}, tool.command or ""
    elif tool.kind in ("read", "write") and (paths := _paths(context)):
        target, text = {"paths": paths}, "\n".join(paths)
    else:
        text = input_json(tool)
        target = {"tool": tool.name, "input": text}
    return target if len(text) <= LONGEST_TEXT and context.redact(text) == text else {}


def save(stop: Stop) -> None:
    Store(f"{_FOLDER}/{stop.id}").write(asdict(stop))
    if stop.id.startswith("0"):  # Ids are random, so old files are pruned at one stop in sixteen.
        for entry in os.scandir(state_dir() / _FOLDER):
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < stop.time - KEPT_SECONDS:
                    os.unlink(entry)


def load(stop_id: str) -> Stop | None:
    stored = Store(f"{_FOLDER}/{stop_id}").read() if re.fullmatch("[0-9a-f]{8}", stop_id) else {}
    stop = Stop.from_stored(stored) if stored else None
    return stop if stop and stop.time >= time.time() - KEPT_SECONDS else None


def approvable() -> Iterator[Stop]:
    """The stops of the last day, in no particular order."""
    oldest = time.time() - APPROVABLE_SECONDS
    for path in (state_dir() / _FOLDER).glob("*.json"):
        with suppress(FileNotFoundError, HandrailError):  # One bad file must not hide the others.
            stop = load(path.stem) if path.stat().st_mtime >= oldest else None
            if stop and stop.is_approvable:
                yield stop
