"""The `[policy]` section."""

from collections.abc import Iterator
from datetime import date
from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field, field_validator

from handrail import Context, Verdict
from handrail.settings import Section, Tighter
from handrail_kit.globs import check_pattern


class Override(StrEnum):
    OFF = "off"
    WARN = "warn"
    BLOCK_ONCE = "block-once"
    ASK = "ask"
    DENY = "deny"

    @property
    def verdict(self) -> Verdict:
        if self is Override.BLOCK_ONCE:
            return Verdict.DENY
        return Verdict.PASS if self is Override.OFF else Verdict(self)

    @property
    def rank(self) -> int:
        """A higher rank is stricter. `block-once` is below `ask`, because no person is needed."""
        return list(Override).index(self)

    @classmethod
    def of(cls, verdict: Verdict) -> "Override":
        return cls.OFF if verdict is Verdict.PASS else cls(verdict)


class PolicySettings(Section):
    """Overrides, protected paths and trial mode, which apply to the findings of every gate."""

    section = "policy"
    overrides: Annotated[dict[str, Override], Tighter.HIGHER] = Field(
        {},
        description="A rule's id, or a glob of ids, to its verdict. "
        "A project raises a verdict freely; lowering one waits for trust.",
    )
    protected_paths: Annotated[tuple[str, ...], Tighter.MORE] = Field(
        (), description="Paths that agents may read but not change, as `.gitignore` patterns."
    )
    trial_until: Annotated[date | None, Tighter.LOWER] = Field(
        None, description="Through this day, stops that are not final only warn."
    )

    @classmethod
    def loosening_part(cls, key: str, value: Any, context: Context) -> Any:
        from handrail_policy.rule_ids import only_raises, overrides_needing_no_trust

        if key != "overrides":
            return value
        free = {rule for _, rule in overrides_needing_no_trust(context)}
        lowering = {k: v for k, v in value.items() if not only_raises(k, v, context)}
        return {k: v for k, v in lowering.items() if k not in free} or None

    @field_validator("overrides", mode="before")
    @classmethod
    def _join_dotted_keys(cls, table: Any) -> Any:
        """TOML reads the unquoted key `git.discard` as a nested table, so join such keys again."""
        return dict(_flattened(table, "")) if isinstance(table, dict) else table

    @field_validator("protected_paths")
    @classmethod
    def _only_patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            check_pattern(pattern)
        return patterns


def _flattened(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
