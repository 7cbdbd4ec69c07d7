"""Translates calls to client libraries such as boto3 into the commands that do the same."""

from __future__ import annotations

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from handrail_code.output import Output
from handrail_code.values import Name, Value, concatenate, unknown, word

Entry = dict[str, Any]


@cache
def _table(language: str) -> dict[str, list[tuple[str, Entry]]]:
    """The calls as regular expressions, by their first name."""
    listed = tomllib.loads(files("handrail_code").joinpath("clients.toml").read_text("utf-8"))
    table: dict[str, list[tuple[str, Entry]]] = {}
    for heading, entry in (listed.get(language, {}) | listed["any"]).items():
        for call in heading.split():
            shape = re.sub(r"\{(\w+)\}", r"(?P<\1>\\w+)", call.replace(".", r"\."))
            table.setdefault(call.partition(".")[0], []).append((shape, entry))
    return table


def client_call(out: Output, name: Name, args: list[Value], options: dict[str, Value]) -> Value:
    """Record a call's command and return its value, or None if `clients.toml` does not list it."""
    for shape, entry in _table(out.script.language).get(name.dotted.partition(".")[0], ()):
        if found := re.fullmatch(shape, name.dotted):
            if any(sign in out.words for sign in entry.get("unless", "").split()):
                return unknown()
            known = {**name.arguments, **found.groupdict(), **_arguments(entry, args, options)}
            if "method" in found.groupdict():
                known["method"] = _dashed(found["method"])
            if "runs" in entry and (command := _command(entry["runs"], known)):
                out.code("bash", f"{command} >/dev/null")
            return Name(f"<{entry['gives']}>", known) if "gives" in entry else unknown()
    return None


def _arguments(entry: Entry, args: list[Value], options: dict[str, Value]) -> dict[str, Value]:
    rest, named = [arg for arg in args if not isinstance(arg, dict)], dict(options)
    for arg in args:
        named |= arg if isinstance(arg, dict) else {}
    known = {}
    for keyword, ours, default in re.findall(r"(\w+):?(\w*)=?(\S*)", entry.get("takes", "")):
        value = rest.pop(0) if rest else named.pop(keyword, default or False)
        spelled = entry.get("spelled", {}).get(value, value) if type(value) is str else value
        known[ours or keyword] = spelled
    known["rest"] = [item for arg in rest for item in (arg if isinstance(arg, list) else [arg])]
    known["options"] = [each for key, value in named.items() for each in _option(key, value)]
    return known


def _option(keyword: str, value: Value) -> list[Value]:
    option = f"-{keyword}" if len(keyword) == 1 else f"--{_dashed(keyword)}"
    if isinstance(value, bool):
        return [option] if value else []
    return [concatenate([option, "=" if len(keyword) > 1 else "", value])]


def _dashed(name: str) -> str:
    """Spell a name such as `delete_bucket` or `DryRun` as a command line does."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "-", name).lower()


def _command(template: str, known: dict[str, Value]) -> str:
    def optional(part: re.Match[str]) -> str:
        given = (known.get(name, False) for name in re.findall(r"\{(\w+)\}", part[1]))
        return "" if any(value is False for value in given) else part[1]

    def filled(slot: re.Match[str]) -> str:
        return "" if (value := known.get(slot[1])) is True else word(value)

    return re.sub(r"\{(\w+)\}", filled, re.sub(r"\[([^]]*)\]", optional, template))
