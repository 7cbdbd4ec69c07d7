"""Finds the passwords that a command line gives to programs, however weak they are.

This works on text and not on a call's effects, because records also quote commands that are not
being judged: a process list, a line of a script, or the command inside a message.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from handrail import lazy_pattern
from handrail_secrets import heuristics

Span = tuple[int, int]
Word = re.Match[bytes]

LONGEST_COMMAND = 4000
LONGEST_PASSWORD = 300
MOST_WORDS = 500_000
_MOST_FEEDERS = 4
_INPUT_COST = 200
"""Looking for a program's input takes about as long as reading this many words."""
_PIECE = rb"""(?:[^\s'"\\|;&<>()`]|\\.|'[^'\n]*'|"(?:[^"\\\n]|\\.)*")"""
_WORD = lazy_pattern(rb"(?:[ \t]|\\\r?\n)++(" + _PIECE + rb"++)")
_LIST_ITEM = lazy_pattern(rb"""["']?,\s*+("[^"\n]*"|'[^'\n]*')""")
_VALUE = lazy_pattern(rb"(?:=|[ \t]++(?!-))(" + _PIECE + rb"++)")
_NAME_END = lazy_pattern(rb"[\w-]{0,30}")
_NAME_START = lazy_pattern(rb"[\w.-]{0,60}\Z")
_PASSWORD_OPTION = (
    r"(?i)--?+(?!no-|ask|by|skip|use-|prompt|com|(\w+-)?(first|second|single|multi|must|one|two)-?)"
    r"[\w.-]*(pass(word|wd|phrase|in|out)?|pwd)"
)
_NAME_MARKS = (b"pass", b"pwd", b"secret", b"token")
_NOT_LITERAL = lazy_pattern(
    rb""""?\$(?:\w+"?\Z|[{(].*)|(?:env|file|fd):.*|stdin\Z|-\Z|["']{2}\Z|\W?\[redacted\]"""
)
_FEEDER = lazy_pattern(rb"\b(?:echo|printf|yes)(?=[ \t])")
_NO_TEXT = lazy_pattern(rb"""-[neE]+|["']?(?:%s|\\+n|:)+["']?""")
_HERE_STRING = lazy_pattern(rb"<<<[ \t]*(" + _PIECE + rb"++)")
_HERE_DOCUMENT = lazy_pattern(rb"""(?<!<)<<-?[ \t]*["'\\]?(\w+)[^\n]*\n""")
_INPUT_OPTIONS = ("--password-stdin", "--passphrase-stdin", "--with-token", "--stdinpass")


@dataclass(frozen=True)
class Usage:
    """One entry of `passwords.toml`, which explains the fields."""

    programs: str
    when: str = ""
    options: str = ""
    attached: str = ""
    logins: str = ""
    operands: int | None = None
    last: bool = False
    input: bool = False

    @property
    def all_options(self) -> list[str]:
        return f"{self.options} {self.attached} {self.logins}".split()


@cache
def usages_by_program() -> dict[str, list[Usage]]:
    table = tomllib.loads(Path(__file__).with_name("passwords.toml").read_text("utf-8"))
    usages: dict[str, list[Usage]] = {}
    for usage in (Usage(**entry) for entry in table["entries"]):
        for program in usage.programs.split():
            usages.setdefault(program, []).append(usage)
    return usages


@cache
def _index() -> tuple[BytesAhoCorasick, list[list[Usage]]]:
    """An automaton for the programs' names and for parts of options' names, which have no usage."""
    usages: dict[bytes, list[Usage]] = {
        form: [] for mark in _NAME_MARKS for form in (mark, mark.title(), mark.upper())
    }
    usages |= {program.encode(): listed for program, listed in usages_by_program().items()}
    for option in _INPUT_OPTIONS:
        usages[option.encode()] = [Usage(option, input=True)]
    return BytesAhoCorasick(list(usages), MatchKind.LeftmostLongest), list(usages.values())


