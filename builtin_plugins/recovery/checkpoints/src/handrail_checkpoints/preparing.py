"""Does the slow part of the next call's look after the engine's reply, while the agent thinks.

Nothing depends on this. A call that comes first, or that finds this failed, does the work itself.
"""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from handrail import Context, EventKind, HandrailError, after_each_reply, is_long_lived
from handrail_checkpoints import stores, watchers
from handrail_checkpoints.observing import Depth, is_large, observed
from handrail_checkpoints.project import Project, opened

SETTLING_SECONDS = 0.025
"""A look at files that git has only just written would have to be repeated."""

_planned: dict[Path, tuple[Context, Depth]] = {}


def plan(project: Project) -> None:
    """Decide, after a tool or at a prompt, whether to look at the project again after the reply."""
    root, kind = project.root, project.context.event.kind
    if not (is_long_lived() and watchers.may_follow(root)):
        return
    if kind is EventKind.PROMPT:
        watchers.note_scan_for(root, None)
    needs_full_scan = kind is EventKind.PROMPT or watchers.is_scan_nearly_due(root)
    if needs_full_scan and is_large(project.record):
        _planned[root] = project.context, Depth.ALL
    elif kind is EventKind.AFTER_TOOL and project.repositories.are_behind():
        _planned.setdefault(root, (project.context, Depth.EVENTS))


def carry_out() -> None:
    for root in list(_planned):
        if planned := _planned.pop(root, None):
            context, depth = planned
            time.sleep(SETTLING_SECONDS)
            if stores.has_store(root):  # A purged store must not come back.
                with suppress(HandrailError), opened(context, root) as project:
                    _look(project, depth)


def _look(project: Project, depth: Depth) -> None:
    event = project.context.event
    with observed(project, depth, only_between_calls=True) as observation:
        if observation.has_run and event.kind is EventKind.PROMPT:
            watchers.note_scan_for(project.root, event.session_id)


after_each_reply(lambda _: carry_out())
