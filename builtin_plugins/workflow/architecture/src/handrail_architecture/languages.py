"""For each language: which package a file is in, and which of the project's files it imports."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from posixpath import basename, dirname, splitext
from typing import ClassVar

from ast_grep_py import SgNode, SgRoot

from handrail_architecture.tree import Tree, join, parent_folders
from handrail_kit.json_data import parse_json, texts_in


def _packages_in_import(imported: str, packages: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The folder of each package that the import's name starts with, and the rest of the name."""
    for name in parent_folders(f"{imported}/".lstrip("/")):
        if name in packages:
            yield packages[name], imported[len(name) + 1 :]


class Language:
    """Groups one language's files into modules, and resolves their imports."""

    grammars: ClassVar[dict[str, str]]
    """File suffix to ast-grep's name for the language."""
    manifest: ClassVar[str]

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.files = sorted(name for name in tree.names if splitext(name)[1] in self.grammars)

    def package(self, name: str) -> str | None:
        """The folder whose children are modules; None if the file's own folder is its module."""
        return None

    def module(self, name: str, depth: int) -> str:
        """The path of the file's module, which lies `depth` levels below its package."""
        package = self.package(name)
        if package is None:
            return dirname(name) or "."
        return join(package, *name.removeprefix(f"{package}/").split("/")[:depth]) or "."

    def imports(self, name: str) -> Iterable[str | None]:
        """The files that this file imports, with None for each import from outside the project."""
        raise NotImplementedError

    def nodes(self, name: str, *kinds: str) -> list[SgNode]:
        root = SgRoot(self.tree.text(name), self.grammars[splitext(name)[1]]).root()
        return root.find_all(any=[{"kind": kind} for kind in kinds])

    def first(self, candidates: Iterable[str]) -> str | None:
        return next((name for name in candidates if name in self.tree.names), None)


class Python(Language):
    manifest = "pyproject.toml"
    grammars: ClassVar = {".py": "python"}

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        packages = sorted({package for name in self.files if (package := self.package(name))})
        self.import_roots = {basename(package): dirname(package) for package in packages}

    def package(self, name: str) -> str | None:
        regular = (f for f in parent_folders(name) if f and basename(f) != "src")
        marked = [folder for folder in regular if f"{folder}/__init__.py" in self.tree.names]
        namespace = (
            folder for folder in parent_folders(name) if basename(dirname(folder)) == "src"
        )
        return next(namespace, None) or (marked[-1] if marked else None)

    def module(self, name: str, depth: int) -> str:
        return super().module(name, depth).removesuffix("/__init__.py")

    def imports(self, name: str) -> Iterator[str | None]:
        for node in self.nodes(name, "import_statement", "import_from_statement"):
            with suppress(SyntaxError):
                statement = ast.parse(node.text()).body[0]
                if isinstance(statement, ast.Import):
                    yield from (self._find(name, alias.name, 0) for alias in statement.names)
                elif isinstance(statement, ast.ImportFrom):
                    dotted = (f"{statement.module or ''}.{alias.name}" for alias in statement.names)
                    yield from (self._find(name, each, statement.level) for each in dotted)

    def _find(self, name: str, dotted: str, level: int) -> str | None:
        """The file that an import leads to. `level` is its number of leading dots."""
        parts = dotted.lstrip(".").split(".")
        if level:
            starts = [join(name, "../" * level)]
        elif parts[0] in self.import_roots:
            starts = [self.import_roots[parts[0]]]
        else:
            starts = ["", "src"] if self.package(name) else [dirname(name), "", "src"]
        lengths = range(len(parts), -1 if level else 0, -1)
        stems = (join(start, *parts[:length]) for start in starts for length in lengths)
        return self.first(stem + end for stem in stems for end in ("/__init__.py", ".py"))


