"""Where Handrail and its plugins were installed from, as pip and uv record it (PEP 610)."""

import filecmp
import json
import os
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from handrail import Check, Context, Registry

_SOURCE_FOLDERS = ("src", "core/src", "hostspecs/*/src", "builtin_plugins/*/*/src")


class Source(NamedTuple):
    package: Distribution
    location: str
    """A path or a URL, in the form that pip takes."""
    is_local: bool
    is_editable: bool


def source_of(package: Distribution) -> Source | None:
    """Return a package's source, or None if the package came from an index."""
    record = json.loads(package.read_text("direct_url.json") or "{}")
    if not record:
        return None
    location, vcs = record["url"], record.get("vcs_info")
    subfolder = record.get("subdirectory")
    is_local = location.startswith("file:") and not vcs
    if vcs:
        location = f"{vcs['vcs']}+{location}"
        if revision := vcs.get("requested_revision"):
            location += f"@{revision}"
    if is_local:
        location = str(Path(_path_of(location), subfolder or ""))
    elif subfolder:
        location += f"#subdirectory={subfolder}"
    return Source(package, location, is_local, record.get("dir_info", {}).get("editable", False))


def _path_of(url: str) -> str:
    if os.name != "nt":
        return unquote(urlsplit(url).path)
    from urllib.request import url2pathname  # This module is slow to import.

    return url2pathname(urlsplit(url).path)


def installed_sources(context: Context) -> list[Source]:
    """Return the recorded sources of Handrail and of each plugin that was installed beside it."""
    packages = {"handrail": distribution("handrail")}
    for plugin in Registry(context).plugins.values():
        if plugin.point and plugin.point.dist and plugin.point.dist is not packages["handrail"]:
            packages.setdefault(plugin.point.dist.name, plugin.point.dist)
    return [source for package in packages.values() if (source := source_of(package))]


def newer_source_checks() -> Iterator[Check]:
    """Say so if the folder that Handrail was installed from has changed since."""
    source = source_of(distribution("handrail"))
    if source and source.is_local and not source.is_editable and _has_changed(source):
        message = f"{source.location} is newer than this installation."
        yield Check("upgrade", "info", message, "Run `handrail upgrade`.")


def _has_changed(source: Source) -> bool:
    site = Path(str(source.package.locate_file("")))
    installed_at = (site / "handrail/__init__.py").stat().st_ctime
    for pattern in _SOURCE_FOLDERS:
        for folder in Path(source.location).glob(pattern):
            for file in _files_changed_after(folder, installed_at):
                installed = site / file.relative_to(folder)
                if not installed.exists() or not filecmp.cmp(file, installed, shallow=False):
                    return True
    return False


def _files_changed_after(root: Path, time: float) -> Iterator[Path]:
    for folder, _, names in os.walk(root):
        for name in names:
            is_source = name.endswith((".py", ".toml", ".md"))
            if is_source and os.lstat(os.path.join(folder, name)).st_mtime > time:
                yield Path(folder, name)
