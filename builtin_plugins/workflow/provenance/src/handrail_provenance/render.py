"""Renders an answer as text for a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import indent
from typing import Any

from handrail.cli import printable, table
from handrail_provenance.query import Facts

_NOT_IN_TABLES = ("parents", "email")


def as_text(answer: Facts) -> str:
    meta = answer["meta"]
    facts = {key: value for key, value in answer.items() if key not in ("summary", "meta")}
    cuts = [
        f"Cut: {key} shows {bound['returned']} of {bound['total'] or 'more'}."
        for key, bound in meta["bounds"].items()
        if bound["truncated"]
    ]
    notes = [*cuts, *(f"Warning: {warning}" for warning in meta["warnings"])]
    return "\n".join([printable(answer["summary"]), *_lines(facts), *map(printable, notes)])


def _lines(facts: Facts) -> Iterator[str]:
    for key, value in facts.items():
        if value is None or value is False or value in ("", []):
            continue
        if block := _block(value):
            yield f"{key}:\n{indent(block, '  ')}"
        else:
            yield f"{key}: {printable(_cell(value))}"


def _block(value: Any) -> str:
    """The lines of a value that needs more than one. Empty for a value that fits on one line."""
    if isinstance(value, str) and "\n" in value:
        lines = value.replace("\r\n", "\n").removesuffix("\n").split("\n")
        return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)
    if isinstance(value, dict) and ("summary" in value or not _flat(value)):
        return "\n".join(_lines(value))
    if not isinstance(value, list):
        return ""
    if not isinstance(value[0], dict):
        return "\n".join(map(printable, value))
    if not all(map(_flat, value)):
        return "\n".join("- " + indent("\n".join(_lines(row)), "  ")[2:] for row in value)
    used = (k for row in value for k, v in row.items() if v is not None and v is not False)
    columns = [key for key in dict.fromkeys(used) if key not in _NOT_IN_TABLES]
    return table([columns, *([_cell(row.get(key)) for key in columns] for row in value)])


def _flat(row: Facts) -> bool:
    """Whether each of the values fits into a table cell."""
    return not any(
        isinstance(value, dict)
        or (isinstance(value, str) and "\n" in value)
        or (isinstance(value, list) and value and isinstance(value[0], dict))
        for value in row.values()
    )


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        known = ((key, item) for key, item in value.items() if item is not None)
        return ", ".join(f"{key} {'no' if item is False else _cell(item)}" for key, item in known)
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if value is None or value is False:
        return ""
    text = "yes" if value is True else str(value)
    return text[:12] if re.fullmatch("[0-9a-f]{40,64}", text) else text
