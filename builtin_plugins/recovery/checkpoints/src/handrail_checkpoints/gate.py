"""Takes a checkpoint before a call, stops what none can cover, and reports losses afterwards."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail import Context, Decision, EventKind, Finding, HandrailError, Verdict
from handrail.git import GitError
from handrail_checkpoints import failures, preparing, reports, sessions, stores
from handrail_checkpoints.keeping import foreseen_problem
from handrail_checkpoints.model import Touch
from handrail_checkpoints.project import opened
from handrail_checkpoints.settings import CheckpointSettings
from handrail_kit import file_classes
from handrail_kit.tool_calls import is_read_only


def before_tool(context: Context) -> Iterator[Finding]:
    if context.dry_run:
        not_kept = _foreseen(context)
    else:
        started = context.once(sessions.start_call)
        not_kept = dict(started.not_kept)
        for root, reason in started.failures.items():
            not_kept |= _uncovered(context, root, reason)
            if reason != sessions.TURNED_OFF:
                yield _failure(f"This call cannot be undone. {reason}.")
    # The guard judges files outside the project, where much is disposable.
    roots = context.once(sessions.reach)
    not_kept = {
        path: why for path, why in not_kept.items() if any(r in path.parents for r in roots)
    }
    if not_kept:
        reason = next(iter(not_kept.values()))
        yield Finding(
            "checkpoints.unkept",
            Verdict.ASK,
            f"This would destroy uncommitted work that no checkpoint can keep: {reason}.",
            "Copy it to a safe place first, or have a person approve the call.",
            tuple(map(context.name, not_kept)),
        )


def _failure(message: str) -> Finding:
    return Finding("checkpoints.failed", Verdict.WARN, message, "Run `handrail doctor`.")


def _foreseen(context: Context) -> dict[Path, str]:
    """What a real call would fail to keep."""
    settings = context.settings(CheckpointSettings)
    problems: dict[Path, str] = {}
    for root, reach in context.once(sessions.reach).items():
        if not settings.enabled:
            problems |= _uncovered(context, root, sessions.TURNED_OFF)
            continue
        for path, target in reach.targets.items():
            is_destroyed = target.in_place or target.touch in (Touch.DELETE, Touch.REPLACE)
            if is_destroyed and not target.is_bulk and target.touch != Touch.MOVE:
                problem = foreseen_problem(path, settings, in_place=target.in_place)
                if problem and _is_work(context, root, path):
                    problems[path] = problem
    return problems


def _uncovered(context: Context, root: Path, reason: str) -> dict[Path, str]:
    """The named files that the call destroys, in a project for which there is no checkpoint."""
    stopping = [Touch.DELETE] if reason == sessions.TURNED_OFF else [Touch.DELETE, Touch.REPLACE]
    targets = context.once(sessions.reach)[root].targets.values()
    named = (t.path for t in targets if t.touch in stopping and not t.is_bulk)
    return {path: reason[0].lower() + reason[1:] for path in named if _is_work(context, root, path)}


def _is_work(context: Context, root: Path, path: Path) -> bool:
    """Whether a file holds uncommitted work, as far as git alone can tell."""
    if root not in path.parents or not os.path.isfile(path) or os.path.islink(path):
        return False
    if file_classes.is_generated(path.relative_to(root).as_posix()):
        return False
    repo = context.repository_at(path.parent)
    try:
        return not repo or bool(repo.look(path.relative_to(repo.root).as_posix()).entries)
    except GitError:
        return True


def after_event(context: Context) -> Iterator[Finding]:
    """After a tool, and at the edges of a turn: record what changed, and report what was lost."""
    event = context.event
    if context.dry_run or not context.settings(CheckpointSettings).enabled:
        return
    for root in _recorded_roots(context):
        try:
            with opened(context, root) as project:
                if event.kind is EventKind.AFTER_TOOL:
                    for worktree in sessions.finish_call(project):
                        with opened(context, worktree) as removed:
                            yield from reports.findings(removed)
                elif _is_edge_of_turn(context):
                    sessions.take_last_look(project)
                    if event.kind is not EventKind.STOP:
                        sessions.end_turn(project)
                yield from reports.findings(project)
                preparing.plan(project)
        except HandrailError as error:
            failures.note(root, error.message.rstrip("."))
            if not (event.tool and is_read_only(context)):
                yield _failure(f"What changed could not be recorded. {error.message}")


def _recorded_roots(context: Context) -> list[Path]:
    """The projects in which the session has worked, and the one in which it is now."""
    roots = dict.fromkeys([*context.once(sessions.session_roots), context.once(sessions.main_root)])
    return [root for root in roots if os.path.isdir(stores.folder_of(root))]


def _is_edge_of_turn(context: Context) -> bool:
    """A subagent's start and stop, and a compaction, lie within the turn.

    So does the prompt with which some hosts pass on Handrail's refusal to let the turn end.
    """
    event = context.event
    is_continuation = event.kind is EventKind.PROMPT and event.text.startswith("Handrail: ")
    return not (event.agent_id or event.source == "compact" or is_continuation)


def note_decision(context: Context, decision: Decision) -> None:
    """Learn whether the call will run, and whether the turn is really over."""
    if context.event.kind is EventKind.BEFORE_TOOL:
        started = context.once(sessions.start_call)
        sessions.note_verdict(context, started, is_denied=decision.verdict is Verdict.DENY)
    elif _is_edge_of_turn(context):
        for root in _recorded_roots(context):
            with suppress(HandrailError), opened(context, root) as project:
                sessions.end_turn(project)
