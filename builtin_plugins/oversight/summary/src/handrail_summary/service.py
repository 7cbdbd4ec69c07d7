"""The implementation of the `Summaries` service."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from handrail import Context, Event, EventKind, HandrailError
from handrail_kit.locations import is_temporary, project_roots
from handrail_kit.records.approvals import WaitingStop
from handrail_kit.records.audit_log import LogEntry, LogQuery
from handrail_kit.records.summaries import (
    CallLoss,
    ChangedFile,
    Exposure,
    GitAction,
    LastTest,
    Summary,
)
from handrail_kit.rule_ids import SECRET_EXPOSED
from handrail_kit.services.approvals import Approvals
from handrail_kit.services.audit_log import AuditLog
from handrail_summary.calls import Call, calls_that_ran
from handrail_summary.files import call_losses, observed_files
from handrail_summary.git_actions import git_actions
from handrail_summary.test_runs import last_test


class Summariser:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._log = context.require(AuditLog)

    def summarise(self, *, session: str = "", since: datetime | None = None) -> Summary | None:
        if since and not session:
            query = LogQuery(projects=project_roots(self._context), since=since)
        elif session := self._full_session_id(session):
            query = LogQuery(session=session, since=since)
        else:
            return None
        # The query takes `session` as a prefix, and this id may be the start of a longer one.
        sessions = [each for each in self._log.sessions(query) if session in ("", each.id)]
        ids = {each.id for each in sessions}
        entries = [entry for entry in self._log.entries(query) if entry.session in ids][::-1]
        if not entries:
            return None
        calls = calls_that_ran(entries)
        worktrees = self._worktrees(entries)
        project = self._main_project(worktrees)
        files = observed_files(worktrees, project, session, since)
        git, git_problems = _git(worktrees, calls)
        inside, outside = _logged_writes(calls, project)
        return Summary(
            project=project.root,
            sessions=sessions,
            losses=files.losses,
            waiting=self._waiting(ids),
            git=git,
            changed=inside if files.problems else files.changed,
            outside=list({each.name: each for each in (*outside, *files.outside)}.values()),
            exposures=_exposures(entries),
            last_test=_last_test(ids, calls, since, project),
            not_checked=[*files.problems, *git_problems],
        )

    def losses(self) -> list[CallLoss]:
        return call_losses(self._context)

    def _full_session_id(self, beginning: str) -> str:
        """The id of the session that starts so, or of this project's latest session."""
        if not beginning:
            entries = self._log.entries(LogQuery(projects=project_roots(self._context)))
            # Opening the agent again in the morning starts a session, but one without any work.
            return next((entry.session for entry in entries if entry.session and entry.tool), "")
        ids = [each.id for each in self._log.sessions(LogQuery(session=beginning))]
        if beginning in ids:
            return beginning
        if len(ids) == 1:
            return ids[0]
        problem = f"{len(ids)} sessions have ids that start" if ids else "No session's id starts"
        hint = "`handrail summary --since 7d` names this project's recent sessions."
        raise HandrailError("unknown_session", f"{problem} with '{beginning}'.", hint)

    def _worktrees(self, entries: list[LogEntry]) -> list[Context]:
        """A context for each project that the entries are from, in the order of first use."""
        roots = dict.fromkeys(Path(entry.project) for entry in entries)
        return [self._context.derive(Event(kind=EventKind.OTHER, cwd=root)) for root in roots]

    def _main_project(self, worktrees: list[Context]) -> Context:
        return next((each for each in worktrees if each.root == self._context.root), worktrees[0])

    def _waiting(self, sessions: set[str]) -> list[WaitingStop]:
        approvals = self._context.service(Approvals)
        return approvals.waiting(sessions=sessions) if approvals else []


def _git(worktrees: list[Context], calls: list[Call]) -> tuple[list[GitAction], list[str]]:
    """The commits and pushes, and a sentence for each repository that could not be read."""
    actions: set[GitAction] = set()
    problems = []
    for worktree in worktrees:
        try:
            if worktree.repo:
                actions.update(git_actions(worktree.repo, calls, worktree))
        except HandrailError as error:
            problems.append(f"Commits and pushes are not known: {error.message}")
    return sorted(actions, key=lambda each: (each.time, each.kind), reverse=True), problems


def _logged_writes(
    calls: list[Call], project: Context
) -> tuple[list[ChangedFile], list[ChangedFile]]:
    """The files that calls are known to have changed, inside and outside the project."""
    changes: dict[Path, str] = {}
    for call in reversed(calls):
        for change, paths in (("written", call.entry.writes), ("deleted", call.entry.deletes)):
            for name in paths:
                changes.setdefault(Path(name), change)
    roots = project_roots(project)
    inside, outside = [], []
    for path, change in changes.items():
        if any(path.is_relative_to(root) for root in roots):
            inside.append(ChangedFile(project.name(path), change))
        elif not (is_temporary(project, path) or path.is_relative_to("/dev")):
            outside.append(ChangedFile(project.name(path), change))
    return inside, outside


def _exposures(entries: list[LogEntry]) -> list[Exposure]:
    exposed = (e for e in reversed(entries) if SECRET_EXPOSED in (*e.rules, *e.also))
    return [Exposure(entry.id, entry.time, entry.subject) for entry in exposed]


def _last_test(
    sessions: set[str], calls: list[Call], since: datetime | None, project: Context
) -> LastTest | None:
    result = last_test(sessions, project)
    if result is None or (since and result.time < since):
        return None
    later = (call for call in calls if call.entry.time > result.time)
    edits = sum(1 for call in later if _logged_writes([call], project)[0])
    return replace(result, edits_since=edits)
