"""Finds the SQLite file whose tables `manage.py migrate APP zero` would drop.

The command then counts as an overwrite of that file, which a checkpoint can undo. Settings that do
anything but spell out one SQLite file give no such effect, and a rule stops the command.
"""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from handrail import Write
from handrail_kit.observing import depend_on, resolved
from handrail_scripts.job import Job

_VARIABLE = "DJANGO_SETTINGS_MODULE"
_DEFAULT_SETTINGS = rf"""setdefault\(\s*["']{_VARIABLE}["'],\s*["'](\w+(?:\.\w+)*)["']"""
_MAY_OVERRIDE = r"import\s+\*|\b(exec|include|globals|locals|vars)\("
_HARMLESS_OPTIONS = ("--noinput", "--no-input", "--skip-checks")
_KEEP_THE_PATH = ("Path", "pathlib.Path", "str", "os.path.abspath", "os.path.realpath")


def read(job: Job, manage: Path, text: str, args: Sequence[str]) -> None:
    words = [word for word in args if word not in _HARMLESS_OPTIONS]
    if len(words) != 3 or (words[0], words[2]) != ("migrate", "zero") or words[1][:1] == "-":
        return
    modules = re.findall(_DEFAULT_SETTINGS, text)
    if len(modules) != 1 or job.variable(_VARIABLE) is not None or "dotenv" in text:
        return
    settings = manage.parent / f"{modules[0].replace('.', '/')}.py"
    with suppress(SyntaxError, ValueError, KeyError, RecursionError):
        name = os.path.join(job.cwd, _database_name(settings, job.text(settings) or ""))
        # With a write-ahead log, the file alone is not the whole database.
        if (path := resolved(job.context, name)) and not depend_on(job.context, f"{path}-wal"):
            job.add_write(Write(origin=job.run, location=job.run.location, path=path, spelled=name))


def _database_name(file: Path, text: str) -> str:
    """Raises `ValueError` or `KeyError` unless the only database is a SQLite file."""
    if text.count("DATABASES") != 1 or re.search(_MAY_OVERRIDE, text):
        raise ValueError(file)
    names: dict[str, ast.expr] = {"__file__": ast.Constant(str(file))}
    for statement in ast.parse(text).body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                names[name] = value
    (database,) = map(_members, _members(names["DATABASES"]).values())
    if _value(database["ENGINE"], names) != "django.db.backends.sqlite3":
        raise ValueError(file)
    return _value(database["NAME"], names)


def _members(node: ast.expr) -> dict[object, ast.expr]:
    if not isinstance(node, ast.Dict) or None in node.keys:
        raise ValueError(node)
    keys = (ast.literal_eval(key) for key in node.keys if key)
    return dict(zip(keys, node.values, strict=True))


def _value(node: ast.expr, names: dict[str, ast.expr]) -> str:
    """The text that an expression of constants and the usual path functions gives."""
    match node:
        case ast.Constant(value=str() as text):
            return text
        case ast.Name(id=name):
            return _value(names[name], names)
        case ast.BinOp(op=ast.Div()):
            return os.path.join(_value(node.left, names), _value(node.right, names))
        case ast.Attribute(attr="parent"):
            return os.path.dirname(_value(node.value, names))
        case ast.Call(func=ast.Attribute(attr="resolve", value=inner), args=[]):
            return _value(inner, names)
        case ast.Call(args=[_, *_]):
            function, parts = ast.unparse(node.func), [_value(arg, names) for arg in node.args]
            if function == "os.path.dirname":
                return os.path.dirname(parts[0])
            if function in ("os.path.join", *_KEEP_THE_PATH):
                return os.path.join(*parts)
    raise ValueError(node)
