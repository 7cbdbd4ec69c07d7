"""The objects that plugins register through hooks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from handrail._context import Context
from handrail._decisions import Decision, Finding, Verdict
from handrail._events import EventKind
from handrail._files import SourceFile
from handrail._reports import Report

T = TypeVar("T")
_resolve = cache(resolve_name)


def lazy(target: str) -> Callable[..., Any]:
    """Return a stand-in for the function `module:name`, which imports it at the first call.

    Use it in a plugin's entry module, so that commands which do not need the function start fast.
    """
    return lambda *args: _resolve(target)(*args)


class RuleInfo(NamedTuple):
    """Describes one rule id that a gate's findings can carry."""

    id: str
    """The id, such as `git.discard`."""
    verdict: Verdict
    """The strictest verdict that the rule gives."""
    summary: str
    """What the rule is about, in one sentence."""
    final: bool = False
    """Whether no approval, override or trial mode can soften the rule."""


@dataclass(frozen=True)
class Gate:
    """A check of an event, such as a tool call that is about to run."""

    name: str
    """The name that `handrail capabilities` lists."""
    check: Callable[[Context], Iterable[Finding] | None]
    """Returns the findings. It must store nothing when `context.dry_run` is set."""
    events: Collection[EventKind] = (EventKind.BEFORE_TOOL,)
    """The events to check. The installer registers a host's hook only if a gate needs it."""
    enrolled_only: bool = False
    """Whether the gate runs only in projects that were enrolled with `handrail init`."""
    timeout: float = 5
    """The seconds after which the gate counts as hung."""
    rules: Callable[[Context], Iterable[RuleInfo]] | None = None
    """Lists the gate's rules, so that overrides can be checked and people can look rules up."""


@dataclass(frozen=True)
class FileGate:
    """A check of the files in a scan."""

    name: str
    """The name that `handrail capabilities` lists."""
    check_files: Callable[[Iterable[SourceFile], Context], Iterable[Finding]]
    """Returns the findings. It may be called with batches of files, and in any process."""
    enrolled_only: bool = False
    """Whether the gate runs only in projects that were enrolled with `handrail init`."""


@dataclass(frozen=True)
class Recorder:
    """Receives every decision that is not a dry run, just before the host gets the reply."""

    name: str
    """The recorder's name."""
    record: Callable[[Context, Decision], None]
    """Stores or forwards the decision. It has two seconds."""
    failure_warning: str = ""
    """What the user is told whenever `record` fails or is late. Without it, a failure is silent."""


@dataclass(frozen=True)
class Format:
    """A way to render a report."""

    name: str
    """The name that users give to `--format`."""
    render: Callable[[Report], str]
    """Returns the report as text."""


@dataclass(frozen=True)
class RulePack:
    """A TOML file of rules."""

    path: Path
    """The file."""
    origin: Literal["installed", "user", "project"] = "installed"
    """Who supplies the file: a package, the user or the project."""


@dataclass(frozen=True)
class Service(Generic[T]):
    """Provides a protocol to other plugins, which call `context.service(protocol)`."""

    protocol: Callable[..., T]
    """The `Protocol` class that callers ask for."""
    create: Callable[[Context], T]
    """Returns the implementation. It is called at most once for each request."""


@dataclass(frozen=True)
class Command:
    """A part of the command line. Its code is imported only when the command is run."""

    name: str
    """One word, or two words to join another plugin's group, as in `rules add`."""
    target: str
    """`module:name` of a click command or group whose callbacks return `handrail.cli.Result`."""
    help: str
    """One line for the list of commands."""
    examples: tuple[str, ...] = ()
    """Whole command lines, which `handrail examples` shows."""
    people_only: tuple[str, ...] = ()
    """The commands in this part that agents may not run, such as `policy apply`."""
    area: str = "Other"
    """The heading in `handrail help`. `handrail --help` shows only `Every day` and `Set-up`."""


@dataclass(frozen=True)
class Skill:
    """Guidance for agents."""

    path: Path
    """A folder that holds a `SKILL.md` and is named after the skill."""
    enrolled_only: bool = False
    """Whether the skill is installed only in projects that were enrolled with `handrail init`."""
    on_request: bool = False
    """Whether `handrail init` writes it only with `--skills`. `handrail skills NAME` prints it."""
