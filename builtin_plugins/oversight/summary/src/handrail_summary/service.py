"""The implementation of the `Summaries` service."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from handrail import Context, Event, EventKind, HandrailError
from handrail_kit.locations import is_temporary, project_roots
from handrail_kit.records.approvals import WaitingStop
from handrail_kit.records.audit_log import LogEntry, LogQuery, sessions_in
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
        newest_first = self._entries(session, since)
        if not newest_first:
            return None
        sessions, entries = sessions_in(newest_first), newest_first[::-1]
        ids = {each.id for each in sessions}
        session = "" if since and not session else sessions[0].id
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

    def _entries(self, beginning: str, since: datetime | None) -> list[LogEntry]:
        """The entries that the summary covers, newest first. Each is read only once."""
        if since and not beginning:
            query = LogQuery(projects=project_roots(self._context), since=since)
            return [entry for entry in self._log.entries(query) if entry.session]
        if not (beginning := beginning or self._latest_session()):
            return []
        entries = list(self._log.entries(LogQuery(session=beginning)))
        session = _full_id(beginning, {entry.session for entry in entries})
        return [e for e in entries if e.session == session and not (since and e.time < since)]

    def _latest_session(self) -> str:
        entries = self._log.entries(LogQuery(projects=project_roots(self._context)))
        # Opening the agent again in the morning starts a session, but one without any work.
        return next((entry.session for entry in entries if entry.session and entry.tool), "")

    def _worktrees(self, entries: list[LogEntry]) -> list[Context]:
        """A context for each project that the entries are from, in the order of first use."""
        roots = map(Path, dict.fromkeys(entry.project for entry in entries))
        return [self._context.derive(Event(kind=EventKind.OTHER, cwd=root)) for root in roots]

    def _main_project(self, worktrees: list[Context]) -> Context:
        return next((each for each in worktrees if each.root == self._context.root), worktrees[0])

    def _waiting(self, sessions: set[str]) -> list[WaitingStop]:
        approvals = self._context.service(Approvals)
        return approvals.waiting(sessions=sessions) if approvals else []


def _full_id(beginning: str, ids: set[str]) -> str:
    """Choose among the ids that start so. A whole id may also be the start of a longer one."""
    if beginning in ids:
        return beginning
    if len(ids) == 1:
        return next(iter(ids))
    problem = f"{len(ids)} sessions have ids that start" if ids else "No session's id starts"
    hint = "`handrail summary --since 7d` names this project's recent sessions."
    raise HandrailError("unknown_session", f"{problem} with '{beginning}'.", hint)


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
    writing = (call for call in calls if call.entry.writes or call.entry.deletes)
    later = (call for call in writing if call.entry.time > result.time)
    edits = sum(1 for call in later if _logged_writes([call], project)[0])
    return replace(result, edits_since=edits)
