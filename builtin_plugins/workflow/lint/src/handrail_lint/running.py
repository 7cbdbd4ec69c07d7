"""Runs the linters and formatters, and collects the problems that they could not fix."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from handrail import Context, lazy_pattern
from handrail.state import digest, write_atomic
from handrail_kit import processes
from handrail_kit.file_classes import LOCK_FILES, THIRD_PARTY
from handrail_kit.globs import name_matches
from handrail_lint.settings import Lint
from handrail_lint.tools import SUFFIXES, Job, folders_up_to_root, read

_NEVER_LINTED = (".git/", "**/tickets/*/", "*.min.*")
_OFFLINE = {"NO_COLOR": "1", "GOPROXY": "off", "GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}
_ANNOTATION = lazy_pattern(r"::(?:error|warning|notice) .*?file=(.*?),line=(\d+).*?::(.*)")
_PROBLEM_LINE = lazy_pattern(r"^(?:\[error\] )?(\S.*?)(:\d+.*|: SyntaxError.*)", re.MULTILINE)
FILES_AT_ONCE = 100


@dataclass
class Outcome:
    rewritten: list[str]
    problems: list[str]
    not_run: list[str]


def is_lintable(context: Context, file: Path) -> bool:
    if not (file.suffix in SUFFIXES and file.is_relative_to(context.root) and file.is_file()):
        return False
    name = context.name(file)
    if THIRD_PARTY.matches(name) or LOCK_FILES.matches(name):
        return False
    return not name_matches(name, (*_NEVER_LINTED, *context.settings(Lint).exclude))


def _command_line(context: Context, job: Job, files: list[Path], arguments: str) -> list[str]:
    """The program and its arguments, with the placeholders filled in."""
    if "{edition}" in arguments:
        folders = folders_up_to_root(context, job.cwd)
        manifests = "".join(read(folder / "Cargo.toml") for folder in folders)
        edition = re.search(r'(?m)^edition *= *"(\d+)"', manifests)
        arguments = arguments.replace("{edition}", edition[1] if edition else "2015")
    # File names are absolute, so none can be mistaken for an option.
    values = {"{files}": list(map(str, files)), "{stdin}": []}
    words = (each for word in arguments.split() for each in values.get(word, [word]))
    return [str(job.program), *words]


def _call(
    context: Context, job: Job, files: list[Path], arguments: str, deadline: float
) -> list[str]:
    """Runs the tool once, and returns the problems that it reports. Raises `TimeoutExpired`."""
    argv = _command_line(context, job, files, arguments)
    source = files[0].read_bytes() if "{stdin}" in arguments else b""
    env, seconds = {**context.env, **_OFFLINE}, max(0.0, deadline - time.monotonic())
    done = processes.run(argv, cwd=job.cwd, env=env, stdin=source, timeout=seconds)
    if source and done.returncode == 0:
        if done.stdout not in (b"", source):
            write_atomic(files[0], done.stdout)
        return []
    out, err = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    reported = _reported(out, err)
    own = [(_file_named(job, files, path), rest) for path, rest in reported]
    problems = [context.name(file) + rest.rstrip() for file, rest in own if file]
    if problems or done.returncode == 0 or (reported and job.tool.by_package):
        return problems
    # The tool failed without naming any file, so the start of its output is shown.
    about = f"{context.name(files[0])}: " if len(files) == 1 else ""
    lines = filter(None, map(str.strip, f"{out}\n{err}".splitlines()))
    return [f"{about}{job.tool.program}: {line}" for line in islice(lines, 3)]


def _reported(out: str, err: str) -> list[tuple[str, str]]:
    """Each problem's file and text, from ESLint's JSON, GitHub annotations or `FILE:LINE` lines."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return [
            (file["filePath"], f":{each['line']}: {each['message']} ({each['ruleId'] or 'syntax'})")
            for file in json.loads(out)
            for each in file["messages"]
            if "line" in each  # Others only say that the file is ignored.
        ]
    annotated = [(path, f":{line}: {text}") for path, line, text in _ANNOTATION.findall(out)]
    return annotated or _PROBLEM_LINE.findall(f"{out}\n{err}")


def _file_named(job: Job, files: list[Path], spelled: str) -> Path | None:
    """The file that a tool's output names, relative to the tool's folder or to one above it."""
    paths = (Path(os.path.normpath(folder / spelled)) for folder in (job.cwd, *job.cwd.parents))
    return next((path for path in paths if path in files), None)


def _lint(context: Context, job: Job, files: list[Path], fix: bool, deadline: float) -> list[str]:
    """Fixes and then checks. If the tool has a check step, only that step's problems count."""
    problems = []
    if fix:
        for arguments in job.tool.fix:
            problems += _call(context, job, files, arguments, deadline)
    check = job.tool.check.replace("{fix}", "--fix" if fix else "")
    return _call(context, job, files, check, deadline) if check else problems


def run(context: Context, jobs: dict[Job, list[Path]], *, fix: bool, seconds: float) -> Outcome:
    deadline, problems, not_run = time.monotonic() + seconds, [], []
    before = {file: digest(read(file)) for files in jobs.values() for file in files}
    for job, files in jobs.items():
        name = job.tool.program
        if not job.program:
            not_run.append(f"{name} is configured, but is not installed")
            continue
        may_fix = (
            fix and bool(job.config) and (name != "sqlfluff" or context.settings(Lint).fix_sql)
        )
        size = 1 if "{stdin}" in "".join(job.tool.fix) else FILES_AT_ONCE
        try:
            for start in range(0, len(files), size):
                problems += _lint(context, job, files[start : start + size], may_fix, deadline)
        except subprocess.TimeoutExpired:
            not_run.append(f"{name} did not finish within {seconds:g} seconds")
        except OSError as error:
            not_run.append(f"{name} could not be started: {error.strerror}")
    rewritten = [context.name(file) for file, old in before.items() if digest(read(file)) != old]
    return Outcome(rewritten, list(dict.fromkeys(problems)), list(dict.fromkeys(not_run)))


def untrusted(context: Context, files: tuple[Path, ...]) -> list[str]:
    """Those of these files and the policy file that no person has trusted in their present form."""
    needed = (context.root / "handrail.toml", *files)
    return [context.name(path) for path in needed if not context.trusts(path)]
