"""What the readers of marks share."""

import re

from handrail_secrets import heuristics
from handrail_secrets.kinds import CHOSEN_PASSWORD, Secret

PASSWORD_NAME = r"(?i)(pass(word|wd|phrase)?|pwd|pw|secret(_?key)?)$"
LINE_START = rb"(\A|\n)[ \t]*((const|let|var|export) |\$)?\Z"
_NAME_BYTES = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"_.-"
_CODE = r"[(){}\[\]<>=:/,]|^[+.]|[^\x00-\x7f]"
"""Signs of an expression, a pattern or a translation."""


def text_of(data: bytes | None) -> str:
    return (data or b"").decode("utf-8", "replace")


def spellings(*words: str) -> list[str]:
    return [form for word in words for form in (word, word.title(), word.upper())]


def opener_and_name(found: re.Match[bytes], start: int) -> tuple[bytes, str]:
    """The text before the name that holds the mark, and the whole name."""
    lead = found.string[max(0, start - 60) : start]
    opener = lead.rstrip(_NAME_BYTES)
    return opener, text_of(lead[len(opener) :] + found.string[start : found.end("name")])


def if_chosen(found: re.Match[bytes], group: str | int, in_login: bool = False) -> Secret | None:
    is_chosen = is_chosen_literal(text_of(found[group]), in_login=in_login)
    return Secret(CHOSEN_PASSWORD, *found.span(group)) if is_chosen else None


def is_chosen_literal(value: str, *, in_login: bool = False) -> bool:
    """Whether a value in code or in a command may be a person's password."""
    return heuristics.is_chosen(value, in_login=in_login) and not re.search(_CODE, value)
