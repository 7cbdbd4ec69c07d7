"""Reads a name such as `r2_bucket_delete` or `volumeDelete` as a verb and its nouns."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path

from handrail import lazy_pattern

_LISTS = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
DESTROYING = frozenset(_LISTS["destroying"].split())
REMOVING = frozenset(_LISTS["removing"].split())
HARMLESS = frozenset(_LISTS["harmless"].split())
LOCAL = frozenset(_LISTS["local"].split())
_EMPTYING = frozenset(_LISTS["emptying"].split())
_RESOURCES = frozenset(_LISTS["resources"].split())
_MINOR = frozenset(_LISTS["minor"].split())

_WORD = lazy_pattern(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])")
_GLUED = lazy_pattern(rf"({'|'.join(sorted(DESTROYING | REMOVING))})([a-z]+)")
_PREVIEW = r"(?i)-*(dry[-_]?run|what-?if|preview(-only)?|simulate|noop|pretend|validate[-_]?only)"


def split(name: str) -> list[str]:
    """The words of a name in any of the usual spellings, in small letters."""
    return [part for word in _WORD.findall(name) for part in _unglued(word.lower())]


def _unglued(word: str) -> tuple[str, ...]:
    """A verb and its object may be written as one word, as in `flushall` or `dropdb`."""
    found = _GLUED.fullmatch(word)
    is_glued = found and (found[2] == "all" or _is_in(found[2], _RESOURCES))
    return found.groups() if found and is_glued else (word,)


def _is_in(word: str, nouns: frozenset[str]) -> bool:
    singulars = (word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
    return not nouns.isdisjoint((word, *singulars, word.replace("indices", "index")))


def names_resource(words: Iterable[str]) -> bool:
    return any(_is_in(word, _RESOURCES) for word in words)


def is_minor(word: str) -> bool:
    return _is_in(word, _MINOR)


def is_preview(option: str) -> bool:
    """Whether an option or an argument of this name asks for a dry run."""
    return bool(re.fullmatch(_PREVIEW, option))


def destroys(words: Sequence[str], *, is_resource: bool = False) -> bool:
    """Whether the words say that something of value is deleted.

    With `is_resource`, the thing is known to live on a service whatever it is called.
    """
    place = next((i for i, word in enumerate(words) if word in DESTROYING | REMOVING), None)
    if place is None or "protection" in words[place + 1 : place + 2]:
        return False
    before, after = words[:place], words[place + 1 :]
    # In `list_delete_requests` the verb is "list". In `test_run_delete` it is "delete".
    if before and (before[-1] == "and" or (after and not HARMLESS.isdisjoint(before))):
        return False
    # The last noun is the thing itself: `delete_issue_comment` deletes a comment.
    if any(map(is_minor, [*before, *after][-1:])) or "pending" in after:
        return False
    if words[place] in _EMPTYING and list(after) == ["all"]:
        return True
    # `remove_user_from_group` only ends a membership.
    return words[place] in DESTROYING or (
        (is_resource or names_resource(words)) and "from" not in after
    )
