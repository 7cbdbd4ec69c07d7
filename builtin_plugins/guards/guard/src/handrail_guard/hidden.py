"""Finds the edits that `assume-unchanged` and `skip-worktree` keep out of `git status`."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from pathlib import Path

from handrail.git import Entry, Repository
from handrail.state import stamp

ASSUMED, SKIPPED = "h", "S"
"""As `git ls-files -v` marks them. A discard replaces the first kind, and spares the second."""


def hidden_edits(repo: Repository) -> list[Entry]:
    marked = _marked(repo.root, repo.git_dir, stamp(repo.git_dir / "index"))
    paths = {entry: f"{repo.root}/{entry.name}" for entry in marked}
    files = [e for e, path in paths.items() if os.path.isfile(path) and not os.path.islink(path)]
    listing = os.fsencode("".join(f"./{entry.name}\n" for entry in files))
    blobs = repo.run("hash-object", "--stdin-paths", stdin=listing).split() if files else []
    return [entry for entry, blob in zip(files, blobs, strict=True) if blob.decode() != entry.blob]


@lru_cache(maxsize=16)
def _marked(root: Path, git_dir: Path, _index: object) -> list[Entry]:
    listed = Repository(root, git_dir).text("ls-files", "-vsz")
    found = re.findall(r"\0([hsS]) \d+ (\w+) 0\t([^\0\n]+)(?=\0)", f"\0{listed}")
    return [Entry(name, ".", mark.replace("s", SKIPPED), blob) for mark, blob, name in found]
