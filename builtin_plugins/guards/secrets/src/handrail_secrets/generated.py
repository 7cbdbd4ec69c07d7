"""Finds generated values that have no known format and are not assigned to a secret's name.

The other readers start from a mark and must know the syntax that follows it. This one starts from
the value and reads the words around it, so it works in any syntax. It is less sure, so only a scan
uses it, and only to warn.
"""

from __future__ import annotations

import re
import string
from collections.abc import Iterator

from handrail import lazy_pattern
from handrail_secrets import heuristics
from handrail_secrets.kinds import GENERIC, POSSIBLE_SECRET, Secret, named_kind
from handrail_secrets.matches import text_of
from handrail_secrets.passwords import Span

LARGEST_FILE = 1 << 17
MOST_VALUES = 40
"""A file with more is data, such as a list of checksums or a drawing."""
MOST_WITHOUT_WORD = 8
SHORTEST, LONGEST = 16, 600
_REACH = 120

_SHAPES = dict.fromkeys(string.ascii_letters, "a") | dict.fromkeys(string.digits, "0")
_SHAPES |= dict.fromkeys("_-+/", "-")
_SHAPE_TABLE = "".join(_SHAPES.get(chr(byte), " ") for byte in range(256)).encode()
_MIXED_RUN = lazy_pattern(rb"0a(?:[a0-]{10}|(?<=[a0-]{12}))[a0-]*+")
"""In a text's shape, a long word with a digit before a letter. The fixed start makes it fast."""
_VALUE = lazy_pattern(rb"(?:[A-Za-z][a-z]{1,20}[A-Z]{0,12}[_-]|[A-Z]{3,12}[_-])*+([\w+/-]{16,}+=*)")
"""A name may be joined to the value, as in `client-secret-VALUE`."""
_PATH_PART = lazy_pattern(rb"[\w-]{16,}")

_TELLING = (
    r"key|token|\btok\b|secret|pass(?!ed|es|ing)|pwd|\bpw\b|auth(?!ors?\b)|cred(?!it)|access\b"
    r"|private$|licen[cs]e\b|\bapi\b|bearer|signing|crypt|session|cookie|crumb|hook|login|salt"
    r"|\bpat\b|\b[th]?otp\b|\bdsn\b|wallet|admin\b"
)
_HARMLESS = (
    r"(\b([sku]?ids?)\b|[gu]uid|\burn\b|\brev\b|revision|commit|\bref\b|version"
    r"|\bsha\d*\b|md5|hash|digest|sum\b|integrity|fingerprint|thumbprint|etag|nonce|\biv\b"
    r"|\bpub\w*|\bcert\w*|signature|\bp?gpg|\bpgp|keyserver|\brecv|\bssh|site|verification"
    r"|cache|\bclass|boundary|alphabet|\bchars|base ?\d\d|image|icon|\bsrc\b|\bhref\b|badge"
    r"|example|\be g\b|usage|\blike\b|verifier|challenge|migration)( key| token| session)?"
)
_TELLING_IN_URL = r"(?i)(hooks?|tokens?|keys?|secrets?|api/v\d)/(\w{1,12}/)?$"
# In the next two patterns, \0 stands for the value in its line.
_PUBLIC_PLACE = r"""(?x)
    [^/]\0(\.\w|[(:/])              # It names a file, a function or a host.
  | \0\.\.\.                        # It is cut short.
  | (\w@|\d\.\d*-?)\0               # It pins a version.
  | \0@[\w.]*sentry | alt=media&token=\0   # It is meant for browsers.
"""
_WHOLE_VALUE = r"""([=:(\[]|=>) ?b?\\?["'`]\0\\?["'`]|\w(=|: | = )\0\s*$"""
_LINE_ABOVE = lazy_pattern(rb"""[A-Za-z0-9+/]{40}(\\n)?["']?[ +.\\\r]*+\n\W*+\Z""")
_PUBLIC_KEY_STARTS = ("MII", "MFkw", "AAAA")
"""In base64: a certificate or an RSA key, an elliptic key, and a key for SSH."""
_COMMENT = r"\s*(#(?!define)|//|/?\* )"
_NAMELESS_LINE = r"(?i)\W*((value|default|string)\W*)?"


