"""Reads the tasks in pyproject.toml: those of poe, PDM, Hatch, Rye, Pixi and taskipy.

It also reads the project's console scripts, which `uv run` and `poetry run` start by name.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from handrail_scripts.job import UNKNOWN, Job, Place, TooLarge, as_variables, line_of, quoted

_TABLES = {
    "poe": "tool.poe.tasks",
    "pdm": "tool.pdm.scripts",
    "rye": "tool.rye.scripts",
    "pixi": "tool.pixi.tasks",
    "task": "tool.taskipy.tasks",
}
_CONSOLE_SCRIPTS = ("project.scripts", "tool.poetry.scripts")
_OWN_FILES = {"pixi": "pixi.toml", "hatch": "hatch.toml"}
"""Files that hold a tool's table at their top level."""
_LISTS = ("sequence", "parallel", "composite", "chain")
_MOST_TASKS = 200


@lru_cache(maxsize=32)
def _parsed(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    return {}


def _table(data: object, path: str) -> dict[str, Any]:
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def read(job: Job) -> bool:
    """Add the task that a run names. Returns False if the project has no such task."""
    run = job.run
    tool, words = run.facts.get("tasks"), list(run.args)
    if tool in ("poe", "pdm", "task"):
        names = [word for word in run.operands if word != "poe"][:1]
        if not names or {"-d", "--dry-run", "-h", "--help"} & {*words[: words.index(names[0])]}:
            return False
        words = words[words.index(names[0]) :]
    else:
        tool, words = run.wrappers[-1], [run.program, *words]
    own_file = [_OWN_FILES[tool]] if tool in _OWN_FILES else []
    if not (found := job.find([*own_file, "pyproject.toml"])):
        return False
    project = _Project(job, tool, *found)
    return project.run(words[0], words[1:]) or project.run_console_script(words[0], words[1:])


class _Project:
    def __init__(self, job: Job, tool: str, file: Path, text: str) -> None:
        self._job, self._tool, self._file, self._text = job, tool, file, text
        self._data = (
            _parsed(text) if file.name == "pyproject.toml" else {"tool": {tool: _parsed(text)}}
        )
        self._tasks = _table(self._data, _TABLES.get(tool, ""))
        self._env = _table(self._data, "tool.poe.env") if tool == "poe" else {}
        self._running: list[str] = []
        self._count = 0

    def _use_hatch_environment(self, name: str) -> None:
        environments = _table(self._data, "tool.hatch.envs")
        chosen = [_table(environments, each) for each in ("default", name)]
        self._tasks = _table(chosen[0], "scripts") | _table(chosen[1], "scripts")
        self._env = _table(chosen[0], "env-vars") | _table(chosen[1], "env-vars")

    def run(self, name: str, args: Sequence[str]) -> bool:
        if self._tool == "hatch" and not self._running:
            environment, _, name = name.rpartition(":")
            self._use_hatch_environment(environment)
        if name not in self._tasks or name in self._running:
            return False
        self._count += 1
        if self._count > _MOST_TASKS:
            raise TooLarge
        has_hooks = self._tool in ("pdm", "task")
        self._running.append(name)
        if has_hooks:
            self.run(f"pre_{name}", ())
        self._task(name, self._tasks[name], args, self._env)
        if has_hooks:
            self.run(f"post_{name}", ())
        self._running.pop()
        return True

    def run_console_script(self, name: str, args: Sequence[str]) -> bool:
        for table in _CONSOLE_SCRIPTS:
            if isinstance(target := _table(self._data, table).get(name), str):
                place = Place(self._job.cwd, args=tuple(args))
                self._call(target, self._line(name), place)
                return True
        return False

    def _line(self, name: str) -> int:
        key = rf"""["']?{re.escape(name)}["']?"""
        heading = rf"^\[(tool\.{self._tool}|.*scripts|.*tasks)"
        return line_of(self._text, heading, rf"^{key}(\.\w+)? *=|^\[.*\.{key}\]")

    def _task(self, name: str, task: object, args: Sequence[str], env: dict[str, Any]) -> None:
        settings = task if isinstance(task, dict) else {}
        if isinstance(task, list):
            is_one_command = self._tool in ("rye", "pixi")
            settings = {"cmd": task} if is_one_command else {"sequence": task}
        elif isinstance(task, str):
            settings = {"cmd": task}
        env = env | _table(settings, "env")
        folder = settings.get("cwd", settings.get("working_dir", ""))
        cwd = self._job.cwd if self._tool == "rye" else self._file.parent / str(folder)
        place = Place(cwd, as_variables(env))
        for key in ("deps", "depends-on", "depends_on"):
            self._steps(name, settings.get(key), (), env)
        for key in _LISTS:
            self._steps(name, settings.get(key), args, env)
        self._steps(name, [settings["ref"]] if "ref" in settings else [], args, env)
        if isinstance(target := settings.get("script", settings.get("call")), str):
            self._call(target, self._line(name), place._replace(args=tuple(args)))
        command = settings.get("cmd", settings.get("shell"))
        if isinstance(command, list):
            command = quoted(map(str, command))
        if isinstance(command, str):
            self._command(name, command, args, place, env)

    def _steps(self, name: str, steps: object, args: Sequence[str], env: dict[str, Any]) -> None:
        """Add the items of a list, each of which is another task's name or a command."""
        if not isinstance(steps, list):
            return
        for step in steps:
            first, *rest = (step.split() or [""]) if isinstance(step, str) else [""]
            outer, self._env = self._env, env
            passed = [each for word in rest for each in (args if "{args" in word else [word])]
            if not self.run(first, passed):
                self._task(name, step, args if "{args" in str(step) else (), env)
            self._env = outer

    def _command(
        self, name: str, text: str, args: Sequence[str], place: Place, env: dict[str, Any]
    ) -> None:
        given = quoted(args)
        if "{args" in text:
            text = re.sub(r"\{args(?::([^{}]*))?\}", lambda found: given or found[1] or "", text)
        else:
            text = text.rstrip() + given
        if self._tool == "hatch":
            first, *rest = text.removeprefix("- ").split() or [""]
            if self.run(first, rest):
                return
            text = re.sub(
                r"(?<!\$)\{(root|home)(:real)?\}", self._hatch_folder, text.removeprefix("- ")
            )
        if self._tool in ("hatch", "task"):  # Other fields, such as `{env:NAME}` and `{variable}`.
            text = re.sub(r"(?<![$\w])\{[a-z_]+(:[^{}]*)?\}", lambda _: UNKNOWN, text)
        self._job.add(text, self._file, self._line(name), place)

    def _hatch_folder(self, field: re.Match[str]) -> str:
        return str(self._file.parent if field[1] == "root" else self._job.context.home)

    def _call(self, target: str, line: int, place: Place) -> None:
        """Add a call of a Python function that is given as `module:function`."""
        if found := re.fullmatch(r"([\w.]+):([\w.]+)(\(.*\))?", target.strip(), re.DOTALL):
            module, function, arguments = found.groups()
            source = f"import {module} as module; module.{function}{arguments or '()'}"
            self._job.add(source, self._file, line, place, language="python")
