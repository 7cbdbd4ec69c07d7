"""The part of a host that installs hooks and checks that they will run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from handrail._events import EventKind
from handrail._extensions import Skill
from handrail.hosts._adapter import Adapter, Reply

if TYPE_CHECKING:
    from handrail._context import Context

Scope = Literal["user", "project", "managed", "plugin"]
"""Whose settings hold the hooks.

`managed` stands for the machine-wide settings, and `plugin` for the host's own plugin format.
"""


@dataclass(frozen=True)
class Setup:
    """The installation of one host in one scope."""

    context: Context
    host: str
    scope: Scope
    events: Mapping[str, EventKind]
    """The host's events that get a hook, because some gate handles them."""
    trust_hooks: bool = False
    """Whether the user lets Handrail record their trust in the hooks, if the host asks for it."""
    timeout: int = 60
    """The seconds that the host should wait for a hook."""
    install_from: str | None = None
    """The git URL from which someone who lacks Handrail is told to install it."""

    @property
    def base(self) -> Path:
        """The home folder in user scope, and otherwise the project's root."""
        return self.context.home if self.scope == "user" else self.context.root


@dataclass(frozen=True)
class Edit:
    """A change to a file that is shared with the user.

    Both functions take the file's text, which is empty for a missing file. They raise
    `ValueError` if they cannot read it.
    """

    path: Path
    add: Callable[[str], str]
    """Returns the text with Handrail's entries."""
    remove: Callable[[str], str]
    """Returns the text without Handrail's entries, or unchanged if it has none."""


@dataclass(frozen=True)
class Obstacle:
    """Something that makes a host skip installed hooks, or that may do so."""

    reason: str
    """The end of the sentence "HOST is not protected yet: ...". For `warn` and `info`, a
    sentence of its own."""
    next_step: str
    status: Literal["fail", "warn", "info"] = "fail"
    needs_trust: bool = False
    """Whether each user removes it for themselves, by trusting the hooks or the folder."""


class Installer(ABC):
    """Describes the changes that install a host's hooks. `handrail install` writes the files."""

    program: ClassVar[str]
    """The name of the host's executable."""
    scopes: ClassVar[Sequence[Scope]] = ("user", "project")
    """The scopes in which the host reads hooks."""

    @abstractmethod
    def folder(self, context: Context) -> Path:
        """The folder in which the host keeps the user's settings."""

    def detect(self, context: Context) -> bool:
        """Whether the host is installed on this machine."""
        from shutil import which

        is_on_path = bool(which(self.program, path=context.env.get("PATH")))
        return is_on_path or self.folder(context).is_dir()

    def edits(self, setup: Setup) -> Iterable[Edit]:
        """The changes to the host's settings files that install the hooks."""
        return ()

    def hook_files(self, setup: Setup) -> Mapping[Path, str]:
        """The text of each whole file, owned by Handrail, that installs the hooks."""
        return {}

    def guidance_files(self, setup: Setup, skills: Sequence[Skill]) -> Mapping[Path, str]:
        """The files that the host needs to find the skills, besides those in `.agents/skills`."""
        return {}

    def mcp_edit(self, setup: Setup, name: str, argv: Sequence[str]) -> Edit | None:
        """The change that adds an MCP server to the host, or None if the host has no MCP."""
        return None

    @abstractmethod
    def hook_commands(self, setup: Setup) -> Mapping[str, str]:
        """Handrail's shell command for each event, as the host's files have it now."""

    def other_hooks(self, setup: Setup) -> Iterable[str]:
        """The commands or plugins of other tools that also see the host's tool calls."""
        return ()

    def obstacles(self, setup: Setup) -> Iterable[Obstacle]:
        """Whatever would make the host skip the installed hooks."""
        return ()

    @abstractmethod
    def sample_payload(self, command: str, cwd: Path) -> dict[str, Any]:
        """The payload that the host sends before a shell command, for the installer's self-test."""

    @abstractmethod
    def stop_reason(self, reply: Reply) -> str | None:
        """The reason for which the host would stop a call on this reply, or None if it runs."""


class Host(Adapter, Installer):
    """An agent host for which Handrail both installs and answers hooks."""
