"""Points out stops that were probably false alarms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

from handrail_audit.search import Entry, Query, equals, has_rule

APPROVED = "approved.*"
MOST_STOPS = 5000


def subject(entry: Entry) -> str:
    """What an entry is about, in a line."""
    paths = entry["writes"] + entry["deletes"] + entry["reads"]
    inside = (path.removeprefix(entry["project"] + "/") for path in paths)
    return entry["command"] or " ".join([entry["tool"], *inside]).strip() or str(entry["event"])


def suspects(stops: Iterable[Entry]) -> list[dict[str, Any]]:
    """The newest stop of each call that shows a sign of a false alarm, the most frequent first."""
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in islice(stops, MOST_STOPS):
        groups.setdefault(_call(entry), []).append(entry)
    since = min((group[-1]["time"] for group in groups.values()), default="~")
    approved = {_call(entry) for entry in Query([has_rule(APPROVED)], since).newest_first()}
    asked = [entry["call"] for group in groups.values() for entry in group if _asked(entry)]
    after = Query([equals("event", "after_tool"), equals("call", *asked)], since)
    ran = {(entry["session"], entry["call"]) for entry in after.newest_first()} if asked else set()
    found = []
    for call, group in groups.items():
        attempts = max(Counter(entry["session"] for entry in group).values())
        signs = {
            "a person approved it": call in approved,
            "it ran after a prompt": any((e["session"], e["call"]) in ran for e in group),
            f"the agent tried it {attempts} times": attempts > 1,
            "Handrail failed closed": any(r.startswith("handrail.") for r in group[0]["rules"]),
        }
        if shown := [sign for sign, present in signs.items() if present]:
            found.append({**group[0], "stops": len(group), "signs": shown})
    return sorted(found, key=lambda suspect: (-len(suspect["signs"]), -suspect["stops"]))


def _call(entry: Entry) -> tuple[str, str]:
    return entry["project"], subject(entry)


def _asked(entry: Entry) -> bool:
    return bool(entry["verdict"] == "ask" and entry["call"])
