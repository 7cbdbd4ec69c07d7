"""The table of programs: what each program's arguments mean.

A plugin adds to the table by returning TOML files from `handrail_programs`, and a rule pack by
having a `[programs]` table. docs/reading-commands.md describes the format.
"""

from handrail_kit.programs._loading import Entries, PackPrograms, program_table, validate_entries
from handrail_kit.programs._program import Condition, Program
from handrail_kit.programs._table import ProgramTable

__all__ = [
    "Condition",
    "Entries",
    "PackPrograms",
    "Program",
    "ProgramTable",
    "program_table",
    "validate_entries",
]
