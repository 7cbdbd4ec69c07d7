"""Lists the files for `handrail trust`, and the checks for `doctor` and `explain`."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail import Check, Context
from handrail_lint import dependencies, running, tools
from handrail_lint.settings import Lint


def _jobs(context: Context) -> list[tools.Job]:
    """Every job that an edit could start, found from one file for each folder and suffix."""
    names = context.once(dependencies.project_files)
    samples = {(posixpath.dirname(name), posixpath.splitext(name)[1]): name for name in names}
    files = (context.root / name for name in samples.values())
    return list(tools.jobs(context, (file for file in files if running.is_lintable(context, file))))


def files_to_trust(context: Context) -> list[Path]:
    settings, found = context.settings(Lint), []
    if settings.on_edit:
        patterns = tuple({pattern for tool in tools.TOOLS for pattern in tool.runs_code})
        starts = tuple(re.split("[*/:]", pattern)[0] for pattern in patterns)
        found.append(context.root / "handrail.toml")
        # Ignored configs count too, so folders are listed. Comparing prefixes first saves globbing.
        for name in {name.rpartition("/")[0] for name in context.once(dependencies.project_files)}:
            with suppress(OSError):
                if any(entry.startswith(starts) for entry in os.listdir(context.root / name)):
                    found += tools.find_configs(context.root / name, patterns)
    if settings.install_dependencies:
        for lock in dependencies.locks(context):
            found += lock.install_inputs
    return sorted(set(found))


def explain(context: Context) -> Iterator[Check]:
    for lock in dependencies.locks(context):
        if problem := lock.problem(context):
            yield Check("dependencies", "warn", *lock.message_and_advice(context, problem))


def doctor(context: Context) -> Iterator[Check]:
    yield from explain(context)
    if not context.settings(Lint).on_edit:
        return
    jobs = _jobs(context)
    if missing := sorted({job.tool.program for job in jobs if not job.program}):
        yield Check("lint", "warn", f"Configured, but not installed: {', '.join(missing)}.")
    names = ", ".join(sorted({job.tool.program for job in jobs if job.program}))
    waiting = running.untrusted(context, tuple({path for job in jobs for path in job.code}))
    if not jobs:
        yield Check("lint", "info", "No linter is set up.", "`handrail lint --starter` offers one.")
    elif names and waiting:
        message = f"Lint on edit ({names}) waits for trust of {', '.join(waiting)}."
        yield Check("lint", "info", message, "Run `handrail trust`.")
    elif names:
        yield Check("lint", "ok", f"Edited files are linted with {names}.")
