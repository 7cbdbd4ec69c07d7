"""Reads and hashes file contents. Nothing is written to the repository."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable

from handrail.git import LOOK_SECONDS, Repository
from handrail_kit.git._files import FATAL


def _batch(repo: Repository, option: str, specs: list[str], timeout: float | None) -> io.BytesIO:
    """Asks `git cat-file` about all of `specs` in one process."""
    lines = []
    for spec in specs:
        if "\n" in spec or "\r" in spec:  # The batch has one request on each line.
            query = ("rev-parse", "-q", "--verify", "--end-of-options", spec)
            lines.append(repo.text(*query, ok=(0, 1, FATAL), timeout=timeout))
        else:
            lines.append(spec)
    asked = os.fsencode("".join(f"{line}\n" for line in lines))
    query_format = f"{option}=%(objecttype) %(objectsize)"
    return io.BytesIO(
        repo.run("cat-file", query_format, stdin=asked, timeout=timeout) if specs else b""
    )


def _read_header(answers: io.BytesIO) -> tuple[bytes, int] | None:
    """The next object's type and size, or None if git does not have the object."""
    kind, _, size = answers.readline().rstrip(b"\n").rpartition(b" ")
    return (kind, int(size)) if size.isdigit() else None


def blob_sizes(
    repo: Repository, specs: Iterable[str], *, timeout: float | None = LOOK_SECONDS
) -> dict[str, int]:
    """The size in bytes of each blob that exists. A spec is an object id or `REVISION:NAME`."""
    wanted = list(dict.fromkeys(specs))
    answers = _batch(repo, "--batch-check", wanted, timeout)
    headers = {spec: _read_header(answers) for spec in wanted}
    return {spec: header[1] for spec, header in headers.items() if header and header[0] == b"blob"}


def read_blobs(
    repo: Repository, specs: Iterable[str], *, timeout: float | None = LOOK_SECONDS
) -> dict[str, bytes]:
    """The content of each blob that exists. A spec is an object id or `REVISION:NAME`."""
    wanted = list(dict.fromkeys(specs))
    answers = _batch(repo, "--batch", wanted, timeout)
    contents = {}
    for spec in wanted:
        if header := _read_header(answers):
            kind, size = header
            content = answers.read(size)
            answers.read(1)  # Git ends each object with a newline.
            if kind == b"blob":
                contents[spec] = content
    return contents


def read_blob(
    repo: Repository,
    spec: str,
    *,
    max_bytes: int | None = None,
    timeout: float | None = LOOK_SECONDS,
) -> bytes | None:
    """One blob, such as `HEAD:README.md`. None if it is missing or larger than `max_bytes`."""
    if max_bytes is not None:
        size = blob_sizes(repo, [spec], timeout=timeout).get(spec)
        if size is None or size > max_bytes:
            return None
    return read_blobs(repo, [spec], timeout=timeout).get(spec)


def hash_files(
    repo: Repository, names: Iterable[str], *, timeout: float | None = LOOK_SECONDS
) -> dict[str, str]:
    """The blob id that each of these regular files would get if it were staged now."""
    wanted = list(names)
    if not wanted:
        return {}
    listing = b"".join(_quoted_line(name) for name in wanted)
    ids = repo.run("hash-object", "--stdin-paths", stdin=listing, timeout=timeout)
    return dict(zip(wanted, ids.decode().split(), strict=True))


def _quoted_line(name: str) -> bytes:
    """Every byte is escaped, so that a name may contain quotes and newlines."""
    return b'"%s"\n' % b"".join(b"\\%03o" % byte for byte in os.fsencode(name))


def hash_bytes(repo: Repository, content: bytes) -> str:
    """The blob id of `content`, in the repository's hash algorithm."""
    return repo.run("hash-object", "--stdin", stdin=content).decode().strip()


def empty_tree(repo: Repository) -> str:
    """The id of a tree without files. Compare with it when there is no earlier commit."""
    return repo.text("hash-object", "-t", "tree", "--stdin")
