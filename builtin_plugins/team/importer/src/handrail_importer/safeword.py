"""Imports Safeword's `.safeword/config.json`."""

from __future__ import annotations

import re
from pathlib import Path

from handrail_importer.draft import Draft
from handrail_importer.sources import flattened

_SECTIONS = {"paths": "paths", "docs": "docs", "ticketBridge": "tracker"}
_TRACKER_TARGETS = {"github": "repo", "linear": "team"}
_SWITCHES = {
    ("reviewGate", True): ("workflow.require_review", "any"),
    ("crossAgentReview", "require"): ("review.cross_agent_only", True),
    ("dependencyBootstrap.autoInstall", True): ("lint.install_dependencies", True),
}


def import_config(draft: Draft, path: Path) -> None:
    data = draft.open(path)
    draft.set("the workflow gates", "enrolled", True)
    if data.pop("prReview", None):
        draft.skip("prReview", "contrib/pr_review takes its settings in its workflow")
    bridge = data.get("ticketBridge", {})
    if bridge.get("provider") == "none":
        del data["ticketBridge"]
    elif isinstance(bridge.get("target"), dict):
        bridge["target"] = bridge["target"].get(_TRACKER_TARGETS.get(bridge.get("provider")))
    for key, value in flattened(data):
        group, _, name = key.partition(".")
        if isinstance(value, str | bool) and (key, value) in _SWITCHES:
            draft.set(key, *_SWITCHES[key, value])
        elif group in _SECTIONS and name:
            snake_case = re.sub(r"[A-Z]|\.", lambda found: "_" + found[0].lower().strip("."), name)
            draft.set(key, f"{_SECTIONS[group]}.{snake_case}", value)
        elif value is not False:
            draft.skip(key)
