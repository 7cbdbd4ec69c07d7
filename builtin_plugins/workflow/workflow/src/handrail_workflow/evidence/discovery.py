"""Finds the commands that check a project, and each package in it."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from handrail import cached_property
from handrail_kit.globs import name_matches
from handrail_workflow.content import Content
from handrail_workflow.evidence import yarn
from handrail_workflow.layout import Role, read
from handrail_workflow.settings import Verify

KINDS = ("test", "scenarios", "lint", "types", "build", "deps", "audit")
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
_MANIFESTS = (*_PYTHON_MANIFESTS, "package.json", "go.mod", "Cargo.toml")
_NOT_PACKAGES = ("vendor/", "third_party/", "examples/", "fixtures/", "templates/")
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_NODE_SCRIPTS = {
    "test": ("test:done", "test"),
    "scenarios": ("test:bdd",),
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types"),
    "build": ("build",),
}
_DRIFT = {
    "package-lock.json": "npm ls --package-lock-only",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile --lockfile-only --ignore-scripts --offline",
    "bun.lock": "bun install --frozen-lockfile --dry-run --ignore-scripts",
    "bun.lockb": "bun install --frozen-lockfile --dry-run --ignore-scripts",
    "uv.lock": "uv lock --check --no-cache",
    "poetry.lock": "poetry check --lock",
    "go.mod": "go list -mod=readonly -deps -test ./...",
    "Cargo.lock": "cargo tree --locked --depth 0",
}
_NODE_AUDITS = {
    "npm": "npm audit --audit-level=high --fetch-retries=0 --fetch-timeout=20000",
    "pnpm": "pnpm audit --audit-level=high --config.fetch-retries=0",
    "bun": "bun audit --audit-level=high",
}


@dataclass(frozen=True)
class Step:
    kind: str
    command: str
    folder: str = "."
    obstacle: str = ""
    """Why it cannot be run. For tests that is a failure, since nothing is known."""
    fault: str | None = None
    """Set for a check that needs no command: what it found wrong, or empty."""


class Package:
    """One folder, with the files under it that belong to no inner Python package."""

    def __init__(self, content: Content, folder: str, inner: list[str]) -> None:
        self.layout, self.folder, self.inner = content.layout, folder, inner
        self.root, self.path = self.layout.root, self.layout.root / folder
        self.content = content
        self.upwards = [p for p in (self.path, *self.path.parents) if p.is_relative_to(self.root)]

    @cached_property
    def names(self) -> list[str]:
        prefix = "" if self.folder == "." else f"{self.folder}/"
        others = tuple(f"{folder}/" for folder in self.inner)
        return [n for n in self.content.blobs if n.startswith(prefix) and not n.startswith(others)]

    def has(self, *names: str) -> bool:
        return any((self.path / name).exists() for name in names)

    def text(self, *names: str) -> str:
        return "\n".join(read(self.path / name) for name in names)

    def program(self, name: str) -> str | None:
        """How to call a program: from the package's own environment, else from the PATH."""
        for depth, folder in enumerate(self.upwards):
            for place in (".venv/bin", ".venv/Scripts", "venv/bin", "node_modules/.bin"):
                if shutil.which(name, path=folder / place):
                    return str(Path("../" * depth, place, name))
        return name if shutil.which(name, path=self.layout.context.env.get("PATH")) else None

    def step(self, kind: str, command: str, *, launcher: str = "") -> Step:
        name, _, arguments = command.partition(" ")
        if program := (launcher and f"{launcher} {name}") or self.program(name):
            return Step(kind, f"{program} {arguments}".strip(), self.folder)
        return Step(kind, command, self.folder, f"{name} is not installed")

    def optional(self, kind: str, command: str) -> list[Step]:
        """A check that the project does not ask for, so that its absence is no news."""
        return [step for step in [self.step(kind, command)] if not step.obstacle]


def _python_tests(package: Package, tests: list[str], launcher: str) -> Step:
    python = "python" if launcher or package.program("python") else "python3"
    sources = [read(package.root / name) for name in tests]
    if package.has("manage.py") and "pytest" not in package.text(*_PYTHON_MANIFESTS):
        return package.step("test", f"{python} manage.py test", launcher=launcher)
    pytest = package.program("pytest")
    if not (pytest or launcher) and all("unittest" in source for source in sources):
        start = " -s tests" if package.has("tests") and not package.has("tests/__init__.py") else ""
        return package.step("test", f"{python} -m unittest discover{start}")
    inner = [posixpath.relpath(folder, package.folder) for folder in package.inner]
    options = "".join(f" --ignore={shlex.quote(folder)}" for folder in inner)
    runner = "pytest" if pytest or launcher else f"{python} -m pytest"
    return package.step("test", runner + options, launcher=launcher)


def _python(package: Package) -> Iterator[Step]:
    if not any(name.endswith(".py") for name in package.names):
        return
    config = package.text(*_PYTHON_MANIFESTS)
    launcher = ""
    for lock, runner in (("uv.lock", "uv run --frozen"), ("poetry.lock", "poetry run")):
        has_environment = any((folder / ".venv").exists() for folder in package.upwards)
        if package.has(lock) and not has_environment and package.program(runner.split()[0]):
            launcher = runner
    tests = [n for n in package.names if re.search(r"(^|/)(test_.*|.*_test|tests)\.py$", n)]
    if tests or "pytest" in config:
        yield _python_tests(package, tests, launcher)
    if any(re.search(r"(^|/)steps/[^/]+\.py$", name) for name in package.names):
        features = package.layout.paths.features
        if "behave" in config or package.has("features/steps", "behave.ini", ".behaverc"):
            place = f" {shlex.quote(features)}" if features else ""
            yield package.step("scenarios", f"behave{place}", launcher=launcher)
    for kind, command, table, files in (
        ("lint", "ruff check --no-fix .", "[tool.ruff", ("ruff.toml", ".ruff.toml")),
        ("lint", "flake8", "[flake8]", (".flake8",)),
        ("types", "pyright", "[tool.pyright", ("pyrightconfig.json",)),
        ("types", "mypy", "mypy]", ("mypy.ini", ".mypy.ini")),
    ):
        if table in config or package.has(*files):
            names_files = re.search(r"(?m)^files *=", config + package.text(*files))
            place = " ." if command == "mypy" and not names_files else ""
            yield package.step(kind, command + place, launcher=launcher)
    if package.has("requirements.txt"):
        yield from package.optional("audit", "pip-audit -r requirements.txt")
    elif "[project]" in config:
        yield from package.optional("audit", "pip-audit .")


