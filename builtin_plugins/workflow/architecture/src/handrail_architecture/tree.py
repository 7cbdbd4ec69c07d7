"""The project's files, and what its manifests declare."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from handrail import HandrailError, cached_property, read_text

MAX_SOURCE_BYTES = 2 << 20


class Manifest(NamedTuple):
    """A file such as `package.json`, with the package's name and its outside dependencies."""

    path: str
    name: str
    needs: list[str]


def parent_folders(name: str) -> Iterator[str]:
    """The folders that hold a file, innermost first. The root comes last, as an empty name."""
    while name:
        name = posixpath.dirname(name)
        yield name


def join(*parts: str) -> str:
    joined = posixpath.normpath(posixpath.join(*parts))
    return "" if joined == "." else joined


class Tree:
    """The files to map, which lie in the worktree or in a copy of the index."""

    def __init__(self, root: Path, names: list[str]) -> None:
        self.root = root
        self.names = {name for name in names if (root / name).is_file()}

    def text(self, name: str) -> str:
        """A file's text. It is empty for a link, and for a file so large that it is generated."""
        path = self.root / name
        if path.is_symlink() or path.stat().st_size > MAX_SOURCE_BYTES:
            return ""
        return re.sub("\r\n?", "\n", read_text(path) or "")

    def parsed(self, name: str, parse: Callable[[str], Any]) -> Any:
        try:
            return parse(self.text(name))
        except (ValueError, TypeError, AttributeError) as error:
            hint = "Fix it, or add it to `exclude` under [architecture]."
            raise HandrailError("bad_manifest", f"{name} cannot be read: {error}.", hint) from error

    def nearest(self, name: str, marker: str) -> str | None:
        """The innermost folder above a file that holds `marker`."""
        return next(
            (folder for folder in parent_folders(name) if join(folder, marker) in self.names), None
        )

    @cached_property
    def manifests(self) -> list[Manifest]:
        found = []
        for path in sorted(self.names):
            if reader := _READERS.get(posixpath.basename(path)):
                name, needs = self.parsed(path, reader)
                found.append(Manifest(path, name, sorted(set(needs))))
        return found

    def packages(self, marker: str) -> dict[str, str]:
        """The name and folder of each package that a kind of manifest declares."""
        named = (m for m in self.manifests if m.name and posixpath.basename(m.path) == marker)
        return {manifest.name: posixpath.dirname(manifest.path) for manifest in named}


def _requirements(text: str) -> tuple[str, list[str]]:
    return "", re.findall(r"^\s*([A-Za-z0-9][\w.-]*)(?![\w.+-]*:)", text, re.MULTILINE)


def _pyproject(text: str) -> tuple[str, list[str]]:
    data = tomllib.loads(text)
    project, poetry = data.get("project", {}), data.get("tool", {}).get("poetry", {})
    needs = [*project.get("dependencies", []), *poetry.get("dependencies", {}).keys() - {"python"}]
    return project.get("name", ""), _requirements("\n".join(needs))[1]


def _package_json(text: str) -> tuple[str, list[str]]:
    data = json.loads(text)
    return data.get("name", ""), [*data.get("dependencies", {}), *data.get("peerDependencies", {})]


def _cargo(text: str) -> tuple[str, list[str]]:
    data = tomllib.loads(text)
    return data.get("package", {}).get("name", ""), list(data.get("dependencies", {}))


def _go_mod(text: str) -> tuple[str, list[str]]:
    name = "".join(re.findall(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)[:1])
    return name, re.findall(r"^(?:require)?[ \t]+(\S+) v\S+[ \t]*$", text, re.MULTILINE)


_READERS = {
    "pyproject.toml": _pyproject,
    "requirements.txt": _requirements,
    "package.json": _package_json,
    "Cargo.toml": _cargo,
    "go.mod": _go_mod,
}
