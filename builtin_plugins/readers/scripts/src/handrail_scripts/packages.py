"""Reads the scripts of package.json, as npm, pnpm, yarn and bun run them, and Deno's tasks."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from handrail import Unknown, Write
from handrail_kit.observing import resolved
from handrail_scripts import script_files
from handrail_scripts.job import UNKNOWN, Job, Place, as_variables, line_of, quoted

_RUN = ("run", "run-script", "rum", "urn")
_NPM_SHORTCUTS = {"t": "test", "tst": "test"} | {n: n for n in ("test", "start", "stop", "restart")}
_INSTALL = ("preinstall", "install", "postinstall", "prepare")
_LIFECYCLES = {
    **dict.fromkeys(("", "install", "i", "ci"), _INSTALL),
    "pack": ("prepack", "prepare", "postpack"),
    "publish": ("prepublishOnly", "prepack", "prepare", "postpack", "postpublish"),
    "version": ("preversion", "version", "postversion"),
}
_BUILT_IN = {
    *("add", "remove", "rm", "update", "upgrade", "up", "exec", "dlx", "x", "create", "init"),
    *("link", "unlink", "audit", "list", "ls", "why", "info", "outdated", "config", "cache"),
    *("prune", "rebuild", "dedupe", "patch", "store", "env", "setup", "import", "bin", "help"),
}
"""Commands of pnpm and yarn that win over a script with the same name."""
_OPTIONS_WITH_VALUE = {
    *("-F", "--filter", "--workspace", "-C", "--dir", "--cwd", "--prefix", "--loglevel"),
    *("--registry", "--reporter", "--workspace-concurrency", "--from", "--include", "--exclude"),
}
_FILTERS = ("--workspace", "--filter", "-F")
_SELECTING = {*_FILTERS, "-r", "--recursive", "--workspaces", "-ws"}
_SHELL_MODE = {"-c", "--call", "--shell-mode"}
_MOST_WORKSPACES = 100


class Package(NamedTuple):
    file: Path
    text: str
    data: dict[str, Any]

    def script(self, name: str) -> str | None:
        body = self.scripts.get(name)
        return body if isinstance(body, str) else None

    @property
    def scripts(self) -> dict[str, Any]:
        scripts = self.data.get("scripts")
        return scripts if isinstance(scripts, dict) else {}


class _CommandLine(NamedTuple):
    """The arguments of a package manager."""

    words: list[str]
    """The command, the script's name and the script's arguments."""
    options: dict[str, list[str]]


@lru_cache(maxsize=256)
def _parsed(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(text), dict):
            return data
    return {}


@lru_cache(maxsize=16)
def _parsed_yaml(text: str) -> Any:
    from handrail_kit.yaml_text import load_yaml

    with suppress(ValueError):
        return load_yaml(text)
    return None


@lru_cache(maxsize=1024)
def _line(text: str, name: str) -> int:
    return line_of(text, r'"scripts"\s*:\s*\{', re.escape(json.dumps(name)) + r"\s*:")


def _nearest(job: Job, start: Path | None = None) -> Package | None:
    found = job.find(["package.json"], start)
    return found and Package(*found, _parsed(found[1]))


def _run_script(
    job: Job, package: Package, name: str, args: Sequence[str] = (), *, hooks: bool = True
) -> None:
    """Add a script, between its `pre` and `post` scripts."""
    if package.script(name) is None:
        return
    config = as_variables(package.data.get("config")).items()
    env = {f"npm_package_config_{key}": value for key, value in config}
    place = Place(package.file.parent, env)
    steps = [f"pre{name}", name, f"post{name}"] if hooks else [name]
    for step in steps:
        if body := package.script(step):
            text = body + quoted(args) if step == name else body
            job.add(text, package.file, _line(package.text, step), place)


def _sorted_arguments(manager: str, args: Sequence[str]) -> _CommandLine:
    """npm keeps every option before `--` for itself. The others pass on all after the name."""
    words: list[str] = []
    options: dict[str, list[str]] = {}
    pending = list(reversed(args))
    while pending:
        word = pending.pop()
        commands = words[2:] if words[:1] in (["workspace"], ["workspaces"]) else words
        has_name = any(each not in _RUN for each in commands)
        if word == "--":
            return _CommandLine(words + pending[::-1], options)
        if word[:1] != "-" or (manager != "npm" and has_name and words[0] not in _LIFECYCLES):
            words.append(word)
            continue
        name, equals, value = word.partition("=")
        if name == "-w" and manager == "npm":
            name = "--workspace"
        if name in _OPTIONS_WITH_VALUE and not equals and pending:
            value = pending.pop()
        options.setdefault(name, []).append(value)
    return _CommandLine(words, options)


def _package_manager(job: Job) -> None:
    manager = job.run.family
    words, options = _sorted_arguments(manager, job.run.args)
    if options.keys() & {"--help", "-h", "--version", "-v", "-g", "--global"}:
        return
    if manager == "bun" and options.keys() & {"-e", "--eval", "-p", "--print"}:
        return
    is_in_workspaces = words[:1] in (["workspace"], ["workspaces"]) or options.keys() & _SELECTING
    packages, words = _selected_packages(job, words, options)
    command, *rest = words or [""]
    if command in ("exec", "x") and is_in_workspaces:
        _execute_in(job, packages, rest, through_shell=not _SHELL_MODE.isdisjoint(options))
        return
    hooks = "--ignore-scripts" not in options
    if command == "pkg" and rest[:1] == ["set"]:
        _set_scripts(job, packages, rest[1:])
        return
    if command in _LIFECYCLES:
        if hooks and _has_lifecycle(manager, command, rest):
            for package in packages:
                for step in _LIFECYCLES[command]:
                    _run_script(job, package, step, hooks=False)
        return
    name, *args = _script_words(manager, command, rest) or [""]
    if manager == "yarn" and job.find([".yarnrc.yml"]):  # Yarn 2 has no `pre` and `post` steps.
        hooks = False
    for package in packages:
        _run_script(job, package, name, args, hooks=hooks)
    if manager == "bun" and not any(package.script(name) for package in packages):
        script_files.interpreted(job)


def _execute_in(
    job: Job, packages: list[Package], words: list[str], *, through_shell: bool
) -> None:
    """Add a command once for each package, in that package's folder."""
    while words and words[0].startswith("-"):
        through_shell |= words[0] in _SHELL_MODE
        words = words[1:]
    joined = " ".join(UNKNOWN if isinstance(word, Unknown) else word for word in words)
    for package in packages:
        command = joined if through_shell else quoted(words)
        job.add(command, package.file, 1, Place(package.file.parent))


