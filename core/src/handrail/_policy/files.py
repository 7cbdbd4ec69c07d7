"""Finds and reads the policy files."""

from __future__ import annotations

import glob
import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import cast

from handrail._caching import kept_path
from handrail._errors import HandrailError
from handrail._policy.layers import Layer
from handrail._policy.parsing import invalid_policy, parse
from handrail._policy.policy import Policy
from handrail._policy.sections import General
from handrail._policy.trust import Trust
from handrail._workspace import POLICY_FILE, Workspace
from handrail.limits import NESTING, POLICY_BYTES
from handrail.state import Store, config_dir, digest, state_dir

_merged_policy = lru_cache(maxsize=64)(Policy)


def managed_policy_file() -> Path:
    """Return the path of the machine-wide policy. No environment variable can move it."""
    if sys.platform == "win32":
        import platformdirs

        return kept_path(platformdirs.site_config_dir("handrail", False), POLICY_FILE)
    folder = "/Library/Application Support" if sys.platform == "darwin" else "/etc"
    return kept_path(folder, "handrail", POLICY_FILE)


def user_policy_file() -> Path:
    """Return the path of the user's own policy file."""
    return kept_path(config_dir(), POLICY_FILE)


def project_policy_file(workspace: Workspace) -> Path:
    """Return the project's policy file. A linked worktree without one uses the main worktree's."""
    own, repo = kept_path(workspace.root, POLICY_FILE), workspace.repo
    if repo and not os.path.isfile(own) and os.path.isfile(repo.git_dir / "commondir"):
        main = repo.common_dir.parent / POLICY_FILE
        return main if os.path.isfile(main) else own
    return own


def load_policy(workspace: Workspace, drafts: Mapping[Path, bytes] = {}) -> Policy:
    """Return the policy in force. The files are read each time, so edits apply to the next call.

    `drafts` stand in for the content of files, so that a proposed change can be tried out.
    """
    reader = _Reader(workspace, drafts)
    reader.add_managed(managed_policy_file())
    reader.add(user_policy_file(), from_project=False)
    reader.add_named_by("HANDRAIL_BASE_POLICY")
    for path in [*_enclosing(workspace), project_policy_file(workspace)]:
        reader.add(path)
    reader.add_named_by("HANDRAIL_POLICY")
    layers, places = tuple(reader.layers), tuple(reader.places)
    if reader.problems:
        return Policy(workspace._plugins, layers, tuple(reader.problems), places)
    return _merged_policy(workspace._plugins, layers, (), places)


def _path(name: str, folder: Path, workspace: Workspace) -> Path:
    folder = workspace.home if name.startswith("~/") else folder
    return Path(os.path.normpath(folder / name.removeprefix("~/")))


def _enclosing(workspace: Workspace) -> list[Path]:
    """Return the policy files of the enclosing projects, so that a submodule escapes no policy."""
    found, folder = [], os.fspath(workspace.root)
    while folder != (folder := os.path.dirname(folder)):
        if os.access(f"{folder}/{POLICY_FILE}", os.F_OK):
            inner, outer = workspace.repo, workspace.repository_at(Path(folder))
            if not inner or (outer and outer.common_dir != inner.common_dir):
                found.append(Path(folder, POLICY_FILE))
    return found[::-1]


