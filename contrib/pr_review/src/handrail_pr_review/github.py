"""The few calls to GitHub's REST API. The only ones that write are on issue comments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import quote

from githubkit.exception import GitHubException, RateLimitExceeded, RequestFailed

from handrail import HandrailError
from handrail.cli import Invocation, printable
from handrail_kit.github import github_client
from handrail_pr_review.evidence import ChangedFile
from handrail_pr_review.receipt import stamp_of

BOT = "github-actions[bot]"
MAX_RENAMES_CHECKED = 100
EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
Json = dict[str, Any]


class GitHubRepository:
    """The repository that a workflow runs in."""

    def __init__(self, invocation: Invocation) -> None:
        invocation.require_network()
        env = invocation.env
        self.name = env.get("GITHUB_REPOSITORY", "")
        self.token = env.get("GITHUB_TOKEN", "").strip()
        if not (re.fullmatch(r"[\w.-]+/[\w.-]+", self.name) and re.fullmatch("[!-~]+", self.token)):
            message = "GITHUB_REPOSITORY and GITHUB_TOKEN are not both set."
            raise HandrailError(
                "not_configured", message, "Outside Actions, try `pr-review local`."
            )
        self.client = github_client(self.token, env.get("GITHUB_API_URL"))

    def _request(self, method: str, path: str, **given: Any) -> tuple[Any, bool]:
        """The answer, and whether another page follows."""
        code = "github_failed"
        try:
            response = self.client.request(method, f"/repos/{self.name}/{path}", **given)
            return response.content and response.json(), "next" in response.raw_response.links
        except RateLimitExceeded as error:
            problem = f"its rate limit lasts another {error.retry_after}"
        except RequestFailed as error:
            code = "not_found" if error.response.status_code == 404 else code
            problem = f"{error.response.status_code} {error.response.text.replace(self.token, '')}"
        except (GitHubException, ValueError) as error:
            problem = f"no usable answer ({type(error).__name__})"
        message = printable(f"GitHub failed on {method} {path}: {problem}"[:400])
        raise HandrailError(code, message, "The next sweep tries again.")

    def call(self, method: str, path: str, **given: Any) -> Any:
        return self._request(method, path, **given)[0]

    def each(self, path: str, key: str = "", **query: str) -> Iterator[Json]:
        for page in count(1):
            answer, more = self._request(
                "GET", path, params={**query, "per_page": 100, "page": page}
            )
            yield from answer[key] if key else answer
            if not more:
                return

    def comments(self, number: int) -> list[Json]:
        """The reviewer's own comments. Anyone can type the marker, so the author is checked too."""
        listed = self.each(f"issues/{number}/comments")
        own = (comment for comment in listed if (comment["user"] or {}).get("login") == BOT)
        return [comment for comment in own if stamp_of(comment["body"])]

    def outcomes(self, head: str) -> Iterator[tuple[str, str]]:
        """The latest result of each check run and commit status."""
        latest: dict[tuple[str, int | None], str] = {}
        runs = self.each(f"commits/{head}/check-runs", "check_runs", filter="latest")
        for run in sorted(runs, key=lambda run: run["id"]):
            suite = (run.get("check_suite") or {}).get("id")
            # A run that was cancelled for a newer one stays in the list, under its own suite.
            latest = {k: v for k, v in latest.items() if (k[0], v) != (run["name"], "cancelled")}
            latest[run["name"], suite] = run["conclusion"] or "pending"
        yield from ((name, outcome) for (name, _), outcome in latest.items())
        for status in self.each(f"commits/{head}/status", "statuses"):
            yield status["context"], status["state"]

    def files(self, pull: Json) -> tuple[list[ChangedFile], list[str]]:
        """The changed files, and a note if GitHub left some out. It lists at most 3,000."""
        listed = list(self.each(f"pulls/{pull['number']}/files"))
        bare = [file for file in listed if file["status"] == "renamed" and "patch" not in file]
        moved = {f["filename"] for f in bare[:MAX_RENAMES_CHECKED] if self._only_moved(pull, f)}
        files = []
        for file in listed:
            name, status = file["filename"], file["status"]
            unchanged = name in moved or (status, file["sha"]) == ("added", EMPTY_BLOB)
            patch = "" if unchanged else _complete_patch(file)
            files.append(ChangedFile(name, status, patch, file.get("previous_filename", "")))
        missing = pull["changed_files"] - len(files)
        return files, [f"{missing} files that GitHub does not list"] if missing > 0 else []

    def _only_moved(self, pull: Json, file: Json) -> bool:
        """Compares blob ids, because binary files and huge diffs also report zero changes."""
        path, at = quote(file["previous_filename"]), {"ref": pull["base"]["sha"]}
        try:
            old = self.call("GET", f"contents/{path}", params=at)
        except HandrailError as error:
            if error.code != "not_found":
                raise
            return False
        return isinstance(old, dict) and old["sha"] == file["sha"]


def _complete_patch(file: Json) -> str | None:
    """The file's patch, or None if GitHub left it out or cut it short."""
    patch = file.get("patch") or ""
    counts = (patch.count("\n+"), patch.count("\n-"))
    return patch if patch and counts == (file["additions"], file["deletions"]) else None
