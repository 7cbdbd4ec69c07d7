"""The workflow's checks in `doctor`, `explain`, `report`, the session brief and the git hook."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from handrail import Check, Context
from handrail_kit import git
from handrail_kit.git import operation_under_way
from handrail_workflow import knowledge
from handrail_workflow.content import GIT_SECONDS, Content
from handrail_workflow.evidence import discovery, document, verifying
from handrail_workflow.evidence.running import COUNTED
from handrail_workflow.gates.session import Session
from handrail_workflow.layout import Layout, Role
from handrail_workflow.tickets import catalog, closing, limits, views
from handrail_workflow.tickets.progress import Progress, size_advice
from handrail_workflow.tickets.ticket import Ticket

_IN_PLAIN_WORDS = {
    "phase": "It is still being planned, or waits for other work. No code is written until then.",
    "children": "It is made of smaller pieces, and not all of them are finished.",
    "size": "It has turned out bigger than expected, so it needs more planning.",
    "scope": "Files were changed that were not part of the agreement. You decide if they may be.",
    "weakening": "A check was made easier to pass. You decide if that is all right.",
    "red-green": "Nothing shows yet that it works: a test must fail first, and then pass.",
    "evidence": "The automatic checks have not passed on the files as they are now.",
    "audit": "The checks pass. The audit that this project requires has not passed yet.",
    "review": "The checks pass. It waits for a second opinion.",
    "": "The checks pass on the files as they are now. It only needs to be closed.",
}


def checks(occasion: str, context: Context) -> Iterable[Check]:
    return _OCCASIONS[occasion](context.once(Layout)) if occasion in _OCCASIONS else ()


def _broken(tickets: list[Ticket]) -> Iterator[Check]:
    for ticket in tickets:
        if ticket.problem:
            yield Check("tickets", "fail", ticket.error.message, ticket.error.hint)


def _doctor(layout: Layout) -> Iterator[Check]:
    yield from _broken(catalog.all_tickets(layout))
    yield from knowledge.path_checks(layout)
    steps = discovery.plan(Content(layout))
    if not any(step.kind in COUNTED for step in steps):
        yield Check("verify", "warn", f"No ticket can close, as {verifying.NO_TESTS}.")
    for step in (step for step in steps if step.obstacle):
        yield Check("verify", "warn", f"`{step.command}` cannot run: {step.obstacle}.")


def _explain(layout: Layout) -> Iterator[Check]:
    """Describe the state of the work for someone who does not program."""
    tickets = catalog.all_tickets(layout, archived=False)
    yield from _broken(tickets)
    ticket = catalog.default(layout)
    if ticket and not ticket.problem:
        progress = Progress(layout, ticket)
        code = progress.obstacles[0].code if progress.obstacles else ""
        message = f'Work on "{ticket.title}" ({ticket.id}) is under way. {_IN_PLAIN_WORDS[code]}'
        data = {"ticket": ticket.id, "obstacles": progress.obstacles}
        yield Check("work", "info" if code else "ok", message, progress.next_step, data)
    elif not ticket:
        yield _without_ticket(layout)
    if others := [t for t in tickets if not (t.finished or (ticket and t.folder == ticket.folder))]:
        message = f"Other pieces of work that are not finished: {len(others)}."
        yield Check("waiting", "info", message, "`handrail ticket list` shows them.")


def _without_ticket(layout: Layout) -> Check:
    content = Content(layout)
    if not any(map(layout.is_source, content.since("HEAD").files)):
        start = "Tell the agent what you want. It opens a ticket for anything beyond a small fix."
        return Check("work", "ok", "No work is under way.", start)
    if not document.problem(layout, None, content):
        message = "The latest changes pass the automatic checks, and are not yet saved in git."
        return Check("work", "ok", message, "Look them over and commit them.")
    message = "There are changes that belong to no ticket and have not passed the automatic checks."
    return Check("work", "info", message, "Run `handrail verify`.")


def _brief(layout: Layout) -> Iterator[Check]:
    """Tell an agent about its ticket and the project's documents when a session starts."""
    if ticket := layout.context.once(Session).ticket:
        rows = [f"{ticket}, in {layout.context.name(ticket.folder)}/"]
        rows += views.scope_lines(ticket)
        rows += [f"Last in the work log: {line}" for line in ticket.work_log[-1:]]
        message = layout.context.redact("\n".join(row[:400] for row in rows))
        next_step = Progress(layout, ticket).next_step
        yield Check("ticket", "info", message, next_step, {"id": ticket.id})
    elif theirs := catalog.current(layout):
        step = f"To take it over: `handrail ticket start {theirs.id}`."
        yield Check("ticket", "info", f"Another session is working on {theirs}.", step)
    paths = [knowledge.document(layout, name) for name in knowledge.DOCUMENTS]
    paths.append(knowledge.learnings(layout) / knowledge.INDEX)
    if names := [layout.context.name(path) for path in paths if path.exists()]:
        yield Check("knowledge", "info", f"Before planning, look in: {', '.join(names)}")


def _unproven(problems: dict[str, str]) -> Iterator[Check]:
    for name, problem in problems.items():
        remedy = f"Run `handrail ticket start {name}`, `handrail verify`, `handrail ticket close`."
        yield Check("tickets", "fail", f"{name} says it is done, but {problem}.", remedy)


def _report(layout: Layout) -> Iterator[Check]:
    tickets = catalog.all_tickets(layout)
    yield from _broken(tickets)
    problems = closing.unproven(layout, tickets)
    yield from _unproven(problems)
    done = [ticket for ticket in tickets if ticket.status == "done"]
    older = sum(closing.predates(layout, ticket) for ticket in done)
    proven = len(done) - len(problems) - older
    message = f"{proven} closed on intact evidence, {older} closed before enrolment."
    data = {"proven": proven, "before_enrolment": older, "unproven": problems}
    yield Check("tickets", "info" if problems else "ok", message, data=data)


def _commit(layout: Layout) -> Iterator[Check]:
    """Check a commit. This only warns, because people commit unfinished work for good reasons."""
    staged = set(git.changed_names(layout.repo, staged=True, timeout=GIT_SECONDS))
    folders = {catalog.folder_of(layout, layout.root / name) for name in staged}
    tickets = [t for folder in folders if folder and (t := Ticket(folder)).text]
    for check in (*_broken(tickets), *_unproven(closing.unproven(layout, tickets))):
        yield Check(check.name, "warn", check.message, check.next_step)
    if operation_under_way(layout.repo) or not any(map(layout.is_source, staged)):
        return
    ticket = catalog.current(layout)
    if ticket and not ticket.problem:
        progress = Progress(layout, ticket)
        has_code = any(layout.role(name) is Role.CODE for name in staged)
        relevant = {"size", "scope", "weakening"}
        if has_code:
            relevant.add("phase")
        first = {each.code: each for each in reversed(progress.obstacles) if each.code in relevant}
        for obstacle in first.values():
            yield Check("ticket", "warn", f"{ticket.id}: {obstacle.message}.", obstacle.remedy)
    elif not tickets:
        changed = Content(layout).since("HEAD").code_lines
        lines = {name: count for name, count in changed.items() if name in staged}
        needed, why = limits.outgrown(layout, None, lines)
        if needed:
            yield Check("ticket", "warn", f"This has no ticket: {why}.", size_advice(None, needed))


_OCCASIONS = {
    "doctor": _doctor,
    "explain": _explain,
    "brief": _brief,
    "report": _report,
    "commit": _commit,
}
