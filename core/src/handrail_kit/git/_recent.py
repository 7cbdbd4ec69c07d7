"""Remembers small blobs, because an agent edits the same few files again and again."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from pathlib import Path

from handrail.git import LOOK_SECONDS, Repository
from handrail_kit.git._objects import blob_sizes, read_blobs

_MOST_BLOBS = 48
_LARGEST_BLOB = 100_000

_blobs: dict[tuple[Path, str], bytes] = {}
_lock = threading.Lock()


def recent_blobs(
    repo: Repository,
    ids: Iterable[str],
    *,
    max_bytes: int | None = None,
    timeout: float | None = LOOK_SECONDS,
) -> dict[str, bytes]:
    """Like `read_blobs` for whole object ids, but git is not asked again for a recent small blob.

    An answer therefore does not prove that git still has the blob. Those above `max_bytes` are left
    out.
    """
    wanted = set(ids)
    with _lock:
        found = {blob: _blobs[key] for blob in wanted if (key := (repo.git_dir, blob)) in _blobs}
    missing = wanted - found.keys()
    if max_bytes is not None:
        sizes = blob_sizes(repo, missing, timeout=timeout)
        missing = {blob for blob, size in sizes.items() if size <= max_bytes}
        found = {blob: content for blob, content in found.items() if len(content) <= max_bytes}
    found |= read_blobs(repo, missing, timeout=timeout)
    with _lock:
        for blob, content in found.items():
            if len(content) <= _LARGEST_BLOB:
                _blobs.pop((repo.git_dir, blob), None)  # It becomes the newest.
                _blobs[repo.git_dir, blob] = content
        for oldest in list(_blobs)[:-_MOST_BLOBS]:
            del _blobs[oldest]
    return found
