"""Locates the workflow's own files, and classifies the project's files as code, tests or prose.

Gates and commands both use `Layout`, so they always agree on where tickets are.
"""

from __future__ import annotations

import os
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from handrail import (
    Context,
    Event,
    EventKind,
    HandrailError,
    cached_property,
    lazy_pattern,
    read_text,
)
from handrail.git import Repository
from handrail.settings import POLICY_FILE, load_policy, project_policy_file
from handrail.state import write_atomic
from handrail_kit.file_classes import LITTER, LOCK_FILES, PROSE, SOURCE_CODE, TESTS
from handrail_kit.globs import name_matches
from handrail_kit.hosts.facts import project_folders
from handrail_workflow.settings import Paths, Workflow

_UNTESTED_CODE = (".html", ".css", ".scss", ".sql", ".tf", ".proto", ".graphql")
"""These files count as code for the size of a change, but need no failing test."""


_CHANGELOG = lazy_pattern(
    r"(?i)(?:^|/)(?:(?:change(?:log|s)|history|news|release[-_]?notes)(?:\.(?:md|rst|txt|adoc))?"
    r"|(?:changelog\.d|\.changeset|newsfragments)/[^/]+\.(?:md|rst|txt))$"
)
ACCEPTED_FILE = "accepted-tests"
"""In the local folder: the changes to existing tests that were allowed in this checkout."""
WORK_BASE_FILE = "work-base"
"""In the local folder, during `verify`: the commit at which work without a ticket began."""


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


def is_changelog(name: str) -> bool:
    return bool(_CHANGELOG.search(name)) and not TESTS.matches(name)


def is_code(name: str) -> bool:
    return SOURCE_CODE.matches(name) or name.lower().endswith(_UNTESTED_CODE)


@lru_cache(maxsize=8192)
def _role(name: str, tests: tuple[str, ...], exempt: tuple[str, ...]) -> Role:
    is_derived = any(kind.matches(name) for kind in (LITTER, LOCK_FILES))
    if is_derived or name_matches(name, ("dist/", "/build/")) or name_matches(name, exempt):
        return Role.EXEMPT
    if PROSE.matches(name) or is_changelog(name):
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
        if not is_inside and not context.trusts(self.root / POLICY_FILE):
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
        if name.startswith(self.own_prefixes) or name == POLICY_FILE:
            return Role.META
        role = _role(name, self._tests, self._exempt)
        if role in (Role.PROSE, Role.OTHER) and (self.root / name).parent == self.home != self.root:
            return Role.META
        return role

    def is_source(self, name: str) -> bool:
        return self.role(name) in (Role.CODE, Role.TEST)

    def is_prose(self, name: str) -> bool:
        """Unlike `role`, this is also true of prose in an exempt folder such as `docs/`."""
        return PROSE.matches(name) or self.role(name) is Role.PROSE

    def holds_tests(self, name: str) -> bool:
        """Return whether a file is a test, or a fixture or snapshot that tests read."""
        if name_matches(name, ("fixtures/", "golden/", "snapshots/")) and not is_code(name):
            return True
        helpers = ("__snapshots__/", "__fixtures__/", "__mocks__/", "*.snap")
        return name_matches(name, (*self._tests, *helpers))

    def of_copy(self, root: Path) -> Layout:
        """Return the layout of a temporary copy of the project, under the copy's own policy."""
        context = self.context.derive(Event(kind=EventKind.OTHER, cwd=root))
        source = project_policy_file(self.context)
        if source.parent == self.root:  # A linked worktree may use the main worktree's file.
            source = root / POLICY_FILE
        # A project whose policy was not yet committed at the base is still enrolled.
        policy = read(source) or f"enrolled = {str(self.context.enrolled).lower()}"
        # A draft, unlike a file, is not remembered in the state folder.
        context.policy = load_policy(context, {root / POLICY_FILE: policy.encode()})
        return Layout(context)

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
