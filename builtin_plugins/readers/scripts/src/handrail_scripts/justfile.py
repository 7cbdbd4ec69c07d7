"""Parses a justfile into its settings, variables and recipes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from handrail import lazy_pattern
from handrail_scripts.just_expressions import STRING, SYSTEM

_SETTING = lazy_pattern(r"set\s+([\w-]+)\s*(?::=\s*(.*))?", re.DOTALL)
_ALIAS = lazy_pattern(r"alias\s+([\w-]+)\s*:=\s*([\w:-]+)")
_ASSIGNMENT = lazy_pattern(r"(export\s+)?([\w-]+)\s*:=\s*(.*)", re.DOTALL)
_IMPORT = lazy_pattern(r"""(import|mod)\??\s+([\w-]+)?\s*(?:['"](.*?)['"])?""")
_RECIPE = lazy_pattern(rf"""@?([\w-]+)((?:{STRING}|[^:'"`#])*+):(.*)""", re.DOTALL)
_PARAMETER = lazy_pattern(rf"([*+]?)(\$?)([\w-]+)(?:\s*=\s*({STRING}|[\w-]*\(.*?\)+|[\w-]+))?")
_ITEM = lazy_pattern(rf"""(?:{STRING}|\\\n|#[^\n]*|[^\n])*+\n?""", re.DOTALL)
_SYSTEMS = {"linux", "macos", "windows", "unix", "openbsd"}


class Parameter(NamedTuple):
    is_variadic: str
    is_exported: str
    name: str
    default: str


@dataclass
class Recipe:
    file: Path
    parameters: list[Parameter]
    dependencies: str
    attributes: str
    body: list[tuple[int, str]] = field(default_factory=list)
    """Each line with its number, without the recipe's indentation."""


@dataclass
class Justfile:
    settings: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    exported: set[str] = field(default_factory=set)
    aliases: dict[str, str] = field(default_factory=dict)
    recipes: dict[str, Recipe] = field(default_factory=dict)
    imports: list[str] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    """The path of each module. It is empty if the module has one of the default names."""


def _items(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number. At the top level, strings and brackets may span lines."""
    position, number = 0, 1
    while position < len(text):
        start = position
        position = text.find("\n", position) + 1 or len(text)
        if text[start] not in " \t#\n":
            position, depth = start, 0
            while (position == start or depth > 0) and position < len(text):
                part = (_ITEM.match(text, position) or [""])[0]
                bare = re.sub(f"{STRING}|#[^\n]*", "", part, flags=re.DOTALL)
                depth += len(re.findall(r"[({[]", bare)) - len(re.findall(r"[]})]", bare))
                position += len(part)
        yield number, text[start:position].rstrip()
        number += text.count("\n", start, position)


@lru_cache(maxsize=32)
def parse(file: Path, text: str) -> Justfile:
    """The result is shared between requests, so it must not be changed."""
    justfile, attributes = Justfile(), ""
    body: list[tuple[int, str]] = []
    indentation = ""
    for number, item in _items(text):
        if item[:1] in (" ", "\t"):
            indentation = indentation or item[: len(item) - len(item.lstrip())]
            body.append((number, item.removeprefix(indentation)))
        elif item.startswith("["):
            attributes += item
        elif item and not item.startswith("#"):
            body, indentation = [], ""
            if not _declaration(justfile, item) and (found := _RECIPE.fullmatch(item)):
                parameters = [Parameter(*each) for each in _PARAMETER.findall(found[2])]
                if _is_for_this_system(attributes):
                    justfile.recipes[found[1]] = Recipe(
                        file, parameters, found[3], attributes, body
                    )
            attributes = ""
    return justfile


def _declaration(justfile: Justfile, item: str) -> bool:
    """Apply an item, if it is anything but a recipe."""
    if found := _ALIAS.match(item):
        justfile.aliases[found[1]] = found[2]
    elif found := _SETTING.fullmatch(item):
        justfile.settings[found[1]] = (found[2] or "true").strip("'\"")
    elif found := _ASSIGNMENT.fullmatch(item):
        justfile.variables[found[2]] = found[3]
        if found[1]:
            justfile.exported.add(found[2])
    elif found := _IMPORT.fullmatch(item):
        if found[1] == "mod":
            justfile.modules[found[2] or ""] = found[3] or ""
        else:
            justfile.imports.append(found[3] or "")
    return bool(found)


def _is_for_this_system(attributes: str) -> bool:
    named = _SYSTEMS.intersection(re.findall(r"[\[,]\s*(\w+)", attributes))
    return not named or SYSTEM in named or ("unix" in named and SYSTEM != "windows")
