"""Finds the file that an interpreter or a test runner is given."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from handrail import Run, Unknown, lazy_pattern
from handrail.limits import PATH_LENGTH
from handrail_kit.file_classes import INSTALLED
from handrail_kit.observing import resolved
from handrail_kit.programs import program_table
from handrail_scripts.job import Job

_LANGUAGES = ("python", "javascript", "ruby", "perl", "php")
_SHEBANG = lazy_pattern(r"#! *(?:\S*/env +(?:-\S+ +)*)?(?:\S*/)?(\S+)(?: +(?:run +)?(\S+))?")
_PYTHON = lazy_pattern(r"(python|pypy|py)[\d.]*")
_JAVASCRIPT_SUFFIXES = ("", ".js", ".ts", ".mjs", ".cjs", "/index.js", "/index.ts")
_MOST_TEST_FILES = 20


def reader_for(run: Run) -> Callable[[Job], None] | None:
    if "script_read" in run.facts or _asks_for_help(run):
        return None
    if "test_files" in run.facts:
        return _tests
    if "runs_files" in run.facts and run.operands[:1] in (("runner",), ("r",)):
        return _runner
    if "path" in run.facts:
        return _executable
    if run.facts.get("language") in _LANGUAGES:
        return interpreted
    return _python_module if run.wrappers and _PYTHON.fullmatch(run.wrappers[-1]) else None


def _asks_for_help(run: Run) -> bool:
    return len(run.args) == 1 and run.args[0] in ("--help", "--version")


def _add(job: Job, language: str, name: str, args: Sequence[str]) -> bool:
    """Add a file, and return whether it could be read. Installed programs are not read."""
    if isinstance(name, Unknown) or len(name) > PATH_LENGTH or "\0" in name:
        return False
    path = resolved(job.context, os.path.join(job.cwd, name))
    if not path or not INSTALLED.folders.isdisjoint(path.parts) or (text := job.text(path)) is None:
        return False
    has_parser = re.search(r"argparse|click|typer|commander|yargs|optparse|--help", text)
    if not (has_parser and {"--help", "-h"}.intersection(args)):
        job.add_file(language, path, text, args)
    if path.name == "manage.py":
        from handrail_scripts import django

        django.read(job, path, text, args)
    return True


def interpreted(job: Job) -> None:
    """`python FILE`, `node FILE`, `deno run FILE` and the like."""
    run = job.run
    entry = program_table(job.context).find(run.program)
    operands = [word for word in run.operands[:2] if word not in ("run", "watch")]
    if not entry or not operands or operands[0] not in run.args:
        return
    start = run.args.index(operands[0])
    own_options = set(run.args[:start])
    if own_options & {*entry.code, "-c", "--check", "-l"} or operands[0] == "eval":
        return
    language = run.facts.get("language", "javascript")
    suffixes = _JAVASCRIPT_SUFFIXES if language == "javascript" else ("",)
    for suffix in suffixes:
        name = operands[0] + suffix if suffix else operands[0]
        if _add(job, language, name, run.args[start + 1 :]):
            return


def _runner(job: Job) -> None:
    """`rails runner FILE`."""
    for name in job.run.operands[1:]:
        args = job.run.args[job.run.args.index(name) + 1 :]
        if _add(job, job.run.facts["runs_files"], name, args):
            return


def _executable(job: Job) -> None:
    """A program that is given by its path. The shell plugin has read it if it is a shell script."""
    path = job.run.facts["path"]
    if path.lower().endswith((".bat", ".cmd")):
        _add(job, "cmd", path, job.run.args)
    elif (language := language_of(job, job.text(Path(path)) or "")) in _LANGUAGES:
        _add(job, language, path, job.run.args)


def language_of(job: Job, text: str) -> str:
    """The language that the shebang line of a script names. It is empty if it is not known."""
    if not (shebang := _SHEBANG.match(text)):
        return ""
    table = program_table(job.context)
    program = (shebang[2] or "") if shebang[1] == "npx" else shebang[1]
    if table.family(program) == "sh":
        return "bash"
    entry = table.find({"uv": "python", "deno": "node"}.get(program, program))
    return entry.language if entry else ""


def _python_module(job: Job) -> None:
    """`python -m NAME`, if the module belongs to the project."""
    if not re.fullmatch(r"\w+(\.\w+)*", job.run.program):
        return
    name = job.run.program.replace(".", "/")
    for file in (f"{name}.py", f"{name}/__main__.py", f"src/{name}.py", f"src/{name}/__main__.py"):
        if _add(job, "python", file, job.run.args):
            return


def _tests(job: Job) -> None:
    """The test files that are named on the command line, and pytest's `conftest.py` files."""
    run, language = job.run, job.run.facts["test_files"]
    if run.has("--collect-only", "--co", "--listTests"):
        return
    known = [word for word in run.operands if not isinstance(word, Unknown)][:_MOST_TEST_FILES]
    named = [word.partition("::")[0] for word in known]
    setup = []
    if language == "python":
        folders = [".", "tests", "test", *named, *map(os.path.dirname, named)]
        setup = [os.path.normpath(f"{folder or '.'}/conftest.py") for folder in folders]
    for name in dict.fromkeys([*setup, *named]):
        if len(name) <= PATH_LENGTH:
            _add(job, language, name, ())
