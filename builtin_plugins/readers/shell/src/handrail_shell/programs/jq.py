"""jq's output, where its filter only sets or deletes named keys."""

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
        return  # Most filters only look something up, so spare the read.
    call.budget.spend(call.operands[0].count("$") * sum(map(len, call.argv)))
    text = call.disk.text(call.output.sources[-1])
    with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
        if type(text) is str:
            result = _filtered(json.loads(text), call.operands[0], _variables(call))
            call.output.text = json.dumps(result, indent=2, ensure_ascii=False) + "\n"


def _variables(call: Call) -> dict[str, str]:
    """Each as JSON."""
    texts, values = call.flags.get("--arg", ()), call.flags.get("--argjson", ())
    quoted = dict(zip(texts[::2], map(json.dumps, texts[1::2]), strict=True))
    return quoted | dict(zip(values[::2], values[1::2], strict=True))


def _filtered(document: Any, program: str, variables: dict[str, str]) -> Any:
    """Raises for any other kind of filter."""
    top, at = {"": document}, 0
    while at < len(program):
        stage = _STAGE.match(program, at)
        if not stage or (stage["sign"] == "+" and stage["path"] != "."):
            raise ValueError(program)
        found = re.findall(_KEY, stage["gone"] or stage["path"])
        *way, key = ["", *(bare or json.loads(a or b) for bare, a, b in found)]
        table = top
        for step in way:
            table = table.get(step, {}) if stage["gone"] else table.setdefault(step, {})
        if stage["gone"]:
            table.pop(key, None)
        elif stage["sign"]:
            old = None if stage["sign"] == "=" else table.get(key)
            new = _literal(stage["value"], variables)
            table[key] = new if old is None else old | new if isinstance(old, dict) else old + new
        elif way:
            raise ValueError(program)
        at = stage.end()
    return top[""]


def _literal(text: str, variables: dict[str, str]) -> Any:
    """JSON, but with variables, and with keys that need no quotes."""

    def as_json(word: re.Match[str]) -> str:
        return variables[word[1]] if word[1] else f'"{word[2]}"' if word[2] else word[0]

    return json.loads(re.sub(rf"{_STRING}|\$(\w+)|\b(\w++)(?=\s*+:)", as_json, text))
