"""Finds the modules and what each depends on."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Context
from handrail_architecture.languages import LANGUAGES
from handrail_architecture.settings import Architecture
from handrail_architecture.tree import Manifest, Tree
from handrail_kit.file_classes import TESTS, THIRD_PARTY
from handrail_kit.git import project_files, tracked_files
from handrail_kit.globs import name_matches
from handrail_kit.locations import require_repo

_HIDDEN_AND_CONFIGS = (".*", "*.config.js", "*.config.[cm]js", "*.config.ts", "*.config.mts")
_BUILT = ("/dist/", "*.min.js")
SCHEMAS = ("*.prisma", "*.graphql", "*.proto", "schema.sql", "openapi.json", "openapi.y*ml")


@dataclass
class Module:
    path: str
    language: str
    package: str | None
    depends_on: set[str] = field(default_factory=set)
    files: int = 0

    @property
    def summary(self) -> dict[str, object]:
        facts = {"path": self.path, "language": self.language, "files": self.files}
        return facts | {"depends_on": sorted(self.depends_on)}


@dataclass
class Survey:
    """The modules, manifests and schemas that the project has now."""

    modules: dict[str, Module]
    manifests: list[Manifest]
    schemas: list[str]
    layers: list[str]
    has_tsconfig: bool

    def _layer(self, path: str) -> int | None:
        spellings = (path, f"{path}/")
        matching = (
            rank
            for rank, glob in enumerate(self.layers)
            if any(name_matches(spelling, [glob]) for spelling in spellings)
        )
        return next(matching, None)

    def is_in_higher_layer(self, source: str, target: str) -> bool:
        """Whether `target` lies in a higher layer than `source`."""
        own, other = self._layer(source), self._layer(target)
        return own is not None and other is not None and other < own

    def allows(self, source: Module, target: Module) -> bool:
        return target.path in source.depends_on and not self.is_in_higher_layer(
            source.path, target.path
        )

    @property
    def violations(self) -> list[str]:
        return [
            f"{path} depends on {target}, which is in a higher layer."
            for path, module in self.modules.items()
            for target in sorted(module.depends_on)
            if self.is_in_higher_layer(path, target)
        ]

    @property
    def cycle(self) -> list[str]:
        """One dependency cycle, if there is any."""
        try:
            TopologicalSorter({p: sorted(m.depends_on) for p, m in self.modules.items()}).prepare()
        except CycleError as error:
            return list(reversed(error.args[1]))
        return []


def survey(context: Context, from_index: bool) -> Survey:
    settings, repo = context.settings(Architecture), require_repo(context)
    listed = tracked_files(repo, timeout=None) if from_index else project_files(repo, timeout=None)
    left_out = (
        *_HIDDEN_AND_CONFIGS,
        *_BUILT,
        *THIRD_PARTY.patterns,
        *TESTS.patterns,
        *settings.exclude,
    )
    names = [name for name in listed if not name_matches(name, left_out)]
    if not from_index:
        return _survey(Tree(repo.root, names), settings)
    with TemporaryDirectory() as folder:
        wanted = os.fsencode("\0".join(names))
        repo.run(
            "checkout-index", "-z", "--stdin", f"--prefix={folder}/", stdin=wanted, timeout=None
        )
        return _survey(Tree(Path(folder), names), settings)


def _survey(tree: Tree, settings: Architecture) -> Survey:
    modules: dict[str, Module] = {}
    for language in (kind(tree) for kind in LANGUAGES):
        depth = settings.depth
        if depth is None:  # Where there are several packages, each package is one module.
            depth = 0 if len(tree.packages(language.manifest)) > 1 else 1
        owners = {name: language.module(name, depth) for name in language.files}
        for name, path in owners.items():
            found = Module(path, type(language).__name__, language.package(name))
            module = modules.setdefault(path, found)
            module.files += 1
            module.depends_on |= {owners[n] for n in language.imports(name) if n in owners} - {path}
    schemas = sorted(name for name in tree.names if name_matches(name, SCHEMAS))
    typed = "tsconfig.json" in tree.names
    return Survey(dict(sorted(modules.items())), tree.manifests, schemas, settings.layers, typed)
