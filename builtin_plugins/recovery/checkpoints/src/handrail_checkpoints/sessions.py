"""Follows a session through the record: its turns, and the start and the end of each call."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from handrail import Context, HandrailError
from handrail_checkpoints import calls, failures, stores, worktrees
from handrail_checkpoints.model import Call, CallState, Kind, Touch, Turn, is_outside
from handrail_checkpoints.observing import Depth, Observation, observed
from handrail_checkpoints.project import Project, opened
from handrail_checkpoints.record import Record, storable
from handrail_checkpoints.settings import CheckpointSettings

IDLE_TURN_SECONDS = 2 * 3600
"""A turn that has been idle this long is over, even if the host never said so."""
MOST_ROOTS = 20
MOST_OUTSIDE = 50
END_OF_TURN = "(end of turn)"
TURNED_OFF = "checkpoints are turned off"


def session_roots(context: Context) -> list[Path]:
    """The projects in which the session has made calls."""
    with suppress(HandrailError):
        return [Path(root) for root in context.session_store("checkpoints").read().get("roots", ())]
    return []


def main_root(context: Context) -> Path:
    return calls.main_root(context, context.once(session_roots))


def open_turn(record: Record, session: str) -> Turn | None:
    turn = record.last_turn(storable(session)) if session else None
    is_open = turn and not turn.is_over and time.time() - turn.last_active < IDLE_TURN_SECONDS
    return turn if is_open else None


@dataclass
class Started:
    """What came of the checkpoints before a call."""

    calls: dict[Path, Call] = field(default_factory=dict)
    failures: dict[Path, str] = field(default_factory=dict)
    """Why no checkpoint could be taken, by project."""
    not_kept: dict[Path, str] = field(default_factory=dict)
    """The uncommitted files that the call names and destroys, and that could not be kept."""


def reach(context: Context) -> dict[Path, calls.Reach]:
    return calls.reach_by_root(context, context.once(main_root))


def start_call(context: Context) -> Started:
    """Take the checkpoints before a call. Use it through `context.once`."""
    started = Started()
    if not context.settings(CheckpointSettings).enabled:
        started.failures = dict.fromkeys(context.once(reach), TURNED_OFF)
        return started
    call = calls.describe_call(context)
    others = {} if call.is_precise else worktrees.others(context, set(context.once(reach)))
    for root, reached in context.once(reach).items():
        if not (reached.targets or stores.is_project(context, root)):
            continue
        try:
            with opened(context, root) as project:
                is_main = root == context.once(main_root)
                _start(
                    project, replace(call, worktrees=others if is_main else {}), reached, started
                )
            failures.clear(root)
        except HandrailError as error:
            started.calls.pop(root, None)
            started.failures[root] = error.message.rstrip(".")
            failures.note(root, started.failures[root])
    _remember_roots(context, list(started.calls))
    return started


def _remember_roots(context: Context, roots: list[Path]) -> None:
    """A call may delete its own folder or repository, which then cannot lead to the project."""
    if not set(roots) <= set(context.once(session_roots)):
        with suppress(OSError, HandrailError), context.session_store("checkpoints").edit() as data:
            data["roots"] = list(dict.fromkeys([*data.get("roots", ()), *map(str, roots)]))[
                -MOST_ROOTS:
            ]


def _start(project: Project, call: Call, reached: calls.Reach, started: Started) -> None:
    context, record = project.context, project.record
    targets = {
        name: target
        for path, target in reached.targets.items()
        if not is_outside(name := project.name(path))
        or calls.is_kept_outside(context, project.root, path)
    }
    call.named = {name: target.touch for name, target in targets.items() if name}
    call.is_precise = call.is_precise and "" not in targets
    turn = open_turn(record, call.session)
    names = [*call.named, *(turn.outside if turn else ())]
    depth = _depth_for(call) if call.is_precise else Depth.POLL
    is_first_of_turn = call.session and not turn
    with observed(project, Depth.TURN if is_first_of_turn else depth, names) as observation:
        call.checkpoint, call.started = record.last_number(), time.time()
        call.turn = _continue_turn(record, call)
        for name, target in targets.items():
            if target.in_place or target.touch in (Touch.DELETE, Touch.REPLACE):
                problems = secure(
                    observation, name, in_place=target.in_place and not target.is_bulk
                )
                if not target.is_bulk and target.touch != Touch.MOVE:
                    started.not_kept |= problems
        record.save_call(call)
    started.calls[project.root] = call
    if call.worktrees:
        worktrees.keep_uncommitted_files(project, call)


def _depth_for(call: Call) -> Depth:
    return Depth.EDIT if call.is_precise and not call.is_shell else Depth.EVENTS


def secure(observation: Observation, name: str, *, in_place: bool) -> dict[Path, str]:
    """Keep the files at or below a name, and return the uncommitted ones that cannot be kept."""
    project, problems = observation.project, {}
    for version in project.record.current_below(name):
        if version.kind == Kind.FILE:
            problem = observation.keeper.secure(version, in_place=in_place)
        else:
            problem = version.problem
        if problem and not version.committed:
            problems[Path(project.path(version.name))] = problem
    return problems


def _continue_turn(record: Record, call: Call) -> int | None:
    if not call.session:
        return None
    turn = open_turn(record, call.session)
    turn = turn or Turn(call.session, call.host, call.started, 0, call.checkpoint)
    if call.started - turn.last_active > 1:
        turn.last_active = call.started
        record.save_turn(turn)
    return turn.id


def note_verdict(context: Context, started: Started, *, is_denied: bool) -> None:
    """Forget a call that was denied, or mark one about which a person is asked."""
    for root, call in started.calls.items():
        with opened(context, root) as project:
            if is_denied:
                project.record.execute("DELETE FROM calls WHERE id = ?", call.id)
            else:
                project.record.execute("UPDATE calls SET state = 'asking' WHERE id = ?", call.id)


def _matching_call(project: Project) -> Call | None:
    event = project.context.event
    assert event.tool
    unfinished = "state != 'finished' AND session = ? ORDER BY id DESC LIMIT 100"
    candidates = project.record.calls(unfinished, storable(event.session_id))
    if not candidates:
        return None
    by_id = [call for call in candidates if call.tool_id and call.tool_id == event.tool.id]
    key = calls.call_key(project.context)
    by_key = [call for call in candidates if call.key == key and call.agent == event.agent_id]
    return next(iter(by_id or by_key), None)


def finish_call(project: Project) -> list[Path]:
    """Record what the call of an after-tool event did, and return the worktrees that it removed."""
    record = project.record
    call = _matching_call(project)
    if call is None:
        if record.value("SELECT 1 FROM handed_over LIMIT 1"):
            with observed(project, Depth.EVENTS):
                pass
        return []
    turn = open_turn(record, call.session)
    names = [*call.named, *(turn.outside if turn else ())]
    with observed(project, _depth_for(call), names, finishing=call) as observation:
        call.state = CallState.FINISHED
        record.save_call(call)
        created = [c.name for c in observation.changes if not c.old and c.name in call.named]
        if turn and (outside := [name for name in created if is_outside(name)]):
            turn.outside = [*turn.outside, *outside][-MOST_OUTSIDE:]
            record.save_turn(turn)
        _tidy_calls(record, call)
    return worktrees.record_removed(project.context, call)


def _tidy_calls(record: Record, finished: Call) -> None:
    # A failed edit gets no after-tool event on some hosts, and an edit never takes long.
    earlier = "state != 'finished' AND state = 'running' AND session = ? AND id < ?"
    for call in record.calls(earlier, finished.session, finished.id):
        if call.is_precise and not call.is_shell and call.agent == finished.agent:
            call.state = CallState.ABANDONED
            record.save_call(call)
    if finished.checkpoint == record.last_number():
        # Of the calls that changed nothing, only the last labels the checkpoint.
        unchanged = "checkpoint = ? AND state = 'finished' AND id < ?"
        record.execute(f"DELETE FROM calls WHERE {unchanged}", finished.checkpoint, finished.id)


def take_last_look(project: Project) -> None:
    """Take a checkpoint at the edge of a turn, so that the turn's last edit is kept."""
    turn = open_turn(project.record, project.context.event.session_id)
    if turn is None:
        return
    with observed(project, Depth.EVENTS, turn.outside):
        number = project.record.last_number()
        if not project.record.calls("checkpoint = ? AND state != 'asking' LIMIT 1", number):
            label = Call(END_OF_TURN, turn.session, turn.host, checkpoint=number)
            label.state = CallState.FINISHED
            project.record.save_call(label)


def end_turn(project: Project) -> None:
    """Hand the turn's work over to the person."""
    record, session = project.record, storable(project.context.event.session_id)
    unfinished = "state != 'finished' AND session = ? AND state = ?"
    with project.transaction():
        record.execute("UPDATE turns SET is_over = 1 WHERE session = ? AND NOT is_over", session)
        record.execute(f"DELETE FROM calls WHERE {unfinished}", session, CallState.ASKING)
        sql = f"UPDATE calls SET state = 'abandoned' WHERE {unfinished}"
        record.execute(sql, session, CallState.RUNNING)
