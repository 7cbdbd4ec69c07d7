"""Expands the variables and functions of GNU Make, without running anything.

Text that only a run would tell, such as the output of `$(shell pwd)`, is replaced by a
placeholder. In a recipe, the placeholder becomes shell text with the same value, `$(pwd)`.
"""

from __future__ import annotations

import os
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from typing import NamedTuple

from handrail import Unknown, lazy_pattern
from handrail_kit.paths import portable
from handrail_kit.variable_names import may_be_secret
from handrail_scripts.job import UNKNOWN, Job, TooLarge

_PLACEHOLDER = lazy_pattern("\ue000(\\d+)\ue001")
_FUNCTION = lazy_pattern(r"([a-z-]+)[ \t]+")
_BRACKET = lazy_pattern(r"[(){},]")
_DEFAULTS = {"RM": "rm -f", "CC": "cc", "CXX": "c++", "AR": "ar", "SHELL": "/bin/sh"}
_MOST_CHARACTERS = 8 << 20
_MOST_FILES = 2000


class Stopped(Exception):
    """Make would stop here, because of `$(error ...)`."""


class Variable(NamedTuple):
    text: str
    is_expanded: bool = True
    origin: str = "file"


def is_known(text: str) -> bool:
    return "\ue000" not in text


def stem(pattern: str, word: str) -> str | None:
    """What `%` stands for if a word matches a pattern, or None if the word does not match."""
    start, percent, end = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = word.startswith(start) and word[len(start) :].endswith(end)
    return word[len(start) : len(word) - len(end)] if fits else None


def closing(text: str, opening: int) -> int:
    """The position of the bracket that closes the one at `opening`, or the end of the text."""
    pair, depth = "()" if text[opening] == "(" else "{}", 0
    for found in _BRACKET.finditer(text, opening):
        if found[0] in pair:
            depth += 1 if found[0] == pair[0] else -1
            if depth == 0:
                return found.start()
    return len(text)


def split_arguments(text: str, most: int) -> list[str]:
    """Split at the commas that are outside brackets, into at most `most` parts."""
    parts: list[str] = []
    start = depth = 0
    for found in _BRACKET.finditer(text):
        if found[0] != ",":
            depth += 1 if found[0] in "({" else -1
        elif depth == 0 and len(parts) < most - 1:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def _patsubst(pattern: str, replacement: str, words: str) -> str:
    stems = ((word, stem(pattern.strip(), word)) for word in words.split())
    return " ".join(w if s is None else replacement.strip().replace("%", s, 1) for w, s in stems)


def _filter(patterns: str, words: str, *, keeps: bool = True) -> str:
    exact = set(patterns.split())
    wild = [pattern for pattern in exact if "%" in pattern][:100]
    matched = ((w, w in exact or any(stem(p, w) is not None for p in wild)) for w in words.split())
    return " ".join(word for word, matches in matched if matches == keeps)


def _each(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda words: " ".join(map(change, words.split()))


def _words(first: str, last: str, words: str) -> str:
    return " ".join(words.split()[int(first) - 1 : int(last)])


_TEXT_FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "subst": (3, lambda old, new, text: text.replace(old, new[:1000]) if old else text),
    "patsubst": (3, _patsubst),
    "filter": (2, _filter),
    "filter-out": (2, lambda patterns, words: _filter(patterns, words, keeps=False)),
    "findstring": (2, lambda part, text: part if part in text else ""),
    "sort": (1, lambda words: " ".join(sorted(set(words.split())))),
    "word": (2, lambda number, words: _words(number, number, words)),
    "wordlist": (3, _words),
    "words": (1, lambda words: str(len(words.split()))),
    "firstword": (1, lambda words: "".join(words.split()[:1])),
    "lastword": (1, lambda words: "".join(words.split()[-1:])),
    "dir": (1, _each(lambda word: word[: word.rfind("/") + 1] or "./")),
    "notdir": (1, _each(os.path.basename)),
    "basename": (1, _each(lambda word: os.path.splitext(word)[0])),
    "suffix": (1, _each(lambda word: os.path.splitext(word)[1])),
    "strip": (1, _each(str)),
    "addprefix": (2, lambda text, words: " ".join(text.strip()[:1000] + w for w in words.split())),
    "addsuffix": (2, lambda text, words: " ".join(w + text.strip()[:1000] for w in words.split())),
}
"""For each function of plain text, its number of arguments and what it computes."""
_ACCEPT_PLACEHOLDERS = ("strip", "addprefix", "addsuffix")


