"""What the hooks do. Neither gate ever stops anything."""

from __future__ import annotations

import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from handrail import Context, Finding, HandrailError, Verdict
from handrail_lint import dependencies, running, tools
from handrail_lint.settings import Lint

SECONDS = 20
MOST_FILES = 20
MOST_PROBLEMS_TOLD = 30


def after_edit(context: Context) -> Iterator[Finding]:
    result, tool = context.event.result, context.event.tool
    if context.dry_run or (tool and tool.kind == "write" and result and result.failed):
        return
    if not context.settings(Lint).on_edit or running.untrusted(context, ()):
        return
    files = [c.path for c in context.changes if running.is_lintable(context, c.path)][:MOST_FILES]
    # A formatter would scramble conflict markers.
    files = [file for file in files if "\n<<<<<<< " not in "\n" + tools.read(file)]
    jobs, paused = tools.jobs(context, files), []
    for job in list(jobs):
        if changed := running.untrusted(context, job.code):
            paused.append(f"{job.tool.program} waits for `handrail trust` of {', '.join(changed)}")
            del jobs[job]
    outcome = running.run(context, jobs, fix=context.settings(Lint).fix, seconds=SECONDS)
    if outcome.rewritten:
        guidance = f"Handrail formatted {', '.join(outcome.rewritten)}. Read before editing again."
        yield Finding("lint.fixed", Verdict.PASS, guidance=guidance)
    if problems := tuple(outcome.problems[:MOST_PROBLEMS_TOLD]):
        advice = "Mend them, without silencing the linter. `handrail lint` lists all."
        yield Finding("lint.problems", Verdict.WARN, "The linter found problems.", advice, problems)
    if news := _not_yet_told(context, [*outcome.not_run, *paused]):
        yield Finding("lint.not-run", Verdict.WARN, "A linter was not run.", details=news)


def _not_yet_told(context: Context, notes: list[str]) -> tuple[str, ...]:
    news = tuple(dict.fromkeys(notes))
    if news:
        with suppress(OSError, HandrailError), context.session_store("lint").edit() as state:
            news = tuple(note for note in news if note not in state.get("told", ()))
            state["told"] = [*state.get("told", ()), *news]
    return news


def at_start(context: Context) -> Iterator[Finding]:
    if context.event.source in ("compact", "clear"):
        return
    deadline = time.monotonic() + SECONDS
    may_install = context.settings(Lint).install_dependencies and not context.dry_run
    for lock in dependencies.locks(context):
        if not (problem := lock.problem(context)):
            continue
        message, advice = lock.told(context, problem)
        if may_install and not running.untrusted(context, lock.steering):
            if not _install(context, lock, deadline):
                advice = f"`{lock.command}` is running. Wait for it before running tests."
            elif not lock.problem(context):
                guidance = f"Handrail installed the dependencies with `{lock.command}`."
                yield Finding("lint.installed", Verdict.PASS, guidance=guidance)
                continue
            else:
                advice = f"Installing them failed. {advice}"
        yield Finding("lint.dependencies", Verdict.WARN, message, advice)


def _install(context: Context, lock: dependencies.Lock, deadline: float) -> bool:
    """Whether it has ended. A slow install goes on by itself, as a half-done one helps nobody."""
    name, *arguments = lock.command.split()
    if not (program := tools.find_program(context, name)):
        return True
    process = subprocess.Popen(
        [program, *arguments],
        cwd=lock.path.parent,
        env=context.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    reaper = threading.Thread(target=process.wait, daemon=True)
    reaper.start()
    reaper.join(max(0.0, deadline - time.monotonic()))
    return not reaper.is_alive()
