"""Reads one word: its quotes, escapes, expansions and substitutions."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod

from handrail import lazy_pattern
from handrail.limits import NESTING, too_deep
from handrail_shell.qualifiers import QUALIFIERS
from handrail_shell.syntax import Arithmetic, Node, Parameter, Part, Quoted, Substitution, Word

_PLAIN = lazy_pattern(r"[\w./,:+@%=-]+(?=[ \t\n;&|)]|\Z)")
_BARE = lazy_pattern(r"""[^ \t\n;&|()<>\\'"`$]+""")
_IN_BRACES = lazy_pattern(r"""[^}\\'"`$]+""")
_IN_BRACKETS = lazy_pattern(r"""[^]\\'"`$]+""")
_IN_PARENTHESES = lazy_pattern(r"""[^()\\'"`$]+""")
_IN_QUOTES = lazy_pattern(r'[^"\\`$]+')
_IN_HEREDOC = lazy_pattern(r"[^\\`$]+")
_NAME = lazy_pattern(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_BRACED_NAME = lazy_pattern(r"([#!](?=[\w@*]))?([A-Za-z_]\w*|[0-9]+|[@*#?$!-]|)")
_OPERATOR = lazy_pattern(r":?[-=?+]|##?|%%?|/[/#%]?|\^\^?|,,?|[:@]|")
_IN_SINGLE_QUOTES = lazy_pattern(r"[^']*")
_IN_BACKTICKS = lazy_pattern(r"(?:[^`\\]|\\.)*+", re.DOTALL)
_IN_DOLLAR_QUOTES = lazy_pattern(r"(?:[^'\\]|\\.)*+", re.DOTALL)
_ESCAPE = lazy_pattern(r"\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|[0-7]{1,3}|.)")
_LETTERS = dict(zip("abeEfnrtv\\'\"", "\a\b\x1b\x1b\f\n\r\t\v\\'\"", strict=True))


def unescape(text: str) -> str:
    """Interpret backslash escapes as in `$'...'`, `printf` and `echo -e`."""

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        if len(code) > 1:
            return chr(min(int(code[1:], 16), 0x10FFFF))
        return _LETTERS.get(code, match[0])

    return _ESCAPE.sub(character, text)


class WordReader(ABC):
    def __init__(self, source: str, depth: int = 0) -> None:
        self.source, self.position, self.depth = source, 0, depth
        self.unterminated = False
        """Whether a quote, a bracket or a redirect was left unfinished."""
        self._not_arithmetic: set[int] = set()

    @abstractmethod
    def script(self, *, nested: bool = False) -> Node:
        """The commands up to the end, or if `nested` up to the closing parenthesis."""

    def descend(self) -> None:
        self.depth += 1
        if self.depth > NESTING:
            raise too_deep()

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.position)
        if found:
            self.position += len(text)
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str]:
        """Consume a pattern that may be empty, and so always matches."""
        found = pattern.match(self.source, self.position)
        assert found
        self.position = found.end()
        return found

    def _close(self, text: str) -> None:
        self.unterminated |= not self.take(text)

    def _enclosed(self, content: re.Pattern[str], closer: str) -> str:
        text = self.match(content)[0]
        self._close(closer)
        return text

    def word(self) -> Word:
        start = self.position
        if plain := _PLAIN.match(self.source, start):
            self.position = plain.end()
            return Word(plain[0], (plain[0],), plain=True)
        parts: list[Part] = []
        while True:
            parts += self._parts(_BARE)
            opening = self.position
            if self.take("<(") or self.take(">("):
                parts.append(self._substitution(self.source[opening], opening, quoted=True))
            elif parts and self.source[opening - 1] in "?*+@!" and self.take("("):
                parts += ["(", *self._balanced(), ")"]
            elif (
                parts and self.source[opening - 1] != "=" and QUALIFIERS.match(self.source, opening)
            ):
                parts.append(self.match(QUALIFIERS)[0])
            else:
                break
        text = self.source[start : self.position]
        if "\\\n" in text:
            text = text.replace("\\\n", "")
            if _PLAIN.fullmatch(text):
                return Word(text, (text,), plain=True)
        return Word(text, parts)

    def heredoc(self) -> Word:
        """The whole source, as the body of a heredoc whose delimiter is not quoted."""
        return Word(self.source, self._quoted(_IN_HEREDOC, "$`\\"))

    def arithmetic(self) -> Arithmetic | None:
        """Read `((...))`. Returns None if it turns out to be one subshell inside another."""
        start, unterminated = self.position, self.unterminated
        if not self.source.startswith("((", start) or start in self._not_arithmetic:
            return None
        self.position += 2
        parts = self._balanced()
        if self.take(")"):
            text = self.source[start : self.position]
            return Arithmetic(Word(text[2:-2], parts), f"${text}")
        self._not_arithmetic.add(start)
        self.position, self.unterminated = start, unterminated
        return None

    def _balanced(self) -> list[Part]:
        self.descend()
        parts = self._parts(_IN_PARENTHESES)
        while self.take("("):
            parts += ["(", *self._balanced(), ")", *self._parts(_IN_PARENTHESES)]
        self._close(")")
        self.depth -= 1
        return parts

    def _parts(self, literal: re.Pattern[str]) -> list[Part]:
        parts: list[Part] = []
        source = self.source
        while self.position < len(source):
            if found := literal.match(source, self.position):
                parts.append(found[0])
                self.position = found.end()
            elif self.take('"') or self.take('$"'):
                parts += self._quoted(_IN_QUOTES, '$`\\"')
                self._close('"')
            elif self.take("'"):
                parts.append(Quoted(self._enclosed(_IN_SINGLE_QUOTES, "'")))
            elif self.take("$'"):
                text = unescape(self._enclosed(_IN_DOLLAR_QUOTES, "'"))
                parts.append(Quoted(text.partition("\0")[0]))
            elif self.take("\\"):
                if not self.take("\n"):
                    parts.append(Quoted(source[self.position : self.position + 1] or "\\"))
                    self.position = min(self.position + 1, len(source))
            elif source[self.position] in "$`":
                parts.append(self._expansion(quoted=False))
            else:
                break
        return parts

    def _quoted(self, literal: re.Pattern[str], escapable: str) -> list[Part]:
        parts: list[Part] = []
        source = self.source
        while self.position < len(source):
            if found := literal.match(source, self.position):
                parts.append(Quoted(found[0]))
                self.position = found.end()
            elif self.take("\\"):
                following = source[self.position : self.position + 1]
                if following and following in escapable:
                    parts.append(Quoted(following))
                    self.position += 1
                elif not self.take("\n"):
                    parts.append(Quoted("\\"))
            elif source[self.position] in "$`":
                parts.append(self._expansion(quoted=True))
            else:
                break
        return parts or [Quoted("")]

    def _expansion(self, *, quoted: bool) -> Part:
        start = self.position
        if self.take("`"):
            text = self._enclosed(_IN_BACKTICKS, "`")
            inner = re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", text)
            body = type(self)(inner, self.depth + 1).script()
            return Substitution("$", body, self.source[start : self.position], quoted)
        self.position += 1
        if name := _NAME.match(self.source, self.position):
            self.position = name.end()
            return Parameter(name[0], quoted)
        if self.take("{"):
            return self._parameter(start, quoted)
        if arithmetic := self.arithmetic():
            return arithmetic
        if self.take("("):
            return self._substitution("$", start, quoted=quoted)
        return Quoted("$")

    def _substitution(self, kind: str, start: int, *, quoted: bool) -> Substitution:
        self.descend()
        body = self.script(nested=True)
        self._close(")")
        self.depth -= 1
        return Substitution(kind, body, self.source[start : self.position], quoted)

    def _parameter(self, start: int, quoted: bool) -> Parameter:
        self.descend()
        prefix, name = self.match(_BRACED_NAME).groups("")
        parameter = Parameter(name, quoted)
        parameter.prefix = prefix
        if self.take("["):
            parameter.index = self._until(_IN_BRACKETS, "]")
        parameter.operator = self.match(_OPERATOR)[0]
        parameter.argument = self._until(_IN_BRACES, "}")
        parameter.text = self.source[start : self.position]
        self.depth -= 1
        return parameter

    def _until(self, literal: re.Pattern[str], closer: str) -> Word:
        start = self.position
        parts = self._parts(literal)
        word = Word(self.source[start : self.position], parts)
        self._close(closer)
        return word
