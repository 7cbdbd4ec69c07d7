"""Runs the tools on a file, and gives what is left to mend."""

from __future__ import annotations

import json
import re
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from handrail import Context, lazy_pattern
from handrail.globs import name_matches
from handrail.processes import end_group
from handrail.state import write_atomic
from handrail_lint.settings import Lint
from handrail_lint.tools import SUFFIXES, Job, read, upwards

_NEVER = (".git/", "node_modules/", ".venv/", "vendor/", "**/tickets/*/", "*-lock.*", "*.min.*")
_OFFLINE = {"NO_COLOR": "1", "GOPROXY": "off", "GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}
_ANNOTATION = lazy_pattern(r"::(?:error|warning|notice) .*?line=(\d+).*?::(.*)")


@dataclass
class Outcome:
    rewritten: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)


def is_lintable(context: Context, file: Path) -> bool:
    return (
        file.suffix in SUFFIXES
        and file.is_relative_to(context.root)
        and file.is_file()
        and not name_matches(context.name(file), (*_NEVER, *context.settings(Lint).exclude))
    )


def _edition(context: Context, job: Job) -> str:
    manifests = "".join(read(f / "Cargo.toml") for f in upwards(context, job.file.parent))
    edition = re.search(r'(?m)^edition *= *"(\d+)"', manifests)
    return edition[1] if edition else "2015"


def _call(
    context: Context, job: Job, arguments: str, deadline: float, fix: bool
) -> tuple[int, str, str]:
    """Raises `TimeoutExpired`. File names are absolute, so none can pass for an option."""
    assert job.program
    values = {"{file}": str(job.file), "{folder}": str(job.file.parent), "{stdin}": ""}
    values["{fix}"] = "--fix" if fix else ""
    if "{edition}" in arguments:
        values["{edition}"] = _edition(context, job)
    argv = [job.program, *filter(None, (values.get(word, word) for word in arguments.split()))]
    folder = job.config.parent if job.config else context.root
    if job.file.suffix == ".go":
        folder = job.file.parent
    # Given a file's name, rustfmt would also rewrite every module that it declares.
    source = job.file.read_bytes() if "{stdin}" in arguments else b""
    env, pipe = {**context.env, **_OFFLINE}, subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        try:
            out, err = process.communicate(source, max(0.0, deadline - time.monotonic()))
        except BaseException:
            end_group(process)
            raise
    if source and process.returncode == 0 and out not in (b"", source):
        write_atomic(job.file, out)
        out = b""
    return process.returncode, out.decode(errors="replace"), err.decode(errors="replace")


def _problems(name: str, job: Job, code: int, out: str, err: str) -> list[str]:
    with suppress(ValueError, LookupError, TypeError):
        messages = [message for file in json.loads(out) for message in file["messages"]]
        return [
            f"{name}:{each['line']}: {each['message']} ({each['ruleId'] or 'syntax'})"
            for each in messages
            if "line" in each  # Others only say that the file is ignored.
        ]
    if annotations := _ANNOTATION.findall(out):
        return [f"{name}:{line}: {message}" for line, message in annotations]
    lines = [line.strip() for line in f"{out}\n{err}".splitlines() if line.strip()]
    placed = re.compile(rf"(?:^|[/\\]){re.escape(job.file.name)}(:\d+.*)")
    if own := [name + match[1] for line in lines if (match := placed.search(line))]:
        return list(dict.fromkeys(own))
    about_others = job.tool.by_package and any(re.match(r"\S+:\d+", line) for line in lines)
    return (
        [] if code == 0 or about_others else [f"{name}: {job.tool.program}: {x}" for x in lines[:3]]
    )


def run(context: Context, jobs: list[Job], *, fix: bool, seconds: float) -> Outcome:
    outcome, deadline = Outcome(), time.monotonic() + seconds
    for job in jobs:
        name, tool = context.name(job.file), job.tool
        if not job.program:
            outcome.not_run.append(f"{tool.program} is configured, but is not installed")
            continue
        may_fix = fix and bool(job.config)
        may_fix = may_fix and (job.file.suffix != ".sql" or context.settings(Lint).fix_sql)
        before = read(job.file)
        try:
            for arguments in tool.fix if may_fix else ():
                code, out, err = _call(context, job, arguments, deadline, True)
                if code and not tool.check:
                    outcome.problems += _problems(name, job, code, out, err)
            if tool.check:
                answer = _call(context, job, tool.check, deadline, may_fix)
                outcome.problems += _problems(name, job, *answer)
        except subprocess.TimeoutExpired:
            outcome.not_run.append(f"{tool.program} did not finish within {seconds:g} seconds")
        except OSError as error:
            outcome.not_run.append(f"{tool.program} could not be started: {error.strerror}")
        if read(job.file) != before and name not in outcome.rewritten:
            outcome.rewritten.append(name)
    outcome.not_run = list(dict.fromkeys(outcome.not_run))
    return outcome


def untrusted(context: Context, files: tuple[Path, ...]) -> list[str]:
    """Which of these files, and of the policy, a person has not trusted as they now are."""
    needed = (context.root / "handrail.toml", *files)
    return [context.name(path) for path in needed if not context.trusts(path)]
