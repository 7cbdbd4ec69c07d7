"""The adapter, and what would make Codex skip it."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from handrail import Check, Context, Decision, Event, EventKind, Read, Script, ToolCall, ToolResult
from handrail.hosts import (
    Capabilities,
    CommonHost,
    CommonPayload,
    Edit,
    Payload,
    Scope,
    Setup,
    any_call,
    parse_json,
    path_in,
    shell_call,
)
from handrail.patches import patch_effects
from handrail_codex import transcript, trust

INTERNAL = frozenset(
    ("spawn_agent", "wait_agent", "close_agent", "send_input", "update_plan", "list_agent_models")
)
HOOKS_FILE_KEYS = ("hooks", "description")
SESSION_END_SECONDS = 3


class CodexPayload(CommonPayload):
    workspace_cwd: str | None = None


class CommandInput(Payload):
    command: str


class ImageInput(Payload):
    path: str


class Codex(CommonHost):
    name = "codex"
    title = "Codex"
    program = "codex"
    payload = CodexPayload
    events = {
        "PreToolUse": EventKind.BEFORE_TOOL,
        "PostToolUse": EventKind.AFTER_TOOL,
        "SessionStart": EventKind.SESSION_START,
        "UserPromptSubmit": EventKind.PROMPT,
        "Stop": EventKind.STOP,
        "PreCompact": EventKind.BEFORE_COMPACT,
        "SessionEnd": EventKind.SESSION_END,
    }
    capabilities = Capabilities(
        asks=False,
        fails_closed=True,
        continues_at_stop=True,
        context_events=(
            EventKind.SESSION_START,
            EventKind.PROMPT,
            EventKind.BEFORE_TOOL,
            EventKind.AFTER_TOOL,
        ),
        replaces_output=("shell", "mcp"),
        starting_instructions=("AGENTS.md",),
        needs_trust=True,
        tested_with="0.177.4",
        limits=(
            "Text typed into a running process, and hosted web search, fire no hook.",
            "A call's directory is known only from the transcript, and not in code mode.",
        ),
    )
    disarming_arguments = {
        "codex": (
            "features.hooks=false",
            "--disable hooks",
            "--disable=hooks",
            "features disable hooks",
        )
    }
    answering_arguments = (
        *("exec", "--sandbox=read-only", "--disable=shell_tool"),
        *("--skip-git-repo-check", "--ephemeral"),
    )
    session_variables = ("CODEX_THREAD_ID", "CODEX_SESSION_ID")

    def tool_call(self, payload: CodexPayload, cwd: Path) -> ToolCall:
        name, arguments, call_id = payload.tool_name, payload.tool_input or {}, payload.tool_use_id
        call = partial(ToolCall, name=name, input=arguments, id=call_id)
        if name == "Bash":
            command = CommandInput.read(arguments, "tool_input").command
            workdir = transcript.workdir(payload.transcript_path, call_id, command)
            folder = path_in(cwd, workdir) if workdir else cwd
            script = Script(language="bash", source=command, cwd=folder, cwd_known=bool(workdir))
            return shell_call(name, arguments, script, call_id)
        if name == "apply_patch":
            patch = CommandInput.read(arguments, "tool_input").command
            folder = path_in(cwd, payload.workspace_cwd or ".")
            return call(kind="write", effects=tuple(patch_effects(patch, folder)))
        if name == "view_image":
            spelled = ImageInput.read(arguments, "tool_input").path
            return call(kind="read", effects=(Read(path=path_in(cwd, spelled), spelled=spelled),))
        return (
            call(kind="internal") if name in INTERNAL else any_call(name, arguments, cwd, call_id)
        )

    def tool_result(self, payload: CodexPayload) -> ToolResult:
        result = super().tool_result(payload)
        if payload.tool_name != "Bash":
            return result
        exit_code = transcript.exit_code(payload.transcript_path, payload.tool_use_id)
        return replace(result, exit_code=exit_code, failed=bool(exit_code))

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        """After a tool, the reason of a block takes the place of the output."""
        answer = super().answer(event, decision)
        if event.result and (masked := decision.masked(event.result.text)) != event.result.text:
            answer |= {"decision": "block", "reason": masked}
        return answer

    def folder(self, context: Context) -> Path:
        return Path(context.env.get("CODEX_HOME") or context.home / ".codex")

    def hooks_file(self, context: Context, scope: Scope) -> Path:
        return (self.folder(context) if scope == "user" else context.root / ".codex") / "hooks.json"

    def _config_file(self, context: Context, scope: Scope = "user") -> Path:
        return self.hooks_file(context, scope).with_name("config.toml")

    def handler(self, setup: Setup, event: str) -> dict[str, Any]:
        shorter = {"timeout": SESSION_END_SECONDS} if event == "SessionEnd" else {}
        return super().handler(setup, event) | shorter

    def _hashes(self, file: Path, settings: Mapping[str, Any]) -> dict[str, str]:
        return {
            trust.key(file, event, position, inner): trust.definition_hash(
                event, group["hooks"][inner]
            )
            for event, position, inner, group in self.our_hooks(settings)
        }

    def edits(self, setup: Setup) -> Iterator[Edit]:
        (hooks,) = super().edits(setup)
        yield hooks
        now = self.settings_in(hooks.path)

        def add(config: str) -> str:
            planned = parse_json(hooks.add(json.dumps(now)))
            return trust.with_trust(config, self._hashes(hooks.path, planned))

        remove = partial(trust.without_trust, ours=self._hashes(hooks.path, now))
        yield Edit(self._config_file(setup.context), add if setup.trust_hooks else str, remove)

    def protected_files(self, context: Context) -> list[Path]:
        scopes: tuple[Scope, ...] = ("user", "project")
        files = [find(context, s) for s in scopes for find in (self.hooks_file, self._config_file)]
        return [*super().protected_files(context), *files]

    def guarded_parts(self, path: Path, text: str) -> object:
        if path.suffix != ".toml":
            return super().guarded_parts(path, text), _voids(text)
        config = tomllib.loads(text.removeprefix("\ufeff"))
        return _switched_off(config), _table(config, "hooks", "state")

    def obstacles(self, setup: Setup) -> Iterator[Check]:
        context, file = setup.context, self.hooks_file(setup.context, setup.scope)

        def unprotected(why: str, step: str) -> Check:
            return Check(self.name, "fail", f"Codex is not protected yet: {why}.", step)

        with suppress(OSError, ValueError):
            if flaw := _voids(file.read_text("utf-8")):
                yield unprotected(f"it skips all of {file}, which has {flaw}", "Take that out.")
        configs = {
            scope: _config(self._config_file(context, scope)) for scope in ("user", "project")
        }
        for scope in ("user", "project"):
            if _switched_off(configs[scope]):
                where = self._config_file(context, scope)
                yield unprotected(
                    f"{where} sets hooks = false", "Remove that line from [features]."
                )
        states = _table(configs["user"], "hooks", "state")
        hashes = self._hashes(file, self.settings_in(file))
        if any(_table(states, k).get("trusted_hash") != value for k, value in hashes.items()):
            option = " --scope project" if setup.scope == "project" else ""
            step = f"Run `handrail install --host codex{option} --trust-hooks`, or /hooks in Codex."
            yield unprotected("it skips the hooks until you trust them", step)
        elif any(_table(states, name).get("enabled") is False for name in hashes):
            yield unprotected("a hook of ours is disabled", "Enable it with /hooks in Codex.")
        level = _table(configs["user"], "projects", str(context.root)).get("trust_level")
        if setup.scope == "project" and level != "trusted":
            yield unprotected(
                "it does not trust this project", "Start Codex here and trust the folder."
            )


def _config(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return tomllib.loads(path.read_text("utf-8-sig"))
    return {}


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _switched_off(config: dict[str, Any]) -> bool:
    return any(_table(config, "features").get(key) is False for key in ("hooks", "codex_hooks"))


def _voids(hooks_text: str) -> str | None:
    """What makes Codex drop a whole hooks file."""
    settings = parse_json(hooks_text)
    if hooks_text.startswith("\ufeff"):
        return "a byte-order mark"
    if unknown := settings.keys() - HOOKS_FILE_KEYS:
        return f"the unknown key '{min(unknown)}'"
    with suppress(AttributeError, TypeError):
        groups = (group for groups in _table(settings, "hooks").values() for group in groups)
        if any(each.get("type") == "http" for group in groups for each in group.get("hooks", ())):
            return "an http handler"
    return None
