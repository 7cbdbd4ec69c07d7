"""Compares `package.json` files with `yarn.lock`, which Yarn itself can do only by installing."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from handrail_kit.json_data import read_json, table_in, texts_in
from handrail_workflow.layout import read


def _asked_for(manifest: dict[str, Any]) -> dict[str, list[str]]:
    """Map each dependency to its `name@range` entries.

    A dependency can appear in several tables, and Yarn then locks only one of its ranges.
    """
    asked = defaultdict(list)
    for table in ("dependencies", "devDependencies", "optionalDependencies"):
        for name, wanted in table_in(manifest, table).items():
            asked[name].append(f"{name}@{wanted}")
    return asked


def drift(folder: Path) -> str:
    """Name the dependencies of the project and its workspaces that are not locked, if any."""
    root = read_json(folder / "package.json")
    workspaces = table_in(root, "workspaces").get("packages", root.get("workspaces"))
    patterns = [each for each in texts_in(workspaces) if each and not each.startswith(("!", "/"))]
    members: list[Path] = []
    for pattern in patterns:
        # To Yarn, stars within a name are one star, but Python refuses them.
        single_stars = re.sub(r"(?<=[^/])\*{2,}|\*{2,}(?=[^/])", "*", pattern)
        try:
            members += folder.glob(f"{single_stars}/package.json")
        except (OSError, ValueError, NotImplementedError):
            return f"the workspace {pattern[:80]!r} in package.json is not a valid path"
    manifests = [root, *(read_json(path) for path in members if "node_modules" not in path.parts)]
    # The lock has no entry for a workspace, and another range for what `resolutions` overrides.
    exempt = {manifest.get("name") for manifest in manifests}
    exempt |= set(re.findall(r"(?:@[\w.-]+/)?[\w.-]+", " ".join(table_in(root, "resolutions"))))
    keys = re.findall(r"(?m)^(?:\? )?([^\s#].*?):?$", read(folder / "yarn.lock"))
    locked = {each.strip('"').replace("@npm:", "@") for key in keys for each in key.split(", ")}
    missing = {
        asked[0]
        for manifest in manifests
        for name, asked in _asked_for(manifest).items()
        if name not in exempt and locked.isdisjoint(asked)
        # Paths, URLs and catalogs are spelled otherwise in the lock.
        if all(re.fullmatch("[^:/]+", each[len(name) + 1 :]) for each in asked)
    }
    names = ", ".join(sorted(missing)[:5])
    return names and f"yarn.lock lacks {names}: run `yarn install`"
