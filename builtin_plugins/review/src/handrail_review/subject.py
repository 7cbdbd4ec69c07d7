"""What is reviewed, and the hash that a verdict is bound to."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Context, HandrailError
from handrail.git import Repository
from handrail.state import digest
from handrail_review.settings import Review

KINDS = ("diff", "plan", "scenarios")


@dataclass
class Subject:
    hash: str
    files: list[str]
    base: str | None = None
    text: str = field(default="", repr=False)
    unseen: list[str] = field(default_factory=list)
    """Changed files whose content the reviewer is not given."""


def repository(context: Context) -> Repository:
    if not context.repo:
        raise HandrailError("not_a_repository", "A diff can be reviewed only in a git repository.")
    return context.repo


def fork_point(repo: Repository, base: str | None) -> str:
    """Where the work began. Before the first commit that is the empty tree."""
    if not repo.text("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)):
        return repo.text("hash-object", "-t", "tree", "--stdin")
    base = base or next(iter(repo.bases), "HEAD")
    if fork := repo.text("merge-base", "--end-of-options", base, "HEAD", ok=(0, 1, 128)):
        return fork
    message = f"HEAD shares no history with '{base}'."
    raise HandrailError("unknown_revision", message, "Name another --base, or fetch more history.")


def of_diff(context: Context, base: str | None, *, with_text: bool) -> Subject:
    """All work since the base, committed or not. Its hash is that of the files, so it survives
    a commit. Git works on a scratch index and object folder, and the repository is left alone."""
    repo = repository(context)
    fork = fork_point(repo, base)
    with TemporaryDirectory() as folder:
        env = {
            "GIT_INDEX_FILE": f"{folder}/index",
            "GIT_OBJECT_DIRECTORY": folder,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(repo.common_dir / "objects"),
        }

        def git(*args: str) -> bytes:
            return repo.run(*args, env=env, timeout=None)

        if (repo.git_dir / "index").exists():
            shutil.copy2(repo.git_dir / "index", env["GIT_INDEX_FILE"])
        git("add", "--all")
        ours = [f":(exclude,glob){glob}" for glob in context.settings(Review).ignore]
        listed = git("diff", "--cached", "--name-only", "--no-renames", "-z", fork, "--", *ours)
        files = os.fsdecode(listed).split("\0")[:-1]
        subject = Subject(digest(git("ls-files", "--stage", "-z", "--", *ours), 64), files, fork)
        if with_text and files:
            if context.withholds(*(repo.root / name for name in files)):
                subject.unseen = [name for name in files if context.withholds(repo.root / name)]
            hidden = (f":(exclude,literal){name}" for name in subject.unseen)
            patch = git("diff", "--cached", "-M", "-U12", fork, "--", *ours, *hidden)
            subject.text = context.redact_lines(patch.decode("utf-8", "replace"), margin=1)
    return subject


def of_files(context: Context, paths: Sequence[Path]) -> Subject:
    if refusal := context.withholds(*paths):
        raise HandrailError("withheld", refusal)
    parts = {}
    for path in sorted(set(paths)):
        if not path.is_file():
            raise HandrailError("not_found", f"{context.name(path)} is no file.")
        text = path.read_bytes().decode("utf-8-sig", "replace")
        parts[context.name(path)] = text.replace("\r\n", "\n")
    text = "\n".join(f"=== {name}\n{content}" for name, content in parts.items())
    return Subject(
        digest(text, 64), list(parts) if any(map(str.strip, parts.values())) else [], text=text
    )
