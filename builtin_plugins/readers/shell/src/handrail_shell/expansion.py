"""Expands words as bash does: braces, tilde, variables, substitutions, splitting and globs."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from handrail import Unknown, lazy_pattern
from handrail_kit.observing import forbid_reuse
from handrail_kit.paths import is_absolute
from handrail_shell.braces import expand_braces
from handrail_shell.drafts import AnyRun
from handrail_shell.limits import LONGEST_VALUE, MATCHES, WORD, TooMany
from handrail_shell.parameters import expand_parameter, lookup
from handrail_shell.patterns import MAGIC
from handrail_shell.qualifiers import select, split_qualifiers
from handrail_shell.recorder import Recorder
from handrail_shell.state import Io, State, UncertainCwd, Value
from handrail_shell.syntax import Parameter, Part, Quoted, Substitution, Word
from handrail_shell.values import (
    Chosen,
    Unresolved,
    concatenate,
    derived,
    join,
    prefix_of,
    unresolved,
)

if TYPE_CHECKING:
    from handrail_shell.interpreter import Shell

_TILDE = lazy_pattern(r"((?:[A-Za-z_]\w*=)?)~([\w.+-]*)(?=/|\Z)")
_TILDES = {"": "HOME", "+": "PWD", "-": "OLDPWD"}
V = TypeVar("V", bound=Value | None)
Field = list[tuple[str, bool]]
"""The pieces of one argument, each with whether it was quoted."""


class Expander(Recorder):
    def __init__(self, shell: Shell, state: State, io: Io) -> None:
        super().__init__(shell, state)
        self.io = io
        self.last_substitution: Sequence[AnyRun] = ()
        """The runs that have succeeded if the latest `$(...)` succeeds."""

    def charged(self, value: V) -> V:
        """Charge a value's size to the budget, and return the value."""
        if isinstance(value, tuple):
            self.budget.spend_on(value)
        elif isinstance(value, str):
            self.budget.spend(len(value))
        return value

    def arguments(self, words: Iterable[Word]) -> list[str]:
        values: list[str] = []
        for word in words:
            values += (word.text,) if word.plain else self.charged(self._expanded(word))
        self.budget.spend_on(values)
        return values

    def _expanded(self, word: Word) -> tuple[str, ...]:
        try:
            fields = (field for parts in expand_braces(word.parts) for field in self._fields(parts))
            return tuple(value for field in fields for value in self._globbed(field))
        except TooMany:
            self.budget.spend(MATCHES * WORD)
            text = self.text(word)
            return (unresolved(text, re.split(r"[{*?[$`]", text)[0], bulk=True),)

    def text(self, word: Word) -> str:
        """Expand a word without splitting or globbing it, as for an assignment or a heredoc."""
        self.budget.spend(len(word.text) + WORD)
        if word.plain:
            return word.text
        values = map(self._value, self._tilde(word.parts))
        pieces = [join(v, " ") if isinstance(v, tuple) else _plain(v) for v in values]
        return unresolved(word.text) if sum(map(len, pieces)) > LONGEST_VALUE else join(pieces)

    def _tilde(self, parts: Sequence[Part]) -> Sequence[Part]:
        first = parts[0] if parts else None
        if type(first) is not str or not (found := _TILDE.match(first)) or self.state.remote:
            return parts
        rest, user = first[found.end() :], found[2]
        if not rest and len(parts) > 1:
            return parts
        if user in _TILDES or user == lookup(self, "USER"):
            return [found[1], Parameter(_TILDES.get(user, "HOME"), quoted=True), rest, *parts[1:]]
        home = self.shell.context.observe(os.path.expanduser, f"~{user}")
        return [found[1], Quoted(home), rest, *parts[1:]]

    def _value(self, part: Part) -> Value:
        if isinstance(part, str):
            return part
        self.budget.spend(WORD)
        if isinstance(part, Parameter):
            return expand_parameter(self, part)
        if isinstance(part, Substitution):
            return self.charged(self._substituted(part))
        self.text(part.inner)
        return unresolved(part.text)

    def _substituted(self, part: Substitution) -> Value:
        io = Io([], self.io.stdin, self.io.wrappers, self.io.calls)
        ok = self.shell.in_subshell(self.state, lambda: self.shell.run(part.body, self.state, io))
        if part.kind == "$":
            self.last_substitution = ok.history.succeeded if ok else ()
        output = concatenate(io.out)
        if part.kind != "$":
            name = f"/dev/fd/{63 + len(self.disk.files)}"
            self.disk.files[name] = output
            return unresolved(name, streams=[output])
        text = output.text
        if output.names:
            names = output.names()
            return join(names, "\n") if part.quoted else tuple(names)
        if text is None:
            return output.as_unknown(part.text)
        if isinstance(text, Unresolved):
            value = unresolved(text.rstrip("\n"), text.prefix, [output], bulk=text.bulk)
            value.whole = text.whole
            return value
        return derived(text, text.rstrip("\n").replace("\0", ""))

    def _fields(self, parts: Sequence[Part]) -> list[Field]:
        fields: list[Field] = [[]]
        for part in self._tilde(parts):
            if isinstance(part, str):
                if part or type(part) is Quoted:
                    fields[-1].append((_plain(part), type(part) is Quoted))
                continue
            value = self._value(part)
            items = list(value) if isinstance(value, tuple) else [value]
            if not part.quoted:
                items = [piece for item in items for piece in self._split(item)]
            if len(fields) + len(items) > 8 * MATCHES:
                raise TooMany
            for number, item in enumerate(items):
                if number:
                    fields.append([])
                if item or part.quoted:
                    fields[-1].append((item, part.quoted))
        return [field for field in fields if field]

    def _split(self, value: str) -> list[str]:
        if isinstance(value, Unknown):
            return _split_known_start(value)
        separators = self.charged(lookup(self, "IFS"))
        if not isinstance(separators, str) or isinstance(separators, Unknown):
            separators = " \t\n"
        pieces = re.split(f"[{re.escape(separators)}]+", value) if separators else [value]
        return [value] if len(pieces) == 1 else [derived(value, piece) for piece in pieces]

    def _globbed(self, field: Field) -> list[str]:
        value = join([text for text, _ in field])
        bare = "".join("_" if quoted or isinstance(t, Unknown) else t for t, quoted in field)
        negates = "extendedglob" in self.state.options and bool(re.search(r"(^|/)\^", bare))
        has_qualifiers = bare.endswith(")") and bool(split_qualifiers(bare)[1])
        if not (MAGIC.search(bare) or negates or has_qualifiers) or "noglob" in self.state.options:
            return [value]
        start = re.split(r"[*?[]|[+@!]\(", value.prefix if type(value) is Unresolved else value)[0]
        if isinstance(value, Unresolved):
            return [unresolved(value, start, value.streams, bulk=True)]
        pattern = "".join(glob.escape(text) if quoted else text for text, quoted in field)
        if negates:  # zsh's `^pattern` is bash's `!(pattern)`.
            pattern = re.sub(r"(^|/)\^([^/(]+)", r"\1!(\2)", pattern)
        return self._glob(value, pattern, start, has_qualifiers=has_qualifiers)

    def _glob(self, value: str, pattern: str, start: str, *, has_qualifiers: bool) -> list[str]:
        """The words that a glob expands to. `start` is its text before the first wildcard."""
        try:
            names = self._qualified(pattern) if has_qualifiers else self._matches(pattern)
        except TooMany:
            return [unresolved(value, start, bulk=True)]
        if has_qualifiers and not names and self.cwd and not self.state.remote:
            return []
        chosen = [Chosen(name) for name in names or [value]]
        for name in chosen:
            name.pattern = str(value)
        return [*chosen] if names or "nullglob" not in self.state.options else []

    def _qualified(self, pattern: str) -> list[str]:
        """The matches of a pattern that ends in zsh's glob qualifiers."""
        forbid_reuse(self.shell.context)
        pattern, qualifiers = split_qualifiers(pattern)
        names = self._matches(pattern, dotglob="D" in qualifiers)
        paths = {name: self.locate(name, follow=False) or name for name in names}
        return select(paths, qualifiers, self.disk.kind)

    def _matches(self, pattern: str, *, dotglob: bool = False) -> list[str]:
        disk, absolute = self.disk, is_absolute(pattern)
        options = self.state.options | {"dotglob"} if dotglob else self.state.options
        if self.state.remote or not (absolute or self.cwd):
            return []
        names = disk.glob(self.cwd or "/", pattern, options)
        if isinstance(self.cwd, UncertainCwd) and not absolute:
            others = (folder for folder in disk.candidate_folders if folder != self.cwd)
            names += [f"{f}/{name}" for f in others for name in disk.glob(f, pattern, options)]
        if len(names) > MATCHES:
            raise TooMany
        return names


def _plain(value: str) -> str:
    return str(value) if type(value) is Quoted else value


def _split_known_start(value: str) -> list[str]:
    """Split the known start of an unknown value, so that `C="rm -rf $X"; $C` runs `rm -rf`."""
    *known, last = re.split(r"[ \t\n]+", prefix := prefix_of(value))
    if not known or not value.startswith(prefix):
        return [value]
    return [*known, derived(value, value[len(prefix) - len(last) :])]
