"""The limits that a ticket sets on its work, and the edits to a ticket that loosen them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache

from handrail_kit.globs import literal, name_matches
from handrail_workflow.layout import Layout, Role
from handrail_workflow.tickets.ticket import TYPES, Ticket

GATED_TYPES = ("refactor", "task", "feature")
"""The types under which code edits wait for a test run."""


def is_scoped(ticket: Ticket) -> bool:
    return bool(ticket.values("files_in") or ticket.values("files_out"))


@lru_cache(maxsize=64)
def _patterns(entries: tuple[str, ...]) -> tuple[str, ...]:
    """Read each scope entry both as a pattern and as a literal name, like `app/[id]/page.tsx`."""
    patterns = []
    for entry in entries:
        patterns.append(entry)
        if name := literal(entry.removeprefix("!").strip("/")):
            patterns.append(f"!/{name}" if entry.startswith("!") else f"/{name}")
    return tuple(patterns)


def _matches(name: str, entries: Sequence[str]) -> bool:
    return name_matches(name, _patterns(tuple(entries)))


def declares(ticket: Ticket, name: str) -> bool:
    return _matches(name, ticket.values("files_in"))


def declared_by(tickets: Iterable[Ticket], names: list[str]) -> set[str]:
    """Return the names that lie in the scope of any of these tickets.

    For speed, all scopes without a negated entry are matched as one list.
    """
    pooled: list[str] = []
    scopes = [pooled]
    for entries in (ticket.values("files_in") for ticket in tickets):
        if any(entry.startswith("!") for entry in entries):
            scopes.append(entries)
        else:
            pooled += entries
    return {name for scope in map(tuple, scopes) for name in names if _matches(name, scope)}


def in_blast_radius(layout: Layout, name: str) -> bool:
    return layout.role(name) not in (Role.META, Role.EXEMPT, Role.TEST)


def outside_scope(layout: Layout, ticket: Ticket, name: str) -> bool:
    allowed, barred = ticket.values("files_in"), ticket.values("files_out")
    if barred and layout.role(name) is not Role.META and _matches(name, barred):
        return True
    return bool(allowed) and in_blast_radius(layout, name) and not _matches(name, allowed)


def checkpoint(layout: Layout, ticket: Ticket | None) -> int | None:
    """Return the number of changed files after which a person is asked, if there is one."""
    own = ticket.value("checkpoint_files") if ticket else ""
    limits = (layout.settings.checkpoint_files, int(own) if own.isdecimal() else None)
    return min(filter(None, limits), default=None)


def outgrown(layout: Layout, ticket: Ticket | None, lines: dict[str, int]) -> tuple[str, str]:
    """Return the ticket type that a change of this size needs, and the reason.

    `lines` maps each code file to its changed lines. Both strings are empty if the ticket's type is
    large enough.
    """
    settings, total = layout.settings, sum(lines.values())
    if ticket and ticket.type == "refactor":  # A rename can touch any number of files.
        return "", ""
    if len(lines) > settings.task_files:
        needed = "feature"
    elif len(lines) > settings.patch_files or total > settings.patch_lines:
        needed = "task"
    else:
        return "", ""
    if ticket and (TYPES.index(ticket.type) >= TYPES.index(needed) or ticket.waived("size")):
        return "", ""
    files = "1 code file" if len(lines) == 1 else f"{len(lines)} code files"
    return needed, f"{total} changed lines in {files} is the size of a {needed}"


def _added(before: Ticket, after: Ticket, key: str) -> list[str]:
    return [entry for entry in after.values(key) if entry not in before.values(key)]


def _widened(before: Ticket, after: Ticket) -> Iterable[str]:
    allowed = before.values("files_in")
    if allowed and not after.values("files_in"):
        yield "removes the limit on which files may change"
    for entry in _added(before, after, "files_in"):
        is_glob = "*" in entry or "?" in entry
        if allowed and (is_glob or not _matches(entry.lstrip("/"), allowed)):
            yield f"adds {entry} to the scope"
    reopened = [e for e in _added(after, before, "files_in") if e.startswith("!")]
    reopened += [e for e in _added(before, after, "files_out") if e.startswith("!")]
    for entry in [*_added(after, before, "files_out"), *reopened]:
        yield f"lets {entry.lstrip('!')} be changed"
    if is_scoped(before) and _is_set_aside(before, after):
        yield f"lifts the scope by setting the ticket to {after.status}"


def _is_set_aside(before: Ticket, after: Ticket) -> bool:
    return before.active and not after.active and after.status != "done"


def lifts_gates(before: Ticket, after: Ticket) -> bool:
    """Return whether the edit cancels or postpones a ticket whose gates hold code back."""
    return before.type in GATED_TYPES and _is_set_aside(before, after)


def loosenings(before: Ticket, after: Ticket) -> list[str]:
    """Describe each way in which an edit loosens a ticket. A person must agree to these."""
    found = list(_widened(before, after))
    for key, label in (("waivers", "waives"), ("phase_skips", "skips the phase")):
        found += [f"{label} {entry}" for entry in _added(before, after, key)]
    if _added(before, after, "blocked_on_override"):
        found.append("overrides its blockers")
    if not before.fields:
        return found
    for key, label in (("blocked_on", "the blocker"), ("verify_commands", "the check")):
        found += [f"drops {label} {entry}" for entry in _added(after, before, key)]
    old, new = (ticket.value("checkpoint_files") for ticket in (before, after))
    if old.isdecimal() and not (new.isdecimal() and 0 < int(new) <= int(old)):
        found.append("puts off the human checkpoint")
    if before.value("inspiration_contract") and not after.value("inspiration_contract"):
        found.append("drops the need for product inspiration")
    is_lighter = TYPES.index(after.type) < TYPES.index(before.type)
    if is_lighter or (after.type in ("epic", "refactor") and before.type != after.type):
        found.append(f"turns the {before.type} into: {after.type}")
    return found
