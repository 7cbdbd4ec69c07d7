"""Finds credentials in bytes.

One pass of Aho-Corasick finds the marks. A pattern is compiled only once its mark has been seen,
and is tried only at that place, so time is linear and text without a mark costs almost nothing.
"""

from __future__ import annotations

import binascii
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from handrail_secrets import looks
from handrail_secrets.kinds import MARKED, NAMED, Marked

MASK = b"[redacted]"
GENERIC = "generic-api-key"
_CHUNK, _LONGEST_MARK = 1 << 18, 64
_CLASSES = {
    "A": "[A-Za-z0-9]",
    "U": "[A-Za-z0-9_-]",
    "B": "[A-Za-z0-9+/]",
    "H": "[0-9a-fA-F]",
    "L": "[a-z0-9]",
    "C": "[A-Z0-9]",
}
# A token may follow an escape, such as \n in a string or %3D in a URL.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_ALPHANUMERIC = bytes(byte for byte in range(128) if chr(byte).isalnum())
_NAME_BYTES, _BASE64_BYTES = _ALPHANUMERIC + b"_.-", _ALPHANUMERIC + b"+/"
_NAME_MARKS = ("key", "secret", "token", "pass", "pwd", "cred", "auth")
_ASSIGNED = (
    r"""([\w.-]{0,40}+)(?:\\?["']\]?)?"""
    r"""([ \t]{0,40}+(?::[ ]?&?[A-Za-z]{3,9}[ ]?=|:=|=>|[=:])[ \t]{0,40}+|(?<=["']),[ ]?|[ >])"""
    r"""(?:[bru]?\\?(["'`])|)((?:Bearer|Basic|[Tt]oken|bearer)[ ])?"""
    r"""(?(3)([^\s"'`\\]{%(n)d,500}+)(?=\\?["'`])"""
    r"""|([^\s"'`\\,;&<>()\[\]{}]{%(n)d,500}+)(?![^\s"'`\\,;&<)}\]]))"""
)
_ATTRIBUTE = r"[A-Za-z_$][\w$]*(\??\.[A-Za-z_$][\w$]*)+!?"
_LOGIN = r"""([^\s:/@"'<>]{0,100}+):([^\s/"'<>,]{1,200})@([\w.-]{1,200}|\[|\$)"""
_LOCAL = r"(?i)[^.]*$|127\.|0\.0\.|.*\.(test|local|localhost|invalid)$"
_USUAL_PASSWORD = r"(?i)(my)?(pass(w[o0]r?d)?|secret|test|user)?\d*"


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


Reader = Callable[[bytes, int, int, bool], Secret | None]
"""Given the data, the place of a mark, and whether doubtful values count."""


@cache
def _compiled(shape: str) -> re.Pattern[bytes]:
    spelled_out = re.sub(r"([AUBHLC])(?=\{\d)", lambda found: _CLASSES[found[1]], shape)
    return re.compile(spelled_out.encode())


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _marked(kind: Marked, data: bytes, start: int, end: int, eager: bool) -> Secret | None:
    rest = _compiled(f"(?:{kind.after})(?![A-Za-z0-9])").match(data, end)
    lead = rest and _compiled(rf"{_START}{kind.before}\Z").search(
        data, max(0, start - 80) if kind.before else start, start
    )
    if not (rest and lead):
        return None
    body = _text(lead[0] + rest[0][:200])
    if not eager and (looks.is_placeholder(body) or _is_noise(kind, data, start, body)):
        return None
    return Secret(kind.id, lead.start(), rest.end())


def _is_noise(kind: Marked, data: bytes, start: int, body: str) -> bool:
    """Whether the mark occurs by chance, in a long name or within encoded data."""
    if kind.id == "private-key":
        return False
    in_blob = _compiled(r"B{30}[+/]\Z").search(data, max(0, start - 31), start)
    return bool(in_blob and kind.marks[:4].isalnum()) or (
        bool(re.fullmatch("[A-Za-z_-]*", body)) and len(re.split("[_-]", body)) > 2
        and looks.is_wordy(body)
    )  # fmt: skip


@cache
def _assignment(eager: bool) -> re.Pattern[bytes]:
    return re.compile((_ASSIGNED % {"n": 3 if eager else 10}).encode())


