"""The values of expressions. Known text and known paths are plain strings."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from handrail import Unknown, lazy_pattern
from handrail_kit.paths import is_absolute

Value = Any
"""A `str`, `Data`, `Name`, `Handle`, list, dict or bool, or an object that the code defines."""
_LONGEST_TEXT = 1 << 21
_MOST_SOURCES = 64
_LONGEST_TEST = 200
_SUFFIX_TEST = lazy_pattern(r"""(?:ends_?[wW]ith\??\(|suffix *== *)["']([\w.]+)["']""")
_KIND_TEST = lazy_pattern(r"\(?[\w.]*\b(?:exists|is_?file|is_?dir)\w*\??(?:\(\w*\))?\)?")
# All but a few names, as in `if name != ".git"`.
_SPARED = r"""\(?\w+(\.name)? *(===?|in) *[(\[{]?["']"""
_NOT_SPARED = r"""\(?\w+(\.name)? *(!==?|not in) *[(\[{]?["']"""


@dataclass(frozen=True)
class Name:
    """Something defined elsewhere, such as `shutil.rmtree`."""

    dotted: str
    arguments: dict[str, Value] = field(default_factory=dict, compare=False)
    """For a library's object and its members, the arguments that it was made with."""

    def member(self, name: str) -> Name:
        return Name(f"{self.dotted}.{name}", self.arguments)


@dataclass(eq=False)
class Source:
    """A file or an environment variable that the code reads. With neither, a command's output."""

    path: str | None = None
    variable: str | None = None
    """The variable's name. It is empty for the whole environment."""
    only: tuple[str, ...] = ()
    """The variables of the whole environment that a filter lets through."""
    shown: bool = False


@dataclass(eq=False)
class Handle:
    """An open file."""

    path: str
    source: Source | None = None
    appends: bool = False
    written: list[Value] = field(default_factory=list)


class Data(Unknown):
    """A value that is known only when the code runs. Its text is how a shell would spell it."""

    word = '"${unknown}"'
    """The value as one shell word."""
    sources: Sequence[Source] = ()
    texts: Sequence[str] = ()
    """If it is JSON, the texts that went into it."""
    is_path = False
    is_mapping = False
    """Whether iterating over it gives only keys, and none of the data of its sources."""
    is_pattern = False
    """Whether it is a glob that stands for each path that matches."""
    replacements: Sequence[tuple[str, str, bool]] | None = None
    """If it is a file's edited content: each old text, new text, and whether all are replaced."""


class Arguments(list[Value]):
    """A script's own arguments. Unlike other lists, it is known to have no further items."""


def is_known(items: Iterable[Value]) -> bool:
    return all(type(item) is str for item in items)


def contains(items: Value, item: Value) -> bool | None:
    """Whether a list has an item, or None if that is not known."""
    if not isinstance(items, list) or not is_known(items):
        return None
    if not (items or isinstance(items, Arguments)):  # A call that is not followed may fill it.
        return None
    return item in items if type(item) is str or item is False else None


def unknown(*inputs: Value) -> Data:
    data = Data("${unknown}")
    data.sources = sources_in(inputs)
    return data


def unknown_path(*inputs: Value) -> Data:
    data = unknown(*inputs)
    data.is_path = True
    return data


def one_of(texts: Sequence[str]) -> Data:
    """A value that is one of these texts. As a shell word, it expands to all of them."""
    data = unknown_path()
    data.word = "{" + ",".join(map(shlex.quote, texts)) + "}"
    return data


def sources_in(values: Iterable[Value]) -> list[Source]:
    found: dict[Source, None] = {}
    pending, seen = list(values), set()
    for value in pending:
        if isinstance(value, Data):
            found.update(dict.fromkeys(value.sources))
        elif isinstance(value, Handle) and value.source:
            found[value.source] = None
        elif isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            items = value.values() if isinstance(value, dict) else value
            pending += (item for item in items if isinstance(item, Data | list | dict))
    return list(found)[:_MOST_SOURCES]


def texts_in(values: Iterable[Value]) -> list[str]:
    """The texts among the values, and among the members of those that are mappings."""
    found: list[Value] = []
    for value in values:
        found += (
            value.values() if isinstance(value, dict) else [value, *getattr(value, "texts", ())]
        )
    return [each for each in found if isinstance(each, str) and each != "${unknown}"]


def text(value: Value) -> str:
    if isinstance(value, Handle):
        return value.path
    return value if isinstance(value, str) else unknown(value)


def word(value: Value) -> str:
    """A value as words of a shell command."""
    if isinstance(value, list):
        return " ".join(word(text(item)) for item in value)
    value = text(value)
    return value.word if isinstance(value, Data) else shlex.quote(value)


def pattern(glob: str) -> Data:
    data = Data(glob)
    pieces = re.split(r"([*?]+|\[[\w!^-]+\]|\{[\w.,]+\})", glob)
    data.word = "".join(p if i % 2 else p and shlex.quote(p) for i, p in enumerate(pieces))
    data.is_path = data.is_pattern = True
    return data


def is_path(value: Value) -> bool:
    return type(value) is str or isinstance(value, Handle) or getattr(value, "is_path", False)


def is_pattern(value: Value) -> bool:
    return isinstance(value, Data) and value.is_pattern


def concatenate(values: Sequence[Value]) -> str:
    parts = [part for part in map(text, values) if part]
    if len(parts) == 1:
        return parts[0]
    if sum(map(len, parts)) > _LONGEST_TEXT:
        return unknown(*parts)
    if not any(isinstance(part, Data) for part in parts):
        return "".join(parts)
    data = Data("".join(parts))
    data.sources, data.is_pattern = sources_in(parts), any(map(is_pattern, parts))
    if data.is_pattern and any(word(part) == Data.word for part in parts):
        return unknown_path(*parts)
    data.is_path = any(getattr(part, "is_path", False) for part in parts)
    # Unlike a shell's, these variables are never empty: `x + "/usr"` must not look like `/usr`.
    if word(parts[0]) != Data.word:
        data.word = "".join(map(word, parts))
    return data


def join_path(values: Sequence[Value]) -> str:
    parts: list[str] = []
    for part in map(text, values):
        if is_absolute(part):
            parts.clear()
        parts += ["/", part] if parts else [part]
    joined = concatenate(parts) if parts else "."
    if isinstance(joined, Data):
        joined.is_path = True
    return joined


def narrowed(paths: Data, test: str, *, negated: bool = False) -> Value:
    """The paths of a pattern that pass a test, or with `negated` those that fail it."""
    bare = re.sub(r"^\(?(not |!)", "", test[:_LONGEST_TEST])
    negated ^= bare != test
    if re.search(r"\b(and|or)\b|[&|]", bare):
        return unknown_path()
    if _KIND_TEST.fullmatch(bare) or re.match(_SPARED if negated else _NOT_SPARED, bare):
        return paths
    suffix = _SUFFIX_TEST.search(bare)
    if suffix and paths.endswith("*") and not negated:
        return concatenate([paths, suffix[1]])
    return unknown_path()
