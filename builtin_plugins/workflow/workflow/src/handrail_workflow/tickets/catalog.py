"""Finds tickets, and keeps track of the one that this checkout is working on."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from handrail import HandrailError
from handrail_workflow.layout import Layout, read
from handrail_workflow.tickets.ticket import TICKET_FILE, Ticket

ARCHIVE = "completed"


def _names(folder: Path) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def _opened(folders: Iterable[Path]) -> list[Ticket]:
    return [Ticket(folder) for folder in folders if os.path.isfile(folder / TICKET_FILE)]


def all_tickets(layout: Layout, *, archived: bool = True) -> list[Ticket]:
    parents = [layout.tickets, layout.tickets / ARCHIVE] if archived else [layout.tickets]
    return _opened(parent / name for parent in parents for name in _names(parent))


def _starting_with(parent: Path, key: str) -> list[Path]:
    """List the ticket folders whose names start with `key`.

    Every edit looks up its ticket's blockers, so the listing is cached until the folder changes.
    """
    try:
        stat = parent.stat()
    except OSError:
        return []
    return _listed(parent, key, (stat.st_ino, stat.st_ctime_ns, stat.st_nlink))


@lru_cache(maxsize=64)
def _listed(parent: Path, key: str, _version: object) -> list[Path]:
    return [parent / name for name in _names(parent) if f"{name.lower()}-".startswith(f"{key}-")]


def lookup(layout: Layout, wanted: str) -> list[Ticket]:
    """Return the tickets with this id or folder name or, failing that, with this slug."""
    key, parents = wanted.lower(), (layout.tickets, layout.tickets / ARCHIVE)
    likely = _opened(folder for parent in parents for folder in _starting_with(parent, key))
    if by_id := [t for t in likely if key in (t.id.lower(), t.folder.name.lower())]:
        return by_id
    similar = (
        parent / name for parent in parents for name in _names(parent) if key in name.lower()
    )
    by_slug = [t for t in _opened(similar) if key in (t.slug.lower(), t.id.lower())]
    return [ticket for ticket in by_slug if ticket.active] or by_slug


def find(layout: Layout, wanted: str | None) -> Ticket:
    """Return the named ticket, or the default ticket if `wanted` is None.

    Raises if there is none.
    """
    found = lookup(layout, wanted) if wanted else [t for t in [default(layout)] if t]
    if len(found) > 1:
        names = ", ".join(ticket.folder.name for ticket in found)
        raise HandrailError("ambiguous_ticket", f"'{wanted}' fits {names}.", "Name one of those.")
    if not found:
        raise HandrailError(
            "no_ticket",
            f"There is no ticket '{wanted}'." if wanted else "No ticket is under way here.",
            "`handrail ticket list` shows them, and `handrail ticket new SLUG` opens one.",
        )
    return found[0]


def folder_of(layout: Layout, path: Path) -> Path | None:
    """Return the ticket folder that is or contains `path`."""
    if not path.as_posix().startswith(layout.tickets.as_posix() + "/"):
        return None
    parts = path.relative_to(layout.tickets).parts
    depth = 2 if parts[0] == ARCHIVE else 1
    return layout.tickets.joinpath(*parts[:depth]) if len(parts) >= depth else None


def under_way(layout: Layout, folder_name: str) -> Ticket | None:
    ticket = Ticket(layout.tickets / folder_name) if folder_name else None
    return ticket if ticket and ticket.active else None


def current(layout: Layout) -> Ticket | None:
    """Return the ticket that was last opened or started in this checkout, if it is active."""
    return under_way(layout, os.path.basename(read(layout.local / "current").strip()))


def make_current(layout: Layout, folder_name: str) -> None:
    layout.write_local("current", folder_name + "\n")


def default(layout: Layout) -> Ticket | None:
    """Return the ticket that a command means when it is given no id.

    This is the current ticket. In a checkout that never had one, it is the only active ticket.
    """
    if (layout.local / "current").exists():
        return current(layout)
    active = [t for t in all_tickets(layout, archived=False) if t.active and t.type != "epic"]
    return active[0] if len(active) == 1 and not active[0].problem else None


def children(layout: Layout, parent: Ticket) -> list[Ticket]:
    names = {parent.id, parent.slug, parent.folder.name} - {""}
    listed = parent.values("children")
    return [
        ticket
        for ticket in all_tickets(layout)
        if (ticket.id in listed or names & {ticket.value("parent"), ticket.value("epic")})
        and ticket.folder != parent.folder
    ]


def open_blockers(layout: Layout, ticket: Ticket) -> list[Ticket]:
    if ticket.value("blocked_on_override"):
        return []
    blockers = (found for name in ticket.values("blocked_on") for found in lookup(layout, name))
    return [blocker for blocker in blockers if blocker.status != "done" or blocker.active]