def _assigned(data: bytes, start: int, end: int, eager: bool) -> Secret | None:
    found = _assignment(eager).match(data, end)
    if not found:
        return None
    lead = data[max(0, start - 60) : start]
    stem = lead[len(lead.rstrip(_NAME_BYTES)) :]
    name = _text(stem + data[start : found.end(1)])
    if not looks.is_secret_name(name):
        return None
    group, operator = 5 if found[3] else 6, found[2].strip()
    if not (operator or name.startswith("-") or name.isupper() or name == "password"):
        return None
    opener = lead.removesuffix(stem)
    is_listed = operator == b"," and not opener.endswith((b"('", b'("'))
    if is_listed or opener.endswith(b"::") or (opener.endswith(b":") and found[2] == b":"):
        return None  # Neighbours in a list, or parts of a longer name.
    if found[2] == b":" and not (eager or found[3] or "-" in name):
        return None  # A namespaced name, such as a key in Redis.
    value = _text(found[group])
    kind = "curl-auth-header" if found[4] else _named_kind(name.lower(), value)
    plainly_given = found[3] or found[4] or found[2] == b"=" or name.startswith("--")
    if eager and (plainly_given or (operator and re.search(r"\d", value))):
        real = not looks.is_reference(value) and value.lower() not in ("true", "false", "none")
    elif kind not in (GENERIC, "curl-auth-header"):
        real = not (looks.is_made_up(value) or (value.isalpha() and looks.is_wordy(value)))
    else:
        is_code = not found[3] and re.fullmatch(_ATTRIBUTE, value)
        shortest = 10 if re.search("(?i)pass|pwd", name) else 16
        real = not (is_code and len(value) < 50) and looks.is_random(value, shortest)
    return Secret(kind, *found.span(group)) if real else None


def _named_kind(name: str, value: str) -> str:
    fitting = (kind for kind in NAMED if len(value) >= 16 and re.search(kind.name, name))
    return next((k.id for k in fitting if _compiled(k.shape).fullmatch(value.encode())), GENERIC)


def _in_url(data: bytes, start: int, end: int, eager: bool) -> Secret | None:
    found = _compiled(_LOGIN).match(data, end)
    if not found:
        return None
    user, password, host = map(_text, found.groups())
    if looks.is_reference(password):
        return None
    # For a real server even a weak password is one; for a sample's host it must be a strong one.
    needed = (r"\d", "[A-Z]", ".{10}") if "example" in host else (r"\d",)
    chosen = all(re.search(sign, password) for sign in needed) and not (
        password == user
        or re.fullmatch(_USUAL_PASSWORD, password)
        or looks.is_placeholder(password)
    )
    if eager or looks.is_random(password, 8) or (chosen and not re.match(_LOCAL, host)):
        return Secret("url-credentials", *found.span(2))
    return None


def _in_option(
    kind: str, pattern: str, data: bytes, start: int, end: int, eager: bool
) -> Secret | None:
    found = _compiled(pattern).match(data, end)
    if not found or looks.is_reference(value := _text(found[1])):
        return None
    return Secret(kind, *found.span(1)) if eager or looks.is_random(value, 10) else None


_WORD = r"""["']?([^\s"'`]{3,500}+)"""
_OPTIONS = (
    ("curl", "curl-auth-user", rf"[^\n|;]{{0,300}}? (?:-u|--user)[ =]?[^\s:]{{0,99}}:{_WORD}"),
    ("Bearer ", "curl-auth-header", r"([\w.~+/=-]{12,2000}+)"),
    ("mysql", GENERIC, rf"[^\n|;]{{0,200}}? -p{_WORD}"),
    ("sshpass ", GENERIC, rf"-p ?{_WORD}"),
    ("docker login", GENERIC, rf"[^\n|;]{{0,200}}? -p {_WORD}"),
    ("redis-cli", GENERIC, rf"[^\n|;]{{0,200}}? -a {_WORD}"),
    ('"auth"', "registry-login", r': ?"(B{16,2000}+=*)"'),
)  # fmt: skip


