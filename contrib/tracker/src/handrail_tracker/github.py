"""GitHub Issues, through the REST API."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from githubkit import GitHub
from githubkit.exception import GitHubException, RateLimitExceeded, RequestFailed

from handrail import cached_property
from handrail_kit.github import github_client
from handrail_tracker.model import DesiredIssue, Issue, Tracker

_BLOCK = re.compile(r"<!-- handrail:ticket (\w+) -->.*?<!-- /handrail:ticket -->", re.DOTALL)
_OWNED_LABELS = ("type:", "epic:")


def _block(wanted: DesiredIssue) -> str:
    return f"<!-- handrail:ticket {wanted.key} -->\n{wanted.body}\n<!-- /handrail:ticket -->"


class GitHubIssues(Tracker):
    title = "GitHub"
    token_variables = ("GH_TOKEN", "GITHUB_TOKEN")

    @property
    def _issues(self) -> str:
        return f"/repos/{self.settings.target}/issues"

    @cached_property
    def _client(self) -> GitHub[Any]:
        return github_client(self.token, self.settings.api_url)

    def _request(self, method: str, url: str, **given: Any) -> tuple[Any, str | None]:
        """Return the response's JSON, and the URL of its next page if there is one."""
        try:
            response = self._client.request(method, url, **given)
            return response.json(), response.raw_response.links.get("next", {}).get("url")
        except RateLimitExceeded as error:
            raise self.failure(f"its rate limit lasts another {error.retry_after}") from None
        except RequestFailed as error:
            status = error.response.status_code
            raise self.failure(f"{status} {error.response.text}", status) from None
        except (GitHubException, ValueError) as error:
            raise self.failure(f"no usable answer ({type(error).__name__})") from None

    def _marked(self, since: datetime | None) -> dict[str, Any]:
        """Map each ticket's key to the first issue that carries its marker.

        This lists issues instead of searching, because GitHub's search index lags behind.
        """
        query = {"state": "all", "direction": "asc", "per_page": 100}
        if since:
            query["since"] = f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        # Page numbers end at 10,000 issues. The cursors in GitHub's own links do not.
        url: str | None = f"{self._issues}?{urlencode(query)}"
        found: dict[str, Any] = {}
        while url:
            issues, url = self._request("GET", url)
            for issue in issues:
                if "pull_request" not in issue and (block := _BLOCK.search(issue["body"] or "")):
                    found.setdefault(block[1], issue)
        return found

    @cached_property
    def _earlier(self) -> dict[str, Any]:
        """The issues that earlier runs created.

        An issue cannot be older than its ticket, so older ones are not listed. One day is allowed
        for clock differences.
        """
        since = None
        with suppress(ValueError):
            created = (datetime.fromisoformat(w.created) for w in self.wanted if not w.link)
            since = min(each.astimezone(UTC) for each in created) - timedelta(days=1)
        return self._marked(since)

    def _number(self, link: str) -> str | None:
        forms = rf"(?i)(?:https?://[^/]+/{re.escape(self.settings.target)}/issues/|#)?(\d+)/?"
        return found[1] if (found := re.fullmatch(forms, link)) else None

    def owns(self, link: str) -> bool:
        return bool(self._number(link))

    def _linked(self, link: str) -> Any:
        number = self._number(link)
        issue = self._request("GET", f"{self._issues}/{number}")[0]
        if "pull_request" in issue:
            raise self.failure(f"{link} is a pull request, not an issue", 404)
        # A transfer redirects, and the new number is that of an unrelated issue here.
        if self._number(issue["html_url"]) != number:
            raise self.failure(f"{link} has moved to {issue['html_url']}", 404)
        return issue

    def find(self, wanted: DesiredIssue) -> Issue | None:
        issue = self._linked(wanted.link) if wanted.link else self._earlier.get(wanted.key)
        if not issue:
            return None
        body, ours = (issue["body"] or "").replace("\r\n", "\n"), _block(wanted)
        labels = [each["name"] for each in issue["labels"]]
        changes: dict[str, Any] = {}
        # Without the marker, a person wrote the issue, and its title and text are left alone.
        if (block := _BLOCK.search(body)) and block[1] == wanted.key:
            if issue["title"] != wanted.title:
                changes["title"] = wanted.title
            if block[0] != ours:
                changes["body"] = body.replace(block[0], ours)
        kept = [label for label in labels if not label.startswith(_OWNED_LABELS)]
        if {*kept, *wanted.labels} != set(labels):
            changes["labels"] = [*kept, *wanted.labels]
        if wanted.finished and issue["state"] == "open":
            reason = "completed" if wanted.state == "completed" else "not_planned"
            changes |= {"state": "closed", "state_reason": reason}
        return Issue(str(issue["number"]), issue["html_url"], changes)

    def create(self, wanted: DesiredIssue) -> str:
        """Create the issue. If another machine created it first, close this one as a duplicate."""
        content = {"title": wanted.title, "body": _block(wanted), "labels": wanted.labels}
        own = self._request("POST", self._issues, json=content)[0]
        first = self._marked(datetime.now(UTC) - timedelta(minutes=5)).get(wanted.key, own)
        if first["number"] >= own["number"]:
            return str(own["html_url"])
        closed = {"state": "closed", "state_reason": "duplicate"}
        self.update(Issue(str(own["number"]), own["html_url"], closed))
        return str(first["html_url"])

    def update(self, issue: Issue) -> None:
        self._request("PATCH", f"{self._issues}/{issue.id}", json=issue.changes)
