"""Chooses the reader for a program."""

from __future__ import annotations

from collections.abc import Callable

from handrail import Context, Effect, Opaque, Run
from handrail_scripts import packages, script_files
from handrail_scripts.job import Job, Reading, TooLarge


def scripts_of(run: Run, context: Context) -> list[Effect] | None:
    """The scripts that a program would run, in order."""
    reader = _reader_for(run)
    if reader is None:
        return None
    job = Job(run, context)
    try:
        if context.once(Reading).begin(run):
            reader(job)
    except (TooLarge, RecursionError):
        reason = "the project's scripts are too large to follow"
        return [*job.scripts(), Opaque(origin=run, reason=reason, location=run.location)]
    return [*job.scripts()]


def _reader_for(run: Run) -> Callable[[Job], None] | None:
    """The readers of the larger formats are imported only when they are needed."""
    kind, wrapper = run.facts.get("tasks", ""), run.wrappers[-1] if run.wrappers else ""
    if wrapper in ("pdm", "hatch", "rye", "pixi", "poetry", "uv") or kind in ("poe", "pdm"):
        return _python_task
    return _own_reader(run)


def _python_task(job: Job) -> None:
    """In `pdm run NAME`, the name is a task if the project defines one, and else a program."""
    from handrail_scripts import pyproject

    if not pyproject.read(job) and (reader := _own_reader(job.run)):
        reader(job)


def _own_reader(run: Run) -> Callable[[Job], None] | None:
    kind = run.facts.get("tasks", "")
    if kind == "make":
        from handrail_scripts import make

        return make.read
    if kind == "just":
        from handrail_scripts import just

        return just.read
    if kind == "task":
        from handrail_scripts import taskfile

        return taskfile.read
    if kind in ("composer", "mise"):
        from handrail_scripts import plain_tasks

        return plain_tasks.composer if kind == "composer" else plain_tasks.mise
    if kind in packages.READERS:
        return packages.READERS[kind]
    if "package_script" in run.facts:
        return packages.node_run
    return script_files.reader_for(run)
