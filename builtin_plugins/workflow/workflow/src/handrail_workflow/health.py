"""The workflow's lines in `status`, `doctor`, `explain`, `report`, the brief and the git hook."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from handrail import Check, Context
from handrail_workflow import knowledge
from handrail_workflow.content import Content, lines_of
from handrail_workflow.evidence import discovery, document, verifying
from handrail_workflow.evidence.running import COUNTED
from handrail_workflow.gates.session import Session
from handrail_workflow.layout import Layout, Role
from handrail_workflow.tickets import closing, limits, shelf, views
from handrail_workflow.tickets.standing import Standing, to_grow
from handrail_workflow.tickets.ticket import Ticket

_IN_PLAIN_WORDS = {
    "phase": "It is still being planned, or waits for other work. No code is written until then.",
    "children": "It is made of smaller pieces, and not all of them are finished.",
    "size": "It has turned out bigger than expected, so it needs more planning.",
    "scope": "Files were changed that were not part of the agreement. You decide if they may be.",
    "weakening": "A check was made easier to pass. You decide if that is all right.",
    "red-green": "Nothing shows yet that it works: a test must fail first, and then pass.",
    "evidence": "The automatic checks have not passed on the files as they are now.",
    "review": "The checks pass. It waits for a second opinion.",
    "": "The checks pass on the files as they are now. It only needs to be closed.",
}


def checks(occasion: str, context: Context) -> Iterable[Check]:
    return _OCCASIONS[occasion](context.once(Layout)) if occasion in _OCCASIONS else ()


def _broken(tickets: list[Ticket]) -> Iterator[Check]:
    for ticket in tickets:
        if ticket.problem:
            yield Check("tickets", "fail", ticket.fault.message, ticket.fault.hint)


def _doctor(layout: Layout) -> Iterator[Check]:
    yield from _broken(shelf.everything(layout))
    yield from knowledge.path_checks(layout)
    steps = discovery.plan(Content(layout))
    if not any(step.kind in COUNTED for step in steps):
        yield Check("verify", "warn", f"No ticket can close, as {verifying.NO_TESTS}.")
    for step in (step for step in steps if step.obstacle):
        yield Check("verify", "warn", f"`{step.command}` cannot run: {step.obstacle}.")


def _explain(layout: Layout) -> Iterator[Check]:
    tickets = shelf.everything(layout, archived=False)
    yield from _broken(tickets)
    ticket = shelf.default(layout)
    if ticket and not ticket.problem:
        standing = Standing(layout, ticket)
        code = standing.obstacles[0].code if standing.obstacles else ""
        message = f'Work on "{ticket.title}" ({ticket.id}) is under way. {_IN_PLAIN_WORDS[code]}'
        data = {"ticket": ticket.id, "obstacles": standing.obstacles}
        yield Check("work", "info" if code else "ok", message, standing.next_step, data)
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
    if not document.fault(layout, None, content.hash):
        message = "The latest changes pass the automatic checks, and are not yet saved in git."
        return Check("work", "ok", message, "Look them over and commit them.")
    message = "There are changes that belong to no ticket and have not passed the automatic checks."
    return Check("work", "info", message, "Run `handrail verify`.")


def _brief(layout: Layout) -> Iterator[Check]:
    if ticket := layout.context.once(Session).ticket:
        rows = [f"{ticket}, in {layout.context.name(ticket.folder)}/"]
        rows += views.scope_lines(ticket)
        rows += [f"Last in the work log: {line}" for line in ticket.work_log[-1:]]
        message = layout.context.redact("\n".join(row[:400] for row in rows))
        next_step = Standing(layout, ticket).next_step
        yield Check("ticket", "info", message, next_step, {"id": ticket.id})
    elif theirs := shelf.current(layout):
        step = f"To take it over: `handrail ticket start {theirs.id}`."
        yield Check("ticket", "info", f"Another session is working on {theirs}.", step)
    paths = [knowledge.document(layout, name) for name in knowledge.DOCUMENTS]
    paths.append(knowledge.learnings(layout) / knowledge.INDEX)
    if names := [layout.context.name(path) for path in paths if path.exists()]:
        yield Check("knowledge", "info", f"Before planning, look in: {', '.join(names)}")


def _unproven(faults: dict[str, str]) -> Iterator[Check]:
    for name, fault in faults.items():
        remedy = f"Run `handrail ticket start {name}`, `handrail verify`, `handrail ticket close`."
        yield Check("tickets", "fail", f"{name} says it is done, but {fault}.", remedy)


def _report(layout: Layout) -> Iterator[Check]:
    tickets = shelf.everything(layout)
    yield from _broken(tickets)
    faults = closing.unproven(layout, tickets)
    yield from _unproven(faults)
    done = [ticket for ticket in tickets if ticket.status == "done"]
    older = sum(closing.predates(layout, ticket) for ticket in done)
    proven = len(done) - len(faults) - older
    message = f"{proven} closed on intact evidence, {older} closed before enrolment."
    data = {"proven": proven, "before_enrolment": older, "unproven": faults}
    yield Check("tickets", "info" if faults else "ok", message, data=data)


def _commit(layout: Layout) -> Iterator[Check]:
    """Only warns: people commit unfinished work for good reasons."""
    staged = set(lines_of(layout.repo, "diff", "--cached", "--name-only", "-z"))
    folders = {shelf.folder_of(layout, layout.root / name) for name in staged}
    tickets = [t for folder in folders if folder and (t := Ticket(folder)).text]
    for check in (*_broken(tickets), *_unproven(closing.unproven(layout, tickets))):
        yield Check(check.name, "warn", check.message, check.next_step)
    if layout.repo.operation or not any(map(layout.is_source, staged)):
        return
    ticket = shelf.current(layout)
    if ticket and not ticket.problem:
        standing = Standing(layout, ticket)
        has_code = any(layout.role(name) is Role.CODE for name in staged)
        told = ("size", "scope", "weakening", *(["phase"] if has_code else []))
        first = {each.code: each for each in reversed(standing.obstacles) if each.code in told}
        for obstacle in first.values():
            yield Check("ticket", "warn", f"{ticket.id}: {obstacle.message}.", obstacle.remedy)
    elif not tickets:
        changed = Content(layout).since("HEAD").code_lines
        lines = {name: count for name, count in changed.items() if name in staged}
        needed, why = limits.outgrown(layout, None, lines)
        if needed:
            yield Check("ticket", "warn", f"This has no ticket: {why}.", to_grow(None, needed))


_OCCASIONS = {
    "doctor": _doctor,
    "explain": _explain,
    "brief": _brief,
    "report": _report,
    "commit": _commit,
}
