"""Finds the checks of a package that has a `package.json`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from handrail_kit.file_classes import package_managers
from handrail_kit.json_data import table_in
from handrail_workflow.evidence.package import Package, Step

SOURCE = "package.json"
_SCRIPTS = {
    "test": ("test:done", "test"),
    "scenarios": ("test:bdd",),
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types", "test:types"),
    "build": ("build",),
}
_AUDITS = {
    "npm": "npm audit --audit-level=high --fetch-retries=0 --fetch-timeout=20000",
    "pnpm": "pnpm audit --audit-level=high --config.fetch-retries=0",
    "bun": "bun audit --audit-level=high",
}
RUNS_SCRIPT = r"(?:\S*/)?(npm|pnpm|yarn|bun) (?:run )?([\w:.-]+)"
"""Matches a command that runs a script, and captures the package manager and the script's name."""


def find(package: Package) -> Iterator[Step]:
    if not package.has("package.json"):
        return
    try:
        manifest = json.loads(package.text("package.json"))
        scripts = {name: str(script) for name, script in manifest.get("scripts", {}).items()}
    except (ValueError, AttributeError) as error:
        yield Step("test", "npm test", package.folder, f"package.json cannot be read: {error}")
        return
    manager = _manager(package, manifest)
    for kind, name in _chosen_scripts(scripts).items():
        yield package.step(kind, f"{manager} run {name}", source=SOURCE)
    if not scripts.keys() & _SCRIPTS["types"]:
        yield from _type_checks(package)
    if "test:bdd" not in scripts and "@cucumber/cucumber" in table_in(manifest, "devDependencies"):
        yield package.step("scenarios", "cucumber-js")
    has_dependencies = manifest.get("dependencies") or manifest.get("devDependencies")
    if has_dependencies and package.has(*_lock_files()) and manager in _AUDITS:
        yield package.step("audit", _AUDITS[manager])


def _lock_files() -> dict[str, str]:
    """Map the name of each lock file to its package manager."""
    return {lock: m.program for lock, m in package_managers().items() if m.language == "node"}


def _manager(package: Package, manifest: dict[str, Any]) -> str:
    named = str(manifest.get("packageManager", "")).partition("@")[0]
    if named in _lock_files().values():
        return named
    for folder in package.upwards:
        for lock, manager in _lock_files().items():
            if (folder / lock).exists():
                return manager
    return "npm"


def _chosen_scripts(scripts: dict[str, str]) -> dict[str, str]:
    """Pick a script for each kind of check, except those that another chosen script runs."""
    chosen = {}
    for kind, names in _SCRIPTS.items():
        name = next((name for name in names if name in scripts), None)
        if name and "no test specified" not in scripts[name]:
            chosen[kind] = name
    nested = {inner for name in chosen.values() for inner in _called_by(name, scripts)}
    return {kind: name for kind, name in chosen.items() if kind == "test" or name not in nested}


def _called_by(name: str, scripts: dict[str, str]) -> set[str]:
    """Return the scripts that must succeed for the script `name` to succeed."""
    called: set[str] = set()
    waiting = [name]
    while waiting:
        current = waiting.pop()
        for script in (scripts.get(f"pre{current}", ""), scripts.get(current, "")):
            for part in script.split("&&"):
                found = re.fullmatch(RUNS_SCRIPT, part.strip())
                if found and found[2] not in called:
                    called.add(found[2])
                    waiting.append(found[2])
    return called - {name}


def _type_checks(package: Package) -> Iterator[Step]:
    in_ci = [
        (command, source) for command, source in package.declared("tsc") if "noEmit" in command
    ]
    for command, source in in_ci:
        yield package.step("types", command, source=source)
    if not in_ci and package.has("tsconfig.json") and package.may_guess("tsc"):
        yield package.step("types", "tsc --noEmit")
