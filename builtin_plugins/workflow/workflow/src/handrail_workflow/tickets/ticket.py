"""One ticket, as it is on disk or as a proposed edit would leave it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from handrail import HandrailError, cached_property, lazy_pattern
from handrail_workflow.layout import read, write_file
from handrail_workflow.tickets import frontmatter
from handrail_workflow.tickets.frontmatter import Value
from handrail_workflow.tickets.record import Record

TICKET_FILE = "ticket.md"
TYPES = ("patch", "refactor", "task", "feature", "epic")
"""From the type with the fewest gates to the one with the most. An epic has no work of its own."""
PHASES = (
    *("intake", "define-behavior", "scenario-gate", "plan-implementation"),
    *("implement", "verify", "done"),
)
DROPPED = ("cancelled", "superseded", "wontfix")
STATUSES = ("in_progress", "blocked", "backlog", "done", *DROPPED)
_WORK_LOG = lazy_pattern(r"^## Work Log *\n(?:(?!## ).*\n)*", re.MULTILINE | re.IGNORECASE)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def one_line(text: str) -> str:
    return " ".join(text.split())


class Ticket:
    """A ticket folder. `proposed` maps paths to texts that are read in place of the files on disk.

    A ticket with unreadable front matter can still be opened. It then has a `problem` and no
    fields.
    """

    def __init__(self, folder: Path, proposed: Mapping[Path, str] | None = None) -> None:
        self.folder, self.path = folder, folder / TICKET_FILE
        self.proposed = proposed or {}
        self.text = self.file(TICKET_FILE)
        self.fields: Mapping[str, Value] = {}
        self.body = self.problem = ""
        try:
            self.fields, self.body = frontmatter.parse(self.text)
        except frontmatter.Broken as error:
            self.problem = str(error)

    def __str__(self) -> str:
        status = "done, unproven" if self.status == "done" and self.active else self.status
        return f"{self.id} {self.title} ({self.type}, {self.phase}, {status})"

    def file(self, name: str) -> str:
        path = self.folder / name
        return self.proposed[path] if path in self.proposed else read(path)

    def value(self, key: str) -> str:
        value = self.fields.get(key, "")
        return value if isinstance(value, str) else "; ".join(value)

    def values(self, key: str) -> list[str]:
        value = self.fields.get(key) or []
        return [value] if isinstance(value, str) else list(value)

    def reasons(self, key: str) -> dict[str, str]:
        """Parse a list of `subject: reason` entries. An entry without a reason is ignored."""
        pairs = (entry.partition(": ") for entry in self.values(key))
        return {subject.strip(): reason.strip() for subject, _, reason in pairs if reason.strip()}

    @property
    def id(self) -> str:
        """The id, without shell metacharacters, because it appears in suggested commands."""
        return re.sub(r"[^\w.#-]", "_", self.value("id") or self.folder.name.partition("-")[0])

    @property
    def slug(self) -> str:
        return self.value("slug") or self.folder.name.removeprefix(self.id).lstrip("-")

    @property
    def type(self) -> str:
        given = self.value("type").lower()
        return given if given in TYPES else "task"

    @property
    def status(self) -> str:
        return self.value("status").lower().replace("-", "_") or "in_progress"

    @property
    def phase(self) -> str:
        given = self.value("phase").lower()
        if given in PHASES:
            return given
        return "intake" if self.type == "feature" else "implement"

    @property
    def active(self) -> bool:
        """Whether the ticket's gates apply. Setting `status: done` by hand does not lift them."""
        if self.status == "done":
            return self.record.exists and not self.record.closed
        return bool(self.text) and self.status not in ("backlog", *DROPPED)

    @property
    def finished(self) -> bool:
        return self.status in ("done", *DROPPED) and not self.active

    @property
    def title(self) -> str:
        heading = re.search(r"^#[^\S\n]+(.+)", self.body, re.MULTILINE)
        return self.value("title") or (heading[1].strip() if heading else self.slug)

    @property
    def goal(self) -> str:
        line = re.search(r"^\*\*Goal:\*\* *([^{\s].*)", self.body, re.MULTILINE)
        return self.value("goal") or (line[1].strip() if line else "")

    @property
    def work_log(self) -> list[str]:
        section = _WORK_LOG.search(self.body + "\n")
        return re.findall(r"^- (.*\S)", section[0], re.MULTILINE) if section else []

    @cached_property
    def record(self) -> Record:
        return Record.load(self.folder)

    def waived(self, subject: str) -> bool:
        return subject in self.reasons("waivers")

    def waiving(self, subjects: list[str], reason: str) -> dict[str, Value]:
        """Return the front matter fields that add waivers for these subjects."""
        new = [f"{subject}: {one_line(reason)}" for subject in subjects if not self.waived(subject)]
        return {"waivers": [*self.values("waivers"), *new]}

    @property
    def error(self) -> HandrailError:
        return HandrailError(
            "broken_ticket",
            f"{self.path} cannot be read: {self.problem}.",
            "Repair that file with any editor. Repairs are never stopped.",
        )

    def require_valid(self) -> Ticket:
        if self.problem:
            raise self.error
        return self

    def changed(self, fields: Mapping[str, Value | None], note: str = "") -> Ticket:
        """Return a copy with these fields set and `note` added to the work log. It is not saved."""
        text = frontmatter.updated(self.require_valid().text, {**fields, "last_modified": now()})
        if note:
            text = text.removesuffix("\n") + "\n"
            text += "" if _WORK_LOG.search(text) else "\n## Work Log\n"
            section = _WORK_LOG.search(text)
            assert section
            earlier, rest = text[: section.end()].rstrip("\n"), text[section.end() :]
            gap = "\n" if earlier.rpartition("\n")[2].startswith(("- ", "  ")) else "\n\n"
            text = f"{earlier}{gap}- {now()} {one_line(note)}\n" + (rest and f"\n{rest}")
        return Ticket(self.folder, {self.path: text})

    def save(self) -> Ticket:
        """Write `ticket.md`, keeping the line ends that the file has."""
        old = self.path.read_bytes() if self.path.exists() else b""
        try:
            old.decode()
        except UnicodeDecodeError:
            self.problem = "it is not UTF-8, so rewriting it would lose characters"
            raise self.error from None
        write_file(self.path, self.text.replace("\n", "\r\n") if b"\r\n" in old else self.text)
        return self
