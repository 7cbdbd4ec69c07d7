"""The approvals that a person has given, by id."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from handrail import Context
from handrail.state import Store
from handrail_approvals.same_effects import has_same_effects
from handrail_approvals.stops import Stop

Grant = dict[str, Any]
"""The fields of a `Stop`, plus `expires` and `once`."""


def _store() -> Store:
    return Store("approvals/granted")


def _unexpired(grants: dict[str, Grant]) -> dict[str, Grant]:
    return {key: grant for key, grant in grants.items() if grant["expires"] > time.time()}


def in_force() -> list[Grant]:
    return list(_unexpired(_store().read()).values())


def give(stop: Stop, seconds: float, once: bool) -> Grant:
    grant = asdict(stop) | {"expires": time.time() + seconds, "once": once}
    with _store().edit() as grants:
        for expired in grants.keys() - _unexpired(grants).keys():
            del grants[expired]
        grants[stop.id] = grant
    return grant


def revoke(stop_id: str) -> bool:
    with _store().edit() as grants:
        return grants.pop(stop_id, None) is not None


def claim(call: str, rules: Collection[str], context: Context) -> Grant | None:
    """Return an approval that covers the call and all of the rules. A one-time one is used up."""
    for grant in sorted(in_force(), key=lambda grant: grant["once"]):
        if not set(rules) <= set(grant["rules"]):
            continue
        if grant["call"] != call and not has_same_effects(context, grant.get("effects")):
            continue
        # Of several racing calls, only one succeeds in removing a one-time approval.
        if not grant["once"] or context.dry_run or revoke(grant["id"]):
            return grant
    return None
