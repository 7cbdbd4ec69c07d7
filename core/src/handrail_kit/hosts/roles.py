"""The optional roles of a host. A host takes one on by inheriting from it.

Plugins test for a role with `isinstance`, so a host that lacks one only misses that feature.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from handrail import Context, Skill
from handrail.hosts import Edit, Host, Obstacle, Setup

__all__ = [
    "Footprint",
    "InstructionLoader",
    "Launch",
    "Launchable",
    "Marketplace",
    "Protectable",
    "Reviewer",
]


class Footprint(Host):
    """A host that tells other plugins which files and variables are its own."""

    session_variables: ClassVar[tuple[str, ...]] = ()
    """The environment variables that the host sets for its agent's commands."""
    login_names: ClassVar[tuple[str, ...]] = ()
    """The files in the host's folder that hold credentials."""

    @abstractmethod
    def project_folders(self) -> Iterable[str]:
        """The folders that hold the host's settings, relative to a project's root."""

    def login_files(self, context: Context) -> Iterable[Path]:
        """The files on this machine that hold the host's credentials. They need not exist."""
        return [self.folder(context) / name for name in self.login_names]


class Protectable(Host):
    """A host that says how its hooks could be switched off, so that agents are kept from it."""

    disarming_arguments: ClassVar[Mapping[str, Collection[str]]] = {}
    """For each of the host's programs, the arguments and variables that start it without hooks."""
    disarming_values: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """The options that start the host without hooks only if they have certain values.

    Each option has a regular expression and a file name, which may be empty. The expression is
    searched for in the option's value and in that file. In the file name, `{value}` stands for
    the option's value and `{folder}` for the host's folder.
    """

    @abstractmethod
    def protected_files(self, context: Context) -> list[Path]:
        """The files through which Handrail's hooks could be changed or switched off."""

    def variable_obstacles(self, context: Context, *names: str) -> Iterator[Obstacle]:
        """An obstacle for each of these variables, which switch hooks off, that is set."""
        for name in names:
            if context.env.get(name, "").lower() in ("1", "true", "yes", "on"):
                yield Obstacle(f'your environment sets "{name}"', "Unset that variable.")

    def disarms(self, path: Path, before: str, after: str | None) -> bool:
        """Whether this change to a protected file alters Handrail's hooks or switches hooks off.

        `after` is empty for a deletion, and None if the new content is not known.
        """
        return before != after


class Reviewer(Host):
    """A host that `handrail review` can ask for a second opinion."""

    answering_arguments: ClassVar[tuple[str, ...]]
    """The arguments that make the host answer a prompt on standard input, with no tools."""


class InstructionLoader(Host):
    """A host that loads a subfolder's instruction files on other calls than file reads."""

    @abstractmethod
    def instructions_given(self, context: Context, folder: Path) -> Collection[str]:
        """The names of the files in `folder` that the host gives the agent after this call."""


class Marketplace(Host):
    """A host that can install Handrail in its own plugin format."""

    @abstractmethod
    def plugin_files(self, setup: Setup, skills: Sequence[Skill]) -> Mapping[Path, str]:
        """The files of a marketplace that lists Handrail, by their relative paths."""

    @abstractmethod
    def has_plugin(self, context: Context) -> bool:
        """Whether the user has enabled that plugin."""


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How to start a host for one prompt, without a terminal, against a scripted model."""

    argv: Sequence[str]
    """The command. The prompt is added as its last argument."""
    env: Mapping[str, str]
    shell: tuple[str, str]
    """The name by which the model calls the shell tool, and the argument for the command."""
    shell_arguments: Mapping[str, Any] = field(default_factory=dict)
    """The other arguments that the shell tool requires."""
    edits: Sequence[Edit] = ()
    """Changes to scratch files, for settings that have no argument and no variable."""


class Launchable(Host):
    """A host that `handrail doctor --live` can run against a scripted model."""

    @abstractmethod
    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        """How to run the host in `project`, with the model at `url`.

        Files may be written to `scratch`. With `trusting`, the host must also run hooks that
        nobody has trusted.
        """
