"""Limits that keep the reader's time and memory proportional to the length of a command."""

from __future__ import annotations

from collections.abc import Collection

from handrail import Context, HandrailError
from handrail.limits import refusal

MATCHES = 2000
"""How many names a glob or a search may give before one unknown stands for them."""
LONGEST_VALUE = 1 << 21
"""A variable or an output that grows past this is unknown."""
CHARACTERS = 32 << 20
"""The budget of one request, in characters of text handled."""
WORD = 32
"""The cost of one word, on top of its characters."""
EFFECT = 128
"""The cost of one effect."""
PARSING = 8
"""The cost of parsing one character."""


class TooMany(Exception):
    """A search of the tree, or a brace expansion, gives more names than the limit allows."""


def too_large(amount: str) -> HandrailError:
    return refusal(f"The command unfolds into more than {amount}.")


class Budget:
    """The work that one request may still do. Any step that can multiply text must charge it."""

    def __init__(self, context: Context) -> None:
        self.left = CHARACTERS
        self.reserved = 0

    def spend(self, characters: int) -> None:
        if characters > self.left - self.reserved:
            raise too_large("Handrail can follow")
        self.left -= characters

    def spend_on(self, words: Collection[str]) -> None:
        self.spend(sum(map(len, words)) + WORD * len(words))
