"""Remembers which lines each logged call wrote, as checksums. The audit log holds no content."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from handrail import Context, Decision, EventKind, Verdict
from handrail.state import digest, private_dir, state_dir

VERSION = 1
MAX_LINES = 5000


def checksums(lines: Iterable[str]) -> set[int]:
    """One checksum for each line. Only words count, so that reformatting changes nothing."""
    words = ("".join(re.findall(r"\w+", line)) for line in lines)
    return {crc32(each.encode()) for each in words if each}


def _file(session_id: str) -> Path:
    return state_dir() / "sessions" / digest(session_id) / "provenance.jsonl"


def record(context: Context, decision: Decision) -> None:
    if context.event.kind is not EventKind.BEFORE_TOOL or decision.verdict is Verdict.DENY:
        return
    files = {
        digest(str(change.path)): sorted(checksums(line for _, line in change.added))
        for change in context.changes
        if not change.deleted
        and context.repository_at(change.path.parent)
        and change.after is not None
        and len(change.added) <= MAX_LINES
    }
    if files:
        path = _file(context.event.session_id)
        private_dir(path.parent)
        with path.open("ab", buffering=0) as file:  # One write, so that calls do not interleave.
            note = {"v": VERSION, "id": decision.id, "files": files}
            file.write(f"{json.dumps(note)}\n".encode())


def written_in_session(session_id: str, path: str) -> dict[str, set[int]]:
    """For each decision, the lines that its call added to one file."""
    file, key, found = _file(session_id), digest(path), {}
    lines = file.read_bytes().splitlines() if file.is_file() else []
    for line in lines:
        with suppress(ValueError):  # A line that a full disk cut short.
            if key.encode() in line and (note := json.loads(line))["v"] == VERSION:
                found[note["id"]] = set(note["files"][key])
    return found
