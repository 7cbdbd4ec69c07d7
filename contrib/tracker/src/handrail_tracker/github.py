"""GitHub Issues, through the REST API."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from githubkit import GitHub
from githubkit.exception import GitHubException, RateLimitExceeded, RequestFailed
from githubkit.typing import RetryOption

from handrail import cached_property
from handrail_tracker.model import LONGEST_WAIT, Issue, Tracker, Wanted

_BLOCK = re.compile(r"<!-- handrail:ticket (\w+) -->.*?<!-- /handrail:ticket -->", re.DOTALL)
_OWNED_LABELS = ("type:", "epic:")


def _retry(error: GitHubException, tries: int) -> RetryOption:
    if isinstance(error, RateLimitExceeded):
        return RetryOption(
            tries < 2 and error.retry_after.total_seconds() <= LONGEST_WAIT, error.retry_after
        )
    broke = (
        isinstance(error, RequestFailed)
        and error.response.status_code >= 500
        and error.request.method != "POST"
    )
    return RetryOption(tries < 2 and broke, timedelta(seconds=tries + 1))


def _block(wanted: Wanted) -> str:
    return f"<!-- handrail:ticket {wanted.key} -->\n{wanted.body}\n<!-- /handrail:ticket -->"


class GitHubIssues(Tracker):
    title = "GitHub"
    token_variables = ("GH_TOKEN", "GITHUB_TOKEN")

    @cached_property
    def _client(self) -> GitHub[Any]:
        url = self.settings.api_url or None
        return GitHub(self.token, base_url=url, timeout=30, http_cache=False, auto_retry=_retry)

    def _call(self, method: str, path: str = "", **given: Any) -> Any:
        try:
            return self._client.request(
                method, f"/repos/{self.settings.target}/issues{path}", **given
            ).json()
        except RateLimitExceeded as error:
            raise self.failure(f"its rate limit lasts another {error.retry_after}") from None
        except RequestFailed as error:
            raise self.failure(f"{error.response.status_code} {error.response.text}") from None
        except (GitHubException, ValueError) as error:
            raise self.failure(f"no usable answer ({type(error).__name__})") from None

    @cached_property
    def _marked(self) -> dict[str, Any]:
        """Listed, not searched: the search index lags. An issue is no older than its ticket."""
        query = {"state": "all", "direction": "asc", "per_page": 100}
        with suppress(ValueError):
            began = min(
                datetime.fromisoformat(w.created).astimezone(UTC) for w in self.wanted if not w.link
            )
            query["since"] = f"{began - timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"
        found: dict[str, Any] = {}
        for page in count(1):
            issues = self._call("GET", params=query | {"page": page})
            for issue in issues:
                if "pull_request" not in issue and (block := _BLOCK.search(issue["body"] or "")):
                    found.setdefault(block[1], issue)
            if len(issues) < 100:
                break
        return found

    def _number(self, link: str) -> str | None:
        forms = rf"(?i)(?:https?://[^/]+/{re.escape(self.settings.target)}/issues/|#)?(\d+)/?"
        return found[1] if (found := re.fullmatch(forms, link)) else None

    def owns(self, link: str) -> bool:
        return bool(self._number(link))

    def find(self, wanted: Wanted) -> Issue | None:
        issue = (
            self._call("GET", f"/{self._number(wanted.link)}")
            if wanted.link
            else self._marked.get(wanted.key)
        )
        if not issue:
            return None
        if "pull_request" in issue:
            raise self.failure(f"{wanted.link} is a pull request, not an issue")
        body, labels = (
            (issue["body"] or "").replace("\r\n", "\n"),
            [each["name"] for each in issue["labels"]],
        )
        changes: dict[str, Any] = {}
        if (block := _BLOCK.search(body)) and block[1] == wanted.key:  # Else someone else's words.
            changes |= {"title": wanted.title} if issue["title"] != wanted.title else {}
            changes |= (
                {"body": body.replace(block[0], _block(wanted))}
                if block[0] != _block(wanted)
                else {}
            )
        kept = [label for label in labels if not label.startswith(_OWNED_LABELS)]
        if {*kept, *wanted.labels} != set(labels):
            changes["labels"] = [*kept, *wanted.labels]
        if wanted.finished and issue["state"] == "open":
            reason = "completed" if wanted.state == "completed" else "not_planned"
            changes |= {"state": "closed", "state_reason": reason}
        return Issue(str(issue["number"]), issue["html_url"], changes)

    def create(self, wanted: Wanted) -> str:
        issue = {"title": wanted.title, "body": _block(wanted), "labels": wanted.labels}
        return str(self._call("POST", json=issue)["html_url"])

    def update(self, issue: Issue) -> None:
        self._call("PATCH", f"/{issue.id}", json=issue.changes)
