"""Lists the files and folders that an agent must not change."""

from __future__ import annotations

import os
import re
import stat
import sys
import sysconfig
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import handrail
import handrail_kit
from handrail import Context, Event, EventKind, Registry
from handrail.state import config_dir, data_dir, state_dir
from handrail_kit.hosts.facts import hosts_with
from handrail_kit.hosts.roles import Protectable
from handrail_kit.services.rules import VENDORED_PACKS

if TYPE_CHECKING:
    from importlib.metadata import Distribution

POLICY_FILE = "handrail.toml"
_TOOL_INSTALL_MARKERS = ("uv-receipt.toml", "pipx_metadata.json")
_MOST_LAYOUTS_CACHED = 16


class Place(NamedTuple):
    """A protected file, or a protected folder with everything in it."""

    kind: str
    """The id of the rule that protects it, without `self.`."""
    path: str
    key: str
    """`key_of(path)`."""
    host: Protectable | None = None
    """The host whose hook settings these are."""
    listed: Path | None = None
    """The path by which that host knows the file, before symlinks are resolved."""


def key_of(path: str | Path) -> str:
    """A form in which one path contains another exactly if it is a prefix of the other.

    Letter case is dropped, because every platform can mount a disk that ignores it.
    """
    return (os.fspath(path).rstrip(os.sep) + os.sep).lower()


def has_own_environment() -> bool:
    """Whether uv or pipx installed Handrail as a tool, in a virtual environment of its own."""
    return any(os.path.exists(os.path.join(sys.prefix, name)) for name in _TOOL_INSTALL_MARKERS)


def protected_places(context: Context) -> list[Place]:
    """Each place as named and with symlinks resolved, since replacing a link changes it too."""
    settings = (context.root, tuple(context.env.items()), context.policy.places)
    key = (Registry(context).cache_key, *settings, config_dir(), state_dir(), data_dir())
    if key not in _layouts:
        if len(_layouts) >= _MOST_LAYOUTS_CACHED:
            _layouts.clear()
        _layouts[key] = _Layout(context)
    return _layouts[key].places()


class _Layout:
    """The protected paths of one project, cached between calls. Only symlinks are checked anew."""

    def __init__(self, context: Context) -> None:
        root, data = context.root, data_dir()
        policies = (*context.policy.places, config_dir(), root / VENDORED_PACKS, root / POLICY_FILE)
        self.named: list[tuple[str, Path, Protectable | None]] = [
            *(("policy", path, None) for path in policies),
            ("state", state_dir(), None),
            ("code", data, None),
        ]
        at_root = context.derive(Event(kind=EventKind.OTHER, cwd=root))
        for host in hosts_with(context, Protectable).values():
            files = host.protected_files(at_root)
            self.named += [("hooks", file, host) for file in files if not file.is_relative_to(data)]
        # An editable install's source has a milder rule, but only where it is the project itself.
        self.code = [
            code if code.key.startswith(key_of(root)) else code._replace(kind="code")
            for code in _installed_code(context)
        ]
        steps = {step for _, path, _ in self.named for step in (path, *path.parents)}
        self.possible_links = [str(step) for step in sorted(steps - {root, *root.parents})]
        self._places_for_links = lru_cache(maxsize=1)(self._resolve)

    def places(self) -> list[Place]:
        links, missing_folder = [], "\0"
        for path in self.possible_links:
            if path.startswith(missing_folder):
                continue
            try:
                is_link = stat.S_ISLNK(os.lstat(path).st_mode)
            except OSError:
                missing_folder = path + os.sep
                continue
            if is_link:
                links += [path, os.path.realpath(path)]
        return self._places_for_links(*links)

    def _resolve(self, *_links: str) -> list[Place]:
        """The arguments only serve as the cache's key."""
        return self.code + [
            Place(kind, spelling, key_of(spelling), host, path)
            for kind, path, host in self.named
            for spelling in {str(path), _in_real_folder(path), os.path.realpath(path)}
        ]


_layouts: dict[Hashable, _Layout] = {}


def _in_real_folder(path: Path) -> str:
    return os.path.join(os.path.realpath(path.parent), path.name)


def normalised(name: str) -> str:
    """A distribution's name in the form in which pip compares names."""
    return re.sub(r"[-_.]+", "-", name).lower()


def distributions(context: Context) -> frozenset[str]:
    """The names of the distributions that hold Handrail and its plugins."""
    points = (plugin.point for plugin in Registry(context).plugins.values() if plugin.point)
    installed = frozenset(point.dist for point in points if point.dist)
    return _names_of(installed) | {"handrail"}


@lru_cache(maxsize=4)
def _names_of(installed: frozenset[Distribution]) -> frozenset[str]:
    """Cached, because each name is read from a metadata file."""
    return frozenset(normalised(distribution.name) for distribution in installed)


def _installed_code(context: Context) -> list[Place]:
    """Handrail's packages and their metadata, the interpreter, and what Python runs at start-up."""
    packages, names = _packages(context), distributions(context)
    paths = [*packages, Path(sys.executable), Path(sys.executable).with_name("handrail")]
    for site in {Path(sysconfig.get_path("purelib")), packages[0].parent}:
        paths += [site / "sitecustomize.py", *site.glob("*handrail*.pth")]
        records = site.glob("*.dist-info")
        paths += [each for each in records if normalised(each.name.partition("-")[0]) in names]
    if has_own_environment():
        paths.append(Path(sys.prefix))
    editable = {os.path.realpath(p) for p in packages if not p.parent.name.endswith("-packages")}
    return [
        Place("source" if path in editable else "code", path, key_of(path))
        for path in sorted(set(map(_in_real_folder, paths)))
    ]


def _packages(context: Context) -> list[Path]:
    """The folder, or the single file, of the core, the kit and each plugin."""
    points = (plugin.point for plugin in Registry(context).plugins.values() if plugin.point)
    plugins = (sys.modules.get(point.module.partition(".")[0]) for point in points)
    modules = [handrail, handrail_kit, *plugins]
    files = [Path(module.__file__) for module in modules if module and module.__file__]
    return [file.parent if file.stem == "__init__" else file for file in files]
