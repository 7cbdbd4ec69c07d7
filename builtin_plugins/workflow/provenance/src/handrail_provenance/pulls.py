"""A pull request, from GitHub through `gh` or from the local branch."""

from __future__ import annotations

import json
import subprocess

from handrail import HandrailError
from handrail.cli import counted
from handrail_kit import processes
from handrail_provenance import gitdata
from handrail_provenance.changes import files_in_scope
from handrail_provenance.layers import repo_state
from handrail_provenance.query import Bound, Facts, Query

MODES = ("hybrid", "remote", "local")
GH_SECONDS = 60
_FIELDS = (
    "number,title,body,url,state,isDraft,author,baseRefName,headRefName,headRefOid,"
    "additions,deletions,changedFiles,files,reviews"
)


def _view(query: Query, number: int | None) -> Facts:
    query.invocation.require_network()
    argv = ["gh", "pr", "view", *([str(number)] if number else []), "--json", _FIELDS]
    try:
        done = processes.run(argv, cwd=query.repo.root, env=query.context.env, timeout=GH_SECONDS)
        if not done.returncode:
            query.sources.append("gh pr view")
            return dict(json.loads(done.stdout))
        problem = done.stderr.decode("utf-8", "replace").strip()
    except FileNotFoundError:
        problem = "GitHub's `gh` is not installed."
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        problem = str(error)
    message = f"`gh pr view` failed: {query.context.redact(problem)[:300]}"
    raise HandrailError("gh_failed", message, "Check `gh auth status`, or use --mode local.")


def _remote(query: Query, number: int | None) -> Facts:
    pull = _view(query, number)
    listed = query.limit_rows("files", pull["files"])
    files = [
        {"path": f["path"], "added": f["additions"], "deleted": f["deletions"]} for f in listed
    ]
    total = pull["changedFiles"]  # gh lists only the first hundred.
    query.bounds["files"] = Bound(query.limit, len(files), total, len(files) < total)
    title = query.context.redact(pull["title"])
    return {
        "summary": f"Pull request {pull['number']} ({pull['state'].lower()}): {title}",
        "source": "remote",
        "number": pull["number"],
        "title": title,
        "url": pull["url"],
        "state": pull["state"].lower(),
        "draft": pull["isDraft"],
        "author": pull["author"]["login"],
        "base": pull["baseRefName"],
        "branch": pull["headRefName"],
        "head": pull["headRefOid"],
        "description": query.limit_text("description", pull["body"]),
        "stats": {"files": total, "added": pull["additions"], "deleted": pull["deletions"]},
        "files": files,
        "reviews": [
            {
                "author": review["author"]["login"],
                "state": review["state"].lower(),
                "body": query.limit_text(f"review {position}", review["body"]),
            }
            for position, review in enumerate(query.limit_rows("reviews", pull["reviews"][::-1]), 1)
        ],
    }


def _local(query: Query) -> Facts:
    files = files_in_scope(query, "branch", ".")
    branch = query.git("branch", "--show-current").strip() or None
    return {
        "summary": f"The local branch {branch or 'HEAD'} changes {counted(len(files), 'file')}.",
        "source": "local",
        "base": query.base,
        "branch": branch,
        "head": query.commit_id("HEAD"),
        "stats": gitdata.totals(files),
        "files": query.limit_rows("files", files),
        "commits": gitdata.branch_commits(query),
    }


def pr_materialize(query: Query, pr: int | None, mode: str) -> Facts:
    if mode != "local":
        try:
            return _remote(query, pr)
        except HandrailError as error:
            if mode == "remote":
                raise
            query.warnings.append(error.message)
    if pr:
        query.warnings.append(f"This is the local branch, which may not be pull request {pr}.")
    return _local(query)


def pr_expand(query: Query, pr: int | None, mode: str) -> Facts:
    pull = pr_materialize(query, pr, mode)
    return {"summary": pull.pop("summary"), "materialized": pull, "repo": repo_state(query)}
