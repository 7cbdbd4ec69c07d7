"""Makes a temporary working tree that shares a repository's objects."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handrail.git import Repository


@contextmanager
def temporary_checkout(repo: Repository, commit: str, *, empty: bool = False) -> Iterator[Path]:
    """Check out `commit` in a temporary folder, and yield that folder.

    The folder is a repository of its own, with the same tags and history. Unlike `git worktree`,
    this writes nothing into `repo`, so it works where `.git` is read-only. With `empty`, the
    commit is only read into the index, and the caller supplies the files.
    """
    with tempfile.TemporaryDirectory(prefix="handrail-", ignore_cleanup_errors=True) as folder:
        root = Path(os.path.realpath(folder), repo.root.name or "project")
        git_dir = root / ".git"
        for part in ("objects/info", "refs"):
            (git_dir / part).mkdir(parents=True)
        files: dict[str, str | bytes] = {
            "HEAD": f"{commit}\n",
            "objects/info/alternates": f"{repo.common_dir / 'objects'}\n",
            "packed-refs": repo.run("show-ref", "--tags", ok=(0, 1), timeout=None),
        }
        if len(commit) == 64:
            files["config"] = (
                "[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat=sha256\n"
            )
        if (shallow := repo.common_dir / "shallow").is_file():
            files["shallow"] = shallow.read_bytes()
        for name, content in files.items():
            (git_dir / name).write_bytes(os.fsencode(content))
        options = () if empty else ("--reset", "-u")
        Repository(root, git_dir).run("read-tree", *options, commit, timeout=None)
        yield root
