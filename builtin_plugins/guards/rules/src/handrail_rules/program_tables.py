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
        """A table can hide a command's effects, so a project's table needs a person's trust."""
        context = self._context
        in_force = [
            pack
            for pack in rule_index(context).with_program_table
            if pack.origin != "project" or _is_trusted(pack, context)
        ]
        packs = [*in_force, *context.once(packs_under_test)]
        return [Entries(pack.table_key, pack.program_table) for pack in packs if pack.program_table]


def _is_trusted(pack: Pack, context: Context) -> bool:
    # A broken pack's cached table is not the content that the person trusted.
    return not pack.problem and context.trusts(pack.path)
