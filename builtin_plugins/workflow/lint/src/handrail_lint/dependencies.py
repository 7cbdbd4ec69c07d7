"""Compares the installed packages with the lock files, by version and never by file time."""

from __future__ import annotations

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from handrail import Context
from handrail_kit import git
from handrail_kit.file_classes import INSTALLED, SAMPLES, THIRD_PARTY, package_managers
from handrail_kit.json_data import read_json
from handrail_lint.tools import find_configs, read

# Each pattern finds a package's name and version. Only registry packages match.
_LOCKED_VERSIONS = {
    "yarn.lock": r'^"?(@?[^@\s]+)@(?:npm:)?[^:\n]*(?:, .*)?:\r?\n  version:? "?(\d[^"\s]*)',
    "bun.lock": r'^    "(.+)": \["\1@(\d[^"]*)"',
}
_NODE_INPUTS = ("package.json", ".npmrc", ".yarnrc*", ".pnpmfile.*", "pnpm-workspace.yaml")
_PYTHON_INPUTS = ("pyproject.toml", "setup.py", "uv.toml", "poetry.toml")
LISTING_SECONDS = 15


@dataclass(frozen=True)
class Lock:
    """A lock file of npm, pnpm, yarn, bun, uv or Poetry."""

    path: Path

    @property
    def is_python(self) -> bool:
        return package_managers()[self.path.name].language == "python"

    @property
    def command(self) -> str:
        return package_managers()[self.path.name].install

    @property
    def install_inputs(self) -> tuple[Path, ...]:
        """The files that decide what the installer does."""
        patterns = _PYTHON_INPUTS if self.is_python else _NODE_INPUTS
        return (self.path, *find_configs(self.path.parent, patterns))

    def problem(self, context: Context) -> str:
        """The end of a sentence about what is wrong. Empty if nothing is, or if it is unknown."""
        try:
            return (
                _python_problem(self.path, context) if self.is_python else _node_problem(self.path)
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            return ""

    def message_and_advice(self, context: Context, problem: str) -> tuple[str, str]:
        folder, name = self.path.parent, context.name(self.path)
        place = "" if folder == context.root else f" in {context.name(folder)}"
        return f"The dependencies of {name} {problem}.", f"Run `{self.command}`{place}."


def project_files(context: Context) -> list[str]:
    """The names of the project's files. Call it through `context.once`."""
    if not context.repo:
        return []
    return git.project_files(context.repo, exclude=INSTALLED.patterns, timeout=LISTING_SECONDS)


def locks(context: Context) -> Iterator[Lock]:
    """The project's own lock files, for the managers that have a separate install step."""
    for name in context.once(project_files):
        manager = package_managers().get(name.rpartition("/")[2])
        if manager and manager.install and not (THIRD_PARTY.matches(name) or SAMPLES.matches(name)):
            yield Lock(context.root / name)


def _locked_versions(lock: Path) -> dict[str, list[str]]:
    """Where each package must be installed, with the versions that the lock allows there."""
    found = defaultdict(list)
    if lock.name == "package-lock.json":
        for place, entry in read_json(lock).get("packages", {}).items():
            if "node_modules/" in place and not entry.get("optional") and "version" in entry:
                found[place].append(entry["version"])
    elif pattern := _LOCKED_VERSIONS.get(lock.name):
        for name, version in re.findall(pattern, read(lock), re.MULTILINE):
            found[f"node_modules/{name}"].append(version)
    return found


def _node_problem(lock: Path) -> str:
    folder, manifest = lock.parent, read_json(lock.with_name("package.json"))
    wanted = [*manifest.get("dependencies", ()), *manifest.get("devDependencies", ())]
    if not (wanted or manifest.get("workspaces")) or (folder / ".pnp.cjs").exists():
        return ""
    if not (folder / "node_modules").is_dir():
        return "are not installed"
    locked = _locked_versions(lock)
    # Only npm's lock file says which of the indirect dependencies this machine needs.
    indirect = locked if lock.name == "package-lock.json" else ()
    for place in dict.fromkeys([*(f"node_modules/{name}" for name in wanted), *indirect]):
        name = place.rpartition("node_modules/")[2]
        if not (installed := read_json(folder / place / "package.json")):
            return f"are stale: {name} is missing"
        version = installed.get("version", "").lstrip("v")
        if place in locked and version not in locked[place] and not (folder / place).is_symlink():
            return f"are stale: {name} is {version}, but locked at {locked[place][0]}"
    copy = folder / "node_modules/.pnpm/lock.yaml"
    if lock.name == "pnpm-lock.yaml" and copy.exists():
        present = set(re.findall(r"integrity: [^,}\s]+", read(copy)))
        if not present <= set(re.findall(r"integrity: [^,}\s]+", read(lock))):
            return "are stale: the lock file has changed since they were installed"
    return ""


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _python_problem(lock: Path, context: Context) -> str:
    environment = lock.parent / context.env.get("UV_PROJECT_ENVIRONMENT", ".venv")
    if not environment.is_dir():  # Poetry keeps its environments elsewhere by default.
        is_expected = lock.name == "uv.lock" or "in-project" in read(lock.with_name("poetry.toml"))
        return "are not installed" if is_expected else ""
    infos = [
        *environment.glob("lib/python*/site-packages/*.dist-info"),
        *environment.glob("Lib/site-packages/*.dist-info"),
    ]
    installed = {
        _normalized(name): v for name, _, v in (info.stem.rpartition("-") for info in infos)
    }
    locked: dict[str, list[str]] = {}
    for package in tomllib.loads(read(lock)).get("package", ()):
        if "version" in package:
            locked.setdefault(_normalized(package["name"]), []).append(package["version"])
    for name, version in installed.items():
        if version not in locked.get(name, [version]):
            return f"are stale: {name} is {version}, but locked at {locked[name][0]}"
    project = tomllib.loads(read(lock.with_name("pyproject.toml"))).get("project", {})
    for requirement in project.get("dependencies", ()):
        name = _normalized(re.split(r"[^\w.-]", requirement)[0])
        if ";" not in requirement and name not in installed:
            return f"are stale: {name} is missing"
    return ""
