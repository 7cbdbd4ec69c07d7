"""Reads a tool call from an agent that has no adapter, by the names that agents commonly use."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from handrail import Delete, Effect, HandrailError, Read, Script, Send, ToolCall, Write
from handrail_kit.hosts._guessing import any_call, path_in
from handrail_kit.patches import patch_effects, replacement

__all__ = ["tool_call"]

_SHELLS = ("bash", "sh", "zsh", "shell", "powershell")
_PATCHES = ("patch", "apply_patch")


def tool_call(tool: str, arguments: Mapping[str, Any], cwd: Path, call_id: str = "") -> ToolCall:
    """The call with its effects. Raises `HandrailError` if a well-known tool lacks an argument."""
    effects = tuple(_effects(tool, arguments, cwd))
    if not effects and tool.lower() in ("read", "write", "edit"):
        raise _missing(tool, "path")
    return ToolCall(
        name=tool, kind=_kind(tool, effects), input=arguments, effects=effects, id=call_id
    )


def _kind(
    tool: str, effects: tuple[Effect, ...]
) -> Literal["shell", "read", "write", "mcp", "other"]:
    if tool.startswith("mcp__"):
        return "mcp"
    if any(isinstance(effect, Script) and effect.language != "sql" for effect in effects):
        return "shell"
    if any(isinstance(effect, Write | Delete) for effect in effects):
        return "write"
    if effects and any(word in tool.lower() for word in ("read", "view", "grep")):
        return "read"
    return "other"


def _effects(tool: str, arguments: Mapping[str, Any], cwd: Path) -> Iterator[Effect]:
    name, command = tool.lower(), arguments.get("command", arguments.get("cmd"))
    path = _text(arguments, "path", "file_path", "filePath")
    old = _text(arguments, "old_string", "oldString", "old_str")
    new = _text(arguments, "new_string", "newString", "new_str")
    if name in _PATCHES:
        patch = _text(arguments, "patch", "patchText", "input", "command")
        if patch is None:
            raise _missing(tool, "patch")
        yield from patch_effects(patch, cwd)
    elif path and old is not None and new is not None:
        everywhere = bool(arguments.get("replace_all") or arguments.get("replaceAll"))
        yield replacement(path_in(cwd, path), old, new, everywhere=everywhere)
    elif name in _SHELLS or (command and not path and not name.startswith("mcp__")):
        yield _script(tool, command, path_in(cwd, _text(arguments, "cwd", "workdir") or "."))
    elif path and command == "view":  # This is an editor tool that can also show a file.
        yield Read(path=path_in(cwd, path), spelled=path)
    elif "grep" in name and (pattern := _text(arguments, "pattern")):
        yield _search(path or ".", pattern, cwd)
    else:
        yield from any_call(tool, arguments, cwd).effects
        if url := _text(arguments, "url"):
            yield Send(destination=url)


def _script(tool: str, command: object, cwd: Path) -> Script:
    source = shlex.join(map(str, command)) if isinstance(command, list) else command
    if not isinstance(source, str):
        raise _missing(tool, "command")
    language = "powershell" if tool.lower() == "powershell" else "bash"
    return Script(language=language, source=source, cwd=cwd)


def _search(spelled: str, pattern: str, cwd: Path) -> Read:
    path = path_in(cwd, spelled)
    return Read(path=path, spelled=spelled, recursive=path.is_dir(), pattern=pattern)


def _text(arguments: Mapping[str, Any], *keys: str) -> str | None:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), None)


def _missing(tool: str, key: str) -> HandrailError:
    return HandrailError("bad_input", f"The tool '{tool}' needs '{key}' among its args.")