class JavaScript(Language):
    manifest = "package.json"
    grammars: ClassVar = {
        **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
        **dict.fromkeys((".tsx", ".js", ".jsx", ".mjs", ".cjs"), "tsx"),
    }

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self.workspaces = tree.packages(self.manifest)
        self.aliases: dict[str, list[tuple[str, str]]] = {}
        """For each folder, the specifiers that its configs map to paths. Each may hold a `*`."""
        for name in sorted(tree.names):
            if basename(name) in ("package.json", "tsconfig.json", "jsconfig.json"):
                self.aliases.setdefault(dirname(name), []).extend(self._aliases(name, ()))

    def _aliases(self, name: str, seen: tuple[str, ...]) -> list[tuple[str, str]]:
        def read(text: str) -> list[tuple[str, str]]:
            config = parse_json(text, comments=True)
            options = config.get("compilerOptions", {})
            base = join(dirname(name), options.get("baseUrl", "."))
            mapped = config.get("imports", {}) | options.get("paths", {})
            found = [(alias, join(base, t)) for alias in mapped for t in texts_in(mapped[alias])]
            found += [("*", join(base, "*"))] if "baseUrl" in options else []
            for parent in texts_in(config.get("extends")):
                path = join(dirname(name), parent.removesuffix(".json") + ".json")
                if path in self.tree.names and path not in seen:
                    found += self._aliases(path, (*seen, name))
            return found

        return list(self.tree.parsed(name, read))

    def package(self, name: str) -> str:
        folder = self.tree.nearest(name, self.manifest) or ""
        return join(folder, "src") if name.startswith(join(folder, "src") + "/") else folder

    def imports(self, name: str) -> Iterator[str | None]:
        for node in self.nodes(name, "import_statement", "export_statement", "call_expression"):
            source, called = node.field("source"), node.field("function")
            if called and called.text() in ("require", "import"):
                source = next(iter(node.find_all(kind="string")), None)
            if source:
                stems = self._stems(name, source.text()[1:-1])
                yield self.first(file for stem in stems for file in self._files(stem))

    def _stems(self, name: str, specifier: str) -> Iterator[str]:
        """The paths, still without a suffix, that an import may refer to."""
        if specifier.startswith("."):
            yield join(dirname(name), specifier)
            return
        for folder in parent_folders(name):
            for alias, target in self.aliases.get(folder, ()):
                if found := re.fullmatch(re.escape(alias).replace(r"\*", "(.*)"), specifier):
                    yield join(target.replace("*", "".join(found.groups())))
        for folder, inside in _packages_in_import(specifier, self.workspaces):
            yield from (join(folder, "src", inside), join(folder, inside), join(folder, "src"))

    def _files(self, stem: str) -> Iterator[str]:
        bare, suffix = splitext(stem)
        starts = (stem, join(stem, "index"))
        if suffix in self.grammars:  # TypeScript is imported under its compiled name.
            yield from (stem, *(bare + end for end in self.grammars))
        yield from (start + end for start in starts for end in (*self.grammars, ".d.ts"))


class Go(Language):
    manifest = "go.mod"
    grammars: ClassVar = {".go": "go"}

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self.modules = tree.packages(self.manifest)
        self.file_in = {dirname(name): name for name in self.files}

    def imports(self, name: str) -> Iterator[str | None]:
        for node in self.nodes(name, "import_spec"):
            for folder, inside in _packages_in_import(node.text().split()[-1][1:-1], self.modules):
                yield self.file_in.get(join(folder, inside))


class Rust(Language):
    manifest = "Cargo.toml"
    grammars: ClassVar = {".rs": "rust"}

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        crates = tree.packages(self.manifest).items()
        self.crates = {name.replace("-", "_"): join(folder, "src") for name, folder in crates}

    def package(self, name: str) -> str | None:
        source = join(self.tree.nearest(name, self.manifest) or "", "src")
        return source if name.startswith(f"{source}/") else None

    def module(self, name: str, depth: int) -> str:
        return super().module(name, depth).removesuffix(".rs")  # `a.rs` and `a/` are one module.

    def imports(self, name: str) -> Iterator[str | None]:
        own = dirname(name) if basename(name) in ("mod.rs", "lib.rs", "main.rs") else name[:-3]
        starts = self.crates | {"crate": self.package(name) or "", "super": dirname(own)}
        kinds = ("scoped_identifier", "scoped_type_identifier", "scoped_use_list")
        for node in self.nodes(name, *kinds):
            start, _, rest = "".join(node.text().split()).partition("::")
            if start in starts:
                for child in re.findall(r"(?:^|^\{|,)(\w+)", re.sub(r"::\{[^{}]*\}", "", rest)):
                    stem = join(starts[start], child)
                    yield self.first((f"{stem}.rs", f"{stem}/mod.rs", f"{starts[start]}/lib.rs"))


LANGUAGES = (Python, JavaScript, Go, Rust)
