"""Decides whether SQL goes to a scratch database: one that holds nothing to lose."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from handrail import Context, Delete, Run, Script, Unknown, Write, lazy_pattern
from handrail_kit.locations import is_temporary
from handrail_kit.paths import is_absolute, real_path
from handrail_kit.services.checkpoints import Checkpoints

SCRATCH_NAME = lazy_pattern(
    r"(\w{1,99}[_-])?(te?mp|scratch|tests?|bench|e2e|smoke)(db)?([_\d-]\w{0,99})?"
)
_THIS_MACHINE = ("", "localhost", "127.0.0.1")
_FILE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".duckdb")
_LANGUAGES = ("python", "javascript", "ruby", "perl", "php")
_REACHES_OTHERS = (
    r"(?i)\bdrop\s+(database|role|user)\b"
    r"|\b(table|exists|from|update|truncate)\s+`?(?!public\.)\w+`?\."
)
_BUILDS = r"(?i)\bcreate[\s_](table|all)|executescript|\.(read|import)\b|\s<\s"
_DATABASE_VARIABLE = r"(DATABASE|DB|MONGO)_(UR[LI]|NAME|DATABASE)$|^PGDATABASE$"
_IN_MEMORY = ":memory:"
_LOOK_BACK = 500
_MOST_FILES = 50
_LONGEST_NAME = 1024
_OPENS = (
    r"(sqlite3\.|duckdb\.)?\b(connect|Database(?:Sync|\.new)?|create_(?:async_)?engine|Client|Pool|"
    r"createConnection|createPool)\(\s*(?:\w+ ?= ?)?(?:(['\"])(.{0,300}?)\3 ?[,)]|([^)]{0,80}))"
)


def is_scratch(script: Script, context: Context) -> bool:
    run = script.origin
    if not run or re.search(r"(?im)\battach\b|^[ \t]*(\.open|\\c|\\connect|use)\s", script.source):
        return False
    if (names := context.once(_opened_by_programs).get(run)) is not None:
        if _code_uses_scratch(script, context):
            return True
        few = 0 < len(names) <= _MOST_FILES
        return few and all(_is_scratch_file(name, script.cwd, script, context) for name in names)
    if not _opens_file(run):
        reaches_others = re.search(_REACHES_OTHERS, script.source)
        return _has_scratch_server(run, context) or (
            not reaches_others and _names_scratch(run, context)
        )
    name = run.operands[0] if run.operands else ""
    return "attach" not in run.text.lower() and _is_scratch_file(name, run.cwd, script, context)


def _code_uses_scratch(script: Script, context: Context) -> bool:
    """Whether code connects only to scratch databases, by name or through its environment."""
    if re.search(_REACHES_OTHERS, script.source) and "configured" not in script.source:
        return False
    named = [name for name in script.databases if not isinstance(name, Unknown)]
    if len(named) < len(script.databases) or not named:
        given = [value for name, value in script.env.items() if re.search(_DATABASE_VARIABLE, name)]
        modes = [value for name, value in script.env.items() if name.endswith("_ENV")]
        if not given and modes != ["test"]:
            return False
        named += given
    return all(_is_scratch_address(name, script, context) for name in named)


def _is_scratch_address(address: str, script: Script, context: Context) -> bool:
    file = re.sub(r"^(sqlite|duckdb)[+\w]*://(/|$)", "", address)
    if file != address or file.endswith(_FILE_SUFFIXES) or file == _IN_MEMORY:
        return _is_scratch_file(file, script.cwd, script, context)
    name = address.partition("?")[0].rpartition("/")[2]
    return not isinstance(address, Unknown) and bool(SCRATCH_NAME.fullmatch(name))


def address(run: Run | None) -> tuple[str, str]:
    """The server and the database that a client names. Both are empty where that cannot be told."""
    if run and _opens_file(run):
        return "", os.path.normpath(os.path.join(run.cwd or "", *run.operands[:1]))
    if run and _connects_to_server(run):
        return "" if (host := _host(run)) in _THIS_MACHINE else host, _database_name(run)
    return "", ""


def _opens_file(run: Run) -> bool:
    return run.facts.get("sql_target") == "file"


def _connects_to_server(run: Run) -> bool:
    return run.facts.get("sql_target") == "server"


def _database(run: Run) -> str:
    named = run.operands[0] if run.operands else run.env.get("PGDATABASE", "")
    return run.facts.get("database", named)


def _database_name(run: Run) -> str:
    return _database(run).partition("?")[0].rpartition("/")[2]


def _host(run: Run) -> str:
    in_address = re.search(r"\bhost=([^\s&]*)|://(?:[^@/]*@)?([^:/]+)", _database(run))
    default = (in_address[1] or in_address[2] or "") if in_address else run.env.get("PGHOST", "")
    return run.facts.get("host", default)


def _has_scratch_server(run: Run, context: Context) -> bool:
    """Whether the server's socket is in the temp folder, or this call set the server up."""
    host, port = _host(run), run.facts.get("port", "")
    if host in _THIS_MACHINE and port not in ("", "5432"):
        return any(each.program == "initdb" for each in _earlier_runs(run, context))
    is_local = host[:1] == "/" and "\0" not in host and not run.remote
    return is_local and is_temporary(context, real_path(context.cwd, host, context.env) / "socket")


