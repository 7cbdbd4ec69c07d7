"""Records the whole files that Handrail wrote, so that an upgrade can tell them from a user's."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from handrail.state import digest
from handrail_kit.json_data import parse_json, table_in

PROJECT_RECORD = ".handrail/installed.json"
"""This record is committed with the files, so that any teammate's Handrail can upgrade them."""

Records = dict[Path, dict[str, Any]]
"""For each real path: the `digest` of the written text, and the groups that it is written `for`.

A group is a host and a purpose, such as `claude:skills`. Several groups can share one file.
"""


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def text_digest(text: str) -> str:
    """A digest that ignores line endings, because git may change them on checkout."""
    return digest(text.replace("\r\n", "\n"))


def project_records(text: str, root: Path) -> Records:
    """Parse a project's record. Raises `ValueError`.

    Anyone may have written the record, so an entry that leads out of the project is ignored.
    """
    stored = parse_json(text)
    if not is_in_project(real(root / PROJECT_RECORD), root):
        raise ValueError("it links out of the project")
    if stored and (stored.get("version") != 1 or stored.keys() != {"version", "files"}):
        raise ValueError("it is not a record that this version of Handrail writes")
    records = {}
    for name, record in table_in(stored, "files").items():
        groups = table_in(record).get("for")
        if not isinstance(groups, list) or not isinstance(record.get("digest"), str):
            raise ValueError(f"its entry for '{name}' lacks 'digest' or 'for'")
        if is_in_project(path := real(root / name), root):
            records[path] = {"digest": record["digest"], "for": list(map(str, groups))}
    return records


def is_in_project(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and ".git" not in path.relative_to(root).parts


def project_text(records: Records, root: Path) -> str | None:
    """The record's text, or None if it is empty. One line for each file keeps merges small."""
    lines = sorted(
        f"    {json.dumps(path.relative_to(root).as_posix())}: {json.dumps(record)}"
        for path, record in records.items()
    )
    if not lines:
        return None
    return '{\n  "version": 1,\n  "files": {\n' + ",\n".join(lines) + "\n  }\n}\n"
