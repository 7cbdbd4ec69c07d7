"""The gate at the end of a turn. It gives at most one reminder, and none if no file changed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from handrail import Context, EventKind, Finding, Verdict, lazy_pattern
from handrail_kit import git
from handrail_kit.following import followed_status
from handrail_workflow.content import GIT_SECONDS, Content, uncommitted
from handrail_workflow.evidence import document
from handrail_workflow.gates.session import Session
from handrail_workflow.gates.touched import outgrown
from handrail_workflow.layout import Role

_VERDICT = lazy_pattern(r"(?<![Nn][Oo][Tt] )\b(CONFIDENT|BLOCKED)\b")
_NEW_TURN: dict[str, object] = {"turn": (), "work_base": None}
_HOW_TO_END = (
    "End with CONFIDENT (what was done, what is open, what is next) "
    "or BLOCKED (what you tried, what you need)."
)


def at_boundary(context: Context) -> None:
    """Start a new turn at a prompt, and release the ticket when the session ends."""
    session = context.once(Session)
    if folder_name := session.state.get("ticket"):
        session.claim(folder_name, release=context.event.kind is EventKind.SESSION_END)
    if any(map(session.state.get, ("turn", "reminded", "work_base"))):
        with session.edit() as state:
            # Some hosts deliver the reminder as a new prompt, which must not lead to a second
            # reminder.
            if not state.get("reminded"):
                state |= _NEW_TURN


def at_stop(context: Context) -> list[Finding] | None:
    session = context.once(Session)
    if context.event.agent_id or not context.repo:
        return None
    if not session.state.get("turn") and not session.state.get("reminded"):
        return None
    with session.edit() as state:
        was_reminded = state.get("reminded") or context.event.continued
        changed = _changed_in_turn(session) if state.get("turn") else []
        findings = list(_unfinished(session, changed)) if changed else []
        state["reminded"] = bool(findings) and not was_reminded
        if not state["reminded"]:
            state |= _NEW_TURN
    if not was_reminded:
        return findings
    # The agent has had its reminder. Only a claim without evidence is worth a person's attention.
    unproven = (finding for finding in findings if finding.rule == "workflow.unverified")
    return [replace(finding, verdict=Verdict.WARN, advice="") for finding in unproven]


def _changed_in_turn(session: Session) -> list[str]:
    """Return the files changed in this turn, without ignored files and reverted edits."""
    repo, base = session.layout.repo, session.state.get("turn_base")
    names = uncommitted(repo)
    if followed_status(repo).head not in (None, base):
        earlier = base or f"{followed_status(repo).head}~"
        if not git.commit_id(repo, earlier):
            earlier = git.empty_tree(repo)
        names += git.changed_names(repo, earlier, "HEAD", timeout=GIT_SECONDS)
    touched = tuple(f"{name}/" for name in session.state["turn"])
    return [name for name in names if f"{name}/".startswith(touched)]


def _unfinished(session: Session, changed: list[str]) -> Iterator[Finding]:
    layout, text = session.layout, session.context.event.text
    verdict = (_VERDICT.findall(text) or [""])[-1]
    only_prose = all(layout.is_prose(name) for name in changed)
    if verdict == "BLOCKED" or only_prose:
        return
    if text and not verdict and layout.settings.verdict:
        message = "This turn changed files, and ended without a verdict."
        yield Finding("workflow.verdict", Verdict.DENY, message, _HOW_TO_END)
    if all(layout.role(name) in (Role.PROSE, Role.EXEMPT) for name in changed):
        return
    if problem := _unverified(session):
        message = f"The change is not proven: {problem}."
        advice = "Run `handrail verify`. If it cannot pass, end with BLOCKED and say why."
        yield Finding("workflow.unverified", Verdict.DENY, message, advice)
    finding = outgrown(session, again=True)
    if finding and finding.fingerprint != session.state.get("noticed_at_stop"):
        session.state["noticed_at_stop"] = finding.fingerprint
        yield replace(finding, verdict=Verdict.DENY)


def _unverified(session: Session) -> str:
    layout, content = session.layout, Content(session.layout)
    problem = document.problem(layout, None, content)
    return problem and document.problem(layout, session.ticket, content)