def find(data: bytes) -> Iterator[Span]:
    """Where each password starts and ends. The spans may overlap."""
    automaton, usages = _index()
    budget = MOST_WORDS
    for mark, start, end in automaton.find_matches_as_indexes(data):
        if budget < 0:
            yield start, len(data)  # No real text is this dense, so all the rest is masked.
            return
        if data[start:end].lower().startswith(_NAME_MARKS):
            for span in _named_value(data, start, end):
                budget -= span[1] - span[0]
                yield span
        if usages[mark] and _is_whole_word(data, start, end):
            words = _words(data, end + 4 if data.startswith(b".exe", end) else end)
            budget -= sum(len(word[0]) for word in words) // 4
            budget -= sum(_INPUT_COST for usage in usages[mark] if usage.input)
            for usage in usages[mark]:
                spans = list(_given_to(usage, words, data, start))
                budget -= len(spans)
                yield from spans


def given_to(usages: list[Usage], data: bytes, start: int, end: int) -> Iterator[Span]:
    """The passwords of one command, whose program's name lies between `start` and `end`."""
    if _is_whole_word(data, start, end):
        words = _words(data, end)
        for usage in usages:
            yield from _given_to(usage, words, data, start)


def _is_whole_word(data: bytes, start: int, end: int) -> bool:
    before, after = data[max(0, start - 1) : start], data[end : end + 1]
    return not (before.isalnum() or after.isalnum() or before in (b"-", b"_", b"."))


def _words(data: bytes, position: int) -> list[Word]:
    """The rest of one command's words, in shell syntax or as a list of strings in code."""
    pattern = _LIST_ITEM if _LIST_ITEM.match(data, position) else _WORD
    words, limit = [], position + LONGEST_COMMAND
    while position < limit and (word := pattern.match(data, position, limit)):
        words.append(word)
        position = word.end()
    return words


def _text(word: Word) -> str:
    return word[1].strip(b"\"'").decode(errors="replace")


def _literal(data: bytes, start: int, end: int) -> Iterator[Span]:
    """The span inside a word's quotes, unless the word only says where the password is kept."""
    if start >= end or _NOT_LITERAL.match(data, start, end):
        return
    if data.endswith((b'",', b"',"), start, end):  # An argument in code.
        end -= 1
    if data[start] in b"\"'" and data[start] == data[end - 1] and end - start > 1:
        start, end = start + 1, end - 1
    if data.startswith(b"pass:", start, end):  # OpenSSL's way to say that the password follows.
        start += len(b"pass:")
    yield start, end


def _named_value(data: bytes, start: int, end: int) -> Iterator[Span]:
    """The value of an option such as `-storepass`, or a quoted one as in `PASSWORD='a b'`."""
    tail = _NAME_END.match(data, end)
    value = tail and _VALUE.match(data, tail.end(), tail.end() + LONGEST_PASSWORD)
    head = value and _NAME_START.search(data, max(0, start - 60), start)
    if not (value and head):
        return
    name = data[head.start() : value.start()].decode()
    is_variable = name.isupper() and value[0].startswith(b"=") and heuristics.is_secret_name(name)
    if is_variable and heuristics.is_reference(_text(value)) and not value[1].startswith(b"'$"):
        return
    if re.fullmatch(_PASSWORD_OPTION, name) or (is_variable and value[1][:1] in b"\"'"):
        yield from _literal(data, *value.span(1))