class _Reader:
    """Collects the layers in the order in which they apply. An included file comes first."""

    def __init__(self, workspace: Workspace, drafts: Mapping[Path, bytes]) -> None:
        self.workspace, self.drafts = workspace, drafts
        self.layers: list[Layer] = []
        self.problems: list[HandrailError] = []
        self.places: dict[Path, None] = {}
        self.including: list[Layer] = []

    def add_managed(self, path: Path) -> None:
        self.add(path, from_project=False)
        if self.problems and not self.layers:
            self.layers.append(Layer(path, b""))  # A broken file must not lift the lock.
        self.layers = [replace(layer, managed=True) for layer in self.layers]

    def add_named_by(self, variable: str) -> None:
        for name in filter(None, self.workspace.env.get(variable, "").split(os.pathsep)):
            first = len(self.layers)
            self.add(_path(name, self.workspace.root, self.workspace), required_by=variable)
            self.layers[first:] = [
                replace(each, from_variable=True) for each in self.layers[first:]
            ]

    def add(self, path: Path, *, from_project: bool = True, required_by: object = None) -> None:
        chain = [layer.path for layer in self.including]
        if path in chain:
            cycle = " -> ".join(each.name for each in (*chain[chain.index(path) :], path))
            self.problems.append(invalid_policy(chain[-1], f"its includes form a cycle: {cycle}"))
        elif len(chain) > NESTING:
            self.problems.append(
                invalid_policy(chain[-1], f"includes nest deeper than {NESTING} levels")
            )
        elif path not in self.places:
            self.places[path] = None
            if (content := self._content(path, required_by)) is not None:
                self._add_layer(path, content, from_project)

    def _add_layer(self, path: Path, content: bytes, from_project: bool) -> None:
        layer = Layer(path, content)
        if from_project:
            trust = self.workspace.once(Trust)
            trusted = all(each.trusted for each in self.including) and trust.holds(path, content)
            if trusted:  # Trust that an earlier release stored has no entries yet.
                with suppress(OSError, HandrailError):
                    trust.remember_entries(path, content)
            layer = Layer(path, content, True, trusted, trust.entries)
        self.including.append(layer)
        for name in cast(General, parse(self.workspace._plugins, path, content)[""]).include:
            for included in self._matches(name, path):
                self.add(included, from_project=from_project, required_by=path)
        self.layers.append(self.including.pop())

    def _matches(self, name: str, includer: Path) -> list[Path]:
        pattern = _path(name, includer.parent, self.workspace)
        if not glob.has_magic(name):
            return [pattern]
        folder = self.workspace.home if name.startswith("~/") else includer.parent
        names = sorted(glob.glob(name.removeprefix("~/"), root_dir=folder))
        if not names:
            return [pattern]  # It is reported as missing.
        self.places[pattern] = None
        return [path for n in names if (path := _path(n, folder, self.workspace)) != includer]

    def _content(self, path: Path, required_by: object) -> bytes | None:
        """Return the file's content if it is valid, and otherwise its last valid content."""
        try:
            if path in self.drafts:
                parse(self.workspace._plugins, path, self.drafts[path])
                return self.drafts[path]
            return self._read(path)
        except (FileNotFoundError, NotADirectoryError):
            if not (required_by or os.path.islink(path)):
                return None
            missing = f"{required_by or 'a link'} names it, but there is no such file"
            self.problems.append(invalid_policy(path, missing))
        except OSError as error:
            self.problems.append(invalid_policy(path, error.strerror))
        except HandrailError as error:
            self.problems.append(error)
        with suppress(HandrailError, KeyError):
            content = str(_last_valid(path).read()["text"]).encode(errors="surrogateescape")
            parse(self.workspace._plugins, path, content)
            return content
        return None

    def _read(self, path: Path) -> bytes:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise invalid_policy(path, "it is not a regular file")
        with open(path, "rb", buffering=0) as file:
            content = file.read(POLICY_BYTES + 1 if status.st_size > POLICY_BYTES else -1)
        parse(self.workspace._plugins, path, content)
        with suppress(OSError, HandrailError):
            _remember(path, content, status.st_ctime_ns, state_dir())
        return content


def _last_valid(path: Path) -> Store:
    return Store(f"policies/{digest(str(path))}")


@lru_cache(maxsize=64)
def _remember(path: Path, content: bytes, *_keys: object) -> None:
    """Store a valid file's content. Dry runs do so too, as the copy only keeps protection on."""
    if _last_valid(path).read().get("text") != (text := content.decode(errors="surrogateescape")):
        with _last_valid(path).edit() as kept:
            kept["text"] = text
