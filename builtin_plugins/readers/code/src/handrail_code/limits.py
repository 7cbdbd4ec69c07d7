"""How far code may unfold. With these, time and memory grow no faster than its length."""

from __future__ import annotations

from handrail import Context
from handrail.limits import refusal
from handrail_code.values import Name

PARSING = 16
"""What a character costs that is parsed, in characters that are only copied."""
_ITEM = 16
_CHARACTERS = 64 << 20


class Budget:
    """The text that one request's code may handle. A value is paid for each time it is used."""

    def __init__(self, context: Context) -> None:
        self.left = _CHARACTERS

    def spend(self, characters: int) -> None:
        self.left -= characters
        if self.left < 0:
            raise refusal("The code unfolds into more than Handrail can follow.")

    def spend_on(self, value: object) -> None:
        if isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self.spend_on(item)
        text = value.dotted if isinstance(value, Name) else value if isinstance(value, str) else ""
        self.spend(_ITEM + len(text))
