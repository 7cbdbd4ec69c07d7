"""Limits that keep the reader's time and memory proportional to the length of the code."""

from __future__ import annotations

from handrail import Context
from handrail.limits import refusal
from handrail_code.values import Name

PARSING = 16
"""The cost of parsing one character, where copying one costs 1."""
_ITEM = 16
_CHARACTERS = 64 << 20


class Budget:
    """The work that one request may still do. A value's size is charged each time it is used."""

    def __init__(self, context: Context) -> None:
        self.left = _CHARACTERS

    def spend(self, characters: int) -> None:
        self.left -= characters
        if self.left < 0:
            raise refusal("The code unfolds into more than Handrail can follow.")

    def spend_on(self, value: object) -> None:
        if isinstance(value, dict):
            value = list(value.values())
        elif isinstance(value, Name):
            value = value.dotted
        if isinstance(value, list):
            for item in value:
                self.spend_on(item)
        self.spend(_ITEM + len(value) if isinstance(value, str) else _ITEM)
