"""Collects the content to review, and the hash that ties a verdict to that content."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Context, HandrailError, read_text
from handrail.git import Repository
from handrail.state import digest
from handrail_kit import git
from handrail_kit.locations import require_repo
from handrail_kit.records.tickets import TicketInfo
from handrail_kit.redaction import reason_to_withhold, redact_lines
from handrail_kit.services.tickets import Tickets
from handrail_review.settings import Review

TICKET_FILES = {"plan": "impl-plan.md", "scenarios": "test-definitions.md"}
KINDS = ("diff", *TICKET_FILES)
CONTEXT_LINES = 12


@dataclass
class Subject:
    """A diff, a plan or a set of scenarios."""

    hash: str
    files: list[str]
    base: str | None = None
    text: str = field(default="", repr=False)
    unseen: list[str] = field(default_factory=list)
    """Changed files that hold secrets. The reviewer gets their names but not their content."""


def _tickets(context: Context) -> Tickets | None:
    return context.service(Tickets) if context.enrolled else None


def current_ticket(context: Context) -> TicketInfo | None:
    tickets = _tickets(context)
    return tickets.under_way() if tickets else None


def _exclusions(context: Context) -> list[str]:
    """Pathspecs for the files that keep changing after a review, such as tickets."""
    pathspecs = [f":(exclude,glob){glob}" for glob in context.settings(Review).ignore]
    tickets = _tickets(context)
    if tickets and tickets.folder.is_relative_to(context.root):
        pathspecs.append(f":(exclude,literal){context.name(tickets.folder)}")
    return pathspecs


def fork_point(context: Context, base: str | None) -> str:
    """The commit at which the branch left its base or, on the trunk, at which the ticket began."""
    repo = require_repo(context)
    if not (head := git.commit_id(repo)):
        return git.empty_tree(repo)
    branch = base or next(iter(git.base_branches(repo)), "HEAD")
    if not (fork := git.merge_base(repo, branch)):
        hint = "Name another --base, or fetch more history."
        raise HandrailError("unknown_revision", f"HEAD shares no history with '{branch}'.", hint)
    if fork == head and not base and (ticket := current_ticket(context)) and ticket.base:
        return git.merge_base(repo, ticket.base) or fork
    return fork


def diff_subject(context: Context, base: str | None, *, with_text: bool) -> Subject:
    """All work since the base, committed or not. Committing does not change its hash."""
    repo, fork, exclusions = require_repo(context), fork_point(context, base), _exclusions(context)
    entries = git.worktree_entries(repo, *exclusions, timeout=None)
    # Stored verdicts refer to this hash, so the form of the listing must not change.
    names = sorted(entries, key=os.fsencode)
    listing = "".join(f"{entries[name].mode} {entries[name].blob} 0\t{name}\0" for name in names)
    subject = Subject(digest(os.fsencode(listing), 64), [], fork)
    if with_text:
        with TemporaryDirectory() as folder:
            _add_diff(context, subject, exclusions, _stage_in(Path(folder), repo))
    return subject


def _stage_in(folder: Path, repo: Repository) -> dict[str, str]:
    """Stages every file in a scratch index, and returns the variables that make git use it.

    `git diff` shows a new file only once it is staged, and the real index must stay as it is.
    """
    env = {
        "GIT_INDEX_FILE": str(folder / "index"),
        "GIT_OBJECT_DIRECTORY": str(folder),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(repo.common_dir / "objects"),
    }
    if (repo.git_dir / "index").exists():
        shutil.copy2(repo.git_dir / "index", folder / "index")
    # The hash covers edits that these flags hide, so the reviewer has to see those edits too.
    if hidden := [entry.name for entry in git.hidden_edits(repo, timeout=None)]:
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            repo.run("update-index", flag, "--", *hidden, env=env, timeout=None)
    repo.run("add", "--all", env=env, timeout=None)
    return env


def _add_diff(
    context: Context, subject: Subject, exclusions: list[str], env: dict[str, str]
) -> None:
    repo, fork = require_repo(context), str(subject.base)
    subject.files = git.changed_names(
        repo, fork, pathspecs=exclusions, staged=True, env=env, timeout=None
    )
    if reason_to_withhold(context, *(repo.root / name for name in subject.files)):
        subject.unseen = [
            name for name in subject.files if reason_to_withhold(context, repo.root / name)
        ]
    patch = git.diff_text(
        repo,
        fork,
        pathspecs=[*exclusions, *(f":(exclude,literal){name}" for name in subject.unseen)],
        staged=True,
        context_lines=CONTEXT_LINES,
        env=env,
        timeout=None,
    )
    subject.text = redact_lines(context, os.fsencode(patch).decode(errors="replace"), margin=1)


def files_subject(context: Context, paths: Sequence[Path]) -> Subject:
    """The whole text of a plan or of scenarios."""
    if refusal := reason_to_withhold(context, *paths):
        raise HandrailError("withheld", refusal)
    parts = {}
    for path in sorted(set(paths)):
        if (text := read_text(path)) is None:
            message = f"{context.name(path)} is missing, too large or not a regular file."
            raise HandrailError("not_found", message, "Name the file with --file.")
        parts[context.name(path)] = text.replace("\r\n", "\n")
    text = "\n".join(f"=== {name}\n{content}" for name, content in parts.items())
    written = [name for name, content in parts.items() if content.strip()]
    return Subject(digest(text, 64), written, text=text)
