"""Checks the entries of a table file. It imports pydantic, so it is imported only when needed."""

from __future__ import annotations

import re
from dataclasses import fields as dataclass_fields
from difflib import get_close_matches
from math import prod
from typing import Any

from pydantic import TypeAdapter, ValidationError

from handrail_kit.programs._program import Program
from handrail_kit.programs._table import Fields, combine

_MOST_NAMES = 20_000
_PROGRAM = TypeAdapter(Program)
_KEYS = {each.name: each for each in dataclass_fields(Program) if each.name != "name"}
_LISTS = {name for name, each in _KEYS.items() if each.default == () or each.type == "Condition"}
_LISTS_OF_OTHER_WORDS = ("family", "operands", "binaries", "spares")


def validate(programs: object) -> dict[str, Fields]:
    """The entries by name, with alternatives in headings expanded. Raises `ValueError`."""
    if not isinstance(programs, dict):
        raise ValueError("`programs` must be a table")
    entries: dict[str, Fields] = {}
    for heading, written in programs.items():
        levels = [level.split("|") for level in heading.split()] or [[""]]
        if len(entries) + prod(map(len, levels)) > _MOST_NAMES:
            raise ValueError(f"`programs` has more than {_MOST_NAMES} entries")
        try:
            fields = _validated(written, is_subcommand=len(levels) > 1)
        except ValueError as error:
            raise ValueError(f"in the entry for `{heading}`, {error}") from None
        names = levels[0]
        for level in levels[1:]:
            for parent in names:
                entries.setdefault(parent, {})
            names = [f"{parent} {word}" for parent in names for word in level]
        for name in names:
            entries[name] = combine(entries.get(name, {}), fields)
    return entries


def _validated(written: object, *, is_subcommand: bool) -> Fields:
    if not isinstance(written, dict):
        raise ValueError('a table of keys is expected, as in `{ values = "-o" }`')
    for key in written.keys() - _KEYS.keys():
        nearest = get_close_matches(key, _KEYS, 1)
        suggestion = f" (did you mean `{nearest[0]}`?)" if nearest else ""
        raise ValueError(f"the key `{key}` is unknown{suggestion}")
    if is_subcommand and "family" in written:
        raise ValueError("`family` is set, but only a program can have one, not a subcommand")
    split = {
        key: value.split() if key in _LISTS and isinstance(value, str) else value
        for key, value in written.items()
    }
    try:
        program = _PROGRAM.validate_python(split)
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].replace("valid tuple", "list")
        raise ValueError(f"`{problem['loc'][0]}` is not valid: {message}") from None
    _check_texts(program)
    fields: dict[str, Any] = _PROGRAM.dump_python(program, mode="json", include=set(split))
    return fields


def _check_texts(program: Program) -> None:
    for key in _LISTS.difference(_LISTS_OF_OTHER_WORDS):
        words = getattr(program, key)
        if isinstance(words, tuple) and (wrong := [w for w in words if not w.startswith("-")]):
            raise ValueError(f"`{key}` lists options, but `{wrong[0]}` does not start with a dash")
    if program.reader and not re.fullmatch(r"[a-z]\w*:[a-z]\w*", program.reader):
        raise ValueError("`reader` must have the form `module:function`")
    try:
        re.compile(program.secret_operand)
    except re.error as error:
        raise ValueError(f"`secret_operand` is not a regular expression: {error}") from None
