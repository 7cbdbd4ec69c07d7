"""How far a command may unfold. With these, time and memory grow no faster than its length."""

from __future__ import annotations

from collections.abc import Collection

from handrail import Context, HandrailError
from handrail.limits import refusal

MATCHES = 2000
"""How many names a glob or a search may give before one unknown stands for them."""
LONGEST_VALUE = 1 << 21
"""A variable or an output that grows past this is unknown."""
CHARACTERS = 32 << 20
"""A request's budget. Other work is priced in characters too:"""
WORD = 32
EFFECT = 128
PARSING = 8
"""For each character that is parsed."""


class TooMany(Exception):
    """A search of the tree, or a brace expansion, gives more names than are followed."""


def unfolds(amount: str) -> HandrailError:
    return refusal(f"The command unfolds into more than {amount}.")


class Budget:
    """The text that one request may handle. Whatever multiplies two parts of a line pays here."""

    def __init__(self, context: Context) -> None:
        self.left = CHARACTERS
        self.reserved = 0

    def spend(self, characters: int) -> None:
        if characters > self.left - self.reserved:
            raise unfolds("Handrail can follow")
        self.left -= characters

    def spend_on(self, words: Collection[str]) -> None:
        self.spend(sum(map(len, words)) + WORD * len(words))