def _wrapped(data: bytes, start: int, eager: bool) -> tuple[Secret | None, int]:
    """The secret in the base64 around `start`, if any, and where that base64 ends."""
    lead = data[max(0, start - 4096) : start]
    start -= len(lead) - len(lead.rstrip(_BASE64_BYTES))
    run = _compiled(r"(?:B{60,}+\r?\n[ \t]*+(?=B{4}))*+B{0,}+={0,2}").match(data, start)
    assert run
    if len(run[0]) >= 24:
        letters = run[0].translate(None, b"=\r\n \t")
        decoded = binascii.a2b_base64(letters[: len(letters) - (len(letters) % 4 == 1)] + b"==")
        if decoded[:64].isascii() and (inner := find(decoded, eager=eager)):
            return Secret(inner[0].kind, *run.span()), run.end()
    return None, run.end()


def _in_base64(mark: bytes) -> Iterator[bytes]:
    """The letters that `mark` always gives in base64, at each of the three alignments."""
    for shift in range(3):
        encoded = binascii.b2a_base64(bytes(shift) + mark)
        yield encoded[(0, 2, 3)[shift] : (shift + len(mark)) * 4 // 3]


@cache
def _prefilter(large: bool) -> tuple[BytesAhoCorasick, list[list[Reader]]]:
    """The automaton, and the readers of each of its marks. A mark in base64 has none."""
    readers: dict[bytes, list[Reader]] = {b"://": [_in_url]}
    for kind in MARKED:
        for mark in kind.marks.split("|"):
            readers.setdefault(mark.encode(), []).append(partial(_marked, kind))
    for mark, name, pattern in _OPTIONS:
        readers[mark.encode()] = [partial(_in_option, name, pattern)]
    for word in _NAME_MARKS:
        readers |= {form.encode(): [_assigned] for form in (word, word.title(), word.upper())}
    wrapped = [form for mark in readers if len(mark) > 2 for form in _in_base64(mark[:6])]
    readers = {form: [] for form in wrapped} | readers
    # A DFA searches faster, but takes longer to build than a short text takes to search.
    build = Implementation.DFA if large else Implementation.NoncontiguousNFA
    return BytesAhoCorasick(list(readers), implementation=build), list(readers.values())


def find(data: bytes, *, eager: bool = False) -> list[Secret]:
    """The secrets in `data`, in order and without overlaps.

    With `eager`, weak passwords and made-up tokens count too: masking one costs nothing.
    """
    automaton, readers = _prefilter(len(data) > 2048)
    found: list[Secret] = []
    decoded_to = 0
    for base in range(0, len(data), _CHUNK):
        chunk = data[base : base + _CHUNK + _LONGEST_MARK]
        for mark, start, end in automaton.find_matches_as_indexes(chunk, True):
            secret = None
            for read in readers[mark]:
                if secret := read(data, base + start, base + end, eager):
                    break
            else:
                if not readers[mark] and base + start >= decoded_to:
                    secret, decoded_to = _wrapped(data, base + start, eager)
            if secret:
                found.append(secret)
    return _without_overlaps(found) if found else found


VAGUE = (GENERIC, "curl-auth-header", "curl-auth-user", "url-credentials", "registry-login")


def _without_overlaps(found: list[Secret]) -> list[Secret]:
    """Joins findings that overlap, under the most telling of their kinds."""
    joined: list[Secret] = []
    for secret in sorted(found, key=lambda s: (s.start, -s.end, _RANKS.get(s.kind, len(_RANKS)))):
        if joined and secret.start < (last := joined[-1]).end:
            kind = secret.kind if last.kind in VAGUE else last.kind
            joined[-1] = Secret(kind, last.start, max(last.end, secret.end))
        else:
            joined.append(secret)
    return joined


_RANKS = {kind.id: rank for rank, kind in enumerate(MARKED)}


def redact(text: str, *, eager: bool = True) -> str:
    data = text.encode("utf-8", "surrogatepass")
    secrets = find(data, eager=eager)
    if not secrets:
        return text
    starts, ends = [*(s.start for s in secrets), len(data)], [0, *(s.end for s in secrets)]
    kept = (data[end:start] for end, start in zip(ends, starts, strict=True))
    return MASK.join(kept).decode("utf-8", "surrogatepass")
