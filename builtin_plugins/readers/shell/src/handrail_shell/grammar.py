"""Parses a script by recursive descent, and carries on after a syntax error."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache

from handrail import lazy_pattern
from handrail_shell import syntax
from handrail_shell.syntax import Block, Node, Redirect, Simple, Unparsed, Word
from handrail_shell.tokens import BLANK, BLANK_LINES, END, Tokens
from handrail_shell.words import WordReader

_CLOSERS = {END, ")", "}", ";;", ";&", "then", "elif", "else", "fi", "do", "done", "esac"}
_IN_TEST = lazy_pattern(r"&&|\|\|?|[()]|[<>](?!\()|")
_TIME_OPTIONS = lazy_pattern(r"(?:[ \t]+(?:-p|--)(?=\s))*")
_COPROCESS_NAME = lazy_pattern(r"(?:[ \t]+\w+(?=[ \t]+[{(]))?")
_CACHED_CHARACTERS = 4096
_CACHED_FILE_CHARACTERS = 1 << 14


def parse(source: str, locations: tuple[str, ...] = ()) -> Node:
    """The syntax tree of a script. `locations` has the file and line for each line of it."""
    is_cached = len(source) <= (_CACHED_FILE_CHARACTERS if locations else _CACHED_CHARACTERS)
    return _cached(source, locations) if is_cached else _parse(source, locations)


def _parse(source: str, locations: tuple[str, ...]) -> Node:
    reader = _Reader(source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\0", ""))
    if locations:
        reader.locations = locations
        reader.line_ends = [found.start() for found in re.finditer("\n", reader.source)]
    node = reader.script()
    is_unreported = reader.unterminated and not isinstance(node, Unparsed)
    return Unparsed(source, node) if is_unreported else node


_cached = lru_cache(maxsize=256)(_parse)


class _Reader(WordReader):
    locations: Sequence[str] = ()
    line_ends: Sequence[int] = ()

    def location(self, position: int) -> str:
        line = bisect_left(self.line_ends, position)
        return self.locations[line] if line < len(self.locations) else ""

    def script(self, *, nested: bool = False) -> Node:
        start, parser = self.position, _Parser(self, nested=nested)
        body = parser.block()
        while parser.symbol != END and not (nested and parser.symbol == ")"):
            parser.has_error = True
            parser.advance()
            parser.block()
        self.position = parser.start
        if not parser.has_error:
            return body
        # After an error, each sequence of words counts as a command that may or may not run.
        commands = [syntax.If([(Simple(()), each)]) for each in parser.commands if each.text]
        return Unparsed(self.source[start : self.position], Block(commands))


class _Parser(Tokens):
    reader: _Reader

    def __init__(self, reader: _Reader, *, nested: bool) -> None:
        super().__init__(reader, nested=nested)
        self.has_error = False
        self.commands: list[Simple] = []

    def expect(self, symbol: str) -> bool:
        self.has_error |= not (found := self.take(symbol))
        return found

    def block(self, closer: str = "") -> Node:
        steps = []
        while self.skip_lines() not in _CLOSERS and self.symbol != closer:
            step = self.chain()
            steps.append(syntax.Subshell(step, background=True) if self.symbol == "&" else step)
            self.has_error |= not self.take(";", "&", "\n") and self.symbol not in _CLOSERS
        if closer:
            self.expect(closer)
        return steps[0] if len(steps) == 1 else Block(steps)

    def chain(self) -> Node:
        links = [("&&", self.pipeline())]
        while (operator := self.symbol) in ("&&", "||"):
            self.advance()
            links.append((operator, self.pipeline()))
        return links[0][1] if len(links) == 1 else syntax.Chain(links)

    def pipeline(self) -> Node:
        stages = [self.command()]
        while self.take("|"):
            stages.append(self.command())
        return stages[0] if len(stages) == 1 else syntax.Pipeline(stages)

    def command(self) -> Node:
        if not (compound := _COMPOUNDS.get(self.skip_lines())):
            return self.simple()
        self.reader.descend()
        node = compound(self)
        self.reader.depth -= 1
        if isinstance(self.token, Redirect):
            return syntax.Redirected(node, self.gather(Redirect).redirects)
        return node

    def gather(self, *kinds: type[Word | Redirect], most: int = -1) -> Simple:
        tokens: list[Word | Redirect] = []
        location = self.reader.location(self.start)
        while isinstance(self.token, kinds) and len(tokens) != most:
            tokens.append(self.token)
            self.advance()
        self.commands.append(command := Simple(tokens, location))
        return command

    def operand(self) -> Word:
        words = self.gather(Word, most=1).words
        self.has_error |= not words
        return words[0] if words else Word("")

    def simple(self) -> Node:
        command = Simple(()) if self.symbol in _CLOSERS else self.gather(Word, Redirect)
        defines = self.take("()")
        if defines and len(command.words) == 1 and not command.redirects:
            return self.definition(command.text)
        self.has_error |= defines or not command.text
        return command

    def definition(self, name: str) -> Node:
        if self.skip_lines() in _COMPOUNDS:
            return syntax.Function(name, self.command())
        self.has_error = True
        return Block(())

    def function(self) -> Node:
        self.advance()
        name = self.operand().text
        self.take("()")
        return self.definition(name)

    def group(self) -> Node:
        self.advance()
        return Block([self.block("}")])

    def parentheses(self) -> Node:
        self.reader.position = self.start
        if arithmetic := self.reader.arithmetic():
            return self.read_ahead([_plain("let"), Word(arithmetic.text, (arithmetic,))])
        self.reader.position += 1
        self.advance()
        return syntax.Subshell(self.block(")"))

    def test(self) -> Node:
        """Inside `[[ ]]`, operators are words."""
        reader, words = self.reader, [Word("[[", ("[[",))]
        while words[-1].text not in ("]]", ""):
            reader.match(BLANK_LINES)
            symbol = reader.match(_IN_TEST)[0]
            words.append(_plain(symbol) if symbol else reader.word())
        reader.unterminated |= not words[-1].text
        return self.read_ahead([word for word in words if word.text])

    def read_ahead(self, words: list[Word]) -> Node:
        """Make a command of words that were read directly and not as tokens."""
        self.commands.append(command := Simple(words))
        self.advance()
        return command

    def prefixed(self) -> Node:
        """`!`, `coproc` and `time`. With options other than `-p`, `time` is a program."""
        if (symbol := self.symbol) != "!":
            self.reader.match(_TIME_OPTIONS if symbol == "time" else _COPROCESS_NAME)
        if symbol == "time" and self.reader.source.startswith(" -", self.reader.position):
            return self.simple()
        self.advance()
        body = Block(()) if self.symbol in (";", "\n", END) else self.command()
        return syntax.Not(body) if symbol == "!" else body

    def branches(self) -> Node:
        branches: list[tuple[Node | None, Node]] = []
        while self.take("elif" if branches else "if"):
            branches.append((self.block("then"), self.block()))
        if self.take("else"):
            branches.append((None, self.block()))
        self.expect("fi")
        return syntax.If(branches)

    def while_loop(self) -> Node:
        until = self.symbol == "until"
        self.advance()
        condition = self.block()
        return syntax.While(syntax.Not(condition) if until else condition, self.loop_body())

    def for_loop(self) -> Node:
        is_foreach = self.symbol == "foreach"
        self.reader.match(BLANK)
        arithmetic = self.reader.arithmetic()
        self.advance()
        if arithmetic:
            self.take(";")
            return syntax.Count(arithmetic.inner, self.loop_body())
        name = self.operand().text
        self.skip_lines()
        words = None
        if self.take("in"):
            words = self.gather(Word).words
        elif self.take("("):  # zsh's `for name (words) command`.
            words = self.gather(Word).words
            self.expect(")")
        self.take(";")
        if is_foreach:
            return syntax.For(name, words, self.block("end"))
        is_short = words and self.skip_lines() not in ("do", "{", END)
        return syntax.For(name, words, self.chain() if is_short else self.loop_body())

    def loop_body(self) -> Node:
        if self.skip_lines() == "{":
            return self.group()
        return Block([self.block("done")] if self.expect("do") else [])

    def case(self) -> Node:
        self.advance()
        subject, arms = self.operand(), []
        self.skip_lines()
        more = self.expect("in")
        while more and self.skip_lines() != "esac":
            self.take("(")
            patterns = [self.operand()]
            while self.take("|"):
                patterns.append(self.operand())
            self.expect(")")
            arms.append((patterns, self.block(), self.symbol == ";&"))
            more = self.take(";;", ";&")
        self.expect("esac")
        return syntax.Case(subject, arms)


def _plain(text: str) -> Word:
    return Word(text, (text,), plain=True)


_COMPOUNDS: dict[str, Callable[[_Parser], Node]] = {
    "{": _Parser.group,
    "(": _Parser.parentheses,
    "[[": _Parser.test,
    "if": _Parser.branches,
    "case": _Parser.case,
    "function": _Parser.function,
    **dict.fromkeys(("while", "until"), _Parser.while_loop),
    **dict.fromkeys(("for", "foreach", "select"), _Parser.for_loop),
    **dict.fromkeys(("!", "coproc", "time"), _Parser.prefixed),
}
