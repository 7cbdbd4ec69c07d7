"""The state of one provenance command: its git calls, its size limits and its warnings."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from handrail import HandrailError, cached_property
from handrail.cli import Invocation
from handrail.git import Repository
from handrail_kit import git
from handrail_kit.locations import require_repo
from handrail_kit.redaction import reason_to_withhold, redact_lines

T = TypeVar("T")
Facts = dict[str, Any]
GIT_SECONDS = 120
# A secret that is cut in two is masked only if the redactor sees all of it.
REDACTION_MARGIN = 16_384


class Bound(NamedTuple):
    """How much of one list or text the answer contains."""

    limit: int
    returned: int
    total: int | None
    """None if there is more, but it was not counted."""
    truncated: bool


class _TracedRepository(Repository):
    """Lists each git command among the answer's sources, and waits longer than a hook would."""

    def __init__(self, repo: Repository, sources: list[str]) -> None:
        super().__init__(repo.root, repo.git_dir)
        self._sources = sources

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        ok: tuple[int, ...] = (0,),
        timeout: float | None = None,
        env: Mapping[str, str] = {},
    ) -> bytes:
        self._sources.append(f"git {args[0]}")
        return super().run(*args, stdin=stdin, ok=ok, timeout=GIT_SECONDS, env=env)


class Query:
    """Every tool takes a `Query` first, and passes its lists and texts through the limits here."""

    def __init__(self, invocation: Invocation, limit: int, max_bytes: int, base: str | None):
        self.invocation, self.context = invocation, invocation.context
        self.limit, self.bytes_left, self.requested_base = limit, max_bytes, base
        self.bounds: dict[str, Bound] = {}
        self.warnings: list[str] = []
        self.sources: list[str] = []
        self.repo = _TracedRepository(require_repo(self.context), self.sources)

    def git(self, *args: str, ok: tuple[int, ...] = (0,), stdin: bytes = b"") -> str:
        """The output of a git command. Paths among its arguments are plain names, not patterns."""
        output = self.repo.run(*args, ok=ok, stdin=stdin, env={"GIT_LITERAL_PATHSPECS": "1"})
        return output.decode("utf-8", "surrogateescape")

    def find_commit(self, revision: str) -> str | None:
        return git.commit_id(self.repo, revision)

    def commit_id(self, revision: str) -> str:
        if not (found := self.find_commit(revision)):
            hint = "Fetch more history." if self.shallow else "`git log` lists the commits."
            raise HandrailError("unknown_revision", f"There is no commit '{revision}'.", hint)
        return found

    @cached_property
    def head(self) -> str | None:
        return self.find_commit("HEAD")

    @cached_property
    def shallow(self) -> frozenset[str]:
        """The commits at which a shallow clone's history ends."""
        file = self.repo.common_dir / "shallow"
        if not file.is_file():
            return frozenset()
        self.warnings.append("This is a shallow clone: older history is missing.")
        return frozenset(file.read_text("ascii").split())

    @cached_property
    def base(self) -> str | None:
        found = self.requested_base or next(iter(git.base_branches(self.repo)), None)
        if not found:
            self.warnings.append("No base branch was found; name one with --base.")
        return found

    @cached_property
    def fork(self) -> str | None:
        """The commit at which this branch left its base."""
        if not self.base:
            return None
        found = git.merge_base(self.repo, self.commit_id(self.base))
        if not found:
            reason = "within this shallow clone" if self.shallow else "at all"
            self.warnings.append(f"HEAD and {self.base} share no history {reason}.")
        return found

    def name(self, spelled: str) -> str:
        """A path as git names it. A symbolic link is not followed."""
        given = Path(os.path.normpath(self.context.cwd / spelled))
        for path in (self.context.resolve(given.parent) / given.name, self.context.resolve(given)):
            if path.is_relative_to(self.repo.root):
                inside = path.relative_to(self.repo.root)
                if ".git" not in map(str.lower, inside.parts):
                    return inside.as_posix()
        raise HandrailError("bad_path", f"'{spelled}' is not among the repository's files.")

    def limit_rows(
        self, key: str, items: Sequence[T], *, complete: bool = True, limit: int = 0
    ) -> list[T]:
        """The first `limit` items. `complete` is false if more items exist than were passed."""
        limit = limit or self.limit
        truncated = len(items) > limit
        total = len(items) if complete or not truncated else None
        self.bounds[key] = Bound(limit, min(len(items), limit), total, truncated)
        return list(items[:limit])

    def limit_text(self, key: str, text: str, margin: int = 0) -> str:
        """`text` with secrets masked, cut to what is left of the answer's byte budget."""
        limit, seen = self.bytes_left, self.bytes_left + REDACTION_MARGIN
        readable = text[:seen].encode("utf-8", "surrogateescape").decode("utf-8", "replace")
        data = redact_lines(self.context, readable, margin).encode()
        kept = data[:limit].decode("utf-8", "ignore")
        self.bytes_left -= len(kept.encode())
        total = len(text.encode("utf-8", "surrogateescape"))
        truncated = len(data) > limit or len(text) > seen
        self.bounds[key] = Bound(limit, limit - self.bytes_left, total, truncated)
        return kept

    def refusal(self, *names: str) -> str:
        """Why the policy keeps these files' content from agents; empty if it does not."""
        return reason_to_withhold(self.context, *(self.repo.root / name for name in names))

    def readable(self, names: list[str]) -> list[str]:
        """Those of the files that agents may read. The others are named in a warning."""
        if not self.refusal(*names):
            return names
        withheld = [name for name in names if self.refusal(name)]
        self.warnings.append(f"The policy withholds the content of {', '.join(withheld)}.")
        return [name for name in names if name not in withheld]

    def meta(self, tool: str) -> Facts:
        return {
            "tool": tool,
            "truncated": any(bound.truncated for bound in self.bounds.values()),
            "bounds": self.bounds,
            "confidence": "partial" if self.warnings else "high",
            "warnings": list(dict.fromkeys(self.warnings)),
            "sources": list(dict.fromkeys(self.sources)),
        }
