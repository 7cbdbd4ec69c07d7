"""Judges every task and top-level script of some repositories, and prints each stop.

    python benchmarks/project_scripts.py CLONE...

Nothing is run. While a clone is judged, it has one edited file and one new file, as it would in
the middle of an agent's work. Both changes are taken back afterwards.
"""

import json
import os
import re
import resource
import shlex
import statistics
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from handrail import Event, Registry, Script, decide
from handrail.testing import Project, scratch_environment
from handrail_kit.yaml_text import load_yaml

ROUTINE = re.compile(r"build|test|lint|clean|check(?!out)|format|fmt|compile|cover|\ball\b", re.I)
INTERPRETERS = {".py": "python", ".sh": "bash", ".rb": "ruby", ".pl": "perl", ".php": "php"}
INTERPRETERS |= {".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "npx tsx", ".mts": "npx tsx"}
INTERPRETERS |= {".ps1": "pwsh -File", ".bat": "cmd /c"}
SCRIPT_FOLDERS = (".", "scripts", "script", "tools", "bin", "extra", "utils")


def tasks_in(file: Path) -> Iterator[tuple[str, str]]:
    """The name and the command of each task that a file defines."""
    text = file.read_text(errors="replace")
    runner, names = "", []
    if file.name == "package.json":
        runner, names = "npm run", list(json.loads(text).get("scripts", {}))
    elif file.name in ("Makefile", "GNUmakefile", "makefile"):
        runner, names = "make", re.findall(r"(?m)^([A-Za-z][\w./-]*) *:(?!=)", text)
    elif file.name.lower() == "justfile":
        runner, names = "just", re.findall(r"(?m)^@?([a-z][\w-]*)[^:\n]*:(?!=)", text)
    elif file.name.lower() in ("taskfile.yml", "taskfile.yaml"):
        runner, names = "task", list(load_yaml(text).get("tasks", {}))
    elif file.name == "pyproject.toml":
        tools = tomllib.loads(text).get("tool", {})
        for name in tools.get("poe", {}).get("tasks", {}):
            yield name, f"poe {name}"
        for environment, settings in tools.get("hatch", {}).get("envs", {}).items():
            for name in settings.get("scripts", {}):
                yield name, f"hatch run {environment}:{name}"
        runner, names = "pdm run", list(tools.get("pdm", {}).get("scripts", {}))
    for name in dict.fromkeys(names):
        yield name, f"{runner} {shlex.quote(name)}"


def commands_in(project: Project) -> Iterator[tuple[str, str, Path]]:
    """The name, the command and the folder of every task and top-level script."""
    for name in project.git("ls-files", "-z").split("\0"):
        file = project.root / name
        if not file.is_file() or re.search(r"fixtures?/|testdata/|__tests__/|^tests?/.*/", name):
            continue
        if file.suffix in INTERPRETERS and str(Path(name).parent) in SCRIPT_FOLDERS:
            yield file.stem, f"{INTERPRETERS[file.suffix]} {shlex.quote(name)}", project.root
        elif re.fullmatch(
            r"(?i)package\.json|\w*(make|just|task)file.*|pyproject\.toml", file.name
        ):
            try:
                yield from ((task, command, file.parent) for task, command in tasks_in(file))
            except ValueError:
                continue  # A template, which no tool could run either.


@contextmanager
def with_uncommitted_work(root: Path) -> Iterator[None]:
    documents = [*sorted(root.glob("[Rr][Ee][Aa]*")), *sorted(root.glob("*.md"))]
    edited, new = next(path for path in documents if path.is_file()), root / "plan.md"
    before = edited.read_bytes()
    edited.write_bytes(before + b"An edit.\n")
    new.write_text("A new file.\n")
    try:
        yield
    finally:
        edited.write_bytes(before)
        new.unlink()


def cpu_seconds() -> float:
    """The CPU time of this process, and of the programs such as git that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def added_cost(root: Path) -> str:
    """What the scripts plugin adds to the whole decision on a repeated `npm test` or `pytest`."""
    command = "npm test" if (root / "package.json").exists() else "pytest"
    event, medians = Event.for_command(command, root), []
    others = set(Registry(Project(root).context()).plugins) - {"scripts"}
    for project in (Project(root).use(only=others), Project(root)):
        seconds = []
        for _ in range(21):
            start = cpu_seconds()
            with mock.patch("handrail._lifetime.long_lived", True):  # As in the engine.
                decide(project.context(event, dry_run=True))
            seconds.append(cpu_seconds() - start)
        medians.append(statistics.median(seconds))
    return f"{(medians[1] - medians[0]) * 1e3:8.2f} ms more  {root.name}: {command}"


def main() -> None:
    totals: Counter[str] = Counter()
    repeats = []
    for root in (Path(name).resolve() for name in sys.argv[1:]):
        project = Project(root)
        with with_uncommitted_work(root):
            for name, command, folder in commands_in(project):
                event = Event.for_command(command, folder)
                context = project.context(event, dry_run=True)
                decision = decide(context)
                start = time.process_time()
                effects = project.context(event, dry_run=True).effects
                repeats.append((time.process_time() - start, root.name, command))
                kind = "routine" if ROUTINE.search(name) else "other"
                totals[kind] += 1
                totals["read"] += any(isinstance(e, Script) and bool(e.location) for e in effects)
                if decision.verdict.stops or context.faults:
                    totals[f"{kind} stopped"] += 1
                    stops = [finding for finding in decision.findings if finding.verdict.stops]
                    told = "; ".join(f"{f.rule} {f.message} {list(f.details[:4])}" for f in stops)
                    print(
                        f"{kind}: {folder.relative_to(root.parent)}: {command}: {told}", flush=True
                    )
        if (root / "package.json").exists() or (root / "tests/conftest.py").exists():
            print(added_cost(root))
    print(dict(totals))
    seconds = [each for each, *_ in repeats]
    print(f"Reading on repeat: median {statistics.median(seconds) * 1e3:.2f} ms of CPU time")
    for each, repository, command in sorted(repeats, reverse=True)[:8]:
        print(f"{each * 1e3:8.1f} ms  {repository}: {command}")


with TemporaryDirectory(dir="/var/tmp") as home:
    environment = scratch_environment(Path(home))
    os.environ.clear()
    os.environ.update(environment)
    main()
