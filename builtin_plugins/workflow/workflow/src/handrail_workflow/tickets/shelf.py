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


def everything(layout: Layout, *, archived: bool = True) -> list[Ticket]:
    shelves = [layout.tickets, layout.tickets / ARCHIVE] if archived else [layout.tickets]
    return _opened(shelf / name for shelf in shelves for name in _names(shelf))


def _starting_with(shelf: Path, key: str) -> list[Path]:
    """Every edit looks up its ticket's blockers, so a shelf is listed again only if it changed."""
    try:
        stat = shelf.stat()
    except OSError:
        return []
    return _listed(shelf, key, (stat.st_ino, stat.st_ctime_ns, stat.st_nlink))


@lru_cache(maxsize=64)
def _listed(shelf: Path, key: str, _version: object) -> list[Path]:
    return [shelf / name for name in _names(shelf) if f"{name.lower()}-".startswith(f"{key}-")]


def lookup(layout: Layout, wanted: str) -> list[Ticket]:
    """The tickets with this id or folder name, or else this slug. Only likely ones are opened."""
    key, shelves = wanted.lower(), (layout.tickets, layout.tickets / ARCHIVE)
    likely = _opened(folder for shelf in shelves for folder in _starting_with(shelf, key))
    if by_id := [t for t in likely if key in (t.id.lower(), t.folder.name.lower())]:
        return by_id
    similar = (shelf / name for shelf in shelves for name in _names(shelf) if key in name.lower())
    by_slug = [t for t in _opened(similar) if key in (t.slug.lower(), t.id.lower())]
    return [ticket for ticket in by_slug if ticket.active] or by_slug


def find(layout: Layout, wanted: str | None) -> Ticket:
    """The named ticket, or else the one that a command means when it names none."""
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
    """The ticket folder that is or holds `path`."""
    if not path.as_posix().startswith(layout.tickets.as_posix() + "/"):
        return None
    parts = path.relative_to(layout.tickets).parts
    depth = 2 if parts[0] == ARCHIVE else 1
    return layout.tickets.joinpath(*parts[:depth]) if len(parts) >= depth else None


def under_way(layout: Layout, folder_name: str) -> Ticket | None:
    ticket = Ticket(layout.tickets / folder_name) if folder_name else None
    return ticket if ticket and ticket.active else None


def current(layout: Layout) -> Ticket | None:
    """The ticket last opened or started in this checkout."""
    return under_way(layout, os.path.basename(read(layout.local / "current").strip()))


def make_current(layout: Layout, folder_name: str) -> None:
    layout.write_local("current", folder_name + "\n")


def default(layout: Layout) -> Ticket | None:
    """The current ticket. In a checkout that never had one, the only one under way."""
    if (layout.local / "current").exists():
        return current(layout)
    active = [t for t in everything(layout, archived=False) if t.active and t.type != "epic"]
    return active[0] if len(active) == 1 and not active[0].problem else None


def children(layout: Layout, parent: Ticket) -> list[Ticket]:
    names = {parent.id, parent.slug, parent.folder.name} - {""}
    listed = parent.values("children")
    return [
        ticket
        for ticket in everything(layout)
        if (ticket.id in listed or names & {ticket.value("parent"), ticket.value("epic")})
        and ticket.folder != parent.folder
    ]


def open_blockers(layout: Layout, ticket: Ticket) -> list[Ticket]:
    if ticket.value("blocked_on_override"):
        return []
    blockers = (found for name in ticket.values("blocked_on") for found in lookup(layout, name))
    return [blocker for blocker in blockers if blocker.status != "done" or blocker.active]
