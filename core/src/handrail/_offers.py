"""The objects that plugins hand over through hooks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from handrail._errors import HandrailError
from handrail._events import EventKind

if TYPE_CHECKING:
    from handrail._context import Context
    from handrail._decisions import Decision, Finding, Verdict
    from handrail._files import Report, SourceFile

Occasion = Literal["status", "doctor", "report", "commit", "explain", "brief"]

_resolve = cache(resolve_name)


def lazy(target: str) -> Callable[..., Any]:
    """The function at `module:name`, imported at its first call so that start-up stays fast."""
    return lambda *args: _resolve(target)(*args)


class RuleInfo(NamedTuple):
    """What a gate tells of one id that its findings carry."""

    id: str
    verdict: Verdict
    """The strictest that it gives."""
    summary: str
    final: bool = False


@dataclass(frozen=True)
class Gate:
    """Gives findings for an event. It must store nothing when `context.dry_run` is set."""

    name: str
    check: Callable[[Context], Iterable[Finding] | None]
    events: Collection[EventKind] = (EventKind.BEFORE_TOOL,)
    """The installer registers a host's hook only if some gate names its event."""
    enrolled_only: bool = False
    """Whether it is asked only in projects enrolled with `handrail init`."""
    timeout: float = 5
    """The seconds after which it counts as hung."""
    rules: Callable[[Context], Iterable[RuleInfo]] | None = None
    """Lists its rules, so that a policy's overrides can be checked and people can look them up."""


@dataclass(frozen=True)
class FileGate:
    """Gives findings for the files of a scan. It may be called in batches, in any process."""

    name: str
    check_files: Callable[[Iterable[SourceFile], Context], Iterable[Finding]]
    enrolled_only: bool = False


@dataclass(frozen=True)
class Recorder:
    """Is told every decision that was not a dry run, just before the host is."""

    name: str
    record: Callable[[Context, Decision], None]
    failure_warning: str = ""
    """What the user is told whenever `record` fails or is late. Without it, a failure is silent."""


@dataclass(frozen=True)
class Format:
    """Renders a report for `--format NAME`."""

    name: str
    render: Callable[[Report], str]

    @staticmethod
    def named(name: str, context: Context) -> Format:
        formats = {f.name: f for f in context.offers("handrail_reporters") if isinstance(f, Format)}
        if name not in formats:
            installed = f"Installed formats: {', '.join(sorted(formats)) or 'none'}."
            raise HandrailError("unknown_format", f"There is no format '{name}'.", installed)
        return formats[name]


@dataclass(frozen=True)
class RulePack:
    """A TOML file of rules."""

    path: Path
    origin: Literal["installed", "user", "project"] = "installed"


@dataclass(frozen=True)
class Command:
    """A part of the CLI, imported only when it is run."""

    name: str
    """One word, or two to join another plugin's group, as in `rules add`."""
    target: str
    """`module:name` of a click command or group whose callbacks return `handrail.cli.Result`."""
    help: str
    examples: tuple[str, ...] = ()
    """Whole command lines, for `handrail examples`."""
    people_only: tuple[str, ...] = ()
    """The command paths in it, such as `policy apply`, that are denied to agents."""
    area: str = "Other"
    """The heading under which `handrail --help` lists it."""


@dataclass(frozen=True)
class Skill:
    """Guidance for agents: a folder that holds a `SKILL.md` and is named after the skill."""

    path: Path
    enrolled_only: bool = False


@dataclass(frozen=True)
class Check:
    """One line about how things stand."""

    name: str
    status: Literal["ok", "info", "warn", "fail"]
    message: str
    next_step: str = ""
    data: Any = None
    """The same facts as plain values, for `--json`."""