def _set_scripts(job: Job, packages: list[Package], settings: list[str]) -> None:
    """`npm pkg set scripts.NAME=BODY`, so that a later command of the call finds that script."""
    matches = (re.fullmatch(r"(?s)scripts[.\[]([^=\]]+)\]?=(.*)", each) for each in settings)
    bodies = {found[1]: found[2] for found in matches if found}
    for package in packages if bodies else ():
        edit, text = partial(_with_scripts, bodies), "\n".join(bodies.values())
        path = resolved(job.context, str(package.file))
        job.add_write(Write(origin=job.run, path=path, mode="edit", text=text, edit=edit))


def _with_scripts(bodies: dict[str, str], text: str) -> str:
    package = Package(Path(), text, _parsed(text))
    return json.dumps(package.data | {"scripts": package.scripts | bodies}, indent=2) + "\n"


def _has_lifecycle(manager: str, command: str, rest: list[str]) -> bool:
    """Whether a command such as `npm install` runs the package's own lifecycle scripts."""
    if not command:
        return manager == "yarn"
    return bool(rest) if command == "version" else not rest


def _script_words(manager: str, command: str, rest: list[str]) -> list[str]:
    """The name and the arguments of the script that a command runs, if it runs one."""
    if command in _RUN:
        return rest
    if manager == "npm" or command in _NPM_SHORTCUTS:
        is_bun_test = manager == "bun" and command == "test"
        shortcut = None if is_bun_test else _NPM_SHORTCUTS.get(command)
        return [shortcut, *rest] if shortcut else []
    is_built_in = command in _BUILT_IN or (manager == "bun" and command == "build")
    return [] if is_built_in else [command, *rest]


def _selected_packages(
    job: Job, words: list[str], options: dict[str, list[str]]
) -> tuple[list[Package], list[str]]:
    """The packages that a command acts on, and its words without those that select them."""
    filters = [value for name in _FILTERS for value in options.get(name, ())]
    if words[:1] == ["workspace"]:
        return _workspaces(job, words[1:2]), words[2:]
    if words[:1] == ["workspaces"]:
        rest = words[2:] if words[1:2] == ["foreach"] else words[1:]
        return _workspaces(job, options.get("--include", ["*"])), rest
    if options.keys() & _SELECTING:
        return _workspaces(job, filters or ["*"]), words
    start = job.cwd
    if options.keys() & {"-w", "--workspace-root"} and (root := job.find(["pnpm-workspace.yaml"])):
        start = root[0].parent
    elif job.run.family == "bun" and options.get("--cwd"):
        start = job.cwd / options["--cwd"][-1]
    package = _nearest(job, start)
    return [package] if package else [], words


def _workspace_patterns(job: Job) -> tuple[Path, list[str]]:
    """The root of the workspace, and the globs for its packages' folders."""
    listed: Any = None
    root = job.cwd
    if found := job.find(["pnpm-workspace.yaml"]):
        root, listed = found[0].parent, _parsed_yaml(found[1])
    else:
        for root in (job.cwd, *job.cwd.parents):
            if listed := _parsed(job.text(root / "package.json") or "").get("workspaces"):
                break
    if isinstance(listed, dict):
        listed = listed.get("packages")
    patterns = listed if isinstance(listed, list) else []
    return root, [each for each in patterns if isinstance(each, str) and "\0" not in each]