def _given_to(usage: Usage, words: list[Word], data: bytes, start: int) -> Iterator[Span]:
    after_condition = words
    if usage.when:
        places = (i for i, word in enumerate(words) if _is_one_of(_text(word), usage.when))
        if (place := next(places, None)) is None:
            return
        after_condition = words[place + 1 :]
    yield from _option_values(usage, words, data)
    operands = [word for word in after_condition if not _text(word).startswith("-")]
    if usage.operands is not None:
        for word in operands[usage.operands :][:2]:  # An old password and a new one.
            if not re.match(r"(username|role|method|path)=|/\w+\Z|\d\Z", _text(word)):
                yield from _literal(data, *word.span(1))
    if usage.last:
        # The 2 of `2>&1` is not an argument.
        operands = [word for word in operands if not re.fullmatch(r"\d", _text(word))]
        for word in operands[-1:]:
            yield from _literal(data, *word.span(1))
    if usage.input:
        yield from _input(data, start)


def _is_one_of(text: str, patterns: str) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns.split())


def _option_values(usage: Usage, words: list[Word], data: bytes) -> Iterator[Span]:
    separate = [*usage.options.split(), *usage.logins.split()]
    for index, word in enumerate(words):
        for option in (*separate, *usage.attached.split()):
            text = _text(word)
            if option in separate and _ends_with_option(text, option) and words[index + 1 :]:
                start, end = words[index + 1].span(1)
            elif option.startswith("-") and word[1].startswith(option.encode()):
                start, end = word.start(1) + len(option), word.end(1)
                if data.startswith(b"=", start):
                    start += 1
                elif option.startswith("--"):
                    continue
            else:
                continue
            if option in usage.logins.split():
                yield from _after_user(data, start, end)
            else:
                yield from _literal(data, start, end)


def _ends_with_option(text: str, option: str) -> bool:
    """Whether the word is the option, or a bundle of short options that ends in it, as `-rP`."""
    is_short = len(option) == 2 and option.startswith("-")
    return text == option or (is_short and bool(re.fullmatch(f"-[a-zA-Z]{{1,3}}{option[1]}", text)))


def _after_user(data: bytes, start: int, end: int) -> Iterator[Span]:
    if data[start:end].endswith((b"'", b'"')) and data[start] == data[end - 1]:
        start, end = start + 1, end - 1
    if user := re.match(rb"[^:%]*[:%]", data[start:end]):
        yield from _literal(data, start + user.end(), end)


def _input(data: bytes, program: int) -> Iterator[Span]:
    """What the line of the program at this position feeds to it."""
    window = max(0, program - LONGEST_COMMAND)
    before = data[window:program].replace(b"\\\n", b"  ").replace(b"|\n", b"| ")
    line_start = window + before.rfind(b"\n") + 1
    limit = program + LONGEST_COMMAND
    line_end = data.find(b"\n", program, limit)
    line_end = limit if line_end < 0 else line_end + 1
    for feeder in list(_FEEDER.finditer(data, line_start, program))[-_MOST_FEEDERS:]:
        words = _words(data, feeder.end())
        if words and _pipes_into(data[words[-1].end() : program]):
            for word in words:
                if not _NO_TEXT.fullmatch(word[1]):
                    yield from _literal(data, *word.span(1))
    if here := _HERE_STRING.search(data, program, line_end):
        yield from _literal(data, *here.span(1))
    if here_document := _HERE_DOCUMENT.search(data, line_start, line_end):
        yield from _body_lines(data, here_document.end(), here_document[1])


def _pipes_into(between: bytes) -> bool:
    """Whether the text between a command and a later program joins them in one pipeline."""
    if re.search(rb"\|\s*(?:e?grep|rg|awk|sed|tee)\b[^|]*\Z", between):
        return False  # The program's name is only an argument there.
    in_group = rb"(?:[;&][^|()]*[)}])?[\s)}]*+"
    return bool(re.fullmatch(in_group + rb"\|(?!\|)(?:[^;&]|>&)*", between))


def _body_lines(data: bytes, position: int, delimiter: bytes) -> Iterator[Span]:
    for line in data[position : position + LONGEST_COMMAND].splitlines(keepends=True):
        if line.strip() == delimiter:
            return
        yield from _literal(data, position, position + len(line.rstrip()))
        position += len(line)
