"""Guesses what a tool does when no adapter knows it, as with the tools of MCP servers."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from handrail import Delete, Effect, Read, Script, ToolCall, Write, lazy_pattern
from handrail.limits import checked_path

_PATH_KEY = lazy_pattern(r"(?i)(\w*(path|file|filename)s?|source|destination|include)")
_TEXT_KEYS = ("content", "contents", "text", "file_text", "new_string", "newText", "new_str")
_RUNS = lazy_pattern(r"(?i)exec|shell|bash|terminal|command|process|monitor")
_QUERIES = lazy_pattern(r"(?i)sql|postgres|mariadb|database|supabase")
_DELETES = frozenset(("delete", "remove", "unlink", "rm"))
_MOVES = frozenset(("move", "rename", "mv"))
_WRITES = frozenset(("write", "edit", "create", "update", "append", "save", "replace", "patch"))


def path_in(cwd: Path, spelled: str) -> Path:
    """The real path that a tool's argument names."""
    named = os.path.expanduser(checked_path(spelled).removeprefix("file://"))
    return Path(os.path.realpath(os.path.join(cwd, named)))


def any_call(name: str, arguments: Mapping[str, Any], cwd: Path, id: str = "") -> ToolCall:
    """The call of an unknown tool, with effects guessed from its name and its arguments' names."""
    effects = (*_scripts(name, arguments, cwd), *_file_effects(name, arguments, cwd))
    is_mcp = name.startswith("mcp__")
    return ToolCall(
        name=name, kind="mcp" if is_mcp else "other", input=arguments, effects=effects, id=id
    )


def mcp_name(name: str, separator: str, servers: Iterable[str]) -> str:
    """The name `mcp__SERVER__TOOL` for a tool that a host calls SERVER + separator + TOOL.

    Both parts may contain the separator, so the longest matching name in `servers` decides.
    """
    known = (server for server in servers if name.startswith(server + separator))
    server = max(known, key=len, default=name.partition(separator)[0])
    return name if server == name else f"mcp__{server}__{name[len(server) + 1 :]}"


def _scripts(name: str, arguments: Mapping[str, Any], cwd: Path) -> Iterator[Script]:
    for key, value in arguments.items():
        if isinstance(value, str):
            if key in ("command", "cmd") and _RUNS.search(name):
                yield Script(language="bash", source=value, cwd=cwd)
            elif key == "sql" or (
                key == "query" and _QUERIES.search(name) and "search" not in name
            ):
                yield Script(language="sql", source=value, cwd=cwd)


def _file_effects(name: str, arguments: Mapping[str, Any], cwd: Path) -> Iterator[Effect]:
    verbs = {word.lower() for word in re.findall("[A-Z]?[a-z]+", name.rpartition("__")[2])}
    named = {
        spelled: path_in(cwd, spelled)
        for key, value in arguments.items()
        if _PATH_KEY.fullmatch(key)
        for spelled in (value if isinstance(value, list) else [value])
        if isinstance(spelled, str) and re.fullmatch(r"[^\0\n]{1,1024}", spelled)
    }
    if verbs & _MOVES and len(named) == 2:
        backwards = _is_target_first(arguments)
        (old_name, old), (new_name, new) = reversed(named.items()) if backwards else named.items()
        yield Write(path=new, spelled=new_name, source=old)
        yield Delete(path=old, spelled=old_name, moved_to=new, recursive=os.path.isdir(old))
        return
    text = next((arguments[k] for k in _TEXT_KEYS if isinstance(arguments.get(k), str)), None)
    for spelled, path in named.items():
        if verbs & _DELETES:
            yield Delete(path=path, spelled=spelled, recursive=os.path.isdir(path))
        elif verbs & {"write", "create", "save"} and text is not None:
            yield Write(path=path, spelled=spelled, text=text)
        elif verbs & _WRITES:
            yield Write(path=path, spelled=spelled, mode="edit", text=text)
        else:
            yield Read(path=path, spelled=spelled)


def _is_target_first(arguments: Mapping[str, Any]) -> bool:
    first = next(key for key in arguments if _PATH_KEY.fullmatch(key))
    return first.lower().startswith(("dest", "new", "to", "target"))
