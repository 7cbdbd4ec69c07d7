"""Keeps from tree-sitter-bash all that it is known to misread.

Its gaps lie in heredocs, backticks, line continuations, redirects among arguments and `time`.
So words and redirects are lifted out here, and the grammar gets an outline in which each is a
numbered placeholder: `cat <<A | wc -l` becomes `w0 w1 | w2 w3`.
"""

from __future__ import annotations

import re
from functools import lru_cache

from handrail import lazy_pattern
from handrail_shell.grammar import structure
from handrail_shell.syntax import Node, Quoted, Redirect, Unparsed, Word
from handrail_shell.words import WordReader

_BLANK = lazy_pattern(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_BLANK_LINES = lazy_pattern(r"(?:\s+|\\\n|#[^\n]*)*+")
_OPERATOR = lazy_pattern(r"&&|\|[|&]?|;;&?|;&?|&(?!>)|[()\n]")
_REDIRECT = lazy_pattern(r"(\d{1,9}|\{\w+\}|)(<<<|<<-?|<[&>]|>[>&|]|&>>?|[<>](?!\())")
_IN_TEST = lazy_pattern(r"&&|\|\|?|[()]|[<>](?!\()|")
_ARRAY = lazy_pattern(r"[A-Za-z_]\w*\+?=")
_EMPTY_PARENTHESES = lazy_pattern(r"\([ \t]*\)")
_TIME_OPTIONS = lazy_pattern(r"(?:[ \t]+(?:-p|--)(?=\s))*")
_COPROCESS_NAME = lazy_pattern(r"(?:[ \t]+\w+(?=[ \t]+[{(]))?")
_OPENERS = {"if", "then", "elif", "else", "while", "until", "do", "{", "!"}
_CLOSERS = {"fi", "done", "esac", "}"}
_HEADERS = {"for": "loop name", "select": "loop name", "case": "subject", "function": "function"}
_AFTER_WORD = {
    "loop name": "loop in",
    "subject": "case in",
    "function": "command",
    "pattern": "pattern",
    "patterns": "patterns",
}
_CACHED_CHARACTERS = 4096


def parse(source: str) -> Node:
    return _cached(source) if len(source) <= _CACHED_CHARACTERS else _parse(source)


def _parse(source: str) -> Node:
    reader = Reader(source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\0", ""))
    node = reader.script()
    return Unparsed(source, node) if reader.broken and not isinstance(node, Unparsed) else node


_cached = lru_cache(maxsize=256)(_parse)


class Reader(WordReader):
    def script(self, *, nested: bool = False) -> Node:
        start = self.at
        outline = _Outline(self, nested)
        outline.read()
        return structure(outline.pieces, outline.tokens, self.source[start : self.at])


class _Outline:
    def __init__(self, reader: Reader, nested: bool) -> None:
        self.reader, self.nested = reader, nested
        self.pieces: list[str] = []
        self.tokens: list[Word | Redirect] = []
        self.expecting = "command"
        self.open_parentheses = 0
        self.heredocs: list[Redirect] = []

    def read(self) -> None:
        reader, source = self.reader, self.reader.source
        while reader.match(_BLANK).end() < len(source):
            if self.expecting in ("command", "loop name") and self._arithmetic():
                continue
            if operator := _OPERATOR.match(source, reader.at):
                if self._ends_substitution(operator[0]):
                    return
                self._operator(operator[0])
            elif redirect := _REDIRECT.match(source, reader.at):
                reader.at = redirect.end()
                self._redirect(*redirect.groups())
            else:
                self._word(reader.word())

    def _lift(self, token: Word | Redirect, before: str = "") -> None:
        self.pieces.append(f"{before}w{len(self.tokens)}")
        self.tokens.append(token)

    def _mark(self, piece: str, expecting: str) -> None:
        self.pieces.append(piece)
        self.expecting = expecting

    def _ends_substitution(self, operator: str) -> bool:
        closes = operator == ")" and not self.expecting.startswith("pattern")
        return closes and self.nested and not self.open_parentheses

    def _arithmetic(self) -> bool:
        if not (arithmetic := self.reader.arithmetic()):
            return False
        if self.expecting == "loop name":
            self._lift(Word("_"))
            self.pieces.append("in")
        else:
            self._lift(Word("let", ("let",), plain=True))
        self._lift(Word(arithmetic.text, (arithmetic,)))
        self.expecting = "loop in" if self.expecting == "loop name" else "argument"
        return True

    def _operator(self, operator: str) -> None:
        if operator == "(" and (
            empty := _EMPTY_PARENTHESES.match(self.reader.source, self.reader.at)
        ):
            self.reader.at = empty.end()
            self._mark("()", "command")
            return
        self.reader.at += len(operator)
        if operator == "\n":
            self._line_end()
        elif self.expecting.startswith("pattern"):
            if operator != "(":
                self._mark(operator, "command" if operator == ")" else "patterns")
        elif operator in (";;", ";&", ";;&"):
            self._mark(";;" if operator == ";;" else ";&", "pattern")
        else:
            self.open_parentheses += (operator == "(") - (operator == ")")
            self._mark(operator.replace("|&", "|"), "redirect" if operator == ")" else "command")

    def _line_end(self) -> None:
        for redirect in self.heredocs:
            redirect.target = self._heredoc_body(redirect)
        self.heredocs.clear()
        if self.expecting in ("argument", "redirect"):
            self._mark(";", "command")

    def _redirect(self, descriptor: str, operator: str) -> None:
        self.reader.match(_BLANK)
        target = self.reader.word()
        self.reader.broken |= not target.text
        gap = "" if operator[-1] == "&" or operator in ("<<", "<<-") else " "
        redirect = Redirect(descriptor, operator, target, descriptor + operator + gap + target.text)
        if operator in ("<<", "<<-"):
            self.heredocs.append(redirect)
        if self.expecting == "redirect":
            self._lift(redirect, ">")
        else:
            self._lift(redirect)
            self.expecting = "argument"

    def _heredoc_body(self, redirect: Redirect) -> Word:
        reader, opener = self.reader, redirect.target
        delimiter = "".join(part if isinstance(part, str) else part.text for part in opener.parts)
        tabs = "\t*" if redirect.operator == "<<-" else ""
        ending = r"(?:\n|\Z|(?=\)))" if self.nested else r"(?:\n|\Z)"
        last_line = re.compile(f"^{tabs}{re.escape(delimiter)}{ending}", re.MULTILINE)
        end = last_line.search(reader.source, reader.at)
        body = reader.source[reader.at : end.start() if end else None]
        reader.at = end.end() if end else len(reader.source)
        if tabs:
            body = re.sub(r"(?m)^\t+", "", body)
        if any(quote in opener.text for quote in "'\"\\"):
            return Word(body, (Quoted(body),))
        return Reader(body, reader.depth).heredoc()

    def _word(self, word: Word) -> None:
        text, expecting = word.text, self.expecting
        if expecting in ("command", "redirect") and self._keyword(word):
            return
        if text == "in" and expecting in ("loop in", "case in"):
            self._mark("in", "argument" if expecting == "loop in" else "pattern")
            if expecting == "loop in":
                self._lift(Word(""))  # The grammar wants at least one word.
        elif text == "do" and expecting == "loop in":
            self._mark("; do", "command")
        elif text == "esac" and expecting == "pattern":
            if self.pieces[-1] == ";&":
                self.pieces[-1] = ";;"
            self._mark("esac", "redirect")
        else:
            if text[-1:] == "=" and _ARRAY.fullmatch(text) and self.reader.take("("):
                self._array(word)
            self._lift(word)
            self.expecting = _AFTER_WORD.get(expecting, "argument")

    def _keyword(self, word: Word) -> bool:
        text = word.text
        if text in _OPENERS or text in _CLOSERS:
            if self.expecting == "redirect":
                self.pieces.append(";")
            self._mark(text, "command" if text in _OPENERS else "redirect")
        elif text in _HEADERS:
            self._mark(text, _HEADERS[text])
        elif text == "coproc":
            self.reader.match(_COPROCESS_NAME)
        elif text == "time":
            self.reader.match(_TIME_OPTIONS)
            # With other options it is the program, which the tables describe.
            return not self.reader.source.startswith(" -", self.reader.at)
        elif text == "[[":
            self._test(word)
        else:
            return False
        return True

    def _test(self, word: Word) -> None:
        """Inside `[[ ]]`, operators are words."""
        while word.text:
            self._lift(word)
            if word.text == "]]":
                break
            self.reader.match(_BLANK_LINES)
            sign = self.reader.match(_IN_TEST)[0]
            word = Word(sign, (sign,), plain=True) if sign else self.reader.word()
        self.reader.broken |= not word.text
        self.expecting = "redirect"

    def _array(self, word: Word) -> None:
        reader, start = self.reader, self.reader.at - 1
        word.items, word.plain = [], False
        while reader.match(_BLANK_LINES) and (item := reader.word()).text:
            word.items.append(item)
        reader.broken |= not reader.take(")")
        word.text += reader.source[start : reader.at]
