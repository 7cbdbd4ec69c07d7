"""A proposed policy file: whether it is valid, and what it would change."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from handrail import Context, Event, HandrailError, decide, with_texts
from handrail.settings import Layer, Policy, load_policy, project_policy_file, user_policy_file
from handrail_kit.records.policy_report import SettingChange
from handrail_policy.loosenings import as_if_trusted
from handrail_policy.values import settings_in_force

MOST_BYTES = 2 << 20  # Enough for validation to see that a file is past its limit.


@dataclass(frozen=True)
class Proposal:
    source: Path
    content: bytes
    for_user: bool
    target: Path

    @classmethod
    def of(cls, source: Path, content: bytes, for_user: bool, context: Context) -> Proposal:
        """A file that is already a layer of the policy is checked in its own place."""
        layers = {layer.path: layer for layer in context.policy.layers}
        if source == user_policy_file() or (source in layers and not layers[source].from_project):
            return cls(source, content, True, source)
        if source in layers and not for_user:
            return cls(source, content, False, source)
        target = user_policy_file() if for_user else project_policy_file(context)
        return cls(source, content, for_user, target)

    @classmethod
    def read(cls, source: Path, for_user: bool, context: Context) -> Proposal:
        if not source.is_file():
            raise HandrailError("not_found", f"There is no file {source}.")
        with source.open("rb") as file:
            return cls.of(source, file.read(MOST_BYTES), for_user, context)

    @property
    def is_in_place(self) -> bool:
        return self.source == self.target

    def policy(self, context: Context) -> Policy:
        """The policy that would be in force after a person had applied the proposal."""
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
        # Faults in files that the policy names, such as rule packs, show only in a decision.
        probe = self.context(context, Event.for_command("true", context.root))
        return [f.message for f in decide(probe).findings if f.final]

    def changes(self, context: Context) -> list[SettingChange]:
        proposed = self.context(context)
        loosened = {
            each.key for each in proposed.policy.listed_loosenings(proposed) if each.granted
        }
        pairs = zip(settings_in_force(context), settings_in_force(proposed), strict=True)
        return [
            SettingChange(
                key=old.key,
                before=with_texts(old.value, context.redact),
                after=with_texts(new.value, context.redact),
                needs_trust=old.key in loosened,
            )
            for old, new in pairs
            if old.value != new.value
        ]
