"""`record.jsonl` holds what Handrail observed of a ticket's work. It is committed with it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from handrail.state import digest
from handrail_workflow.layout import read, write_file

# The file has one line. It is not named `.json`, so that the project's formatter leaves it alone.
RECORD_FILE = "record.jsonl"
VERSION = 1
Run = dict[str, Any]


def _checksum(folder: Path, data: dict[str, Any]) -> str:
    ticket = folder.name.partition("-")[0]
    return digest(json.dumps([ticket, data], sort_keys=True), 32)


@dataclass
class Record:
    base: str | None = "HEAD"
    """The commit at which the work began; None if there was none."""
    already_changed: dict[str, str] = field(default_factory=dict)
    """The files that were modified already. They count as the ticket's once they change again."""
    first_phase: str = ""
    """The ticket's phase when the work began."""
    runs: list[Run] = field(default_factory=list)
    """Observed test runs, oldest first."""
    closed: dict[str, Any] = field(default_factory=dict)
    """The evidence and files on which `handrail ticket close` closed the ticket."""
    exists: bool = False

    @property
    def last_outcome(self) -> str:
        """`red`, `green`, or `none` before the first run."""
        return str(self.runs[-1]["outcome"]) if self.runs else "none"

    @property
    def reds(self) -> list[Run]:
        return [run for run in self.runs if run["outcome"] == "red"]

    @classmethod
    def load(cls, folder: Path) -> Record:
        """Read a ticket's record. A record that fails its checksum is read as an empty one."""
        text = read(folder / RECORD_FILE)
        try:
            stored = json.loads(text)
            checksum = stored.pop("checksum")
            is_intact = checksum == _checksum(folder, stored) and stored.pop("version") == VERSION
            if is_intact and (stored["base"] is None or stored["base"].isalnum()):
                return cls(**stored, exists=True)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        return cls(exists=bool(text))

    def save(self, folder: Path) -> None:
        data = {"version": VERSION, **asdict(self)}
        del data["exists"]
        text = json.dumps(data | {"checksum": _checksum(folder, data)})
        write_file(folder / RECORD_FILE, text + "\n")
        self.exists = True
