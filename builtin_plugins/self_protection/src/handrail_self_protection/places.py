"""Where Handrail keeps what an agent must not change."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import handrail
from handrail import Context
from handrail.state import config_dir, data_dir, state_dir

if TYPE_CHECKING:
    from handrail.hosts import Host

POLICY_FILE = "handrail.toml"
VENDORED_PACKS = ".handrail/packs"
_TOOL_MARKS = ("uv-receipt.toml", "pipx_metadata.json")
_IGNORES_CASE = sys.platform in ("darwin", "win32")


class Place(NamedTuple):
    """A file, or a folder with all that it holds."""

    kind: str
    path: str
    key: str
    host: Host | None = None
    listed: Path | None = None
    """The name by which its host knows it."""


def key_of(path: str | Path) -> str:
    """A form in which one path holds another if it is its prefix."""
    text = os.fspath(path).rstrip(os.sep) + os.sep
    return text.lower() if _IGNORES_CASE else text


def checkpoint_store() -> Path:
    return state_dir() / "checkpoints"


def has_own_environment() -> bool:
    return any(os.path.exists(os.path.join(sys.prefix, mark)) for mark in _TOOL_MARKS)


def places(context: Context) -> list[Place]:
    """Each place as it is named and as its symlinks resolve: replacing a link changes it too."""
    found: list[Place] = []
    known: dict[str, str] = {}
    for kind, path, host in _named(context):
        folder, name = os.path.split(path)
        spellings = {str(path), os.path.join(_real(folder, known), name), _real(str(path), known)}
        found += [Place(kind, each, key_of(each), host, path) for each in spellings]
    project = key_of(context.root)
    for code in _installed_code(context.plugins):
        developed = code.kind == "source" and code.key.startswith(project)
        found.append(code if developed else code._replace(kind="code"))
    return found


def _real(path: str, known: dict[str, str]) -> str:
    """`realpath`, but each folder that many paths share is looked at once."""
    if path not in known:
        folder, name = os.path.split(path)
        joined = os.path.join(_real(folder, known), name) if name else path
        known[path] = os.path.realpath(joined) if name == ".." or os.path.islink(joined) else joined
    return known[path]


def _named(context: Context) -> Iterator[tuple[str, Path, Host | None]]:
    for path in (*context.policy.places, config_dir(), context.root / VENDORED_PACKS):
        yield "policy", path, None
    yield "policy", context.root / POLICY_FILE, None
    yield "state", state_dir(), None
    yield "code", data_dir(), None
    own = key_of(data_dir())
    for host in context.hosts.values():
        files = host.protected_files(context)
        yield from (("hooks", path, host) for path in files if not key_of(path).startswith(own))


def distributions(context: Context) -> frozenset[str]:
    return _distributions(context.plugins)


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@lru_cache(maxsize=4)
def _distributions(plugins: Any) -> frozenset[str]:
    installed = {plugin.point.dist for plugin in plugins.found.values() if plugin.point}
    return frozenset({"handrail", *(normalised(each.name) for each in installed if each)})


@lru_cache(maxsize=4)
def _installed_code(plugins: Any) -> list[Place]:
    """The packages, their records, the interpreter and the files that Python runs at start."""
    points = (plugin.point for plugin in plugins.found.values() if plugin.point)
    modules = [handrail, *(sys.modules.get(point.module.partition(".")[0]) for point in points)]
    files = [Path(module.__file__) for module in modules if module and module.__file__]
    packages = [file.parent if file.stem == "__init__" else file for file in files]
    paths = list(packages)
    for site in {Path(sysconfig.get_path("purelib")), packages[0].parent}:
        paths += [site / "sitecustomize.py", *site.glob("*handrail*.pth")]
        paths += [
            record
            for record in site.glob("*.dist-info")
            if normalised(record.name.partition("-")[0]) in _distributions(plugins)
        ]
    paths += [Path(sys.executable), Path(sys.executable).with_name("handrail")]
    paths += [Path(sys.prefix)] if has_own_environment() else []
    real = {os.path.join(os.path.realpath(path.parent), path.name) for path in paths}
    editable = {os.path.realpath(p) for p in packages if not p.parent.name.endswith("-packages")}
    return [Place("source" if p in editable else "code", p, key_of(p)) for p in sorted(real)]
