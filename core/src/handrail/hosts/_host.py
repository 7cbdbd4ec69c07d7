"""The contract between the core and a host's adapter."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from handrail import Check, Context, Decision, Event, EventKind, Skill
from handrail.hosts._edits import Edit, Setup

TURN_EVENTS = (
    EventKind.SESSION_START,
    EventKind.PROMPT,
    EventKind.BEFORE_TOOL,
    EventKind.AFTER_TOOL,
)
"""Those that the model's work follows."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a host lets a hook do."""

    asks: bool
    """It can be relied on to prompt. Elsewhere an ask is rendered as a denial."""
    fails_closed: bool
    """A hook that crashes or times out stops the call."""
    continues_at_stop: bool
    context_events: Collection[EventKind]
    """The events at which guidance reaches the model."""
    replaces_output: Collection[str] = ()
    """The kinds of tool whose output a hook can replace."""
    nested_instructions: Collection[str] = ()
    """Instruction files in subfolders that it gives the agent by itself."""
    starting_instructions: Collection[str] = ()
    """Instruction files that it gives the agent from the folder where it starts, and above."""
    needs_trust: bool = False
    """It skips a hook until the user trusts it."""
    tested_with: str = ""
    """The version that the tests drive; empty if the adapter follows the docs alone."""
    limits: Collection[str] = ()
    """What else it cannot enforce, a sentence each."""


@dataclass(frozen=True)
class Request:
    """One run of a hook command."""

    host: str
    event: str
    """The host's name for the event that the hook was registered for; may be empty."""
    payload: bytes
    cwd: Path
    env: Mapping[str, str]


@dataclass(frozen=True)
class Reply:
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0

    @classmethod
    def of(cls, answer: Mapping[str, Any]) -> Reply:
        """A JSON reply, or silence if there is nothing to say."""
        return cls(json.dumps(answer) if answer else "")


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How to start a host for one prompt, without a terminal, against a model of our own."""

    argv: Sequence[str]
    """The prompt is added as the last word."""
    env: Mapping[str, str]
    shell: tuple[str, str]
    """Its shell tool as the model calls it, and the argument for the command."""
    shell_arguments: Mapping[str, Any] | None = None
    """The other arguments that this tool needs."""
    edits: Sequence[Edit] = ()
    """Changes to the project's files, for what neither arguments nor variables can say."""


class Host(ABC):
    """An agent host. One instance serves all requests, so keep nothing in it."""

    name: ClassVar[str]
    title: ClassVar[str]
    program: ClassVar[str]
    """Its executable."""
    capabilities: ClassVar[Capabilities]
    events: ClassVar[Mapping[str, EventKind]]
    """The events worth a hook, by the host's names."""
    disarming_arguments: ClassVar[Mapping[str, Collection[str]]] = {}
    """For each of its programs, the words and variables that start it without hooks."""
    disarming_values: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """Options that do so if a pattern is found in their value, or in the file that it stands for.

    Each has the pattern and the file's name, if any, in which `{value}` and `{folder}` are filled.
    """
    answering_arguments: ClassVar[tuple[str, ...]] = ()
    """They make its program answer the prompt on standard input afresh, changing nothing."""
    session_variables: ClassVar[tuple[str, ...]] = ()
    """The environment variables that it sets for its agent's commands."""
    borrows: ClassVar[Collection[str]] = ()
    """The hosts whose hooks it also runs."""

    @abstractmethod
    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        """Read a payload. Raise `HandrailError` for one that cannot be judged."""

    @abstractmethod
    def render(self, event: Event, decision: Decision) -> Reply:
        """Answer. A pass must leave the host's own permission flow alone."""

    def sent(self, payload: dict[str, Any], request: Request) -> bool:
        """Whether it is the one that gave this payload to a borrowed hook."""
        return False

    def fingerprint(self, payload: dict[str, Any], request: Request) -> str | bytes:
        """What is the same for all the hooks that one event fires, and as little else as can be."""
        return request.payload

    def instructions_given(self, context: Context, folder: Path) -> Collection[str]:
        """The files in a subfolder that it gives the agent by itself after this tool call."""
        tool = context.event.tool
        return self.capabilities.nested_instructions if tool and tool.kind == "read" else ()

    @abstractmethod
    def folder(self, context: Context) -> Path:
        """Where it keeps the user's settings."""

    def detect(self, context: Context) -> bool:
        from shutil import which

        return self.folder(context).is_dir() or bool(
            which(self.program, path=context.env.get("PATH"))
        )

    def edits(self, setup: Setup) -> Iterable[Edit]:
        """The changes to its files that install the hooks."""
        return ()

    def hook_files(self, setup: Setup) -> Mapping[Path, str]:
        """Whole files of ours that install the hooks."""
        return {}

    def guidance_files(self, setup: Setup, skills: Sequence[Skill]) -> Mapping[Path, str]:
        """What it needs to find the skills, besides `.agents/skills`."""
        return {}

    def mcp_edit(self, setup: Setup, name: str, argv: Sequence[str]) -> Edit | None:
        """The change that gives it an MCP server."""
        return None

    def plugin_files(self, setup: Setup, skills: Sequence[Skill]) -> Mapping[Path, str]:
        """A marketplace with Handrail as its own kind of plugin, by relative paths."""
        return {}

    def has_plugin(self, context: Context) -> bool:
        """Whether that plugin is enabled."""
        return False

    @abstractmethod
    def hook_commands(self, setup: Setup) -> Mapping[str, str]:
        """Our shell command for each event, as its files now have it."""

    def other_hooks(self, setup: Setup) -> Iterable[str]:
        """The commands or plugins of others that also see its tool calls."""
        return ()

    def obstacles(self, setup: Setup) -> Iterable[Check]:
        """Whatever would make it skip our installed hooks, each with one next step."""
        return ()

    def unprotected(self, why: str, step: str) -> Check:
        """An obstacle."""
        return Check(self.name, "fail", f"{self.title} is not protected yet: {why}.", step)

    def forbidden(self, source: object, setting: str) -> Check:
        """An obstacle in managed settings, which only an administrator can remove."""
        step = f'Ask your administrator to remove "{setting}", or to deploy Handrail\'s hooks.'
        return self.unprotected(f'{source} sets "{setting}", so it skips our hooks', step)

    def untrusting(self, why: str, step: str) -> Check:
        """An obstacle that each user of the host lifts for themselves, by trusting something."""
        return replace(self.unprotected(why, step), data={"needs_trust": True})

    @abstractmethod
    def sample_payload(self, command: str, cwd: Path) -> dict[str, Any]:
        """What it sends before it runs a shell command, for the installer's self-test."""

    @abstractmethod
    def stop_reason(self, reply: Reply) -> str | None:
        """Why it would stop a tool call on this reply; None if it would not."""

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch | None:
        """How to run it in `project` with the model at `url`; None if it cannot be done.

        A file of its own may go in `scratch`. With `trusting`, it runs hooks that nobody trusted.
        """
        return None

    def protected_files(self, context: Context) -> list[Path]:
        """Its files through which our hooks could be changed or switched off."""
        return []

    def disarms(self, path: Path, before: str, after: str | None) -> bool:
        """Whether this change to a protected file touches our hooks or switches hooks off.

        `after` is empty for a deletion, and None if it is not known.
        """
        return before != after
