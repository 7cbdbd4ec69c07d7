"""One package of a project, and the steps that check it."""

from __future__ import annotations

import os
import shlex
import shutil
from dataclasses import dataclass

from handrail import cached_property
from handrail_workflow.content import Content
from handrail_workflow.evidence import declared
from handrail_workflow.layout import read

PROGRAM_FOLDERS = (".venv/bin", ".venv/Scripts", "venv/bin", "node_modules/.bin")
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
GUESSED = "default"


@dataclass(frozen=True)
class Step:
    """One check that `handrail verify` runs."""

    kind: str
    command: str
    folder: str = "."
    obstacle: str = ""
    """Why the command cannot be run. For tests this is a failure, because nothing is proven."""
    fault: str | None = None
    """Set only for a check that needs no command: the problem that it found, or ""."""
    source: str = GUESSED
    """Where the command comes from, such as `tox`, `CI` or `package.json`."""


class Package:
    """A folder with a manifest. `inner` lists the Python packages nested inside it."""

    def __init__(self, content: Content, folder: str, inner: list[str]) -> None:
        self.layout, self.folder, self.inner = content.layout, folder, inner
        self.root, self.path = self.layout.root, self.layout.root / folder
        self.content = content
        self.upwards = [p for p in (self.path, *self.path.parents) if p.is_relative_to(self.root)]
        """This folder and its parents, up to the project's root."""

    @cached_property
    def names(self) -> list[str]:
        """The package's files, without those of nested Python packages."""
        prefix = "" if self.folder == "." else f"{self.folder}/"
        others = tuple(f"{folder}/" for folder in self.inner)
        return [n for n in self.content.blobs if n.startswith(prefix) and not n.startswith(others)]

    @cached_property
    def _declared(self) -> list[declared.Declared]:
        return declared.commands(self.root, self.folder)

    @cached_property
    def _automation(self) -> str:
        """The text of the files that say which tools the project runs; empty if it has no CI."""
        ci = declared.ci_text(self.root)
        runners = (".pre-commit-config.yaml", "noxfile.py", "Makefile", "justfile", "tox.ini")
        return ci and ci + self.text(*runners)

    def has(self, *names: str) -> bool:
        return any((self.path / name).exists() for name in names)

    def text(self, *names: str) -> str:
        return "\n".join(read(self.path / name) for name in names)

    def may_guess(self, tool: str) -> bool:
        """A project with CI is not held to a tool that its automation never mentions."""
        return not self._automation or tool in self._automation

    def program(self, name: str) -> str | None:
        """Return how to call a program: from the package's own environment, or else from PATH."""
        for folder in self.upwards:
            for place in PROGRAM_FOLDERS:
                if shutil.which(name, path=folder / place):
                    return os.path.relpath(folder / place / name, self.path)
        return name if shutil.which(name, path=self.layout.context.env.get("PATH")) else None

    def step(self, kind: str, command: str, *, launcher: str = "", source: str = GUESSED) -> Step:
        """Make a step. `launcher`, such as `poetry run`, supplies the program if it is given."""
        name, _, arguments = command.partition(" ")
        program = f"{launcher} {name}" if launcher else self.program(name)
        if not program:
            return Step(kind, command, self.folder, f"{name} is not installed", source=source)
        return Step(kind, f"{program} {arguments}".strip(), self.folder, source=source)

    def optional(self, kind: str, command: str) -> list[Step]:
        """Make a step only if its program is installed."""
        step = self.step(kind, command)
        return [] if step.obstacle else [step]

    def declared(self, start: str) -> list[tuple[str, str]]:
        """Return each tox or CI command that begins with `start`, with its source.

        Commands that rewrite files are left out.
        """
        words = tuple(start.split())
        return [
            (shlex.join(each.words), each.source)
            for each in self._declared
            if each.words[: len(words)] == words and "--fix" not in each.words
        ]
