"""Gives the `[programs]` tables of the packs in force to the table of programs."""

from __future__ import annotations

from handrail import Context
from handrail_kit.programs import Entries
from handrail_rules.discovery import rule_index
from handrail_rules.packs import Pack


def packs_under_test(_context: Context) -> list[Pack]:
    """Makes the list of packs whose examples this request tests. Use with `Context.once`."""
    return []


class ProgramTables:
    """The `PackPrograms` service."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def tables(self) -> list[Entries]:
        context = self._context
        in_force = [p for p in rule_index(context).with_program_table if _may_apply(p, context)]
        packs = [*in_force, *context.once(packs_under_test)]
        return [Entries(pack.table_key, pack.program_table) for pack in packs if pack.program_table]


def _may_apply(pack: Pack, context: Context) -> bool:
    """A table can hide a command's effects, so it counts as a loosening of the policy."""
    if pack.origin in ("installed", "machine"):
        return True
    if context.policy.is_locked():
        return False
    # A broken pack's cached table is not the content that the person trusted.
    return pack.origin == "user" or (not pack.problem and context.trusts(pack.path))
