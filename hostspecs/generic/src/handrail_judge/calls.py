"""A harness's tool call as effects, read from the names that harnesses commonly use."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from handrail import Effect, FileEffect, HandrailError, Read, Script, Send, ToolCall
from handrail.hosts import any_call, path_in
from handrail.patches import patch_effects, replacement

_SHELLS = ("bash", "sh", "zsh", "shell", "powershell")
_PATCHES = ("patch", "apply_patch")


def _text(arguments: Mapping[str, Any], *keys: str) -> str | None:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), None)


def _needs(tool: str, key: str) -> HandrailError:
    return HandrailError("bad_input", f"The tool '{tool}' needs '{key}' among its args.")


def _effects(tool: str, arguments: Mapping[str, Any], cwd: Path) -> Iterator[Effect]:
    name, command = tool.lower(), arguments.get("command", arguments.get("cmd"))
    path = _text(arguments, "path", "file_path", "filePath")
    old = _text(arguments, "old_string", "oldString", "old_str")
    new = _text(arguments, "new_string", "newString", "new_str")
    if name in _PATCHES:
        if (patch := _text(arguments, "patch", "patchText", "input", "command")) is None:
            raise _needs(tool, "patch")
        yield from patch_effects(patch, cwd)
    elif path and old is not None and new is not None:
        everywhere = bool(arguments.get("replace_all") or arguments.get("replaceAll"))
        yield replacement(path_in(cwd, path), old, new, everywhere=everywhere)
    elif name in _SHELLS or (command and not path and not name.startswith("mcp__")):
        source = shlex.join(map(str, command)) if isinstance(command, list) else command
        if not isinstance(source, str):
            raise _needs(tool, "command")
        folder = path_in(cwd, _text(arguments, "cwd", "workdir") or ".")
        yield Script(language=name if name == "powershell" else "bash", source=source, cwd=folder)
    elif path and command == "view":  # An editor tool that also reads.
        yield Read(path=path_in(cwd, path), spelled=path)
    elif "grep" in name and (pattern := _text(arguments, "pattern")):
        place = path_in(cwd, path or ".")
        yield Read(path=place, spelled=path or ".", recursive=place.is_dir(), pattern=pattern)
    else:
        yield from any_call(tool, arguments, cwd).effects
        if url := _text(arguments, "url"):
            yield Send(destination=url)


def tool_call(tool: str, arguments: Mapping[str, Any], cwd: Path, call_id: str) -> ToolCall:
    effects = tuple(_effects(tool, arguments, cwd))
    if not effects and tool.lower() in ("read", "write", "edit"):
        raise _needs(tool, "path")
    kind: Literal["shell", "read", "write", "fetch", "mcp", "other"] = "other"
    if tool.startswith("mcp__"):
        kind = "mcp"
    elif any(isinstance(effect, Script) and effect.language != "sql" for effect in effects):
        kind = "shell"
    elif any(isinstance(effect, FileEffect) and not isinstance(effect, Read) for effect in effects):
        kind = "write"
    elif effects and any(word in tool.lower() for word in ("read", "view", "grep")):
        kind = "read"
    return ToolCall(name=tool, kind=kind, input=arguments, effects=effects, id=call_id)
