"""Finds assigned secrets that are not one plain word: those with brackets, quotes or spaces.

Such a value is told from code and from prose by its quotes, or by ending its line.
"""

from __future__ import annotations

import re

from handrail import lazy_pattern
from handrail_secrets import heuristics
from handrail_secrets.kinds import CHOSEN_PASSWORD, GENERIC, Judge, Reader, Secret
from handrail_secrets.matches import (
    LINE_START,
    PASSWORD_NAME,
    if_chosen,
    opener_and_name,
    spellings,
    text_of,
)

_ASSIGNMENT = r"""[\w.-]{0,40}+ ["']? [ ]?[=:!]"""
"""How each of the values below starts. Most marks fail here, and so are tried only once."""
_WITH_SIGNS = r"""
    (?P<name>[\w.-]{0,40}+) ["']? (?P<link>[ ]?=[ ]?|:[ ]) (?:b?(?P<quote>["']))?
    (?P<value>(?(quote)
        [^\s"'`] (?:\\.|(?!(?P=quote))[^\s\\]){11,200}+ (?=(?P=quote)[,;]?\r?$)
      | [^\s"'`] \S{11,200}+ (?=\r?$)
    ))
"""
_SIGN_IN_QUOTES = r"""[\\"'`]"""
_SIGN = r"""[\\"'`,;&<>()\[\]{}]"""
_EXPRESSION = r"[\w.$:>?!-]*[(\[<{].*[)\]>}][,;!?]*|.*[,;({\[]"
_WITH_SPACES = r"""\w{0,20}+["']?[ ]?[=:][ ]?["']?(?P<value>WORDS)["']?[,;]?\r?$"""
_APP_PASSWORD = _WITH_SPACES.replace("WORDS", "(?:[a-z]{4}[ ]){3}[a-z]{4}")
_WALLET_WORDS = _WITH_SPACES.replace("WORDS", "[a-z]{3,8}(?:[ ][a-z]{3,8}){11,23}")
_PHRASE = r"""
    (?P<name>\w{0,20}+) ["']? [ ]?(?:=>?|:|[=!]==?)[ ]? ["']
    (?P<value>[a-z]{2,12}+(?:[ ][a-z\d]{2,12}+){1,6}) ["']
"""
_SENTENCE = r"""
    (?:[ ](?:for|of|to|on)[ ][^\n]{1,50}?)? [ ](?:is|was)(?:[ ]now)?:?[ ]
    ["'`*]{0,2} (?P<value>[^\s"'`]{6,64}?) [.,]?(?:["'`*\s]|$)
"""
_WALLET_MARKS = (*spellings("mnemonic", "seed_phrase"), "seedPhrase")


def _with_signs(found: re.Match[bytes], start: int, _eager: bool) -> Secret | None:
    """A password generator may use any sign."""
    value = text_of(found["value"])
    if not re.search(_SIGN_IN_QUOTES if found["quote"] else _SIGN, value):
        return None
    opener, name = opener_and_name(found, start)
    if not (re.search(PASSWORD_NAME, name) and heuristics.is_secret_name(name)):
        return None
    if not found["quote"]:
        is_setting = found["link"] == b": " or (found["link"] == b"=" and name.isupper())
        if not (is_setting and re.search(LINE_START, opener)) or re.fullmatch(_EXPRESSION, value):
            return None
    is_varied = all(re.search(signs, value) for signs in ("[a-z]", "[A-Z]", r"\d"))
    is_real = is_varied and heuristics.is_random(value, 12)
    return Secret(GENERIC, *found.span("value")) if is_real else None


def _app_password(found: re.Match[bytes], _start: int, _eager: bool) -> Secret | None:
    """Google shows its passwords for mail programs as four groups of four letters."""
    letters = text_of(found["value"]).replace(" ", "")
    return Secret(CHOSEN_PASSWORD, *found.span("value")) if heuristics.is_chosen(letters) else None


def _phrase(found: re.Match[bytes], start: int, _eager: bool) -> Secret | None:
    value, (_, name) = text_of(found["value"]), opener_and_name(found, start)
    is_named = re.search(PASSWORD_NAME, name) and heuristics.is_secret_name(name)
    is_real = is_named and not (heuristics.is_label(value) or heuristics.is_made_up(value))
    return Secret(CHOSEN_PASSWORD, *found.span("value")) if is_real else None


def _in_sentence(found: re.Match[bytes], _start: int, _eager: bool) -> Secret | None:
    """As in "the password for the router is VALUE"."""
    return if_chosen(found, "value") if heuristics.is_varied(text_of(found["value"])) else None


def _wallet_words(found: re.Match[bytes], _start: int, _eager: bool) -> Secret | None:
    """BIP 39 has 12 to 24 words, in steps of three. A sample repeats one word."""
    words = found["value"].split()
    is_real = len(words) % 3 == 0 and len(set(words)) >= len(words) - 1 and b"the" not in words
    return Secret(GENERIC, *found.span("value")) if is_real else None


def _reader(pattern: str, judge: Judge) -> Reader:
    return Reader(lazy_pattern(pattern.encode(), re.VERBOSE | re.MULTILINE), judge)


_VALUE_READERS = (
    _reader(_WITH_SIGNS, _with_signs),
    _reader(_APP_PASSWORD, _app_password),
    _reader(_PHRASE, _phrase),
)


def _assigned(found: re.Match[bytes], start: int, eager: bool) -> Secret | None:
    for after, judge in _VALUE_READERS:
        rest = after.match(found.string, found.start())
        if rest and (secret := judge(rest, start, eager)):
            return secret
    return None


def readers() -> list[tuple[str, Reader]]:
    """Each mark with its reader."""
    marked = (
        (spellings("pass", "pwd", "secret"), _reader(_ASSIGNMENT, _assigned)),
        (spellings("password", "passphrase"), _reader(_SENTENCE, _in_sentence)),
        (_WALLET_MARKS, _reader(_WALLET_WORDS, _wallet_words)),
    )
    return [(mark, reader) for marks, reader in marked for mark in marks]
