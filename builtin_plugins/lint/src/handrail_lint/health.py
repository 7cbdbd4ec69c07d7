"""What `handrail trust` pins, and the lines in `doctor` and `explain`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from handrail import Check, Context
from handrail_lint import dependencies, running, tools
from handrail_lint.settings import Lint


def _jobs(context: Context) -> list[tools.Job]:
    """The jobs of one file of each kind in each folder."""
    paths = (context.root / name for name in context.once(dependencies.listed))
    samples = {(path.parent, path.suffix): path for path in paths if path.suffix in tools.SUFFIXES}
    files = (path for path in samples.values() if running.is_lintable(context, path))
    return [job for file in files for job in tools.jobs(context, file)]


def files_to_trust(context: Context) -> list[Path]:
    settings = context.settings(Lint)
    names = {name.rpartition("/")[0] for name in context.once(dependencies.listed)}
    folders = [context.root / name for name in names]
    patterns = tuple({pattern for tool in tools.TOOLS for pattern in tool.runs_code})
    found = [context.root / "handrail.toml"] if settings.on_edit else []
    for folder in folders if settings.on_edit else ():
        found += tools.matching(folder, patterns)
    for lock in dependencies.locks(context) if settings.install_dependencies else ():
        found += lock.steering
    return sorted(set(found))


def explain(context: Context) -> Iterator[Check]:
    for lock in dependencies.locks(context):
        if problem := lock.problem(context):
            yield Check("dependencies", "warn", *dependencies.told(context, lock, problem))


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
        yield Check("lint", "ok", f"Edited files go through {names}.")
