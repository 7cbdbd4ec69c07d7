"""Finds the checks of a Python package."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from handrail_workflow.evidence.package import GUESSED, PYTHON_MANIFESTS, Package, Step
from handrail_workflow.layout import read


class _Checker(NamedTuple):
    kind: str
    start: str
    """How a tox or CI command that runs this tool begins."""
    default: str
    table: str
    """Text in a manifest that shows that the tool is configured."""
    files: tuple[str, ...]


_CHECKERS = (
    _Checker("lint", "ruff check", "ruff check .", "[tool.ruff", ("ruff.toml", ".ruff.toml")),
    _Checker("lint", "flake8", "flake8", "[flake8]", (".flake8",)),
    _Checker("types", "pyright", "pyright", "[tool.pyright", ("pyrightconfig.json",)),
    _Checker("types", "mypy", "mypy .", "mypy]", ("mypy.ini", ".mypy.ini")),
)


def is_test_module(name: str) -> bool:
    return bool(re.search(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$", name))


def find(package: Package) -> Iterator[Step]:
    if not any(name.endswith(".py") for name in package.names):
        return
    config, launcher = package.text(*PYTHON_MANIFESTS), _launcher(package)
    tests = [name for name in package.names if is_test_module(name)]
    if tests or "pytest" in config:
        yield _tests(package, tests, launcher)
    has_steps = any(re.search(r"(^|/)steps/[^/]+\.py$", name) for name in package.names)
    uses_behave = "behave" in config or package.has("features/steps", "behave.ini", ".behaverc")
    if has_steps and uses_behave:
        features = package.layout.paths.features
        command = shlex.join(["behave", features]) if features else "behave"
        yield package.step("scenarios", command, launcher=launcher)
    for checker in _CHECKERS:
        for command, source in package.declared(checker.start) or _guess(package, checker):
            # A project can set `fix = true`, but a check must not change files.
            checking = command.replace("ruff check", "ruff check --no-fix")
            yield package.step(checker.kind, checking, launcher=launcher, source=source)
    if package.has("requirements.txt"):
        yield from package.optional("audit", "pip-audit -r requirements.txt")
    elif "[project]" in config:
        yield from package.optional("audit", "pip-audit .")


def _launcher(package: Package) -> str:
    """Return the package manager's `run` command, for a locked project without a `.venv`."""
    if any((folder / ".venv").exists() for folder in package.upwards):
        return ""
    for lock, launcher in (("poetry.lock", "poetry run"), ("uv.lock", "uv run --frozen")):
        if package.has(lock) and package.program(launcher.split()[0]):
            return launcher
    return ""


def _guess(package: Package, checker: _Checker) -> list[tuple[str, str]]:
    """Return the usual command of a tool that is configured, but not run by tox or CI directly."""
    config = package.text(*PYTHON_MANIFESTS, *checker.files)
    is_configured = checker.table in config or package.has(*checker.files)
    if not (is_configured and package.may_guess(checker.start.split()[0])):
        return []
    lists_its_files = checker.start == "mypy" and re.search(r"(?m)^files *=", config)
    return [("mypy" if lists_its_files else checker.default, GUESSED)]


def _tests(package: Package, tests: list[str], launcher: str) -> Step:
    python = "python" if launcher or package.program("python") else "python3"
    if package.has("manage.py") and "pytest" not in package.text(*PYTHON_MANIFESTS):
        return package.step("test", f"{python} manage.py test -v 2", launcher=launcher)
    has_pytest = launcher or package.program("pytest")
    if not has_pytest and all("unittest" in read(package.root / name) for name in tests):
        start = " -s tests" if package.has("tests") and not package.has("tests/__init__.py") else ""
        return package.step("test", f"{python} -m unittest discover -v{start}")
    # Only the first is taken. Later ones are usually variants, such as stress tests.
    command, source = next(iter(package.declared("pytest")), ("pytest", GUESSED))
    for folder in package.inner:
        command += f" --ignore={shlex.quote(posixpath.relpath(folder, package.folder))}"
    if not has_pytest:
        command = f"{python} -m {command}"
    return package.step("test", command, launcher=launcher, source=source)
