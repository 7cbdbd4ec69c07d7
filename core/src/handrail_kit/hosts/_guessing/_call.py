"""An unknown tool's call, taken apart into the words and arguments that hint at its effects."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from handrail import cached_property
from handrail.limits import checked_path
from handrail_kit.json_data import decode_nested
from handrail_kit.paths import real_path


class Vocabulary(NamedTuple):
    tool_words: dict[str, frozenset[str]]
    server_words: dict[str, frozenset[str]]
    argument_names: dict[str, frozenset[str]]
    equivalents: dict[str, str]


@cache
def vocabulary() -> Vocabulary:
    tables = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))

    def word_sets(table: str) -> dict[str, frozenset[str]]:
        return {name: frozenset(words.split()) for name, words in tables[table].items()}

    return Vocabulary(
        word_sets("tool_words"),
        word_sets("server_words"),
        word_sets("argument_names"),
        tables["equivalents"],
    )


@lru_cache(maxsize=512)
def snake_case(name: str) -> str:
    """`sqlStatements`, `sql-statements` and `SQLStatements` all give `sql_statements`."""
    return "_".join(re.findall(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z\d]+", name[:200])).lower()


def path_in(cwd: Path, spelled: str) -> Path:
    """The real path that a tool's argument names."""
    named = os.path.expanduser(checked_path(spelled).removeprefix("file://"))
    return real_path(cwd, named)


class Group(NamedTuple):
    """The members of one JSON object in the arguments, by their names in snake case."""

    values: dict[str, Any]
    is_top: bool
    """Whether these are the call's own arguments, perhaps inside a wrapper such as `params`."""

    def named(self, kind: str) -> dict[str, Any]:
        """The arguments whose names the vocabulary lists under `kind`."""
        names = vocabulary().argument_names[kind]
        return {name: value for name, value in self.values.items() if name in names}

    def text(self, kind: str) -> str | None:
        """The first such argument that is a text."""
        return next((v for v in self.named(kind).values() if isinstance(v, str)), None)


def texts_of(value: Any) -> list[str]:
    """The texts of an argument that may be one text or a list."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


class UnknownCall:
    def __init__(self, name: str, arguments: Mapping[str, Any], cwd: Path) -> None:
        server, _, tool = name.removeprefix("mcp__").rpartition("__")
        self.server, self.tool = server, snake_case(tool)
        self.arguments, self.cwd = arguments, cwd
        self._tool_words = frozenset(self.tool.split("_"))
        self._all_words = self._tool_words | frozenset(snake_case(server).split("_"))

    def tool_says(self, kind: str) -> bool:
        """Whether the tool's name has a word that the vocabulary lists under `kind`."""
        return not self._tool_words.isdisjoint(vocabulary().tool_words[kind])

    def name_says(self, kind: str) -> bool:
        """The same for the names of the server and the tool together."""
        return not self._all_words.isdisjoint(vocabulary().tool_words[kind])

    def server_is(self, kind: str) -> bool:
        return not self._all_words.isdisjoint(vocabulary().server_words[kind])

    @cached_property
    def groups(self) -> list[Group]:
        """Every object in the arguments, at any depth."""
        return list(_groups(self.arguments, is_top=True))

    @cached_property
    def top(self) -> Group:
        """The call's own arguments, with those inside wrappers."""
        tops = [group.values for group in self.groups if group.is_top]
        return Group({name: value for each in tops for name, value in each.items()}, True)

    @cached_property
    def machine(self) -> str | None:
        """The other machine on which the tool acts, if the call names one."""
        named = self.top.text("other_machine")
        if named in ("localhost", "127.0.0.1"):
            return None
        if self.server_is("other_machine"):
            return named or self.server or self.tool
        return named or None


def _groups(value: Any, *, is_top: bool) -> Iterator[Group]:
    if isinstance(value, list):
        for item in value:
            yield from _groups(item, is_top=False)
    elif isinstance(value, Mapping):
        group = Group({snake_case(str(name)): item for name, item in value.items()}, is_top)
        yield group
        wrappers = group.named("wrapper")
        for name, item in group.values.items():
            if name in wrappers:
                yield from _groups(decode_nested(item), is_top=is_top)
            else:
                yield from _groups(item, is_top=False)
