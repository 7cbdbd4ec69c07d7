"""Whether what is installed is what the lock files say. Content decides, never file times."""

from __future__ import annotations

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from handrail import Context
from handrail.hosts import read_json
from handrail_kit.globs import name_matches
from handrail_lint.tools import matching, read

_INSTALLERS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "uv.lock": "uv sync --frozen",
    "poetry.lock": "poetry install",
}
# A package's name and version. Those that come from no registry are left out.
_LOCKED = {
    "yarn.lock": r'^"?(@?[^@\s]+)@(?:npm:)?[^:\n]*(?:, .*)?:\r?\n  version:? "?(\d[^"\s]*)',
    "bun.lock": r'^    "(.+)": \["\1@(\d[^"]*)"',
}
_NODE_STEERING = ("package.json", ".npmrc", ".yarnrc*", ".pnpmfile.*", "pnpm-workspace.yaml")
_PYTHON_STEERING = ("pyproject.toml", "setup.py", "uv.toml", "poetry.toml")
_NOT_OURS = ("node_modules/", "fixtures/", "testdata/", "examples/", "vendor/", "templates/")


@dataclass(frozen=True)
class Lock:
    path: Path

    @property
    def is_python(self) -> bool:
        return self.path.name in ("uv.lock", "poetry.lock")

    @property
    def command(self) -> str:
        return _INSTALLERS[self.path.name]

    @property
    def steering(self) -> tuple[Path, ...]:
        """The files that decide what the installer does."""
        patterns = _PYTHON_STEERING if self.is_python else _NODE_STEERING
        return (self.path, *matching(self.path.parent, patterns))

    def problem(self, context: Context) -> str:
        """What is missing or stale; empty if nothing is, or if it cannot be told."""
        try:
            return _python(self.path, context) if self.is_python else _node(self.path)
        except (ValueError, LookupError, TypeError, AttributeError):
            return ""

    def told(self, context: Context, problem: str) -> tuple[str, str]:
        """The message, and the command that mends it."""
        folder, name = self.path.parent, context.name(self.path)
        place = "" if folder == context.root else f" in {context.name(folder)}"
        return f"The dependencies of {name} {problem}.", f"Run `{self.command}`{place}."


def listed(context: Context) -> list[str]:
    """The names of the project's files."""
    listing = ("ls-files", "-z", "-c", "-o", "--exclude-standard", "--exclude=node_modules/")
    return context.repo.text(*listing, timeout=15).split("\0")[:-1] if context.repo else []


def locks(context: Context) -> Iterator[Lock]:
    for name in context.once(listed):
        if name.rpartition("/")[2] in _INSTALLERS and not name_matches(name, _NOT_OURS):
            yield Lock(context.root / name)


def _locked_versions(lock: Path) -> dict[str, list[str]]:
    """Where each package must be installed, with the versions that the lock allows there."""
    found = defaultdict(list)
    if lock.name == "package-lock.json":
        for place, entry in read_json(lock).get("packages", {}).items():
            if "node_modules/" in place and not entry.get("optional") and "version" in entry:
                found[place].append(entry["version"])
    elif pattern := _LOCKED.get(lock.name):
        for name, version in re.findall(pattern, read(lock), re.MULTILINE):
            found[f"node_modules/{name}"].append(version)
    return found


def _node(lock: Path) -> str:
    folder, manifest = lock.parent, read_json(lock.with_name("package.json"))
    wanted = [*manifest.get("dependencies", ()), *manifest.get("devDependencies", ())]
    if not (wanted or manifest.get("workspaces")) or (folder / ".pnp.cjs").exists():
        return ""
    if not (folder / "node_modules").is_dir():
        return "are not installed"
    locked = _locked_versions(lock)
    # Only npm's lock tells which of the indirect dependencies this machine needs.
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


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _python(lock: Path, context: Context) -> str:
    environment = lock.parent / context.env.get("UV_PROJECT_ENVIRONMENT", ".venv")
    if not environment.is_dir():  # Poetry keeps its environments elsewhere unless told.
        is_expected = lock.name == "uv.lock" or "in-project" in read(lock.with_name("poetry.toml"))
        return "are not installed" if is_expected else ""
    infos = [
        *environment.glob("lib/python*/site-packages/*.dist-info"),
        *environment.glob("Lib/site-packages/*.dist-info"),
    ]
    installed = {_normal(name): v for name, _, v in (info.stem.rpartition("-") for info in infos)}
    locked: dict[str, list[str]] = {}
    for package in tomllib.loads(read(lock)).get("package", ()):
        if "version" in package:
            locked.setdefault(_normal(package["name"]), []).append(package["version"])
    for name, version in installed.items():
        if version not in locked.get(name, [version]):
            return f"are stale: {name} is {version}, but locked at {locked[name][0]}"
    project = tomllib.loads(read(lock.with_name("pyproject.toml"))).get("project", {})
    for requirement in project.get("dependencies", ()):
        name = _normal(re.split(r"[^\w.-]", requirement)[0])
        if ";" not in requirement and name not in installed:
            return f"are stale: {name} is missing"
    return ""