def _node(package: Package) -> Iterator[Step]:
    if not package.has("package.json"):
        return
    try:
        manifest = json.loads(package.text("package.json"))
        scripts = {name: str(script) for name, script in manifest.get("scripts", {}).items()}
    except (ValueError, AttributeError) as error:
        yield Step("test", "npm test", package.folder, f"package.json cannot be read: {error}")
        return
    locks = (m for p in package.upwards for lock, m in _NODE_LOCKS.items() if (p / lock).exists())
    declared = str(manifest.get("packageManager", "")).partition("@")[0]
    manager = declared if declared in _NODE_LOCKS.values() else next(locks, "npm")
    for kind, names in _NODE_SCRIPTS.items():
        name = next((name for name in names if name in scripts), None)
        if name and "no test specified" not in scripts[name]:
            yield package.step(kind, f"{manager} run {name}")
    if package.has("tsconfig.json") and not scripts.keys() & _NODE_SCRIPTS["types"]:
        yield package.step("types", "tsc --noEmit")
    if "test:bdd" not in scripts and "@cucumber/cucumber" in manifest.get("devDependencies", ()):
        yield package.step("scenarios", "cucumber-js")
    has_dependencies = manifest.get("dependencies") or manifest.get("devDependencies")
    if has_dependencies and package.has(*_NODE_LOCKS) and manager in _NODE_AUDITS:
        yield package.step("audit", _NODE_AUDITS[manager])


def _go(package: Package) -> Iterator[Step]:
    if package.has("go.mod"):
        is_configured = any(package.path.glob(".golangci.*"))
        yield package.step("test", "go test -v ./...")
        yield package.step("lint", "golangci-lint run" if is_configured else "go vet ./...")
        yield from package.optional("audit", "govulncheck ./...")


def _rust(package: Package) -> Iterator[Step]:
    is_member = any("[workspace" in read(p / "Cargo.toml") for p in package.upwards[1:])
    if package.has("Cargo.toml") and not is_member:
        yield package.step("test", "cargo test --workspace")
        if package.program("cargo-clippy"):
            yield package.step("lint", "cargo clippy --workspace --all-targets")
        if package.has("Cargo.lock"):
            yield from package.optional("audit", "cargo-audit audit")


def _drift(package: Package) -> Iterator[Step]:
    yield from (package.step("deps", check) for lock, check in _DRIFT.items() if package.has(lock))
    if package.has("yarn.lock"):
        yield Step("deps", "", package.folder, fault=yarn.drift(package.path))


def _make(package: Package) -> Iterator[Step]:
    makefile = package.text("GNUmakefile", "makefile", "Makefile")
    for kind, target in (("test", "test"), ("lint", "lint"), ("types", "typecheck")):
        if re.search(rf"(?m)^{target} *:(?!=)", makefile):
            yield package.step(kind, f"make {target}")


def _packages(content: Content) -> list[Package]:
    manifests = [
        name
        for name in content.blobs
        if posixpath.basename(name) in _MANIFESTS
        and content.layout.role(name) not in (Role.TEST, Role.EXEMPT)
        and not name_matches(name, _NOT_PACKAGES)
    ]
    folders = sorted({".", *(posixpath.dirname(name) or "." for name in manifests)})
    pythons = {posixpath.dirname(n) for n in manifests if n.endswith(_PYTHON_MANIFESTS)} - {""}
    return [
        Package(content, f, sorted(p for p in pythons if f == "." or p.startswith(f"{f}/")))
        for f in folders
    ]


def _found(content: Content) -> Iterator[Step]:
    covered: set[str] = set()
    for package in _packages(content):
        steps = [*_node(package), *_go(package), *_rust(package), *_drift(package)]
        if package.folder == "." or package.has(*_PYTHON_MANIFESTS):
            steps += _python(package)
        # A Makefile's target is the project's own word on how that check is run.
        made = list(_make(package))
        steps = made + [step for step in steps if step.kind not in {m.kind for m in made}]
        for step in steps:
            is_script = " run " in step.command and package.has("package.json")
            if not (is_script and step.kind in covered):
                yield step
        if package.folder == "." and _is_workspace(package):
            covered = {step.kind for step in steps if " run " in step.command}


def _is_workspace(package: Package) -> bool:
    """Whether the root's scripts stand for those of its packages."""
    return package.has("pnpm-workspace.yaml") or '"workspaces"' in package.text("package.json")


def plan(content: Content, own: Iterable[str] = ()) -> list[Step]:
    """The checks to run, in order. `own` are those that a ticket's scope adds."""
    settings, found = content.layout.context.settings(Verify), list(_found(content))
    steps = []
    for kind in KINDS:
        configured = getattr(settings, kind)
        steps += [Step(kind, command) for command in configured or ()]
        steps += [step for step in found if step.kind == kind and configured is None]
    own = [command for command in own if not re.match(r"handrail +verify\b", command)]
    return steps + [Step("scope", command) for command in own if Step("test", command) not in steps]
