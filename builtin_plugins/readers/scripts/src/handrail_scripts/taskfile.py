"""Works out which commands of a Taskfile `task` would run."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from handrail import Unknown, lazy_pattern
from handrail_kit.observing import resolved
from handrail_kit.paths import portable
from handrail_kit.variable_names import may_be_secret
from handrail_kit.yaml_text import load_yaml
from handrail_scripts.job import UNKNOWN, Job, Place, TooLarge, as_variables, line_of, quoted

_NAMES = [
    f"{name}{dist}.{suffix}"
    for dist in ("", ".dist")
    for suffix in ("yml", "yaml")
    for name in ("Taskfile", "taskfile")
]
_RUN_NOTHING = (
    *("-n", "--dry", "-l", "--list", "-a", "--list-all", "--summary", "--status", "-i", "--init"),
    *("-h", "--help", "--version", "-g", "--global"),
)
_ACTION = lazy_pattern(r"\{\{-?\s*(.*?)\s*-?\}\}")
_IF_BLOCK = lazy_pattern(
    r"\{\{-?\s*(?:if|range|with)\b ?(.*?)-?\}\}(.*?)\{\{-?\s*end\s*-?\}\}", re.S
)
_ELSE = lazy_pattern(r"\{\{-?\s*else\s*-?\}\}")
_VALUE = r'(\.\w+|"[^"]*")'
_WITH_DEFAULT = lazy_pattern(rf"(?:default {_VALUE} )?{_VALUE}(?: *\| *default {_VALUE})?")
_SYSTEM = {"win32": "windows"}.get(sys.platform, sys.platform)
_MOST_CALLS = 300
_LONGEST_TEXT = 1 << 16


class _Taskfile(NamedTuple):
    path: Path
    text: str
    cwd: Path
    """The folder in which its tasks run, unless they name another."""

    def table(self, key: str) -> dict[Any, Any]:
        return _table(_parsed(self.text).get(key))


@lru_cache(maxsize=32)
def _parsed(text: str) -> dict[Any, Any]:
    with suppress(ValueError):
        return _table(load_yaml(text))
    return {}


def _table(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def read(job: Job) -> None:
    run = job.run
    if run.has(*_RUN_NOTHING):
        return
    found = job.find(run.values("-t", "--taskfile") or _NAMES)
    if not found:
        from handrail_scripts import pyproject

        pyproject.read(job)  # taskipy's program has the same name.
        return
    passed_on = run.values("--")
    words = run.operands[: len(run.operands) - len(passed_on)]
    given = {
        word.partition("=")[0]: UNKNOWN if isinstance(word, Unknown) else word.partition("=")[2]
        for word in words
        if "=" in word
    }
    root = _Taskfile(*found, cwd=found[0].parent)
    runner = _Runner(job, root, given | {"CLI_ARGS": quoted(passed_on).strip()})
    for name in [word for word in words if "=" not in word] or ["default"]:
        runner.call(root, name, {})


class _Runner:
    def __init__(self, job: Job, root: _Taskfile, given: dict[str, str]) -> None:
        self._job, self._root, self._given = job, root, given
        self._calls: set[object] = set()

    def call(self, file: _Taskfile, name: str, passed: Mapping[str, str]) -> None:
        """Add a task, which may be in an included file, after the tasks that it depends on."""
        if name.startswith(":"):
            file, name = self._root, name[1:]
        if (key := (file.path, name, *passed.items())) in self._calls:
            return
        self._calls.add(key)
        if len(self._calls) > _MOST_CALLS:
            raise TooLarge
        for listed, task in file.table("tasks").items():
            if name == listed or name in _list(_table(task).get("aliases")):
                task = task if isinstance(task, dict) else {"cmds": task}
                self._run(file, str(listed), task, passed)
                return
        self._call_included(file, name, passed)

    def _call_included(self, file: _Taskfile, name: str, passed: Mapping[str, str]) -> None:
        namespace, _, inner = name.partition(":")
        for listed, include in file.table("includes").items():
            include = include if isinstance(include, dict) else {"taskfile": include}
            is_named = namespace == listed or namespace in _list(include.get("aliases"))
            if not (is_named or include.get("flatten")):
                continue
            variables = self._variables(file, {}, passed)
            path = file.path.parent / self._filled(include.get("taskfile"), variables)
            cwd = file.path.parent / str(include["dir"]) if "dir" in include else file.cwd
            for candidate in (path, *(path / each for each in _NAMES)):
                if (text := self._job.text(candidate)) is not None:
                    variables = {**passed, **self._evaluated(include.get("vars"), variables)}
                    inner_name = (inner or "default") if is_named else name
                    self.call(_Taskfile(candidate, text, cwd), inner_name, variables)
                    break

    def _variables(
        self, file: _Taskfile, task: dict[Any, Any], passed: Mapping[str, str]
    ) -> dict[str, str]:
        variables = {
            "ROOT_DIR": portable(self._root.path.parent),
            "TASKFILE_DIR": portable(file.path.parent),
            "USER_WORKING_DIR": portable(self._job.cwd),
            **self._given,
        }
        for each in dict.fromkeys((self._root, file)):
            for key in ("env", "vars"):
                variables |= self._evaluated(each.table(key), variables) | self._given
        variables |= passed
        return variables | self._evaluated(task.get("vars"), variables)

    def _evaluated(self, table: object, outer: Mapping[str, str]) -> dict[str, str]:
        values: dict[str, str] = {}
        for name, value in _table(table).items():
            scope = {**outer, **values}
            if isinstance(value, dict) and "sh" in value:
                values[str(name)] = f"$({self._filled(value['sh'], scope).strip()} )"
            elif isinstance(value, list | dict) or may_be_secret(str(name), str(value)):
                values[str(name)] = UNKNOWN
            else:
                values[str(name)] = self._filled(value, scope)
        return values

    def _filled(self, template: object, variables: Mapping[str, str]) -> str:
        """A Go template with its variables filled in. Any other action gives unknown text."""

        def operand(token: str | None) -> str:
            if not token or token[0] == '"':
                return (token or "")[1:-1]
            if token[1:] in variables:
                return variables[token[1:]]
            is_computed = token[1:].startswith(("TASK", "CLI_", "MATCH", "ITEM", "KEY"))
            if is_computed or "dotenv" in _parsed(self._root.text):
                return self._job.variable(token[1:]) or UNKNOWN
            return self._job.variable(token[1:]) or ""

        def action(text: str) -> str:
            if not (found := _WITH_DEFAULT.fullmatch(text.strip())):
                return UNKNOWN
            value, default = operand(found[2]), operand(found[1] or found[3])
            return default if default and value in ("", UNKNOWN) else value

        def block(found: re.Match[str]) -> str:
            condition = action(found[1])
            then, otherwise = [*_ELSE.split(found[2]), ""][:2]
            if "$" in condition:
                return UNKNOWN
            return then if condition else otherwise

        text = str(template if template is not None else "")[:_LONGEST_TEXT]
        text = _ACTION.sub(lambda found: action(found[1]), _IF_BLOCK.sub(block, text))
        if len(text) > _LONGEST_TEXT:
            raise TooLarge
        return text

    def _run(
        self, file: _Taskfile, name: str, task: dict[Any, Any], passed: Mapping[str, str]
    ) -> None:
        variables = self._variables(file, task, {"TASK": name, **passed})
        required = _list(_table(task.get("requires")).get("vars"))
        missing = [each for each in required if isinstance(each, str) and each not in variables]
        if not _is_for_this_system(task) or any(self._job.variable(n) is None for n in missing):
            return
        place = self._place(file, task, variables)
        for dependency in _list(task.get("deps")):
            step = dependency if isinstance(dependency, dict) else {"task": dependency}
            self._step(file, name, step, variables, place, "")
        for check in _list(task.get("preconditions")):
            self._step(file, name, _table(check).get("sh", check), variables, place, "")
        # A task whose `status` commands all succeed is up to date, and is skipped.
        status = " && ".join(self._filled(each, variables) for each in _list(task.get("status")))
        for step in _list(task.get("cmds", task.get("cmd"))):
            self._step(file, name, step, variables, place, status)

    def _place(self, file: _Taskfile, task: dict[Any, Any], variables: Mapping[str, str]) -> Place:
        folder = self._filled(task.get("dir"), variables)
        cwd = None if "$" in folder else resolved(self._job.context, str(file.cwd / folder))
        env = self._root.table("env") | file.table("env") | _table(task.get("env"))
        own = as_variables(self._evaluated(env, variables))
        return Place(cwd, own | dict(self._job.run.env))

    def _step(
        self,
        file: _Taskfile,
        name: str,
        step: object,
        variables: Mapping[str, str],
        place: Place,
        status: str,
    ) -> None:
        settings = step if isinstance(step, dict) else {"cmd": step}
        if deferred := settings.get("defer"):
            settings = deferred if isinstance(deferred, dict) else {"cmd": deferred}
        if not _is_for_this_system(settings):
            return
        items = settings.get("for") if isinstance(settings.get("for"), list) else [UNKNOWN]
        for item in _list(items):
            scope = {**variables, "ITEM": str(item)}
            if "task" in settings:
                passed = self._evaluated(settings.get("vars"), scope)
                self.call(file, self._filled(settings["task"], scope), passed)
            elif text := self._filled(settings.get("cmd"), scope).strip():
                first_line = str(settings["cmd"]).strip().partition("\n")[0]
                heading = rf"""^ +["']?{re.escape(name)}["']?:"""
                line = line_of(file.text, "^tasks:", heading, re.escape(first_line[:40]))
                lines = range(line, line + text.count("\n") + 1)
                if status and "\n" not in status:
                    text = f"{{ {status}; }} || {{ {text}\n}}"
                self._job.add(text, file.path, lines, place, may_fail="ignore_error" in settings)


def _is_for_this_system(settings: dict[Any, Any]) -> bool:
    systems = [str(each).partition("/")[0] for each in _list(settings.get("platforms"))]
    return not systems or _SYSTEM in systems or "amd64" in systems or "arm64" in systems