def candidates(data: bytes) -> list[Span]:
    """The long words that mix letters and digits. Most files have none."""
    if len(data) > LARGEST_FILE:
        return []
    shape = data.translate(_SHAPE_TABLE)
    words = []
    for run in _MIXED_RUN.finditer(shape):
        start = shape.rfind(b" ", 0, run.start()) + 1
        if run.end() - start >= SHORTEST:
            words.append((start, run.end()))
        if len(words) > MOST_VALUES:
            return []
    return words


def secrets_among(words: list[Span], data: bytes) -> Iterator[Secret]:
    for word in words:
        for start, end in _values(data, *word):
            if _is_secret(data, start, end, needs_word=len(words) > MOST_WITHOUT_WORD):
                yield Secret(POSSIBLE_SECRET, start, end)


def _values(data: bytes, start: int, end: int) -> list[Span]:
    """A slash may belong to base64, or divide a path."""
    if end - start > LONGEST:
        return []
    word = data[start:end]
    is_base64 = len(word) >= 40 and not re.search(rb"[_-]|[a-z]{3}/[a-z]{3}", word)
    if b"/" in word and (not is_base64 or data.endswith((b".", b":"), 0, start)):
        return [part.span() for part in _PATH_PART.finditer(data, start, end)]
    value = _VALUE.match(data, start, end + 2)
    return [value.span(1) if value else (start, end)]


def _is_secret(data: bytes, start: int, end: int, *, needs_word: bool) -> bool:
    value = text_of(data[start:end])
    *earlier, before = text_of(data[max(0, start - _REACH) : start]).split("\n")
    after = text_of(data[end : end + _REACH]).partition("\n")[0]
    is_public = re.search(_PUBLIC_PLACE, f"{before[-20:]}\0{after[:40]}")
    if is_public or _is_wrapped(data, start, value) or not _is_generated(value):
        return False
    if before.endswith("://"):
        return after.startswith("@")
    if before.endswith("/"):
        return bool(re.search(_TELLING_IN_URL, before)) and not _is_commit(value)
    is_whole = re.search(_WHOLE_VALUE, f"{before[-8:]}\0{after}") and not re.match(_COMMENT, before)
    if re.fullmatch(_NAMELESS_LINE, before) and not re.match(_COMMENT, before):
        before = " ".join([*earlier, before])
    told = _nearest_word(before)
    if told is None and is_whole:
        told = _nearest_word(after)
    if told is not None:
        return told
    is_of_vendor = named_kind(before.lower(), value) != GENERIC and not _is_commit(value)
    return is_of_vendor or (bool(is_whole) and not needs_word and _is_like_a_token(value))


def _is_wrapped(data: bytes, start: int, value: str) -> bool:
    """Whether it is a line of a certificate, a public key or other encoded data."""
    continues = len(value) >= 40 and _LINE_ABOVE.search(data, max(0, start - _REACH), start)
    return bool(continues) or value.startswith(_PUBLIC_KEY_STARTS)


def _is_generated(value: str) -> bool:
    if heuristics.is_random_uuid(value):
        return True
    has_long_part = re.search("[A-Za-z0-9]{10}", value)
    changes = len(re.findall(r"\d[A-Za-z]|[a-z][A-Z](?![a-z]{3})", value))
    in_words = len("".join(re.findall("(?:^|[A-Z])[a-z]{2,}", value)))
    is_name = in_words > 0.7 * len(value) or changes * 16 < len(value)
    return bool(has_long_part) and not is_name and heuristics.is_random(value)


def _is_commit(value: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", value))


def _is_like_a_token(value: str) -> bool:
    """Identifiers and checksums are hexadecimal, though so are many keys of 128 bits."""
    is_like_an_id = len(value) != 32 and re.fullmatch("[0-9A-Fa-f-]+", value)
    return 24 <= len(value) <= 100 and not is_like_an_id


def _nearest_word(text: str) -> bool | None:
    """Whether the last word that says anything tells of a credential; None if no word does."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])", text)).lower()
    telling, harmless = (
        max((found.end() for found in re.finditer(pattern, words)), default=0)
        for pattern in (_TELLING, _HARMLESS)
    )
    if not (telling or harmless):
        return None
    return telling > harmless