def _workspaces(job: Job, filters: Sequence[str]) -> list[Package]:
    """The workspace's packages whose name or folder matches one of the filters."""
    root, patterns = _workspace_patterns(job)
    # `**` is followed for two levels only, which keeps the search out of large trees.
    globs = [each.replace("**", stars) for each in patterns for stars in ("*", "*/*")]
    files = {name for each in globs for name in job.glob(f"{each}/package.json", root)}
    wanted = [re.sub(r"^\.\.\.\^?|\^?\.\.\.$|^\./|[{}]|/$", "", each) for each in filters]
    included = [each for each in wanted if not each.startswith("!")] or ["*"]
    excluded = [each[1:].removeprefix("./") for each in wanted + patterns if each.startswith("!")]
    packages = []
    for name in sorted(name for name in files if "node_modules" not in name)[:_MOST_WORKSPACES]:
        text = job.text(root / name) or ""
        package = Package(Path(os.path.normpath(root / name)), text, _parsed(text))
        full = str(package.data.get("name"))
        known_as = (full, full.rpartition("/")[2], os.path.normpath(os.path.dirname(name)))
        if _matches(known_as, included) and not _matches(known_as, excluded):
            packages.append(package)
    return packages


def _matches(names: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern[:200]) for name in names for pattern in patterns)


def node_run(job: Job) -> None:
    """`node --run NAME`."""
    if package := _nearest(job):
        _run_script(
            job, package, job.run.facts["package_script"], job.run.values("--"), hooks=False
        )


def _deno_task(job: Job) -> None:
    """`deno task NAME`. A name that deno.json lacks is looked up in package.json."""
    if len(job.run.operands) < 2:
        return
    name = job.run.operands[1]
    args = job.run.args[job.run.args.index(name) + 1 :]
    file, text = job.find(["deno.json", "deno.jsonc"]) or (job.cwd, "")
    tasks = _parsed(re.sub(r"(?m)^[ \t]*//.*", "", text)).get("tasks")
    if isinstance(tasks, dict) and name in tasks:
        for task, command in _deno_commands(tasks, name, set()):
            line = line_of(text, '"tasks"', re.escape(json.dumps(task)) + r"\s*:")
            job.add(command + quoted(args if task == name else ()), file, line, Place(file.parent))
    elif package := _nearest(job):
        _run_script(job, package, name, args)


def _deno_commands(tasks: dict[str, Any], name: str, seen: set[str]) -> Iterator[tuple[str, str]]:
    """The name and the command of a task, after those of its dependencies."""
    seen.add(name)
    command = tasks.get(name)
    if isinstance(command, dict):
        needed = command.get("dependencies")
        for other in map(str, needed if isinstance(needed, list) else ()):
            if other not in seen:
                yield from _deno_commands(tasks, other, seen)
        command = command.get("command")
    if isinstance(command, str):
        yield name, command


def _run_matching(job: Job, package: Package, pattern: str) -> None:
    """Add the scripts that a name such as `build:*` matches. Arguments may follow the name."""
    pattern, *args = pattern.split() or [""]
    for name in package.scripts:
        is_same_level = "**" in pattern or name.count(":") == pattern.count(":")
        if is_same_level and _matches([name], [pattern]):
            _run_script(job, package, name, [arg for arg in args if arg != "--"])


def _run_all(job: Job) -> None:
    """`npm-run-all`, `run-s` and `run-p`."""
    if package := _nearest(job):
        for pattern in job.run.operands:
            _run_matching(job, package, pattern)


def _concurrently(job: Job) -> None:
    if not (package := _nearest(job)):
        return
    for command in job.run.operands:
        if shortcut := re.fullmatch(r"(?:npm|pnpm|yarn|bun):(.+)", command):
            _run_matching(job, package, shortcut[1])
        elif not isinstance(command, Unknown):
            line = line_of(package.text, re.escape(command[:40]))
            job.add(command, package.file, line, Place(job.cwd), may_fail=True)


def _lerna_exec(job: Job) -> None:
    """`lerna exec COMMAND` gives its words to a shell in each package's folder."""
    run = job.run
    words = list(run.values("--") or run.operands[1:])
    _execute_in(job, _workspaces(job, run.values("--scope")), words, through_shell=True)


def _every_workspace(job: Job) -> None:
    """`turbo run NAME` and `lerna run NAME`. The tasks that these depend on are not followed."""
    run = job.run
    if run.family == "lerna" and run.operands[:1] == ("exec",):
        _lerna_exec(job)
        return
    if run.has("--dry-run", "--dry") or (run.family == "lerna" and run.operands[:1] != ("run",)):
        return
    for package in _workspaces(job, run.values("--filter", "-F", "--scope")):
        for name in run.operands:
            _run_script(job, package, name)


READERS: dict[str, Callable[[Job], None]] = {
    "package": _package_manager,
    "deno": _deno_task,
    "package-list": _run_all,
    "package-commands": _concurrently,
    "workspace": _every_workspace,
}
