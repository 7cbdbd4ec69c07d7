"""Finds the commands, code and SQL that an unknown tool would run."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import Any

from handrail import Script, lazy_pattern
from handrail_kit.hosts._guessing._call import Group, UnknownCall, path_in, texts_of, vocabulary

_STARTS_LIKE_SQL = lazy_pattern(
    r"(?is)(?:\s|--[^\n]*+|/\*.*?\*/)*+"
    r"(?:select|with|insert|update|delete|drop|truncate|alter|create|merge|replace|begin|set|use|do)\b"
)
_LOOKS_LIKE_JAVASCRIPT = lazy_pattern(r"\brequire\(|\b(?:const|let|var) \w|=>|\bconsole\.|\bfs\.")
_SHELL_ESCAPE = lazy_pattern(r"(?m)^[ \t]*!(.*)")
_PLACEHOLDER = lazy_pattern(r"\{(\w+)\}")
_LANGUAGES = {
    **dict.fromkeys(("python", "python3", "py", "jupyter", "ide"), "python"),
    **dict.fromkeys(("javascript", "js", "node", "nodejs", "typescript", "ts"), "javascript"),
    **dict.fromkeys(("bash", "sh", "shell", "zsh"), "bash"),
    **dict.fromkeys(("powershell", "pwsh"), "powershell"),
    **{name: name for name in ("ruby", "perl", "sql")},
}


def scripts(call: UnknownCall) -> Iterator[Script]:
    """Every script in the call's arguments."""
    if template := vocabulary().equivalents.get(call.tool):
        yield _script(call, call.top, "bash", _fill(template, call.top))
        return
    if call.tool_says("only_analyzes"):
        return
    for group in call.groups:
        for language, source in (*_sql(call, group), *_programs(call, group)):
            yield _script(call, group, language, source)


def _script(call: UnknownCall, group: Group, language: str, source: str) -> Script:
    if language == "sql":
        return Script(language=language, source=source, cwd=call.cwd)
    if call.machine:
        return Script(language=language, source=source, cwd=None, remote=call.machine)
    folder = group.text("folder")
    cwd = path_in(call.cwd, folder) if folder else call.cwd
    return Script(language=language, source=source, cwd=cwd)


def _fill(template: str, arguments: Group) -> str:
    words = []
    for word in template.split():
        if placeholder := _PLACEHOLDER.search(word):
            values = texts_of(arguments.values.get(placeholder[1]))
            words += [word.replace(placeholder[0], value) for value in values if value]
        else:
            words.append(word)
    return shlex.join(words)


def _sql(call: UnknownCall, group: Group) -> Iterator[tuple[str, str]]:
    maybe_sql = group.named("sql")
    for name, value in group.values.items():
        if "sql" in name.split("_") or (name in maybe_sql and _may_run_sql(call)):
            for text in texts_of(value):
                if name == "sql" or _STARTS_LIKE_SQL.match(text):
                    yield "sql", f"EXPLAIN {text}" if _only_plans(call) else text


def _only_plans(call: UnknownCall) -> bool:
    """A tool that explains a statement runs it only if it is asked to analyze."""
    return call.tool_says("explains") and call.top.values.get("analyze") is False


def _may_run_sql(call: UnknownCall) -> bool:
    return call.server_is("database") or call.tool_says("runs_sql")


def _programs(call: UnknownCall, group: Group) -> Iterator[tuple[str, str]]:
    """The language and source of each command or piece of code."""
    if call.server_is("browser"):  # Code runs in a web page there.
        return
    code = group.named("code") if call.name_says("runs_code") else {}
    for source in code.values():
        if isinstance(source, str):
            yield from _code(_language(call, group, source), source)
    runs_commands = call.name_says("runs_commands")
    for name, value in group.named("command").items():
        if name not in code and (runs_commands or name == "cli_command"):
            yield from (("bash", line) for line in _command_lines(name, value, group))
    if call.tool_says("types_text") and call.name_says("terminal"):
        yield from (("bash", text) for text in texts_of(group.text("typed_text")))


def _command_lines(name: str, value: Any, group: Group) -> list[str]:
    if isinstance(value, str):
        return [" ".join([value, *map(shlex.quote, texts_of(group.values.get("args")))])]
    words = texts_of(value)
    is_argv = name in ("command", "cmd") and bool(words)
    return [shlex.join(words)] if is_argv else words


def _language(call: UnknownCall, group: Group, source: str) -> str:
    declared = texts_of(group.values.get("language") or group.values.get("lang"))
    for word in (*declared, *re.split(r"[\W_]+", f"{call.tool} {call.server}")):
        if word.lower() in _LANGUAGES:
            return _LANGUAGES[word.lower()]
    if declared:
        return declared[0]
    if source.startswith(("#!/bin/", "#!/usr/bin/env bash")) or "script" in group.values:
        return "bash"
    return "javascript" if _LOOKS_LIKE_JAVASCRIPT.search(source) else "python"


def _code(language: str, source: str) -> Iterator[tuple[str, str]]:
    """In a notebook, a line of Python that starts with `!` is a shell command."""
    if language == "python":
        yield from (("bash", command) for command in _SHELL_ESCAPE.findall(source))
        source = _SHELL_ESCAPE.sub("", source)
    yield language, source
