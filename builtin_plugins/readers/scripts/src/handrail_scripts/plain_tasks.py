"""Reads the tasks of Composer and mise, which are plain lists of commands and other tasks."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from handrail_kit.json_data import table_in
from handrail_scripts.job import UNKNOWN, Job, Place, as_variables, line_of, quoted

_PHP_CALLBACK = r"[\w\\]+::\w+"


def _tasks(parse: Callable[[str], Any], text: str, key: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return table_in(parse(text), key)
    return {}


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def composer(job: Job) -> None:
    """`composer run-script NAME`, or `composer NAME`. A line `@OTHER` runs another script."""
    file = job.cwd / "composer.json"
    text = job.text(file) or ""
    scripts, seen = _tasks(json.loads, text, "scripts"), set()

    def add(name: str, args: Sequence[str]) -> None:
        seen.add(name)
        line = line_of(text, '"scripts"', re.escape(json.dumps(name)) + r"\s*:")
        for command in _texts(scripts.get(name)):
            other, *rest = command.removeprefix("@").split() or [""]
            if command[:1] == "@" and other in scripts:
                if other not in seen:
                    add(other, [*rest, *args])
            elif other != "putenv" and not re.fullmatch(_PHP_CALLBACK, command):
                job.add(command.removeprefix("@") + quoted(args), file, line, Place(job.cwd))

    words = [word for word in job.run.operands if word not in ("run", "run-script")]
    if words and not job.run.has("-l", "--list", "-h", "--help"):
        add(words[0], words[1:])


def mise(job: Job) -> None:
    """`mise run NAME`, after the tasks that it depends on."""
    found = job.find(["mise.toml", ".mise.toml"])
    if not found or len(job.run.operands) < 2 or job.run.has("-n", "--dry-run"):
        return
    file, text = found
    tasks, seen = _tasks(tomllib.loads, text, "tasks"), set()

    def add(name: str, args: Sequence[str]) -> None:
        seen.add(name)
        task: Any = tasks.get(name)
        task = task if isinstance(task, dict) else {"run": task}
        for other in _texts(task.get("depends")):
            if other not in seen:
                add(other, ())
        folder = str(task.get("dir", ".")).replace("{{config_root}}", ".")
        is_plain = re.fullmatch(r"[\w./-]+", folder)
        place = Place(file.parent / folder if is_plain else None, as_variables(task.get("env")))
        line = line_of(text, rf"^(\[tasks\.)?[\"']?{re.escape(name)}\b")
        commands = [re.sub(r"\{\{.*?\}\}", UNKNOWN, each) for each in _texts(task.get("run"))]
        for number, command in enumerate(commands, 1):
            job.add(
                command.rstrip() + quoted(args if number == len(commands) else ()),
                file,
                line,
                place,
            )

    add(job.run.operands[1], job.run.operands[2:])
