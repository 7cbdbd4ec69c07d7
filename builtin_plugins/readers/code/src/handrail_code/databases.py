"""Recognises connections to databases, and the ORM calls that `orm.toml` lists."""

from __future__ import annotations

import re
import tomllib
from functools import cache
from importlib.resources import files

from tree_sitter import Node

from handrail import lazy_pattern
from handrail_code.evaluator import field, source_of
from handrail_code.output import Output
from handrail_code.values import Name, Value, text

_CONNECTING = lazy_pattern(
    r"connect|Database(Sync)?|create_(async_)?engine|Client|Pool|create(Connection|Pool)|postgres"
    r"|MongoClient|Sequelize|SqliteDatabase|PDO|SQLite3"
)
_ADDRESS_KEYS = (
    *("connectionString", "dsn", "url", "uri", "filename", "storage", "database", "dbname", "db"),
)
_DESTRUCTIVE = lazy_pattern(
    r"(?i)del|destroy|truncate|drop|clear|remove|sync|update|execute|call_command"
    r"|^(neq|gte?|not|(find_)?each)$"
)
_NARROWING = lazy_pattern(r"(?i)where|filter|^(eq|in|match|limit|toSQL|toString)$")
_LONGEST_CALL = 400


def note_django_settings(out: Output, name: str, options: dict[str, Value]) -> None:
    """Remember the databases that a script gives to Django's `settings.configure`."""
    databases = options.get("DATABASES")
    if name.endswith("configure") and isinstance(databases, dict):
        for database in databases.values():
            out.add_database(text(database.get("NAME") if isinstance(database, dict) else None))


def note_connection(out: Output, name: str, args: list[Value], options: dict[str, Value]) -> None:
    """If a call connects to a database, remember the database's file, URL or name."""
    if not (args or options) or not _CONNECTING.fullmatch(name):
        return
    settings = args[0] if args and isinstance(args[0], dict) else options
    named = [settings[key] for key in _ADDRESS_KEYS if key in settings]
    out.add_database(text([*named, *args, None][0]))


def note_orm_call(out: Output, node: Node, name: str, owner: Value, args: list[Value]) -> None:
    """If a call empties or drops a whole table, record the SQL that does the same."""
    if not _DESTRUCTIVE.search(name) or node.end_byte - node.start_byte > _LONGEST_CALL:
        return
    call = re.sub(r"\s+|,\s*(?=[)}])", "", source_of(node)).replace('"', "'").replace("?.", ".")
    if isinstance(owner, Name) and owner.dotted.isidentifier():  # A variable may hold the model.
        call = re.sub(rf"^\w+(?=\.{re.escape(name)}\b)", owner.dotted, call)
    imported = args[0].dotted if args and isinstance(args[0], Name) else ""
    for pattern, sql, needs, takes in _patterns(out.script.language):
        if not re.search(takes, imported):
            continue
        found = re.search(f"(?:{pattern})$", call)
        if found and (not needs or needs in out.words) and not _is_narrowed_later(node):
            table = found.groupdict().get("table") or "unknown"
            out.code("sql", sql.format(table=f'"{table}"'))
            return


@cache
def _patterns(language: str) -> list[tuple[str, str, str, str]]:
    listed = tomllib.loads(files("handrail_code").joinpath("orm.toml").read_text("utf-8"))
    return [
        (
            call.replace("TABLE", r"(?P<table>\w+)"),
            entry["sql"],
            entry.get("needs", ""),
            entry.get("takes", ""),
        )
        for entry in listed.get(language, ())
        for call in entry["calls"]
    ]


def _is_narrowed_later(node: Node) -> bool:
    """Whether a later call of the same chain adds a condition, as in `del().where(...)`."""
    while node.parent and field(node.parent, "object", "function", "receiver") == node:
        node = node.parent
        if _NARROWING.search(source_of(field(node, "property", "attribute", "method", "name"))):
            return True
    return False
