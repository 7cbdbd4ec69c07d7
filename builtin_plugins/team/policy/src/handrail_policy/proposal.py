"""A proposed policy file: whether it is valid, and what it would change."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail import Context, Event, HandrailError, decide, with_texts
from handrail.settings import Layer, Policy, load_policy, project_policy_file, user_policy_file
from handrail_policy.standing import as_if_trusted, values


@dataclass(frozen=True)
class Proposal:
    source: Path
    content: bytes
    for_user: bool
    target: Path

    @classmethod
    def of(cls, source: Path, content: bytes, for_user: bool, context: Context) -> Proposal:
        in_place = {layer.path: not layer.from_project for layer in context.policy.layers}
        in_place[user_policy_file()] = True
        if source in in_place and (in_place[source] or not for_user):
            return cls(source, content, in_place[source], source)
        target = user_policy_file() if for_user else project_policy_file(context)
        return cls(source, content, for_user, target)

    def policy(self, context: Context) -> Policy:
        """What would be in force once a person had applied it."""
        policy = load_policy(context, {self.target: self.content})
        return policy if self.for_user else as_if_trusted(policy)

    def context(self, context: Context, event: Event | None = None) -> Context:
        proposed = context.derive(event)
        proposed.policy = self.policy(proposed)
        return proposed

    def problems(self, context: Context) -> list[str]:
        try:
            context.policy.with_layers((Layer(self.source, self.content),))
        except HandrailError as error:
            return [error.message]
        # Only a call shows faults in what the policy names, such as a pack of rules.
        probe = self.context(context, Event.for_command("true", context.root))
        return [f.message for f in decide(probe).findings if f.final]

    def changes(self, context: Context) -> list[dict[str, Any]]:
        proposed = self.context(context)
        loosened = {
            each.key for each in proposed.policy.listed_loosenings(proposed) if each.granted
        }
        pairs = zip(values(context), values(proposed), strict=True)
        return [
            {
                "key": old["key"],
                "before": with_texts(old["value"], context.redact),
                "after": with_texts(new["value"], context.redact),
                "needs_trust": old["key"] in loosened,
            }
            for old, new in pairs
            if old["value"] != new["value"]
        ]