class Variables:
    def __init__(self, job: Job, evaluate: Callable[[str], None]) -> None:
        self._job, self._evaluate = job, evaluate
        defaults = {name: Variable(text, origin="default") for name, text in _DEFAULTS.items()}
        self.scopes: ChainMap[str, Variable] = ChainMap(defaults)
        self.scopes["CURDIR"] = self.scopes["PWD"] = Variable(portable(job.cwd))
        self.is_complete = True
        """False if a file that may define more variables could not be read."""
        self.is_certain = True
        """False inside a conditional that could not be decided."""
        self.shell_commands: list[str] = []
        """The commands of the `$(shell ...)` calls that have been expanded."""
        self._placeholders: list[str] = []
        self._expanding: set[str] = set()
        self._characters = 0

    def placeholder(self, shell_text: str = UNKNOWN) -> str:
        self._placeholders.append(shell_text)
        return f"\ue000{len(self._placeholders) - 1}\ue001"

    def as_shell(self, text: str) -> str:
        """Expanded text, with each placeholder replaced by its shell text."""
        known = dict(enumerate(self._placeholders)) if not is_known(text) else {}
        return _PLACEHOLDER.sub(lambda found: known.get(int(found[1][:9]), UNKNOWN), text)

    def shell(self, command: str) -> str:
        self.shell_commands.append(self.as_shell(command))
        return self.placeholder(f"$({self.shell_commands[-1]} )")

    def lookup(self, name: str) -> Variable | None:
        if name in self.scopes:
            return self.scopes[name]
        value = self._job.variable(name)
        if value is None:
            return None
        text = self.placeholder(value) if isinstance(value, Unknown) else value
        return Variable(text, origin="environment")

    def value(self, name: str) -> str:
        variable = self.lookup(name)
        if variable is None or name in self._expanding:
            is_empty = is_known(name) and (self.is_complete or name.isdigit())
            return "" if is_empty else self.placeholder()
        if variable.is_expanded:
            text = variable.text
        else:
            self._expanding.add(name)
            try:
                text = self.expand(variable.text)
            finally:
                self._expanding.discard(name)
        self._spend(len(text))
        is_secret = text and is_known(text) and may_be_secret(name, text) and " " not in text
        return self.placeholder(f"${{{name}:?}}") if is_secret and name.isidentifier() else text

    def _spend(self, characters: int) -> None:
        self._characters += characters + 20
        if self._characters > _MOST_CHARACTERS:
            raise TooLarge

    def expand(self, text: str) -> str:
        if "$" not in text:
            return text
        self._spend(len(text))
        pieces, position = [], 0
        while 0 <= (dollar := text.find("$", position)) < len(text) - 1:
            pieces.append(text[position:dollar])
            following, position = text[dollar + 1], dollar + 2
            if following in "({":
                end = closing(text, dollar + 1)
                pieces.append(self._reference(text[position:end]))
                position = end + 1
            else:
                pieces.append("$" if following == "$" else self.value(following))
        return "".join(pieces) + text[position:]

    def _reference(self, inside: str) -> str:
        if call := _FUNCTION.match(inside):
            result = self._function(call[1], inside[call.end() :])
            self._spend(len(result))
            return result
        name, colon, substitution = self.expand(inside).partition(":")
        old, equals, new = substitution.partition("=")
        if not (colon and equals):
            return self.value(name + colon + substitution)
        if "%" not in old:
            old, new = f"%{old}", f"%{new}"
        words = self.value(name)
        return _patsubst(old, new, words) if is_known(words) else self.placeholder()

    def _function(self, name: str, text: str) -> str:
        if name in _TEXT_FUNCTIONS:
            count, compute = _TEXT_FUNCTIONS[name]
            args = [self.expand(each) for each in split_arguments(text, count)]
            if len(args) == count and (name in _ACCEPT_PLACEHOLDERS or is_known("".join(args))):
                try:
                    return compute(*args)
                except ValueError:
                    pass
            return self.placeholder()
        if name in ("if", "or", "and"):
            return self._conditional(name, text)
        if name in ("foreach", "call"):
            return " ".join(self._with_variables(name, text))
        return self._other_function(name, self.expand(text))

    def _other_function(self, name: str, text: str) -> str:
        if name == "shell":
            return self.shell(text)
        if name == "error" and self.is_certain:
            raise Stopped
        if name == "eval":
            self._evaluate(text)
        if name in ("eval", "error", "info", "warning"):
            return ""
        if name == "origin" and is_known(text):
            variable = self.lookup(text.strip())
            return variable.origin if variable else "undefined"
        if not is_known(text) or "\0" in text:
            return self.placeholder()
        if name in ("abspath", "realpath"):
            return " ".join(os.path.normpath(self._job.cwd / word) for word in text.split())
        if name == "wildcard":
            return " ".join(self._wildcard(word) for word in text.split()).strip()
        return self.placeholder()

    def _wildcard(self, pattern: str) -> str:
        pattern = re.sub("^~(?=/)", lambda _: str(self._job.context.home), pattern)
        names = self._job.glob(pattern, self._job.cwd, _MOST_FILES)
        self._spend(2000)
        return " ".join(names) if len(names) < _MOST_FILES else self.placeholder()

    def _conditional(self, name: str, text: str) -> str:
        if name == "if":
            condition, then, otherwise = [*split_arguments(text, 3), "", ""][:3]
            value = self.expand(condition).strip()
            if _PLACEHOLDER.sub("", value) or not value:
                return self.expand(then if value else otherwise)
            return self.placeholder()
        value = ""
        for argument in split_arguments(text, 100):
            value = self.expand(argument).strip()
            if bool(value) == (name == "or"):
                break
        return value

    def _with_variables(self, function: str, text: str) -> Iterator[str]:
        """The results of `foreach`, or the one result of `call`."""
        first, *rest = split_arguments(text, 3 if function == "foreach" else 100)
        name = self.expand(first).strip()
        if function == "call":
            scopes = [{str(n): Variable(self.expand(arg)) for n, arg in enumerate(rest, 1)}]
            body = f"$({name})"
        else:
            words, body = [*rest, "", ""][:2]
            scopes = [{name: Variable(word)} for word in self.expand(words).split()]
        for scope in scopes:
            self.scopes.maps.insert(0, scope)
            try:
                result = self.expand(body)
            finally:
                del self.scopes.maps[0]
            yield result
