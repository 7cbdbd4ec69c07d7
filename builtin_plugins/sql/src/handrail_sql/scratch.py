"""Whether SQL goes to a database that holds nothing to lose."""

from __future__ import annotations

import os
import re
from pathlib import Path

from handrail import Context, Delete, Run, Script, Unknown

_FILE_CLIENTS = ("sqlite", "sqlite3", "litecli", "duckdb")
_PROGRAMS = ("python", "javascript", "ruby", "perl")
_OPENS = (
    r"(sqlite3\.|duckdb\.)?\b(connect|Database(?:Sync|\.new)?|create_(?:async_)?engine|Client|Pool|"
    r"createConnection|createPool)\(\s*(?:\w+ ?= ?)?(?:(['\"])(.{0,300}?)\3 ?[,)]|([^)]{0,80}))"
)


def is_scratch(script: Script, context: Context) -> bool:
    if re.search(r"(?im)\battach\b|^\s*\.open\b", script.source):
        return False
    run = script.origin
    if (names := context.once(_opened_by_programs).get(run)) is not None:
        return bool(names) and all(_is_scratch_file(n, script.cwd, script, context) for n in names)
    if not run or run.program not in _FILE_CLIENTS or re.search(r"(?i)\battach\b", run.text):
        return False
    return _is_scratch_file(run.operands[0] if run.operands else "", run.cwd, script, context)


def _opened_by_programs(context: Context) -> dict[Run | None, set[str]]:
    programs = (s for s in context.effects_of(Script) if s.language in _PROGRAMS)
    return {program.origin: set(_opened_by(program.source)) for program in programs}


def _opened_by(source: str) -> list[str]:
    """The files of the databases that code opens. A server's, or a computed one, is `Unknown`."""
    if not re.search("(?i)sqlite|duckdb", source) or re.search(r"(?i)\battach\b", source):
        return []
    makes_temporary = re.search("tempfile|mkdtemp|mktmpdir", source)
    names: list[str] = []
    for module, call, quote, literal, computed in re.findall(_OPENS, source):
        if call == "connect" and not (quote or computed):
            continue  # An engine's connection, or DuckDB in memory.
        if quote and ("engine" in call or call[0] == "D" or module):
            names.append(re.sub(r"^(sqlite|duckdb)[+\w]*://(/|$)", "", literal))
        else:
            names.append("" if makes_temporary and not quote else Unknown("?"))
    return names or [""] * ("duckdb" in source)


def _is_scratch_file(name: str, cwd: Path | None, script: Script, context: Context) -> bool:
    if name in ("", ":memory:") or name.startswith("file::memory:") or "mode=memory" in name:
        return True
    if isinstance(name, Unknown) or script.remote:
        return False
    name = name[5:].partition("?")[0] if name.startswith("file:") else name
    if ":" in name[2:] or "\0" in name or not (os.path.isabs(name) or (cwd and script.cwd_known)):
        return False
    path = Path(os.path.realpath((cwd or Path()) / name))
    if any(path.is_relative_to(target) for target in context.once(_move_targets)):
        return False
    return not os.path.exists(path) or _is_temporary(path, context)


def _move_targets(context: Context) -> list[Path]:
    return [delete.moved_to for delete in context.effects_of(Delete) if delete.moved_to]


def _is_temporary(path: Path, context: Context) -> bool:
    names = ("/tmp", "/var/tmp", context.env.get("TMPDIR") or "/tmp")
    folders = [Path(os.path.realpath(name)) for name in names]
    own = (place for place in (context.root, context.home) if place not in folders)
    return any(map(path.is_relative_to, folders)) and not any(map(path.is_relative_to, own))
