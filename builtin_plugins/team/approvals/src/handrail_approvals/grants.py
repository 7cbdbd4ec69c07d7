"""The approvals that a person has given, by id."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import Any

from handrail.state import Store

Grant = dict[str, Any]
"""A stop's record, with `expires` and `once`."""


def _store() -> Store:
    return Store("approvals/granted")


def _live(grants: dict[str, Grant]) -> dict[str, Grant]:
    return {key: grant for key, grant in grants.items() if grant["expires"] > time.time()}


def in_force() -> list[Grant]:
    return list(_live(_store().read()).values())


def give(stop: dict[str, Any], seconds: float, once: bool) -> Grant:
    grant = stop | {"expires": time.time() + seconds, "once": once}
    with _store().edit() as grants:
        for expired in grants.keys() - _live(grants).keys():
            del grants[expired]
        grants[stop["id"]] = grant
    return grant


def revoke(stop_id: str) -> bool:
    with _store().edit() as grants:
        return grants.pop(stop_id, None) is not None


def claim(call: str, rules: Collection[str], *, dry_run: bool) -> Grant | None:
    """The approval that covers this call and all of these rules. A one-time one is used up."""

    def covering(grants: dict[str, Grant]) -> Grant | None:
        live = _live(grants).values()
        fitting = (g for g in live if g["call"] == call and set(rules) <= set(g["rules"]))
        return min(fitting, key=lambda grant: grant["once"], default=None)

    grant = covering(_store().read())
    if grant and grant["once"] and not dry_run:
        with _store().edit() as grants:  # Look again under the lock: another call may have won.
            grant = covering(grants)
            if grant and grant["once"]:
                del grants[grant["id"]]
    return grant
