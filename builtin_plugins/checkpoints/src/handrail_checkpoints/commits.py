"""Reads committed files, without touching the repository's index."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from handrail import lazy_pattern
from handrail.git import Repository
from handrail_checkpoints.vault import Kept, Vault

_LONGEST_LIST = 200
_LFS_POINTER = lazy_pattern(rb"version https://git-lfs.*\s+oid sha256:((\w\w)(\w\w)\w+)")


def committed(repo: Repository | None, head: str | None, names: Collection[str]) -> dict[str, Kept]:
    """The files among `names` that the commit holds."""
    if not (
        repo
        and head
        and names
        and repo.text("rev-parse", "-q", "--verify", f"{head}^{{commit}}", ok=(0, 1))
    ):
        return {}
    wanted = set(names)
    chosen = names if len(names) <= _LONGEST_LIST else ()
    listed = repo.run("ls-tree", "-rz", head, "--", *chosen, env={"GIT_LITERAL_PATHSPECS": "1"})
    found = {}
    for line in os.fsdecode(listed).split("\0")[:-1]:
        facts, name = line.split("\t", 1)
        mode, kind, content = facts.split()
        if kind == "blob" and name in wanted:
            found[name] = Kept(content, int(mode, 8), 0)
    return found


def fetch(repo: Repository, files: Mapping[str, Kept], vault: Vault) -> dict[str, Kept]:
    """Put committed files in the vault as a checkout would write them, line endings included.

    A Git LFS file comes from the local LFS store, and is left out if that lacks it.
    """
    listing = "".join(f"{kept.mode:o} {kept.content}\t{name}\0" for name, kept in files.items())
    fetched = {}
    with tempfile.TemporaryDirectory(prefix="handrail-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        fill = ("update-index", "--no-split-index", "--add", "-z", "--index-info")
        repo.run(*fill, stdin=os.fsencode(listing), env=env, timeout=None)
        repo.run("checkout-index", "--all", f"--prefix={folder}/files/", env=env, timeout=None)
        for name in files:
            path = Path(folder, "files", name)
            data = os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()
            if pointer := _LFS_POINTER.match(data):
                stored = repo.common_dir.joinpath(
                    "lfs/objects", *map(os.fsdecode, pointer.group(2, 3, 1))
                )
                if not stored.is_file():
                    continue
                data = stored.read_bytes()
            fetched[name] = Kept(vault.put(data), path.lstat().st_mode, len(data))
    return fetched
