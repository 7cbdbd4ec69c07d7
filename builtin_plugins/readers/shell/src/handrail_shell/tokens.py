"""Splits a script into operators, words and redirects, and reads the bodies of heredocs."""

from __future__ import annotations

import re

from handrail import lazy_pattern
from handrail_shell.syntax import Quoted, Redirect, Word
from handrail_shell.words import WordReader

END = "the end"
BLANK = lazy_pattern(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
BLANK_LINES = lazy_pattern(r"(?:\s+|\\\n|#[^\n]*)*+")
_OPERATOR = lazy_pattern(r"&&|\|[|&]?|;;&?|;&?|&[|!](?=\s|$)|&(?!>)|(\([ \t]*\))|[()\n]")
_SYNONYMS = {"|&": "|", ";;&": ";&", "&|": "&", "&!": "&"}
_REDIRECT = lazy_pattern(r"(\d{1,9}|\{\w+\}|)(<<<|<<-?|<[&>]|>!(?= )|>[>&|]|&>>?|[<>](?!\())")
_ARRAY = lazy_pattern(r"[A-Za-z_]\w*\+?=")


class Tokens:
    """A tokenizer with one token of lookahead."""

    def __init__(self, reader: WordReader, *, nested: bool) -> None:
        self.reader, self.nested = reader, nested
        self._heredocs: list[Redirect] = []
        self.advance()

    def advance(self) -> None:
        reader, source = self.reader, self.reader.source
        self.start = reader.match(BLANK).end()
        self.token: Word | Redirect | None = None
        self.symbol: str = END
        """The operator, or the token as it was written, so a quoted word is never a keyword."""
        if operator := _OPERATOR.match(source, self.start):
            reader.position = operator.end()
            self.symbol = "()" if operator[1] else _SYNONYMS.get(operator[0], operator[0])
            if self.symbol == "\n":
                self._read_heredocs()
        elif self.start < len(source):
            redirect = _REDIRECT.match(source, self.start)
            self.token = self._redirect(redirect) if redirect else self._word()
            self.symbol = self.token.text

    def take(self, *symbols: str) -> bool:
        if found := self.symbol in symbols:
            self.advance()
        return found

    def skip_lines(self) -> str:
        while self.symbol == "\n":
            self.advance()
        return self.symbol

    def _word(self) -> Word:
        reader = self.reader
        word, start = reader.word(), reader.position
        if word.text[-1:] == "=" and _ARRAY.fullmatch(word.text) and reader.take("("):
            word.items, word.plain = [], False
            while reader.match(BLANK_LINES) and (item := reader.word()).text:
                word.items.append(item)
            reader.unterminated |= not reader.take(")")
            word.text += reader.source[start : reader.position]
        return word

    def _redirect(self, found: re.Match[str]) -> Redirect:
        descriptor, operator = found.groups()
        self.reader.position = found.end()
        self.reader.match(BLANK)
        target = self.reader.word()
        self.reader.unterminated |= not target.text
        gap = "" if operator[-1] == "&" or operator in ("<<", "<<-") else " "
        redirect = Redirect(descriptor, operator, target, descriptor + operator + gap + target.text)
        if operator in ("<<", "<<-"):
            self._heredocs.append(redirect)
        return redirect

    def _read_heredocs(self) -> None:
        for redirect in self._heredocs:
            redirect.target = self._heredoc_body(redirect)
        self._heredocs.clear()

    def _heredoc_body(self, redirect: Redirect) -> Word:
        reader, opener = self.reader, redirect.target
        delimiter = "".join(part if isinstance(part, str) else part.text for part in opener.parts)
        tabs = "\t*" if redirect.operator == "<<-" else ""
        ending = r"(?:\n|\Z|(?=\)))" if self.nested else r"(?:\n|\Z)"
        last_line = re.compile(f"^{tabs}{re.escape(delimiter)}{ending}", re.MULTILINE)
        end = last_line.search(reader.source, reader.position)
        body = reader.source[reader.position : end.start() if end else None]
        reader.position = end.end() if end else len(reader.source)
        if tabs:
            body = re.sub(r"(?m)^\t+", "", body)
        if any(quote in opener.text for quote in "'\"\\"):
            return Word(body, (Quoted(body),))
        return type(reader)(body, reader.depth).heredoc()
