"""The two gates. Both only warn, and neither ever stops a call."""

from __future__ import annotations

import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from handrail import Context, Finding, HandrailError, Verdict
from handrail_lint import dependencies, running, tools
from handrail_lint.settings import Lint

TIMEOUT_SECONDS = 20
MAX_FILES = 20
MAX_PROBLEMS_SHOWN = 30


def after_edit(context: Context) -> Iterator[Finding]:
    """Runs the linters and formatters on the files that a tool call has just changed."""
    result, tool = context.event.result, context.event.tool
    if context.dry_run or (tool and tool.kind == "write" and result and result.failed):
        return
    if not context.settings(Lint).on_edit or running.untrusted(context, ()):
        return
    files = [c.path for c in context.changes if running.is_lintable(context, c.path)][:MAX_FILES]
    # A formatter would scramble conflict markers.
    files = [file for file in files if "\n<<<<<<< " not in "\n" + tools.read(file)]
    jobs, paused = tools.jobs(context, files), []
    for job in list(jobs):
        if changed := running.untrusted(context, job.code):
            paused.append(f"{job.tool.program} waits for `handrail trust` of {', '.join(changed)}")
            del jobs[job]
    outcome = running.run(context, jobs, fix=context.settings(Lint).fix, seconds=TIMEOUT_SECONDS)
    if outcome.rewritten:
        guidance = f"Handrail formatted {', '.join(outcome.rewritten)}. Read again before editing."
        yield Finding("lint.fixed", Verdict.PASS, guidance=guidance)
    if problems := tuple(outcome.problems[:MAX_PROBLEMS_SHOWN]):
        advice = "Fix them without silencing the linter. `handrail lint` lists them all."
        yield Finding("lint.problems", Verdict.WARN, "The linter found problems.", advice, problems)
    if news := _new_in_session(context, [*outcome.not_run, *paused]):
        yield Finding("lint.not-run", Verdict.WARN, "A linter was not run.", details=news)


def _new_in_session(context: Context, notes: list[str]) -> tuple[str, ...]:
    """Those of the notes that this session has not been shown yet. They are marked as shown."""
    news = tuple(dict.fromkeys(notes))
    if news:
        with suppress(OSError, HandrailError), context.session_store("lint").edit() as state:
            news = tuple(note for note in news if note not in state.get("told", ()))
            state["told"] = [*state.get("told", ()), *news]
    return news


def at_start(context: Context) -> Iterator[Finding]:
    """Warns about missing or outdated dependencies, or installs them if the policy says so."""
    if context.event.source in ("compact", "clear"):
        return
    deadline = time.monotonic() + TIMEOUT_SECONDS
    may_install = context.settings(Lint).install_dependencies and not context.dry_run
    for lock in dependencies.locks(context):
        if not (problem := lock.problem(context)):
            continue
        message, advice = lock.message_and_advice(context, problem)
        if may_install and not running.untrusted(context, lock.install_inputs):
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
    """Runs the install, and returns whether it ended before the deadline.

    A slow install is left running, because killing it would leave the packages half installed.
    """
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
