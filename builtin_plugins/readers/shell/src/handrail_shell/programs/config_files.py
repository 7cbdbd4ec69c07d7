"""Reads configuration files that show a program to be working on test data."""

from __future__ import annotations

import posixpath
from typing import Any

from handrail import lazy_pattern
from handrail_kit.yaml_text import load_yaml
from handrail_shell.call import Call

_DATABASE = lazy_pattern(r"(?m)^(?:export )?(\w*(?:DATABASE|DB)_(?:UR[LI]|NAME|DATABASE)) *= *(.*)")
_TEST_NAME = lazy_pattern(r"""["']?(?:[^?#\s]*[/:])?((?:\w+[_-])?test[\w.-]*)(?:[?"'\s].*)?""")
_LONGEST_LINE = 1024
_MOST_COMPOSE_FILES = 20


def _text(call: Call, word: str) -> str | None:
    path = call.on_disk(word)
    text = call.disk.text(call.disk.content(path)) if path else None
    call.budget.spend(len(text or ""))
    return text


def databases_for_tests(call: Call) -> dict[str, str]:
    """The database variables that a wrapper's env file sets, if they all name test databases.

    Each value is cut down to the database's name, because the rest may hold a password.
    """
    files = call.values_with_role("use")
    if len(files) != 1 or call.has("-c", "-v"):
        return {}
    names = {}
    for variable, value in _DATABASE.findall(_text(call, files[0]) or ""):
        found = len(value) < _LONGEST_LINE and _TEST_NAME.fullmatch(value)
        # A variable that is already set wins over the file.
        settings = (call.env, call.state.variables, call.shell.context.env)
        if not found or any(variable in each for each in settings):
            return {}
        names[variable] = found[1]
    return names


def compose_down(call: Call) -> None:
    """Set the fact `compose_project` for `compose -f FILE down`.

    A Compose file that shares no volume with the files beside it is in effect a project of its
    own, so the fact is made of the file's folder and name. An explicit project name wins.
    """
    files = call.values("-f", "--file")
    if len(files) != 1 or not (path := call.on_disk(files[0])):
        return
    if "COMPOSE_PROJECT_NAME" in call.record_run().get("env") or call.has("-p", "--project-name"):
        return
    document = _compose_file(call, path)
    if document is None or _borrows(document):
        return
    folder = posixpath.dirname(path)
    neighbours = {f"{folder}/{name}" for name in call.disk.glob(folder, "*compose*.y*ml")} - {path}
    if len(neighbours) > _MOST_COMPOSE_FILES:
        return
    volumes = _section(document, "volumes").keys()
    for neighbour in neighbours:
        other = _compose_file(call, neighbour) if volumes else {}
        if other is None or volumes & _section(other, "volumes").keys():
            return
    name = "-".join(files[0].split("/")[-2:])
    call.add_fact("compose_project", name)


def _compose_file(call: Call, path: str) -> dict[str, Any] | None:
    """The content of a Compose file. It is empty for a missing file and None for a bad one."""
    text = _text(call, path)
    if text is None:
        return None if call.exists(path) else {}
    try:
        document = load_yaml(text) or {}
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def _section(table: dict[str, Any], key: str) -> dict[str, Any]:
    value = table.get(key)
    return value if isinstance(value, dict) else {}


def _borrows(document: dict[str, Any]) -> bool:
    """Whether a Compose file may use another project's name, volumes or services."""
    parts = [
        document,
        *_section(document, "volumes").values(),
        *_section(document, "services").values(),
    ]
    keys = {key for part in parts if isinstance(part, dict) for key in part}
    return not keys.isdisjoint(("name", "include", "extends"))
