"""Finds credentials in bytes.

Every format has a mark: a fixed piece of text such as `ghp_` or `password`. One pass of the
Aho-Corasick algorithm finds all marks. A format's pattern is compiled only when its mark has been
seen, and is tried only there, so the time is linear and text without a mark costs almost nothing.
"""

from __future__ import annotations

import binascii
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, partial

from ahocorasick_rs import BytesAhoCorasick, Implementation

from handrail_secrets import assignments, calls, hashes, heuristics, irregular, unmarked
from handrail_secrets.kinds import GENERIC, MARKED, WEAK, Marked, Reader, Secret, compiled

MASK = b"[redacted]"
_CHUNK, _LONGEST_MARK = 1 << 18, 64
# A token may follow an escape, such as \n in a string or %3D in a URL.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_IN_RUN = compiled(r"B{12}|(?<=B{12})")
"""Whether base64 that is long enough for a secret may lie here."""
_BASE64_BYTES = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"+/"


def _marked(kind: Marked, rest: re.Match[bytes], start: int, eager: bool) -> Secret | None:
    data, earliest = rest.string, max(0, start - 80) if kind.before else start
    if not (lead := compiled(rf"{_START}{kind.before}\Z").search(data, earliest, start)):
        return None
    body = (lead[0] + rest[0][:200]).decode("utf-8", "replace")
    if not eager and (heuristics.is_placeholder(body) or _is_noise(kind, data, start, body)):
        return None
    return Secret(kind.id, lead.start(), rest.end())


def _is_noise(kind: Marked, data: bytes, start: int, body: str) -> bool:
    """Whether the mark occurs by chance, in a long name or within encoded data."""
    if kind.id == "private-key":
        return False
    in_blob = compiled(r"B{30}[+/]\Z").search(data, max(0, start - 31), start)
    return bool(in_blob and kind.marks[:4].isalnum()) or (
        bool(re.fullmatch("[A-Za-z_-]*", body)) and len(re.split("[_-]", body)) > 2
        and heuristics.is_wordy(body)
    )  # fmt: skip


def _wrapped(data: bytes, start: int, eager: bool) -> tuple[Secret | None, int]:
    """The secret in the base64 around `start`, if any, and where that base64 ends."""
    lead = data[max(0, start - 4096) : start]
    start -= len(lead) - len(lead.rstrip(_BASE64_BYTES))
    run = compiled(r"(?:B{60,}+\r?\n[ \t]*+(?=B{4}))*+B{0,}+={0,2}").match(data, start)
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
def _readers(eager: bool) -> dict[bytes, list[Reader]]:
    """The readers of each mark. A mark in base64 has none."""
    readers: dict[bytes, list[Reader]] = {}
    by_place = unmarked.readers() | calls.readers() | hashes.readers()
    by_name = assignments.readers(eager)
    for mark, reader in (*irregular.readers(), *by_name.items(), *by_place.items()):
        readers.setdefault(mark.encode(), []).append(reader)
    for kind in MARKED:
        reader = Reader(compiled(f"(?:{kind.after})(?![A-Za-z0-9])"), partial(_marked, kind))
        for mark in kind.marks.split("|"):
            readers.setdefault(mark.encode(), []).append(reader)
    wrapped = [form for mark in readers if len(mark) > 2 for form in _in_base64(mark[:6])]
    return {form: [] for form in wrapped} | readers


@cache
def _automaton(large: bool) -> BytesAhoCorasick:
    # A DFA searches faster, but takes longer to build than a short text takes to search.
    # A scan, which asks for the weak kinds, has many texts.
    build = Implementation.DFA if large else Implementation.NoncontiguousNFA
    return BytesAhoCorasick(list(_readers(False)), implementation=build)


@cache
def _prefilter(large: bool, eager: bool) -> tuple[BytesAhoCorasick, list[list[Reader]]]:
    return _automaton(large), list(_readers(eager).values())


def find(data: bytes, *, eager: bool = False, weak: bool = False) -> list[Secret]:
    """The secrets in `data`, in order and without overlaps.

    With `eager`, weak passwords and made-up tokens count too. That is meant for masking, where a
    false alarm does no harm. With `weak`, so do chosen passwords and the hashes of passwords.
    """
    automaton, readers = _prefilter(weak or len(data) > 2048, eager)
    found: list[Secret] = []
    decoded_to = 0
    for base in range(0, len(data), _CHUNK):
        chunk = data[base : base + _CHUNK + _LONGEST_MARK]
        for mark, start, end in automaton.find_matches_as_indexes(chunk, True):
            for after, judge in readers[mark]:
                if (rest := after.match(data, base + end)) and (
                    secret := judge(rest, base + start, eager)
                ):
                    found.append(secret)
                    break
            if (
                not readers[mark]
                and base + start >= decoded_to
                and _IN_RUN.match(data, base + start)
            ):
                secret, decoded_to = _wrapped(data, base + start, eager)
                found += [secret] if secret else []
    if not found:
        return found
    certain = _without_overlaps([secret for secret in found if secret.kind not in WEAK])
    return with_others(certain, found) if weak else certain


def with_others(secrets: list[Secret], others: Iterable[Secret]) -> list[Secret]:
    """The secrets, which must be in order, and those of the others that overlap none of them."""
    starts = [secret.start for secret in secrets]

    def is_apart(other: Secret) -> bool:
        before = bisect_left(starts, other.end)
        return not before or secrets[before - 1].end <= other.start

    return _without_overlaps([*secrets, *filter(is_apart, others)])


VENDORLESS = (GENERIC, "curl-auth-header", "curl-auth-user", "url-credentials", "registry-login")


def _without_overlaps(found: list[Secret]) -> list[Secret]:
    """Joins findings that overlap, under the most specific of their kinds."""
    joined: list[Secret] = []
    for secret in sorted(found, key=lambda s: (s.start, -s.end, _RANKS.get(s.kind, len(_RANKS)))):
        if joined and secret.start < (last := joined[-1]).end:
            kind = secret.kind if last.kind in VENDORLESS else last.kind
            joined[-1] = Secret(kind, last.start, max(last.end, secret.end))
        else:
            joined.append(secret)
    return joined


_RANKS = {kind.id: rank for rank, kind in enumerate(MARKED)}
