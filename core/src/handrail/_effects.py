"""What a tool call would do. Gates judge these, not strings or tool names."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


class Unknown(str):
    """A word whose value is not known before the call runs. Its text is its spelling."""

    __slots__ = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Effect:
    """One thing that a call would do. A call's effects come in the order of execution."""

    origin: Run | None = field(default=None, repr=False)
    """The program that causes it, if any."""
    remote: str | None = None
    """The machine or container where it happens. Its paths are then not this machine's."""
    location: str = ""
    """The file and line that it comes from, such as `Makefile:12`. Empty if it was typed."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Script(Effect):
    """Code to be run. An effects plugin that knows the language expands it."""

    language: str
    """bash, python, javascript, ruby, perl, php, awk, applescript, powershell, cmd or sql."""
    source: str
    cwd: Path | None
    """None if it could be anywhere."""
    cwd_known: bool = True
    """False if the host may run it in another folder of `cwd`'s repository."""
    file: Path | None = None
    """The file that holds exactly this source, if there is one."""
    args: tuple[str, ...] | None = field(default=None, repr=False)
    """The arguments that it is run with. None leaves it to the reader to find them in `origin`."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables that are set for it."""
    databases: tuple[str, ...] = field(default=(), repr=False)
    """For SQL that code runs, the files, URLs or names of the databases that it has opened."""
    line_locations: tuple[str, ...] = field(default=(), repr=False)
    """For a bash source that was put together from other files, the `location` of each line."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Run(Effect):
    """One program, after wrappers such as `sudo` and `uv run` have been looked through."""

    program: str
    """Its name without folder or `.exe`; an `Unknown` if computed."""
    family: str = ""
    """The program that it is a variant of, such as `docker` for `podman`. By default, `program`."""
    args: tuple[str, ...] = ()
    """The words after the program, expanded. Any may be an `Unknown`."""
    flags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each option, unbundled (`-rf` gives `-r` and `-f`), with the values that it was given."""
    operands: tuple[str, ...] = ()
    """The words that are neither options nor their values; subcommands come first."""
    cwd: Path | None = None
    cwd_known: bool = True
    """False if it may run in another folder of `cwd`'s repository."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables that the command line sets for it."""
    wrappers: tuple[str, ...] = ()
    """The programs that it is run through, outermost first."""
    stdin: str | None = None
    """The text fed to it, if known."""
    piped_from: tuple[Run, ...] = field(default=(), repr=False)
    """Programs whose output it receives, through a pipe or a substitution."""
    shown: bool = True
    """Whether its output can reach the agent."""
    described: bool = False
    """Whether the effects that follow it are all that it does to files."""
    text: str = ""
    """The command as it was written."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """What the table of programs and the readers know about it, such as its `sql_dialect`."""
    after_success_of: tuple[Run, ...] = field(default=(), repr=False)
    """The earlier programs that must have succeeded for it to start, up to the nearest 128.

    In `a && b`, `if a; then b; fi` and `a || exit; b`, `b` has `a` here. `set -e` does not count,
    because some hosts run commands in a way that turns it off.
    """
    after_errexit_of: tuple[Run, ...] = field(default=(), repr=False)
    """The earlier programs that certainly ran, as statements of their own, under `set -e`."""

    def __post_init__(self) -> None:
        if not self.family:
            object.__setattr__(self, "family", self.program)

    def has(self, *options: str) -> bool:
        """Whether any of these options was given."""
        return not self.flags.keys().isdisjoint(options)

    def values(self, *options: str) -> tuple[str, ...]:
        """The values that were given to these options."""
        return tuple(value for option in options for value in self.flags.get(option, ()))

    def value(self, *options: str) -> str | None:
        """The last of `values`, or None if there is none."""
        return next(reversed(self.values(*options)), None)


@dataclass(frozen=True, kw_only=True, eq=False)
class FileEffect(Effect):
    """Something done to one path."""

    path: Path | None
    """Absolute, with symlinks resolved as the operation would; None if it cannot be known."""
    spelled: str = ""
    """The path as it was written."""
    within: Path | None = None
    """A folder known to hold the path, when the path itself is not known."""
    recursive: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Read(FileEffect):
    """A file's content is read. Testing for it or listing it is no read."""

    shown: bool = True
    """Whether the content can reach the agent."""
    pattern: str | None = None
    """What is searched for, if only matching lines are shown."""
    include: tuple[str, ...] = ()
    """Name globs that narrow a recursive read."""
    exclude: tuple[str, ...] = ()
    """Globs for the names of files and folders that a recursive read leaves out."""
    skips_ignored: bool = False
    """Whether a recursive read leaves out what git ignores."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Write(FileEffect):
    """A file is created or changed. `Context.changes` gives the content that results."""

    mode: Literal["replace", "append", "edit", "metadata"] = "replace"
    """`metadata` leaves content alone: `touch`, `chmod`, `mkdir`."""
    text: str | None = None
    """The new text, if known: the whole file, what is appended, or what an edit puts in."""
    edit: Callable[[str], str | None] | None = field(default=None, repr=False)
    """For an edit: old content to new, or to None if the edit does not apply."""
    source: Path | None = None
    """The file that is copied or moved here."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Delete(FileEffect):
    """A path is removed."""

    bulk: bool = False
    """Whether a glob, a search or a loop chose it, rather than its name."""
    moved_to: Path | None = None
    """Where its content lives on, for a move."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Send(Effect):
    """Something goes to the network."""

    destination: str
    """A URL or a host."""
    method: str = "GET"
    files: tuple[Path, ...] = ()
    data: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Opaque(Effect):
    """A part of the call that could not be parsed or resolved. It is never assumed harmless."""

    reason: str
    text: str = ""
