"""Effects that are still being worked out.

Effects are frozen, but some of their fields depend on later commands. For example, in
`X=$(cat .env); echo $X` only the second command decides that the read is shown. The reader
therefore collects drafts, and builds the effects when it reaches the end of the script.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from handrail import Effect, Run

_LISTS_OF_RUNS = ("piped_from", "after_success_of", "after_errexit_of")


class Draft:
    """The class and the fields of an effect. Where the effect names a `Run`, a draft stands."""

    __slots__ = ("fields", "kind")

    def __init__(self, kind: type[Effect], **fields: Any) -> None:
        self.kind, self.fields = kind, fields

    @classmethod
    def of(cls, effect: Effect) -> Draft:
        names = (field.name for field in dataclasses.fields(effect))
        return cls(type(effect), **{name: getattr(effect, name) for name in names})

    def get(self, name: str) -> Any:
        """The value of a field, or None if it has not been set."""
        return self.fields.get(name)

    def update(self, **fields: Any) -> None:
        self.fields.update(fields)


AnyRun = Draft | Run
"""A run of this script, or a finished one of the script that started it."""


def build(drafts: Sequence[Draft], runs: Sequence[Draft]) -> list[Effect]:
    """The effects for these drafts.

    `runs` holds the draft of every `Run` in the order of creation. They are built first, because
    other effects refer to them, and each refers only to earlier ones.
    """
    built: dict[object, Effect] = {}
    for draft in (*runs, *drafts):
        if draft in built:
            continue
        fields = draft.fields
        if origin := fields.get("origin"):
            fields["origin"] = built.get(origin, origin)
        if draft.kind is Run:
            for name in _LISTS_OF_RUNS:
                fields[name] = tuple([built.get(run, run) for run in fields[name]])
        built[draft] = draft.kind(**fields)
    return [built[draft] for draft in drafts]
