"""The part of GitHub's GraphQL API that the real `gh` uses for one pull request."""

import os
from contextlib import contextmanager
from unittest import mock

from support.loopback import Service

URL = "http://github.localhost/acme/shop/pull/7"


def check(name, conclusion, started="2025-01-01T00:00:00Z"):
    status = "COMPLETED" if conclusion else "QUEUED"
    run = {"name": name, "status": status, "conclusion": conclusion, "startedAt": started}
    return {"__typename": "CheckRun", **run}


class GitHub(Service):
    def __init__(self, **pull):
        self.checks, self.queues, self.issues = [check("tests", "SUCCESS")], False, []
        self.pull = {
            "id": "PR_7",
            "number": 7,
            "url": URL,
            "state": "OPEN",
            "title": "Topic",
            "headRefName": "topic",
            "baseRefName": "main",
            "mergeable": "MERGEABLE",
            "mergeStateStatus": "CLEAN",
            "headRepositoryOwner": {"login": "acme"},
            **pull,
        }

    def answer(self, call):
        query, given = call.body["query"], call.body.get("variables", {}).get("input")
        if "mergePullRequest" in query:
            if given["expectedHeadOid"] != self.pull["headRefOid"]:
                return 200, {"errors": [{"message": "Head branch was modified."}]}
            self.pull["state"] = "OPEN" if self.queues else "MERGED"
            return 200, {"data": {"mergePullRequest": {"clientMutationId": None}}}
        if "createIssue" in query:
            self.issues.append(given)
            return 200, {"data": {"createIssue": {"issue": {"url": URL.replace("pull", "issues")}}}}
        if "__type" in query.replace("__typename", ""):
            return 200, {"data": {}}
        rollup = {"commit": {"statusCheckRollup": {"contexts": {"nodes": self.checks}}}}
        pull = self.pull | {"statusCheckRollup": {"nodes": [rollup]}}
        pull["commits"] = {"nodes": [{"commit": {"oid": self.pull.get("headRefOid")}}]}
        found = {"pullRequest": pull, "pullRequests": {"nodes": [pull]}}
        shop = {"id": "R_1", "name": "shop", "owner": {"login": "acme"}, "hasIssuesEnabled": True}
        return 200, {"data": {"repository": found | shop}}


@contextmanager
def github(**pull):
    """`gh` speaks plain HTTP to github.localhost, here by way of the server as its proxy."""
    with GitHub(**pull) as server:
        env = {"GH_HOST": "github.localhost", "GH_REPO": "github.localhost/acme/shop"}
        env |= {"GH_TOKEN": "dummy", "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}
        with mock.patch.dict(os.environ, env, HTTP_PROXY=server.url, HTTPS_PROXY=server.url):
            yield server
