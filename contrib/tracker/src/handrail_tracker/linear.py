"""Linear, through its GraphQL API."""

from __future__ import annotations

import re
from typing import Any
from uuid import UUID

import httpx

from handrail import HandrailError, cached_property
from handrail.state import digest
from handrail_tracker.model import DesiredIssue, Issue, Tracker

API_URL = "https://api.linear.app/graphql"
_PROGRESS = {"triage": 0, "backlog": 0, "unstarted": 0, "started": 1}
_ISSUE = "id url title state { type }"
_TEAM = """query($key: String!) { teams(first: 1, filter: {key: {eq: $key}}) {
  nodes { id states(first: 250) { nodes { id type position } } } } }"""
_LINKED = f"query($id: String!) {{ issue(id: $id) {{ {_ISSUE} }} }}"
_CREATED = f"""query($id: ID!) {{
  issues(first: 1, includeArchived: true, filter: {{id: {{eq: $id}}}}) {{
    nodes {{ {_ISSUE} }} }} }}"""
_CREATE = """mutation($input: IssueCreateInput!) {
  done: issueCreate(input: $input) { success issue { url } } }"""
_UPDATE = """mutation($id: String!, $input: IssueUpdateInput!) {
  done: issueUpdate(id: $id, input: $input) { success } }"""


class Linear(Tracker):
    title = "Linear"
    token_variables = ("LINEAR_API_KEY",)

    def _call(self, query: str, **variables: Any) -> Any:
        """Send a query and return its data.

        Linear reports errors in the body, whatever the status.
        """
        try:
            response = httpx.post(
                self.settings.api_url or API_URL,
                headers={"Authorization": self.token},
                json={"query": query, "variables": variables},
                timeout=30,
            )
            answer, status = response.json(), response.status_code
        except (httpx.HTTPError, ValueError) as error:
            raise self.failure(f"no usable answer ({type(error).__name__})") from None
        for problem in answer.get("errors") or ():
            limited = problem.get("extensions", {}).get("code") == "RATELIMITED"
            reason = "its rate limit is used up" if limited else problem["message"]
            raise self.failure(reason, 404 if reason.startswith("Entity not found") else status)
        if response.is_error or not answer["data"].get("done", {}).get("success", True):
            raise self.failure(f"it refused, with status {status}", status)
        return answer["data"]

    @cached_property
    def _team(self) -> Any:
        for team in self._call(_TEAM, key=self.settings.target.upper())["teams"]["nodes"]:
            return team
        message = f"Linear has no team with the key {self.settings.target}."
        raise HandrailError("tracker_failed", message, "Check `target` under [tracker].")

    def _state(self, wanted: DesiredIssue) -> dict[str, str]:
        states = sorted(self._team["states"]["nodes"], key=lambda state: state["position"])
        return next(({"stateId": s["id"]} for s in states if s["type"] == wanted.state), {})

    def _id(self, wanted: DesiredIssue) -> str:
        """Derive the issue's id from the ticket. Linear refuses to create the same id twice."""
        return str(UUID(digest(f"{self._team['id']} {wanted.key}", 32), version=4))

    def _identifier(self, link: str) -> str | None:
        forms = rf"(?i)(?:https://linear\.app/[^/]+/issue/)?({re.escape(self.settings.target)}-\d+)(?:/.*)?"
        return found[1].upper() if (found := re.fullmatch(forms, link)) else None

    def owns(self, link: str) -> bool:
        return bool(self._identifier(link))

    def find(self, wanted: DesiredIssue) -> Issue | None:
        if wanted.link:
            issue = self._call(_LINKED, id=self._identifier(wanted.link))["issue"]
        else:
            issue = next(iter(self._call(_CREATED, id=self._id(wanted))["issues"]["nodes"]), None)
        if not issue:
            return None
        behind = _PROGRESS.get(issue["state"]["type"], 2) < _PROGRESS.get(wanted.state, 2)
        changes = self._state(wanted) if behind else {}
        if issue["id"] == self._id(wanted) and issue["title"] != wanted.title:
            changes["title"] = wanted.title
        return Issue(issue["id"], issue["url"], changes)

    def create(self, wanted: DesiredIssue) -> str:
        issue = {"id": self._id(wanted), "teamId": self._team["id"], **self._state(wanted)}
        issue |= {"title": wanted.title, "description": wanted.body}
        return str(self._call(_CREATE, input=issue)["done"]["issue"]["url"])

    def update(self, issue: Issue) -> None:
        self._call(_UPDATE, id=issue.id, input=issue.changes)
