"""What the readers of marks share."""

import re

from handrail_secrets import heuristics
from handrail_secrets.kinds import CHOSEN_PASSWORD, GENERIC, Secret

PASSWORD_NAME = r"(?i)(pass(word|wd|phrase)?|pwd|pw|secret(_?key)?)$"
LINE_START = rb"(\A|\n)[ \t]*((const|let|var|export) |\$)?\Z"
_NAME_BYTES = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"_.-"
_NEARBY = 2000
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


def if_random(found: re.Match[bytes]) -> Secret | None:
    return Secret(GENERIC, *found.span(1)) if heuristics.is_random(text_of(found[1])) else None


def if_password(kind: str, found: re.Match[bytes], eager: bool) -> Secret | None:
    """The first group, which stands where a program or a function takes a password."""
    if heuristics.is_reference(value := text_of(found[1])):
        return None
    if eager or heuristics.is_random(value, 10):
        return Secret(kind, *found.span(1))
    if kind not in (GENERIC, "curl-auth-user"):
        return None
    is_letters = value.isalpha() and not heuristics.is_wordy(value)
    is_given = found.string.endswith((b" -p ", b"'", b'"', b":"), 0, found.start(1))
    return if_chosen(found, 1, in_login=is_letters or (is_given and is_lone_word(found, 1)))


def is_lone_word(found: re.Match[bytes], group: str | int) -> bool:
    """Whether a plain word may be a password. A name would recur nearby, and a label be common."""
    (start, end), word = found.span(group), found[group]
    around = found.string[max(0, start - _NEARBY) : end + _NEARBY].lower()
    is_plain = re.fullmatch(rb"[a-z]++(?:[_-][a-z]++){0,4}", word)
    return bool(is_plain) and around.count(word) == 1 and not heuristics.is_label(text_of(word))


def if_chosen(found: re.Match[bytes], group: str | int, in_login: bool = False) -> Secret | None:
    is_chosen = is_chosen_literal(text_of(found[group]), in_login=in_login)
    return Secret(CHOSEN_PASSWORD, *found.span(group)) if is_chosen else None


def is_chosen_literal(value: str, *, in_login: bool = False) -> bool:
    """Whether a value in code or in a command may be a person's password."""
    return heuristics.is_chosen(value, in_login=in_login) and not re.search(_CODE, value)
