"""Finds the commands that check a project, package by package."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from handrail_kit.file_classes import SAMPLES, THIRD_PARTY, package_managers
from handrail_workflow.content import Content
from handrail_workflow.evidence import node_steps, python_steps, yarn
from handrail_workflow.evidence.package import GUESSED, PYTHON_MANIFESTS, Package, Step
from handrail_workflow.layout import Layout, Role, read
from handrail_workflow.settings import Verify

KINDS = ("test", "scenarios", "lint", "types", "build", "deps", "audit")
MANIFESTS = (*PYTHON_MANIFESTS, "package.json", "go.mod", "Cargo.toml")


def _go(package: Package) -> Iterator[Step]:
    if not package.has("go.mod"):
        return
    whole_module = [each for each in package.declared("go test") if "./..." in each[0].split()]
    command, source = next(iter(whole_module), ("go test ./...", GUESSED))
    if "-v" not in command.split():
        command = command.replace("go test", "go test -v", 1)
    yield package.step("test", command, source=source)
    if any(package.path.glob(".golangci.*")):
        yield package.step("lint", "golangci-lint run")
    elif package.may_guess("go vet"):
        yield package.step("lint", "go vet ./...")
    yield from package.optional("audit", "govulncheck ./...")


def _rust(package: Package) -> Iterator[Step]:
    is_member = any("[workspace" in read(p / "Cargo.toml") for p in package.upwards[1:])
    if package.has("Cargo.toml") and not is_member:
        yield package.step("test", "cargo test --workspace")
        if package.program("cargo-clippy") and package.may_guess("clippy"):
            yield package.step("lint", "cargo clippy --workspace --all-targets")
        if package.has("Cargo.lock"):
            yield from package.optional("audit", "cargo-audit audit")


def _drift(package: Package) -> Iterator[Step]:
    for lock, manager in package_managers().items():
        if manager.check and package.has(lock):
            yield package.step("deps", manager.check)
    if package.has("yarn.lock"):
        yield Step("deps", "", package.folder, fault=yarn.drift(package.path))


def _make(package: Package) -> Iterator[Step]:
    makefile = package.text("GNUmakefile", "makefile", "Makefile")
    for kind, target in (("test", "test"), ("lint", "lint"), ("types", "typecheck")):
        if re.search(rf"(?m)^{target} *:(?!=)", makefile):
            yield package.step(kind, f"make {target}", source="Makefile")


def is_sample(name: str) -> bool:
    """Return whether a file is an example, a fixture or vendored code."""
    return SAMPLES.matches(name) or THIRD_PARTY.matches(name) or "/_" in f"/{name}"


def _packages(content: Content) -> list[Package]:
    manifests = [
        name
        for name in content.blobs
        if posixpath.basename(name) in MANIFESTS
        and content.layout.role(name) not in (Role.TEST, Role.EXEMPT)
        and not is_sample(name)
    ]
    folders = sorted({".", *(posixpath.dirname(name) or "." for name in manifests)})
    pythons = {posixpath.dirname(n) for n in manifests if n.endswith(PYTHON_MANIFESTS)} - {""}
    return [
        Package(content, f, sorted(p for p in pythons if f == "." or p.startswith(f"{f}/")))
        for f in folders
    ]


def _steps_of(package: Package) -> list[Step]:
    steps = [*node_steps.find(package), *_go(package), *_rust(package), *_drift(package)]
    if package.folder == "." or package.has(*PYTHON_MANIFESTS):
        steps += python_steps.find(package)
    # A Makefile's target says how the project itself runs that kind of check.
    targets = list(_make(package))
    replaced = {target.kind for target in targets}
    return targets + [step for step in steps if step.kind not in replaced]


def _found(content: Content) -> Iterator[Step]:
    run_by_root: set[str] = set()
    for package in _packages(content):
        steps = _steps_of(package)
        for step in steps:
            if not (step.source == node_steps.SOURCE and step.kind in run_by_root):
                yield step
        if package.folder == "." and _is_workspace(package):
            run_by_root = {step.kind for step in steps if step.source == node_steps.SOURCE}


def _is_workspace(package: Package) -> bool:
    """In a workspace, the root's scripts are taken to run those of its packages."""
    return package.has("pnpm-workspace.yaml") or '"workspaces"' in package.text("package.json")


def _configured(layout: Layout, kind: str) -> tuple[list[Step] | None, list[Step]]:
    """Return the project's own commands of a kind, if it has any, and the user's extra commands.

    In an enrolled project, the evidence must not depend on who runs `verify`. A user's own policy
    or a file named by `HANDRAIL_POLICY` can therefore add a command, but cannot replace one.
    """
    context = layout.context
    replacing, extra = None, []
    for layer, section in context.policy.given(Verify):
        if (commands := getattr(section, kind)) is None:
            continue
        steps = [Step(kind, command, source=layer.path.name) for command in commands]
        if not context.enrolled or (layer.from_project and not layer.from_variable):
            replacing = steps
        else:
            extra = steps
    return replacing, extra


def plan(content: Content, scope_commands: Iterable[str] = ()) -> list[Step]:
    """Return the checks in order, each command once. A ticket's scope adds `scope_commands`."""
    found = list(_found(content))
    steps = []
    for kind in KINDS:
        replacing, extra = _configured(content.layout, kind)
        steps += [step for step in found if step.kind == kind] if replacing is None else replacing
        steps += extra
    for command in scope_commands:
        if not re.match(r"handrail +verify\b", command):
            steps.append(Step("scope", command, source="ticket"))
    unique: dict[tuple[str, str], Step] = {}
    for step in steps:
        unique.setdefault((step.command, step.folder), step)
    return list(unique.values())
