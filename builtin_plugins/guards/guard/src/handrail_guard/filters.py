"""Recognises unedited files that only look edited because git's content filters are off.

Handrail never runs a repository's filters. Git then compares a Git LFS or git-crypt file with its
stored form, and calls it modified whenever it distrusts the file's timestamp, as after a clone.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from handrail import read_text
from handrail.git import Entry, Repository
from handrail_kit.git import blob_sizes, read_blobs

_LARGEST_POINTER = 1024
_MOST_HASHED_BYTES = 1 << 30
_LFS_POINTER = rb"version \S+git-lfs\S+\noid sha256:(?P<hash>\w+)\nsize (?P<size>\d+)\n"
_INDEX_RECORD = (
    r"([^\0]+)\0  ctime: (\d+):(\d+)\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+)\tflags: \w+\n"
)


def without_false_edits(repo: Repository, entries: Sequence[Entry]) -> list[Entry]:
    """`entries`, with each filtered file that matches the index marked as unchanged."""
    suspects = {entry.name: entry for entry in entries if entry.blob and entry.unstaged in "MhS"}
    if not suspects or not re.search("filter|lfs", read_text(repo.common_dir / "config") or ""):
        return list(entries)
    unedited = _untouched_since_indexed(repo, set(suspects))
    unedited |= _matching_lfs_pointer(
        repo, [e for e in suspects.values() if e.name not in unedited]
    )
    return [
        entry._replace(unstaged=".") if entry.name in unedited else entry
        for entry in entries
        if entry.name not in unedited or entry.staged != "."
    ]


def _untouched_since_indexed(repo: Repository, names: set[str]) -> set[str]:
    """The filtered files whose size and times are, to the nanosecond, those in the index."""
    listing = os.fsencode("\0".join(names))
    fields = os.fsdecode(repo.run("check-attr", "-z", "--stdin", "filter", stdin=listing))
    words = fields.split("\0")
    filtered = {
        n for n, value in zip(words[::3], words[2::3], strict=False) if value != "unspecified"
    }
    if not filtered:
        return set()
    untouched = set()
    for name, *numbers in re.findall(_INDEX_RECORD, repo.text("ls-files", "-z", "--debug") + "\n"):
        if name in filtered and os.path.isfile(repo.root / name):
            status = os.lstat(repo.root / name)
            times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
            # Whole seconds cannot rule out an edit in the same second.
            if times[3] and (*times, status.st_size) == tuple(map(int, numbers)):
                untouched.add(name)
    return untouched


def _matching_lfs_pointer(repo: Repository, entries: list[Entry]) -> set[str]:
    """The files whose content has the hash that their Git LFS pointer names."""
    sizes = blob_sizes(repo, [entry.blob for entry in entries])
    blobs = read_blobs(repo, [blob for blob, size in sizes.items() if size < _LARGEST_POINTER])
    matching, hashed = set(), 0
    for entry in entries:
        pointer = re.match(_LFS_POINTER, blobs.get(entry.blob, b""))
        if pointer and hashed < _MOST_HASHED_BYTES:
            hashed += int(pointer["size"])
            if _has_hash(repo.root / entry.name, pointer["hash"].decode(), int(pointer["size"])):
                matching.add(entry.name)
    return matching


def _has_hash(path: Path, sha256: str, size: int) -> bool:
    if not path.is_file() or path.stat().st_size != size:
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256
