"""One question to a repository: its git calls, its bounds and its doubts."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from handrail import HandrailError, cached_property
from handrail.cli import Invocation
from handrail_kit.locations import require_repo
from handrail_kit.redaction import reason_to_withhold, redact_lines

T = TypeVar("T")
Facts = dict[str, Any]
GIT_SECONDS = 120
# A secret that straddles the cut is masked only if the redactor sees all of it.
REDACTION_MARGIN = 16_384


class Bound(NamedTuple):
    limit: int
    returned: int
    total: int | None
    """None if there is more, and nobody counted it."""
    truncated: bool


class Inquiry:
    def __init__(self, invocation: Invocation, limit: int, max_bytes: int, base: str | None):
        self.invocation, self.context = invocation, invocation.context
        self.repo = require_repo(self.context)
        self.limit, self.bytes_left, self.asked_base = limit, max_bytes, base
        self.bounds: dict[str, Bound] = {}
        self.warnings: list[str] = []
        self.sources: list[str] = []

    def git_bytes(self, *args: str, ok: tuple[int, ...] = (0,), stdin: bytes = b"") -> bytes:
        self.sources.append(f"git {args[0]}")
        env = {"GIT_LITERAL_PATHSPECS": "1"}
        return self.repo.run(*args, ok=ok, stdin=stdin, timeout=GIT_SECONDS, env=env)

    def git(self, *args: str, **options: Any) -> str:
        return self.git_bytes(*args, **options).decode("utf-8", "surrogateescape")

    def find_commit(self, revision: str) -> str | None:
        asked = ("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        found = self.git("rev-parse", *asked, ok=(0, 1, 128)).strip()
        return found if found.isalnum() else None

    def commit_id(self, revision: str) -> str:
        if not (found := self.find_commit(revision)):
            hint = "Fetch more history." if self.shallow else "`git log` lists the commits."
            raise HandrailError("unknown_revision", f"There is no commit '{revision}'.", hint)
        return found

    @cached_property
    def head(self) -> str | None:
        return self.git("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)).strip() or None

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
        found = self.asked_base or next(iter(self.repo.bases), None)
        if not found:
            self.warnings.append("No base branch was found; name one with --base.")
        return found

    @cached_property
    def fork(self) -> str | None:
        """The commit at which this branch left its base."""
        if not self.base:
            return None
        base = self.commit_id(self.base)
        found = self.git("merge-base", base, "HEAD", ok=(0, 1, 128)).strip()
        if not found:
            reason = "within this shallow clone" if self.shallow else "at all"
            self.warnings.append(f"HEAD and {self.base} share no history {reason}.")
        return found or None

    def name(self, spelled: str) -> str:
        """A path as git names it. A link is itself, not what it points to."""
        given = Path(os.path.normpath(self.context.cwd / spelled))
        for path in (self.context.resolve(given.parent) / given.name, self.context.resolve(given)):
            if path.is_relative_to(self.repo.root):
                inside = path.relative_to(self.repo.root)
                if ".git" not in map(str.lower, inside.parts):
                    return inside.as_posix()
        raise HandrailError("bad_path", f"'{spelled}' is not among the repository's files.")

    def cut(
        self, key: str, items: Sequence[T], *, complete: bool = True, limit: int = 0
    ) -> list[T]:
        """The first `limit` items. `complete` says that `items` were all that there are."""
        limit = limit or self.limit
        truncated = len(items) > limit
        total = len(items) if complete or not truncated else None
        self.bounds[key] = Bound(limit, min(len(items), limit), total, truncated)
        return list(items[:limit])

    def clip(self, key: str, text: str, margin: int = 0) -> str:
        """`text`, masked, within what is left of the one byte budget."""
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
