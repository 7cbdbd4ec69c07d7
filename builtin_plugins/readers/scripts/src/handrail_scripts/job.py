"""What all readers share: finding files, the limits, and collecting the commands that would run."""

from __future__ import annotations

import glob
import re
import shlex
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

from handrail import Context, Run, Script, Unknown, Write
from handrail_kit.observing import forbid_reuse
from handrail_kit.pending_files import PendingFiles
from handrail_kit.variable_names import may_be_secret

UNKNOWN = "${unknown:?}"
"""Stands in a command for text that only running it would tell. It is never taken to be empty."""
FILE_BYTES = 512 << 10
_MOST_COMMANDS = 500
_MOST_CHARACTERS = 256 << 10
_MOST_JOBS = 200
_DEEPEST = 12
_CPU_SECONDS = 1


class TooLarge(Exception):
    """A limit was reached. What has been read so far is still judged."""


class Reading:
    """The limits for one tool call."""

    def __init__(self, context: Context) -> None:
        self._deadline = time.thread_time() + _CPU_SECONDS
        self._context = context
        self._jobs = self._commands = self._characters = 0
        self.name = cache(context.name)
        """A file's name as messages show it."""

    def begin(self, run: Run) -> bool:
        """Whether to read the scripts of a run. One that calls itself is read only once."""
        causes: list[Run] = []
        while cause := (causes[-1] if causes else run).origin:
            causes.append(cause)
        if any(_identity(cause) == _identity(run) for cause in causes):
            return False
        self._jobs += 1
        if len(causes) > _DEEPEST or self._jobs > _MOST_JOBS:
            raise TooLarge
        self.check_time()
        return True

    def count_command(self, text: str) -> None:
        self._commands += 1
        self._characters += len(text)
        if self._commands > _MOST_COMMANDS or self._characters > _MOST_CHARACTERS:
            raise TooLarge

    def check_time(self) -> None:
        if time.thread_time() > self._deadline:
            forbid_reuse(self._context)  # With warm caches, the next request may get further.
            raise TooLarge


def _identity(run: Run) -> object:
    return run.program, run.args, run.cwd, run.env


class Place(NamedTuple):
    """Where and how a command runs."""

    cwd: Path | None
    env: Mapping[str, str] = {}
    args: tuple[str, ...] | None = None
    """The values of `$1`, `$2` and so on."""


class _Command(NamedTuple):
    language: str
    text: str
    locations: list[str]
    place: Place
    may_fail: bool


class Job:
    """Collects what one `Run` would run."""

    def __init__(self, run: Run, context: Context) -> None:
        self.run, self.context = run, context
        self.cwd = run.cwd or context.cwd
        self._found: list[_Command | Script | Write] = []

    def text(self, path: Path) -> str | None:
        """A file's content, as this run will find it."""
        return self.context.once(PendingFiles).text(path, FILE_BYTES)

    def find(self, names: Sequence[str], start: Path | None = None) -> tuple[Path, str] | None:
        """The nearest file with one of these names, in a folder or above it, and its content."""
        start = start or self.cwd
        for folder in chain([start], start.parents):
            for name in names:
                if (text := self.text(folder / name)) is not None:
                    return folder / name, text
        return None

    def glob(self, pattern: str, root: Path, most: int | None = None) -> list[str]:
        """The names below `root` that match a pattern."""
        return self.context.observe(_matching, pattern, root, most)

    def variable(self, name: str) -> str | None:
        """The value of an environment variable, or None if it is not set.

        Of the hook's own environment, only absolute paths are taken as they are. For any other
        value the result is a reference to the variable, so that no secret ends up in a command.
        """
        value = self.run.env.get(name, self.context.env.get(name))
        if value is None:
            return None
        is_plain = not isinstance(value, Unknown) and (name in self.run.env or value[:1] in "/")
        return value if is_plain and not may_be_secret(name, value) else Unknown(f"${{{name}:?}}")

    def add(
        self,
        text: str,
        file: Path,
        lines: int | Iterable[int],
        place: Place,
        *,
        language: str = "bash",
        may_fail: bool = False,
    ) -> None:
        """Add a command of a task. `lines` is its line in `file`, or a line for each of its own.

        Unless `may_fail` is set, the later commands run only if this one succeeds.
        """
        reading = self.context.once(Reading)
        reading.count_command(text)
        name, count = reading.name(file), text.count("\n") + 1
        numbers = [lines] if isinstance(lines, int) else list(lines)
        locations = [f"{name}:{numbers[min(n, len(numbers) - 1)]}" for n in range(count)]
        self._found.append(_Command(language, text, locations, place, may_fail))

    def add_file(self, language: str, file: Path, text: str, args: Sequence[str]) -> None:
        """Add a script file that is run as a whole."""
        script = Script(
            origin=self.run,
            location=f"{self.context.name(file)}:1",
            language=language,
            source=text,
            file=file,
            args=tuple(args),
            env=self.run.env,
            cwd=self.cwd,
            cwd_known=self.run.cwd_known,
        )
        self._found.append(script)

    def add_write(self, write: Write) -> None:
        """Add a change that the program itself makes to a file."""
        self._found.append(write)

    def scripts(self) -> Iterator[Script | Write]:
        """Shell commands that follow each other in one place become one script.

        A later command then sees the files that an earlier one made, and depends on its success.
        """
        for _, group in groupby(self._found, _group_key):
            first, *rest = group
            if not isinstance(first, _Command):
                yield first
            else:
                yield self._joined([first, *(each for each in rest if isinstance(each, _Command))])

    def _joined(self, commands: list[_Command]) -> Script:
        first = commands[0]
        source, locations = first.text, first.locations
        if len(commands) > 1:
            source = " &&\n".join(map(_in_own_shell, commands))
            locations = [
                line for each in commands for line in (*each.locations, each.locations[-1])
            ]
        return Script(
            origin=self.run,
            location=locations[0],
            line_locations=tuple(locations),
            language=first.language,
            source=source,
            cwd=first.place.cwd,
            env={**self.run.env, **first.place.env},
            args=first.place.args,
        )


def _matching(pattern: str, root: Path, most: int | None) -> list[str]:
    return sorted(islice(glob.iglob(pattern, root_dir=root), most))


def _group_key(item: _Command | Script | Write) -> object:
    return item.place if isinstance(item, _Command) and item.language == "bash" else id(item)


def _in_own_shell(command: _Command) -> str:
    return f"{{ ( {command.text}\n) || true; }}" if command.may_fail else f"( {command.text}\n)"


def quoted(args: Iterable[str]) -> str:
    """Arguments as shell words, each after a space."""
    return "".join(
        f' "{UNKNOWN}"' if isinstance(a, Unknown) else f" {shlex.quote(a)}" for a in args
    )


def as_variables(values: object) -> dict[str, str]:
    """The `env` table of a task. A value that is computed or may be a secret is left unknown."""
    if not isinstance(values, dict):
        return {}
    return {
        str(name): Unknown(f"${name}")
        if not isinstance(value, str | int)
        or "$" in str(value)
        or may_be_secret(str(name), str(value))
        else str(value)
        for name, value in values.items()
    }


def line_of(text: str, *patterns: str) -> int:
    """The line that the last pattern matches. Each pattern is searched after the one before."""
    position = 0
    for pattern in patterns:
        if found := re.compile(pattern, re.MULTILINE).search(text, position):
            position = found.end() - 1
    return text.count("\n", 0, position) + 1
