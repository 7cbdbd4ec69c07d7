"""Works out jq's output, if its filter only sets or deletes named keys."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from handrail import Unknown, lazy_pattern
from handrail_shell.call import Call
from handrail_shell.programs.general import by_table

_STRING = r'"(?:\\.|[^"\\])*+"'
_KEY = rf"\.([A-Za-z_]\w*+)|\.?\[({_STRING})\]|\.({_STRING})"
_PATH = rf"(?=\.)(?:{_KEY})++"
_STAGE = lazy_pattern(
    rf"\s*+(?:del\((?P<gone>{_PATH})\)|(?P<path>{_PATH}|\.)\s*+"
    rf'(?:(?P<sign>\+=|=|\+)(?P<value>(?:{_STRING}|[^"|])++))?)\s*+(?:\||$)'
)
_KNOWN_OPTIONS = {"--arg", "--argjson", "-M", "--monochrome-output"}
_LONGEST_FILTER = 8192


def jq(call: Call) -> None:
    by_table(call)
    computed = any(isinstance(word, Unknown) for word in call.argv)
    if computed or call.flags.keys() - _KNOWN_OPTIONS or len(call.operands) not in (1, 2):
        return
    if len(call.operands[0]) > _LONGEST_FILTER or not re.search(r"[=+]|del\(", call.operands[0]):
        return  # Most filters only look something up, so the file need not be read.
    call.budget.spend(call.operands[0].count("$") * sum(map(len, call.argv)))
    text = call.disk.text(call.output.sources[-1])
    with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
        if type(text) is str:
            result = _filtered(json.loads(text), call.operands[0], _variables(call))
            call.output.text = json.dumps(result, indent=2, ensure_ascii=False) + "\n"


def _variables(call: Call) -> dict[str, str]:
    """The values of `--arg` and `--argjson`, each as JSON text."""
    texts, values = call.flags.get("--arg", ()), call.flags.get("--argjson", ())
    quoted = dict(zip(texts[::2], map(json.dumps, texts[1::2]), strict=True))
    return quoted | dict(zip(values[::2], values[1::2], strict=True))


def _filtered(document: Any, program: str, variables: dict[str, str]) -> Any:
    """Apply the filter. Raises `ValueError` for a filter that does anything else."""
    top, at = {"": document}, 0
    while at < len(program):
        stage = _STAGE.match(program, at)
        if not stage or (stage["sign"] == "+" and stage["path"] != "."):
            raise ValueError(program)
        found = re.findall(_KEY, stage["gone"] or stage["path"])
        *parents, key = ["", *(bare or json.loads(a or b) for bare, a, b in found)]
        table = top
        for step in parents:
            table = table.get(step, {}) if stage["gone"] else table.setdefault(step, {})
        if stage["gone"]:
            table.pop(key, None)
        elif stage["sign"]:
            old = None if stage["sign"] == "=" else table.get(key)
            new = _literal(stage["value"], variables)
            table[key] = new if old is None else _added(old, new)
        elif parents:
            raise ValueError(program)
        at = stage.end()
    return top[""]


def _added(old: Any, new: Any) -> Any:
    return old | new if isinstance(old, dict) else old + new


def _literal(text: str, variables: dict[str, str]) -> Any:
    """Parse JSON that may contain variables and keys without quotes."""

    def as_json(word: re.Match[str]) -> str:
        if word[1]:
            return variables[word[1]]
        return f'"{word[2]}"' if word[2] else word[0]

    return json.loads(re.sub(rf"{_STRING}|\$(\w+)|\b(\w++)(?=\s*+:)", as_json, text))
