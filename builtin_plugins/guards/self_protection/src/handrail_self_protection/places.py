"""Where Handrail keeps what an agent must not change."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import handrail
from handrail import Context, Event, EventKind, Registry
from handrail.state import config_dir, data_dir, state_dir

if TYPE_CHECKING:
    from handrail.hosts import Host

POLICY_FILE = "handrail.toml"
VENDORED_PACKS = ".handrail/packs"
_TOOL_MARKS = ("uv-receipt.toml", "pipx_metadata.json")


class Place(NamedTuple):
    """A file, or a folder with all that it holds."""

    kind: str
    path: str
    key: str
    host: Host | None = None
    listed: Path | None = None
    """The name by which its host knows it."""


def key_of(path: str | Path) -> str:
    """A form in which one path holds another if it is its prefix.

    Letter case is dropped, because every platform can mount a disk that ignores it.
    """
    return (os.fspath(path).rstrip(os.sep) + os.sep).lower()


def checkpoint_store() -> Path:
    return state_dir() / "checkpoints"


def has_own_environment() -> bool:
    return any(os.path.exists(os.path.join(sys.prefix, mark)) for mark in _TOOL_MARKS)


def places(context: Context) -> list[Place]:
    """Each place as it is named and as its symlinks resolve: replacing a link changes it too."""
    own = config_dir(), state_dir(), data_dir()
    env = tuple(context.env.items())
    return _layout(context.plugins, context.root, env, context.policy.places, own).places()


class _Layout:
    """The names follow from the arguments alone. Only the links must be looked at for each call."""

    def __init__(
        self,
        plugins: Any,
        root: Path,
        env: tuple[tuple[str, str], ...],
        policies: tuple[Path, ...],
        own: tuple[Path, Path, Path],
    ) -> None:
        context = Context(plugins, Event(kind=EventKind.OTHER, cwd=root), dict(env))
        config, state, data = own
        policies += (config, root / VENDORED_PACKS, root / POLICY_FILE)
        self.named: list[tuple[str, Path, Host | None]] = [
            *(("policy", path, None) for path in policies),
            ("state", state, None),
            ("code", data, None),
        ]
        for host in Registry(context).hosts.values():
            files = host.protected_files(context)
            self.named += [("hooks", file, host) for file in files if not file.is_relative_to(data)]
        self.code = [
            code if code.key.startswith(key_of(root)) else code._replace(kind="code")
            for code in _installed_code(plugins)
        ]
        steps = {step for _, path, _ in self.named for step in (path, *path.parents)}
        self.steps = [str(step) for step in sorted(steps - {root, *root.parents})]
        self.resolved = lru_cache(maxsize=1)(self._resolve)

    def places(self) -> list[Place]:
        links, missing = [], "\0"
        for step in self.steps:
            if step.startswith(missing):
                continue
            if not os.path.lexists(step):
                missing = step + os.sep
            elif os.path.islink(step):
                links += [step, os.path.realpath(step)]
        return self.resolved(*links)

    def _resolve(self, *_links: str) -> list[Place]:
        return self.code + [
            Place(kind, spelling, key_of(spelling), host, path)
            for kind, path, host in self.named
            for spelling in {
                str(path),
                os.path.join(os.path.realpath(path.parent), path.name),
                os.path.realpath(path),
            }
        ]


_layout = lru_cache(maxsize=16)(_Layout)


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@lru_cache(maxsize=4)
def distributions(plugins: Any) -> frozenset[str]:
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
            if normalised(record.name.partition("-")[0]) in distributions(plugins)
        ]
    paths += [Path(sys.executable), Path(sys.executable).with_name("handrail")]
    paths += [Path(sys.prefix)] if has_own_environment() else []
    real = {os.path.join(os.path.realpath(path.parent), path.name) for path in paths}
    editable = {os.path.realpath(p) for p in packages if not p.parent.name.endswith("-packages")}
    return [Place("source" if p in editable else "code", p, key_of(p)) for p in sorted(real)]
