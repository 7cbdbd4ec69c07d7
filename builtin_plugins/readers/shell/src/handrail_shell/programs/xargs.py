"""Readers for `xargs` and `parallel`, which run a command for a list of words."""

from __future__ import annotations

import posixpath
import re
from itertools import groupby, islice, product

from handrail import Unknown
from handrail_kit.file_classes import TESTS
from handrail_shell.call import Call
from handrail_shell.values import Chosen, Stream, chosen, derived, join, split_quoted, unresolved

ONE_BY_ONE = 200
"""The most items for which a command is read separately."""
_MOST_TEST_FILES = 5


def xargs(call: Call) -> None:
    command = call.words or ["echo"]
    mark = call.value("-I", "-J", "-i", "--replace")
    if not mark and call.has("-i", "--replace"):
        mark = "{}"
    stream = call.input(call.value("-a", "--arg-file") or "-")
    items = _items(stream, whole_lines=bool(mark) or call.has("-0", "--null", "-d"))
    # The command gets no input, but its arguments still come from those programs.
    empty = Stream("")
    empty.runs = stream.runs
    call.io = call.io._replace(stdin=empty)
    if mark:
        run_each(call, command, mark, items or [Chosen(mark)], together=False)
    else:
        singly = "1" in call.values("-n", "--max-args", "-L") and bool(items)
        run_each(call, [*command, "\0"], "\0", items, together=not singly)


def parallel(call: Call) -> None:
    words = call.words
    cut = words.index(":::") if ":::" in words else len(words)
    command, given = words[:cut], [word for word in words[cut:] if word != ":::"]
    items = [*map(chosen, given)] or _items(call.input(), whole_lines=True)
    if not command:
        for item in items:
            call.shell_out(item, stdin=False)
        return
    command = with_placeholder(command)
    if " " in command[0]:
        command = ["sh", "-c", join(command, " ")]
    if any(re.search(r"\{\d\}", word) for word in command):
        _run_numbered(call, command, words[cut:])
    else:
        run_each(call, command, "{}", items or [Chosen("{}")], together=False)


def _run_numbered(call: Call, command: list[str], words: list[str]) -> None:
    """`{1}` and `{2}` stand for an item of the first and of the second list after a `:::`."""
    lists = [list(items) for is_mark, items in groupby(words, ":::".__eq__) if not is_mark]
    for combination in islice(product(*lists), ONE_BY_ONE):
        line = command
        for number, item in enumerate(combination[:9], 1):
            line = filled(call, line, f"{{{number}}}", [chosen(item)])
        call.execute(line)


def with_placeholder(command: list[str]) -> list[str]:
    """`parallel` and `fd` put the item at the end of a command that has no placeholder."""
    return command if any("{" in word for word in command) else [*command, "{}"]


def _items(stream: Stream, *, whole_lines: bool) -> list[str]:
    lines = stream.lines()
    if lines is None:
        lines = [stream.as_unknown("$(input)")]
    return [chosen(item) for line in lines for item in ([line] if whole_lines else _words(line))]


def _words(line: str) -> list[str]:
    if isinstance(line, Unknown):
        return [line]
    unquoted = split_quoted(line) if re.search("['\"\\\\]", line) else None
    return unquoted or [word.strip("'\"") for word in line.split()]


def collapse_if_many(items: list[str]) -> list[str]:
    return items if len(items) <= ONE_BY_ONE else _collapsed(items)


def _collapsed(items: list[str]) -> list[str]:
    common = posixpath.commonprefix([getattr(item, "prefix", item) for item in items])
    return [unresolved(f"{common}*", common or "./", bulk=True)]


def _is_test_suite(call: Call, command: list[str], mark: str, items: list[str]) -> bool:
    """Whether a task gives many test files to an interpreter. A suite is not read file by file."""
    if not call.shell.location or len(items) <= _MOST_TEST_FILES or command[1:2] != [mark]:
        return False
    entry = call.shell.programs.find(command[0])
    return bool(entry and entry.language) and all(map(TESTS.matches, items))


def run_each(call: Call, command: list[str], mark: str, items: list[str], together: bool) -> None:
    if not command:
        return
    if _is_test_suite(call, command, mark, items):
        items = _collapsed(items)
    many = len(items) > ONE_BY_ONE and all(word == mark or mark not in word for word in command)
    if together or many or not any(mark in word for word in command):
        call.execute(filled(call, command, mark, items) or command)
        return
    for item in collapse_if_many(items):
        call.execute(filled(call, command, mark, [item]))


def filled(call: Call, command: list[str], mark: str, items: list[str]) -> list[str]:
    """The command with its placeholder, `mark`, replaced by the items."""
    marks = sum(word.count(mark) for word in command)
    call.budget.spend(marks * sum(len(item) + 1 for item in items))
    words = []
    for word in command:
        if word == mark:
            words += items
        elif mark in word and items:
            pieces = [derived(word, piece) if piece else "" for piece in word.split(mark)]
            words.append(join([bit for piece in pieces for bit in (items[0], piece)][1:]))
        else:
            words.append(word)
    return words
