"""Locates the workflow's own files, and classifies the project's files as code, tests or prose.

Gates and commands both use `Layout`, so they always agree on where tickets are.
"""

from __future__ import annotations

import os
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from handrail import Context, HandrailError, cached_property, read_text
from handrail.git import Repository
from handrail.state import write_atomic
from handrail_kit.file_classes import LITTER, LOCK_FILES, PROSE, SOURCE_CODE
from handrail_kit.globs import name_matches
from handrail_kit.hosts.facts import project_folders
from handrail_workflow.settings import Paths, Workflow

_UNTESTED_CODE = (".html", ".css", ".scss", ".sql", ".tf", ".proto", ".graphql")
"""These files count as code for the size of a change, but need no failing test."""


class Role(StrEnum):
    META = "meta"
    """Tickets and the workflow's other files."""
    EXEMPT = "exempt"
    """Generated files and exempt paths, to which no workflow gate applies."""
    TEST = "test"
    PROSE = "prose"
    CODE = "code"
    OTHER = "other"


def read(path: Path) -> str:
    """Return a file's text with LF line ends, or "" if it is missing, huge or not a file."""
    return normalize_newlines(read_text(path) or "")


def write_file(path: Path, text: str) -> None:
    """Write a file, unless its path goes through a symbolic link.

    Hooks run outside the agent's sandbox, so a link in the repository must not redirect their
    writes.
    """
    if os.path.realpath(path) != str(path):
        hint = "Replace the link with a plain file or folder."
        raise HandrailError("linked", f"{path} lies behind a symbolic link.", hint)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, text.encode(errors="replace"))


def normalize_newlines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def is_code(name: str) -> bool:
    return SOURCE_CODE.matches(name) or name.lower().endswith(_UNTESTED_CODE)


@lru_cache(maxsize=8192)
def _role(name: str, tests: tuple[str, ...], exempt: tuple[str, ...]) -> Role:
    is_derived = any(kind.matches(name) for kind in (LITTER, LOCK_FILES))
    if is_derived or name_matches(name, ("dist/", "/build/")) or name_matches(name, exempt):
        return Role.EXEMPT
    if PROSE.matches(name):
        return Role.PROSE
    if name_matches(name, tests):
        return Role.TEST
    return Role.CODE if is_code(name) and ".config." not in name else Role.OTHER


class Layout:
    """The folders and file roles of one project. Get it with `context.once(Layout)`."""

    def __init__(self, context: Context) -> None:
        self.context, self.root = context, context.root
        self.settings, self.paths = context.settings(Workflow), context.settings(Paths)
        self.home = self.resolve(self.paths.project_root or self._default_home())
        is_inside = (
            self.home.is_relative_to(self.root)
            and ".git" not in self.home.parts[len(self.root.parts) :]
        )
        if not is_inside and not context.trusts(self.root / "handrail.toml"):
            self.home = self.root / ".project"
        self.tickets = self.home / "tickets"
        self.local = self.home / ".local"
        """The folder for this checkout's own state. It holds a `.gitignore` that hides it."""

    def _default_home(self) -> str:
        if os.path.isdir(self.root / ".project/tickets"):
            return ".project"
        return ".safeword-project" if os.path.isdir(self.root / ".safeword-project") else ".project"

    def resolve(self, configured: str) -> Path:
        return Path(os.path.realpath(self.root / configured))

    def name(self, path: Path) -> str | None:
        """Return a path's name as git spells it, or None if it is outside the project."""
        text, root = path.as_posix(), self.root.as_posix().rstrip("/") + "/"
        return text[len(root) :] if text.startswith(root) else None

    @property
    def repo(self) -> Repository:
        if self.context.repo is None:
            message = f"{self.root} is not in a git repository."
            raise HandrailError("no_repository", message, "Run `git init`.")
        return self.context.repo

    @cached_property
    def own_prefixes(self) -> tuple[str, ...]:
        """The workflow's own folders, which are left out of the content hash."""
        names = map(self.name, (self.tickets, self.local, self.home / "learnings"))
        return tuple(f"{name}/" for name in names if name)

    @cached_property
    def _tests(self) -> tuple[str, ...]:
        folders = (self.name(self.resolve(p)) for p in (self.paths.features, self.paths.steps) if p)
        return (*self.settings.tests, *(f"/{folder}/" for folder in folders if folder))

    @cached_property
    def _exempt(self) -> tuple[str, ...]:
        settings_folders = sorted({".handrail", *project_folders(self.context)})
        return (*self.settings.exempt, *(f"/{folder}/" for folder in settings_folders))

    def role(self, name: str) -> Role:
        if name.startswith(self.own_prefixes) or name == "handrail.toml":
            return Role.META
        role = _role(name, self._tests, self._exempt)
        if role in (Role.PROSE, Role.OTHER) and (self.root / name).parent == self.home != self.root:
            return Role.META
        return role

    def is_source(self, name: str) -> bool:
        return self.role(name) in (Role.CODE, Role.TEST)

    def needs_test(self, name: str) -> bool:
        """Return whether a change to this file must be preceded by a failing test."""
        return (
            self.role(name) is Role.CODE
            and SOURCE_CODE.matches(name)
            and name_matches(name, self.settings.test_first)
        )

    def require_enrolment(self) -> None:
        if not self.context.enrolled:
            raise HandrailError(
                "not_enrolled", "This project is not enrolled.", "Run `handrail init` first."
            )

    def write_local(self, name: str, text: str) -> None:
        write_file(self.local / ".gitignore", "*\n")
        write_file(self.local / name, text)
