"""Collects what a piece of code does, and turns that into effects.

Most calls become the shell command that does the same. Globs, links, working directories and
remote machines are then resolved in one place, the shell plugin.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from handrail import (
    Context,
    Effect,
    Opaque,
    Read,
    Run,
    Script,
    Send,
    Unknown,
    Write,
)
from handrail.limits import PATH_LENGTH
from handrail_code.limits import PARSING, Budget
from handrail_code.values import Data, Handle, Source, concatenate, sources_in, texts_in, word
from handrail_kit.observing import resolved
from handrail_kit.paths import IS_WINDOWS, is_absolute, portable
from handrail_kit.pending_files import PendingFiles

_MOST_GROWTH = 1 << 24
_MOST_DATABASES = 16
_SQL_FILE = "file of SQL"
_SQL_FILE_BYTES = 512 << 10


class Code(NamedTuple):
    """A shell command or SQL that the code runs."""

    language: str
    source: str
    databases: tuple[str, ...] = ()
    line_locations: tuple[str, ...] = ()
    output: Source | None = None
    """If the code captures the command's output, this tells whether it then prints the output."""


class Step(NamedTuple):
    """One thing that the code does. Steps are cached, so they do not refer to a request."""

    what: Code | Source | Handle | Send | Opaque
    cwd: Path | None
    location: str


def _seen_steps(_: Context) -> set[object]:
    return set()