def _names_scratch(run: Run, context: Context) -> bool:
    name = _database_name(run)
    is_new = any(
        maker.program == "createdb" and maker.operands[:1] == (name,) and _host(maker) == _host(run)
        for maker in _earlier_runs(run, context)
    )
    return _connects_to_server(run) and bool(is_new or SCRATCH_NAME.fullmatch(name))


def _earlier_runs(run: Run, context: Context) -> list[Run]:
    before = takewhile(lambda effect: effect is not run, context.effects[:_LOOK_BACK])
    return [effect for effect in before if isinstance(effect, Run) and effect.remote == run.remote]


def _opened_by_programs(context: Context) -> dict[Run | None, set[str]]:
    programs = (s for s in context.effects_of(Script) if s.language in _LANGUAGES)
    return {program.origin: set(_opened_by(program)) for program in programs}


def _opened_by(program: Script) -> list[str]:
    """The files of the databases that code opens. A server's is `Unknown`.

    A computed name stands for every database file that the code or its arguments mention.
    """
    source, args = program.source, program.origin.args if program.origin else ()
    if not re.search(r"(?i)sqlite|duckdb|\.db\b", source) or re.search(r"(?i)\battach\b", source):
        return []
    makes_temporary = bool(re.search("tempfile|mkdtemp|mktmpdir", source))
    words = (*re.findall(r"""['"]([^'"\s]{1,300})['"]""", source), *args)
    mentioned = [word for word in words if word.endswith(_FILE_SUFFIXES)]
    names = list(_opened_names(source, mentioned, makes_temporary))
    if not names and "duckdb" in source:
        return [_IN_MEMORY]
    return names


def _opened_names(source: str, mentioned: list[str], makes_temporary: bool) -> Iterator[str]:
    for module, call, quote, literal, computed in re.findall(_OPENS, source):
        if call == "connect" and not (quote or computed):
            continue  # An engine's connection, or DuckDB in memory.
        if quote and ("engine" in call or call[0] == "D" or module or literal.endswith(".db")):
            yield re.sub(r"^(sqlite|duckdb)[+\w]*://(/|$)", "", literal)
        elif module and mentioned and not makes_temporary:
            yield from mentioned
            mentioned = mentioned[:1]  # The others need not be listed again.
        else:
            yield _IN_MEMORY if makes_temporary and not quote else Unknown("?")


def _is_scratch_file(name: str, cwd: Path | None, script: Script, context: Context) -> bool:
    if name in ("", _IN_MEMORY) or name.startswith("file::memory:") or "mode=memory" in name:
        return True
    path = _local_path(name, cwd, script, context)
    if not path or not context.once(_move_targets).isdisjoint([path, *path.parents]):
        return False
    if is_temporary(context, path):
        return True
    if os.path.exists(path):
        checkpoints = context.service(Checkpoints)
        return bool(checkpoints and checkpoints.is_own(path))
    # A bare DROP or DELETE is meant for a database that exists, even if it is not seen here.
    first = re.search(
        r"(?i)\b(create|drop \w+ if exists)\b|\b(drop|delete|update)\b", script.source
    )
    cannot_run = cwd and not os.path.isdir(cwd) and not cwd.is_relative_to(context.root)
    is_new = (first and first[1]) or SCRATCH_NAME.fullmatch(path.stem) or cannot_run
    return bool(is_new) or _is_made_earlier(name, path, script, context)


def _local_path(name: str, cwd: Path | None, script: Script, context: Context) -> Path | None:
    """The file that a database's name stands for, if it is known and on this machine."""
    if isinstance(name, Unknown) or script.remote or len(name) > _LONGEST_NAME:
        return None
    if name.startswith("file:"):
        name = name.removeprefix("file:").partition("?")[0]
    if ":" in name[2:] or "\0" in name or not (is_absolute(name) or (cwd and script.cwd_known)):
        return None
    return real_path(cwd or context.cwd, name, context.env)


def _is_made_earlier(name: str, path: Path, script: Script, context: Context) -> bool:
    for effect in takewhile(lambda effect: effect is not script, context.effects[:_LOOK_BACK]):
        match effect:
            case Write() if effect.path == path:
                return True
            case Script() if effect.origin is script.origin and re.search(_BUILDS, effect.source):
                return True
            case Run(described=False) if effect is not script.origin and name in effect.text:
                if not _opens_file(effect) or re.search(_BUILDS, effect.text):
                    return True
    return False


def _move_targets(context: Context) -> set[Path]:
    return {delete.moved_to for delete in context.effects_of(Delete) if delete.moved_to}
