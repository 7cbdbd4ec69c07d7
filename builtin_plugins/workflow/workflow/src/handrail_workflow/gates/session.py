"""What the hooks remember of an agent's session. Only they can write it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from handrail import Context, HandrailError
from handrail.state import Store, digest
from handrail_workflow.layout import Layout
from handrail_workflow.tickets import shelf
from handrail_workflow.tickets.ticket import DROPPED, Ticket, now

CLAIM_SECONDS = 2 * 3600
"""A session that has been silent this long no longer keeps its ticket from the next one."""
MOST_CLAIMS = 2000


def _claims(context: Context) -> Store:
    return context.project_store("workflow-claims")


def _read(store: Store) -> dict[str, Any]:
    try:
        return store.read()
    except HandrailError:
        return {}


@contextmanager
def _edit(context: Context, store: Store) -> Iterator[dict[str, Any]]:
    """Where nothing may or can be stored, changes are simply forgotten."""
    stack, data = ExitStack(), None
    with suppress(OSError, HandrailError):
        data = None if context.dry_run else stack.enter_context(store.edit())
    try:
        yield _read(store) if data is None else data
    finally:
        with suppress(OSError):
            stack.close()


def sessions_by_ticket(context: Context) -> dict[str, dict[str, str]]:
    """Each ticket's folder name, with the sessions that have worked on it and since when."""
    claims = _read(_claims(context))
    return {name: {s: claim["since"] for s, claim in held.items()} for name, held in claims.items()}


class Session:
    """Get it with `context.once(Session)`."""

    def __init__(self, context: Context) -> None:
        self.context, self.layout = context, context.once(Layout)
        self._store = context.session_store(f"workflow-{digest(str(context.root))}")
        self.state = _read(self._store)
        self.ticket = shelf.under_way(self.layout, self.state.get("ticket", ""))
        """The ticket whose gates hold: its own, else the checkout's if nobody else is on that."""
        if not self.ticket and (current := shelf.current(self.layout)):
            self.ticket = None if self.is_anothers(current) else current

    def is_anothers(self, ticket: Ticket) -> bool:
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
            if len(claims) > MOST_CLAIMS:
                del claims[next(iter(claims))]

    def bind(self, ticket: Ticket | None) -> None:
        """Call it inside `edit`. Work that has no ticket, or lost it, becomes the new ticket's."""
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
