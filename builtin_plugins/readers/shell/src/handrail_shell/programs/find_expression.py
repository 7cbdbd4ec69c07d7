"""Parses the expression of a `find` into a function that tests one entry."""

from __future__ import annotations

import math
import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from handrail import Unknown
from handrail.limits import NESTING, PATH_LENGTH, too_deep
from handrail_shell.patterns import compile_pattern, matches
from handrail_shell.recorder import UNKNOWN_PART

_NO_VALUE = {"-true", "-depth", "-d", "-xdev", "-mount", "-follow", "-noleaf", "-daystart", "-ls"}
_UNTESTED = {"-readable", "-writable", "-executable", "-nouser", "-nogroup", "-quit"}
_SECONDS = {"-mtime": 86400, "-ctime": 86400, "-mmin": 60, "-cmin": 60}
_BYTES = {"": 512, "b": 512, "c": 1, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}
RUNNERS = ("-exec", "-execdir", "-ok", "-okdir")


class Entry(NamedTuple):
    spelled: str
    path: str
    kind: str
    """The type as `find -type` spells it: f, d or l."""
    reached: list[Action]
    """Collects the actions that may be applied to the entry."""


class Action:
    def __init__(self, name: str, words: list[str]) -> None:
        self.name, self.words = name, words
        self.found: list[str] = []


Test = Callable[[Entry, bool], bool | None]
"""A test returns None for "maybe". Its second argument says whether it is certainly reached."""


class Expression:
    def __init__(self, words: list[str]) -> None:
        self._pending, self._depth = words[::-1], 0
        self.actions: list[Action] = []
        self.prune = Action("-prune", [])
        self.depths = {"-mindepth": 0, "-maxdepth": 1 << 20}
        self.name = "*"
        """The pattern of the last `-name`, for use in messages."""
        self.reads_status = False
        """Whether a test looks at the size or the age of an entry."""
        self._extended = False
        self.test = self._either()
        if not self.actions:
            self.test = partial(_joined, True, [self.test, self._action("-print", [])])

    def _next(self) -> str:
        return self._pending.pop() if self._pending else ""

    def _either(self) -> Test:
        choices = [self._both()]
        while self._pending and self._next() != ")":
            choices.append(self._both())
        return choices[0] if len(choices) == 1 else partial(_joined, False, choices)

    def _both(self) -> Test:
        tests = []
        while self._pending and self._pending[-1] not in ("-o", "-or", ",", ")"):
            if (word := self._next()) not in ("-a", "-and"):
                tests.append(self._one(word))
        return partial(_joined, True, tests)

    def _one(self, word: str) -> Test:
        if word not in ("(", "!", "-not"):
            return self._primary(word)
        self._depth += 1
        if self._depth > NESTING:
            raise too_deep()
        inner = self._either() if word == "(" else self._one(self._next())
        self._depth -= 1
        return inner if word == "(" else partial(_negated, inner)

    def _action(self, name: str, words: list[str]) -> Test:
        action = Action(name, words)
        self.actions.append(action)

        def test(entry: Entry, sure: bool) -> bool | None:
            entry.reached.append(action)
            return None if name in RUNNERS else True

        return test

    def _pruned(self, entry: Entry, sure: bool) -> bool:
        if sure:
            entry.reached.append(self.prune)
        return True

    def _primary(self, word: str) -> Test:
        if word in RUNNERS:
            words: list[str] = []
            while self._pending and words[-1:] != [";"] and words[-2:] != ["{}", "+"]:
                words.append(self._next())
            return self._action(word, words)
        if word in ("-delete", "-print", "-print0"):
            return self._action(word, [])
        if word in ("-printf", "-fprint", "-fprint0", "-fls", "-fprintf"):
            count = 2 if word == "-fprintf" else 1
            return self._action(word, [self._next() for _ in range(count)])
        if word == "-prune":
            return self._pruned
        if word == "-empty":
            return self._status_test(word, "")
        if word in _NO_VALUE or word == "-false":
            return lambda entry, sure: word != "-false"
        if word in _UNTESTED or word[:1] != "-":
            return _maybe
        if not isinstance(value := self._next(), Unknown):
            return self._comparison(word, value)
        if word in ("-name", "-iname") and len(value) <= PATH_LENGTH:
            # `"*$X.class"` may match a name that ends in `.class`, but cannot match any other.
            widest = self._comparison(word, UNKNOWN_PART.sub("*", value))
            return partial(_joined, True, [widest, _maybe])
        return _maybe

    def _comparison(self, word: str, value: str) -> Test:
        fold = str.lower if word.startswith("-i") else str
        if word in ("-name", "-iname"):
            self.name = value
            return lambda e, sure: matches(fold(e.spelled.rpartition("/")[2]), fold(value))
        if word in ("-path", "-ipath", "-wholename", "-iwholename"):
            return lambda entry, sure: matches(fold(entry.spelled), fold(value))
        if word == "-type":
            return lambda entry, sure: entry.kind in value
        if word in ("-regex", "-iregex"):
            return self._regex(value, word == "-iregex")
        if word in self.depths and value.isdecimal():
            self.depths[word] = int(value[:9])
        self._extended |= word == "-regextype" and bool(re.search("extended|egrep", value))
        if word in self.depths or word == "-regextype":
            return lambda entry, sure: True
        return self._status_test(word, value)

    def _status_test(self, word: str, value: str) -> Test:
        self.reads_status = True
        return partial(_by_status, word, value)

    def _regex(self, value: str, ignore_case: bool) -> Test:
        value = value if self._extended else re.sub(r"(?<!\\)[+?]", r"\\\g<0>", value)
        pattern = compile_pattern(value, basic=not self._extended, ignore_case=ignore_case)
        return lambda entry, sure: (
            bool(pattern.fullmatch(entry.spelled))
            if pattern and entry.spelled.isprintable()
            else None
        )


def _maybe(entry: Entry, sure: bool) -> None:
    return None


def _negated(inner: Test, entry: Entry, sure: bool) -> bool | None:
    answer = inner(entry, sure)
    return None if answer is None else not answer


def _joined(goes_on: bool, tests: list[Test], entry: Entry, sure: bool) -> bool | None:
    """Evaluate `-a`, which goes on while tests are true, or `-o`, while they are false."""
    doubtful = False
    for test in tests:
        answer = test(entry, sure and not doubtful)
        if answer is (not goes_on):
            return answer
        doubtful |= answer is None
    return None if doubtful else goes_on


def _by_status(word: str, value: str, entry: Entry, sure: bool) -> bool | None:
    try:
        status = os.lstat(entry.path)
        if word == "-empty":
            return not (os.listdir(entry.path) if entry.kind == "d" else status.st_size)
    except OSError:
        return None
    if not (found := re.fullmatch(r"([-+]?)(\d{1,18})([bckMG]?)", value)):
        return None
    if word in _SECONDS:
        changed = status.st_mtime if word[1] == "m" else status.st_ctime
        amount = int((time.time() - changed) // _SECONDS[word])
        if word.endswith("min") and found[1] != "-":  # find rounds minutes up.
            amount += 1
    elif word == "-size":
        amount = math.ceil(status.st_size / _BYTES[found[3]])
    else:
        return None
    limit = int(found[2])
    return {"+": amount > limit, "-": amount < limit, "": amount == limit}[found[1]]