class Output:
    def __init__(self, script: Script, context: Context) -> None:
        self.script, self.context, self.cwd = script, context, script.cwd
        self.budget = Budget(context) if script.file else context.once(Budget)
        self.budget.spend(PARSING * len(script.source))
        self.home = script.origin.env.get("HOME") if script.origin else None
        """The value of HOME, if the command or the code sets it."""
        self.steps: list[Step] = []
        self.locate: Callable[[], str] = lambda: script.location
        """Returns the file and line that are being read."""
        self.runs_tests = bool(script.origin and "test_files" in script.origin.facts)
        self.skips_sql = False
        """True under a condition of an imported module that could not be decided.

        SQL there is mostly a migration that runs only against a new or an old database.
        """
        self._words: set[str] = set()
        self._unsplit = [script.source]
        self._databases: tuple[str, ...] = ()

    @property
    def words(self) -> set[str]:
        """The words in the code and in the modules that it has imported."""
        while self._unsplit:
            self._words.update(re.findall(r"\w+", self._unsplit.pop()))
        return self._words

    def add_source(self, source: str) -> None:
        self._unsplit.append(source)

    def add_database(self, name: str) -> None:
        if name not in self._databases and len(self._databases) <= _MOST_DATABASES:
            self._databases += (name if len(self._databases) < _MOST_DATABASES else Unknown("?"),)

    def add(self, what: Code | Source | Handle | Send | Opaque) -> None:
        if not self.runs_tests or self._is_real_in_a_test(what):
            self.steps.append(Step(what, self.cwd, self.locate()))

    def _is_real_in_a_test(self, what: object) -> bool:
        """Tests run on fixtures that cannot be seen from here, so only plain deletes are judged."""
        if not isinstance(what, Code) or not what.source.startswith("rm "):
            return False
        return bool(re.search(" '?/", what.source)) or "chdir" not in self.words

    def code(self, language: str, source: str, output: Source | None = None) -> None:
        if language == "sql" and self.skips_sql:
            return
        self.budget.spend(PARSING * len(source))
        self.add(Code(language, source, self._databases if language == "sql" else (), (), output))

    def translated(self, lines: Sequence[tuple[int, str]]) -> None:
        """Record bash that was translated line by line. Each part has its line's number."""
        source = "\n".join(text for _, text in lines)
        self.budget.spend(PARSING * len(source))
        locations: list[str] = []
        if self.script.file and self.script.location:
            name = self.context.name(self.script.file)
            for number, text in lines:
                locations += [f"{name}:{number}"] * (text.count("\n") + 1)
        self.add(Code("bash", source, line_locations=tuple(locations)))

    def run_sql_file(self, name: str | None) -> None:
        """Record that the code runs the SQL in a file. The file is read when effects are built."""
        if path := self._located(name, self.cwd):
            self.add(Code(_SQL_FILE, str(path), self._databases))

    def opaque(self, reason: str) -> None:
        # An existing file is a program like any other, and is never assumed to be fully known.
        if not (self.script.file and self.script.location):
            self.add(Opaque(reason=reason, text=self.script.source))

    def send(self, url: str, method: str, body: Sequence[object]) -> None:
        paths = (self._located(source.path, self.cwd) for source in sources_in(body))
        files = tuple(filter(None, paths))
        # Without the names of their fields, variables would look like secrets that are sent astray.
        data = tuple(re.sub(r"\$\{?\w+\}?", "unknown", text) for text in texts_in(body))
        self.add(Send(destination=url, method=method, files=files, data=data))

    def move_to(self, folder: str) -> None:
        self.budget.spend(PARSING * len(str(self.cwd)))
        self.cwd = self._located(folder, self.cwd)

    def _located(self, name: str | None, cwd: Path | None) -> Path | None:
        """The path of a plain local name. For any other it is None, and the shell resolves it."""
        if not name or isinstance(name, Unknown) or self.script.remote or "\0" in name:
            return None
        name = portable(name, self.context.env)
        is_foreign = name[1:2] == ":" and not IS_WINDOWS
        if name.startswith("/dev/") or is_foreign or not (cwd or is_absolute(name)):
            return None
        joined = os.path.join(cwd or "", name)
        is_certain = self.script.cwd_known or is_absolute(name)
        if len(joined) > PATH_LENGTH:
            return None
        if is_certain or self.context.observe(os.path.exists, joined):
            return resolved(self.context, joined)
        return None

    def effects(self) -> Iterator[Effect]:
        """The effects. Call it last, when it is known what was printed and what was written."""
        read: set[str | None] = set()
        own: set[str | None] = set()
        for step in self.steps:
            what = step.what
            if isinstance(what, Source):
                read.add(what.path)
                is_quiet = what.path is not None and not what.shown
                if what.path not in own and not (is_quiet and self._is_repeat(what.path, step)):
                    yield from self._read(what, step)
            elif isinstance(what, Handle):
                if not (what.appends or what.path in read):
                    own.add(what.path)
                if not (word(what.path) == Data.word and self._is_repeat(None, step)):
                    yield self._written(what, step, edits=what.path in read)
            elif isinstance(what, Code):
                yield self._script(what, step)
            else:
                yield replace(what, **self._place(step))

    def _is_repeat(self, path: str | None, step: Step) -> bool:
        """Whether this line of a file has already read this path, or written an unknown one.

        A task may run one file many times, and every gate would judge each of these effects anew.
        """
        if not self.script.file:
            return False
        seen, key = self.context.once(_seen_steps), (path, step.cwd, step.location)
        is_repeat = key in seen
        seen.add(key)
        return is_repeat

    def _place(self, step: Step) -> dict[str, Any]:
        script = self.script
        return {"origin": script.origin, "remote": script.remote, "location": step.location}

    def _script(self, code: Code, step: Step) -> Script:
        if code.language == _SQL_FILE:
            text = self.context.once(PendingFiles).text(Path(code.source), _SQL_FILE_BYTES)
            code = Code("sql", text or "", code.databases)
        is_hidden = code.output and not code.output.shown
        return Script(
            language=code.language,
            source=f"{{ {code.source}\n}} >/dev/null" if is_hidden else code.source,
            databases=code.databases,
            line_locations=code.line_locations,
            cwd=step.cwd,
            cwd_known=self.script.cwd_known,
            env=self.script.env,
            **self._place(step),
        )

    def _read(self, source: Source, step: Step) -> Iterator[Effect]:
        origin, place = self.script.origin, self._place(step)
        shown = source.shown and (origin is None or origin.shown)
        if source.path is None:
            names = (source.variable,) if source.variable else source.only
            if shown:
                run = Run(**place, program="printenv", args=names, operands=names)
                yield replace(run, described=True, text=origin.text if origin else "")
        elif path := self._located(source.path, step.cwd):
            yield Read(**place, path=path, spelled=source.path, shown=shown)
        elif word(source.path) != Data.word:
            command = f"cat -- {word(source.path)}{'' if shown else ' >/dev/null'}"
            yield self._script(Code("bash", command), step)

    def _written(self, handle: Handle, step: Step, *, edits: bool) -> Effect:
        content = concatenate(handle.written)
        if not (path := self._located(handle.path, step.cwd)):
            command = "tee -a" if handle.appends else "tee"
            if edits:
                command = "sed -i -f -"
            return self._script(Code("bash", f"{command} -- {word(handle.path)}"), step)
        write = partial(Write, **self._place(step), path=path, spelled=handle.path)
        known = None if content == "${unknown}" else content
        if handle.appends or not edits:
            return write(mode="append" if handle.appends else "replace", text=known)
        from_itself = [source.path for source in sources_in([content])] == [handle.path]
        if from_itself and (replacements := getattr(content, "replacements", None)):
            added = "\n".join(new for _, new, _ in replacements)
            return write(mode="edit", text=added, edit=partial(apply_replacements, replacements))
        return write(mode="edit", text=known)


def apply_replacements(replacements: Sequence[tuple[str, str, bool]], text: str) -> str | None:
    """The text after the replacements, or None if it would grow too large."""
    most = len(text) + _MOST_GROWTH
    for old, new, everywhere in replacements:
        if len(text) + (text.count(old) if everywhere else 1) * len(new) > most:
            return None
        text = text.replace(old, new, -1 if everywhere else 1)
    return text
