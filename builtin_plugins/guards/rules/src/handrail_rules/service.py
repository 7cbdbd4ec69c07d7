"""The `Rules` service."""

from __future__ import annotations

from pathlib import Path

from handrail import Context, Finding
from handrail_kit.records.rules import PackCheck, PackRule
from handrail_rules.discovery import rule_index
from handrail_rules.examples import verify
from handrail_rules.index import Entry
from handrail_rules.packs import parse, read
from handrail_rules.session import block_once


def summary(entry: Entry) -> PackRule:
    rule, pack = entry.rule, entry.pack
    return PackRule(
        id=rule.id,
        verdict=rule.verdict,
        level=rule.level,
        reason=rule.reason,
        advice=rule.advice,
        pack=pack.name,
        origin=pack.origin,
        file=pack.path,
    )


class RulePacks:
    def __init__(self, context: Context) -> None:
        self._context = context

    def in_force(self) -> list[PackRule]:
        return [summary(entry) for entry in rule_index(self._context).by_id.values()]

    def knows_program(self, name: str) -> bool:
        entries = rule_index(self._context).for_program(name)
        return any(entry.pack.origin == "installed" for entry in entries)

    def problems(self) -> list[str]:
        return [error.message for _, error in rule_index(self._context).problems]

    def block_once(self, finding: Finding) -> Finding:
        return block_once(finding, self._context)

    def verify(self, path: Path) -> PackCheck:
        return verify(parse(read(path), path), path, self._context)
