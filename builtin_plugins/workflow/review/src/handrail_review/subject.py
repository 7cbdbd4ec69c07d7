"""What is reviewed, and the hash that a verdict is bound to."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import dirname
from tempfile import TemporaryDirectory
from typing import Any

from handrail import Context, HandrailError, read_text
from handrail.state import digest
from handrail_kit.locations import require_repo
from handrail_kit.redaction import reason_to_withhold, redact_lines
from handrail_review.settings import Review

TICKET_FILES = {"plan": "impl-plan.md", "scenarios": "test-definitions.md"}
KINDS = ("diff", *TICKET_FILES)


@dataclass
class Subject:
    hash: str
    files: list[str]
    base: str | None = None
    text: str = field(default="", repr=False)
    unseen: list[str] = field(default_factory=list)
    """Changed files whose content the reviewer is not given."""


def _tickets(context: Context) -> list[dict[str, Any]]:
    with suppress(HandrailError):  # The workflow may not be installed.
        return context.call("ticket", "list", "--all")["tickets"] if context.enrolled else []
    return []


def ticket_under_way(context: Context) -> dict[str, Any]:
    """The checkout's ticket, else the open one that changed last; empty if there is none."""
    tickets = (ticket for ticket in context.once(_tickets) if ticket["type"] != "epic")
    open_ = (ticket for ticket in tickets if ticket["current"] or ticket["status"] == "in_progress")
    return max(open_, key=lambda each: (each["current"], each["last_modified"] or ""), default={})


def _ignored(context: Context) -> list[str]:
    """Tickets go on changing after a review, wherever the project keeps them."""
    folders = {dirname(t["path"]) for t in context.once(_tickets) if not t["archived"]}
    inside = (folder for folder in folders if folder and not os.path.isabs(folder))
    globs = [*context.settings(Review).ignore, *(f"{folder}/**" for folder in inside)]
    return [f":(exclude,glob){glob}" for glob in globs]


def fork_point(context: Context, base: str | None) -> str:
    """Where the work began: the branch's fork or, on the trunk itself, the ticket's start."""
    repo = require_repo(context)
    if not (head := repo.text("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))):
        return repo.text("hash-object", "-t", "tree", "--stdin")

    def fork_from(other: str) -> str:
        return repo.text("merge-base", "--end-of-options", other, head, ok=(0, 1, 128))

    began = None if base else ticket_under_way(context).get("base")
    base = base or next(iter(repo.bases), "HEAD")
    if fork := fork_from(base):
        return (fork == head and began and fork_from(began)) or fork
    message = f"HEAD shares no history with '{base}'."
    raise HandrailError("unknown_revision", message, "Name another --base, or fetch more history.")


def of_diff(context: Context, base: str | None, *, with_text: bool) -> Subject:
    """All work since the base, committed or not. Its hash is that of the files, so it survives
    a commit. Git works on a scratch index and object folder, and the repository is left alone."""
    repo = require_repo(context)
    fork = fork_point(context, base)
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
        ours = _ignored(context)
        listed = git("diff", "--cached", "--name-only", "--no-renames", "-z", fork, "--", *ours)
        files = os.fsdecode(listed).split("\0")[:-1]
        subject = Subject(digest(git("ls-files", "--stage", "-z", "--", *ours), 64), files, fork)
        if with_text and files:
            if reason_to_withhold(context, *(repo.root / name for name in files)):
                subject.unseen = [
                    name for name in files if reason_to_withhold(context, repo.root / name)
                ]
            hidden = (f":(exclude,literal){name}" for name in subject.unseen)
            patch = git("diff", "--cached", "-M", "-U12", fork, "--", *ours, *hidden)
            subject.text = redact_lines(context, patch.decode("utf-8", "replace"), margin=1)
    return subject


def of_files(context: Context, paths: Sequence[Path]) -> Subject:
    if refusal := reason_to_withhold(context, *paths):
        raise HandrailError("withheld", refusal)
    parts = {}
    for path in sorted(set(paths)):
        if (text := read_text(path)) is None:
            message = f"{context.name(path)} is missing, too large or no plain file."
            raise HandrailError("not_found", message, "Name the file with --file.")
        parts[context.name(path)] = text.replace("\r\n", "\n")
    text = "\n".join(f"=== {name}\n{content}" for name, content in parts.items())
    written = [name for name, content in parts.items() if content.strip()]
    return Subject(digest(text, 64), written, text=text)
