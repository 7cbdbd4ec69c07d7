"""The state that the hooks keep for an agent's session, outside the project."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from handrail import Context, HandrailError
from handrail.state import Store, digest
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import catalog
from handrail_workflow.tickets.ticket import DROPPED, Ticket, now

CLAIM_SECONDS = 2 * 3600
"""After a session has been idle this long, another session may take over its ticket."""
MAX_CLAIMS = 2000


def _claims(context: Context) -> Store:
    return context.project_store("workflow-claims")


def _read(store: Store) -> dict[str, Any]:
    try:
        return store.read()
    except HandrailError:
        return {}


@contextmanager
def _edit(context: Context, store: Store) -> Iterator[dict[str, Any]]:
    """Edit a store. In a dry run, or if the store cannot be written, the changes are discarded."""
    stack, data = ExitStack(), None
    with suppress(OSError, HandrailError):
        data = None if context.dry_run else stack.enter_context(store.edit())
    try:
        yield _read(store) if data is None else data
    finally:
        with suppress(OSError):
            stack.close()


def sessions_by_ticket(context: Context) -> dict[str, dict[str, str]]:
    """Map each ticket's folder name to the sessions that worked on it, and their start times."""
    claims = _read(_claims(context))
    return {name: {s: claim["since"] for s, claim in held.items()} for name, held in claims.items()}


class Session:
    """One agent session in one project. Get it with `context.once(Session)`."""

    def __init__(self, context: Context) -> None:
        self.context, self.layout = context, context.once(Layout)
        self._store = context.session_store(f"workflow-{digest(str(context.root))}")
        self.state = _read(self._store)
        self.ticket = catalog.under_way(self.layout, self.state.get("ticket", ""))
        """The ticket whose gates apply: the session's own, or else the checkout's if unclaimed."""
        if not self.ticket and (current := catalog.current(self.layout)):
            self.ticket = None if self.is_claimed_elsewhere(current) else current

    def is_claimed_elsewhere(self, ticket: Ticket) -> bool:
        claims = _read(_claims(self.context)).get(ticket.folder.name, {})
        others = (c for session, c in claims.items() if session != self.context.event.session_id)
        return any(time.time() - claim["seen"] < CLAIM_SECONDS for claim in others)

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        with _edit(self.context, self._store) as self.state:
            yield self.state

    def claim(self, folder_name: str, *, release: bool = False) -> None:
        with _edit(self.context, _claims(self.context)) as claims:
            sessions = claims.setdefault(folder_name, {})
            claim = sessions.setdefault(self.context.event.session_id, {"since": now()})
            claim["seen"] = 0 if release else int(time.time())
            if len(claims) > MAX_CLAIMS:
                del claims[next(iter(claims))]

    def bind(self, ticket: Ticket | None) -> None:
        """Make `ticket` the session's ticket. Call this inside `edit`.

        Files that were changed with no ticket, or under a cancelled one, count towards the new
        ticket.
        """
        old, new = self.state.get("ticket", ""), ticket.folder.name if ticket else ""
        self.ticket = ticket
        if old == new:
            return
        if old:
            self.claim(old, release=True)
        if old and Ticket(self.layout.tickets / old).status not in DROPPED:
            self.state.pop("touched", None)
        if new:
            self.claim(new)
        self.state |= {"ticket": new, "noticed": "", "doubts": [], "past_checkpoint": False}
