"""Turns a file's bytes into text, however an editor saved the file."""

import codecs
from pathlib import Path

from handrail.limits import PAYLOAD_BYTES

_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def _encoding(head: bytes) -> str | None:
    """Return the encoding of a file that starts with `head`, or None if the file is binary."""
    if b"\0" not in head:
        return "utf-8"
    for mark, name in _WIDE_ENCODINGS.items():
        if head.startswith(mark):
            return name
    # In UTF-16 without a byte-order mark, every second byte of Latin text is zero.
    for text, zeros, name in ((0, 1, "utf-16-le"), (1, 0, "utf-16-be")):
        if b"\0" not in head[text::2] and head[zeros::2].count(0) > len(head) * 0.4:
            return name
    return None


def as_utf8(data: bytes) -> bytes | None:
    """Return a text file's content as UTF-8 without a byte-order mark, or None if it is binary."""
    if not (encoding := _encoding(data[:8000])):
        return None
    if encoding != "utf-8":
        data = data.decode(encoding, "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def as_text(data: bytes, errors: str = "replace") -> str:
    """Decode a file's content or a program's output. `errors` is as for `bytes.decode`."""
    return (as_utf8(data) or data).decode("utf-8-sig", errors)


def read_text(path: Path) -> str | None:
    """Return a regular file's text, or None if the file is unreadable, special or over 16 MiB."""
    try:
        if path.is_file() and path.stat().st_size <= PAYLOAD_BYTES:
            return as_text(path.read_bytes())
    except OSError:
        pass
    return None
