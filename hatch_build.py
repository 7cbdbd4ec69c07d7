"""Builds the bundle from its members, so that each declares its metadata once."""

import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

MEMBERS = ("core", "hostspecs/*", "builtin_plugins/*/*")


def member_folders(root: str) -> list[Path]:
    found = (sorted(Path(root).glob(f"{pattern}/pyproject.toml")) for pattern in MEMBERS)
    return [file.parent for files in found for file in files]


class MergedMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        projects = [
            tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
            for folder in member_folders(self.root)
        ]
        core = projects[0]
        metadata.update({key: core[key] for key in ("version", "requires-python", "scripts")})
        needs = {need for project in projects for need in project["dependencies"]}
        metadata["dependencies"] = sorted(needs - {core["name"]})
        groups = metadata["entry-points"] = {}
        for project in projects:
            for group, points in project["entry-points"].items():
                if twice := points.keys() & groups.setdefault(group, {}).keys():
                    raise ValueError(f"{project['name']} repeats the entry point {twice}")
                groups[group].update(points)


class MergedSources(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sources = [folder / "src" for folder in member_folders(self.root)]
        if version == "editable":
            self.scratch = TemporaryDirectory()
            paths = Path(self.scratch.name, "handrail.pth")
            paths.write_text("".join(f"{source}\n" for source in sources), "utf-8")
            build_data["force_include_editable"] = {str(paths): paths.name}
        else:
            build_data["force_include"] = {
                str(package): package.name for source in sources for package in source.iterdir()
            }
