"""A pull request, from GitHub through `gh` or from the local branch."""

from __future__ import annotations

import json
import subprocess

from handrail import HandrailError
from handrail.cli import counted
from handrail_kit import processes
from handrail_provenance import gitdata
from handrail_provenance.changes import files_in_scope
from handrail_provenance.inquiry import Bound, Facts, Inquiry
from handrail_provenance.layers import repo_state

MODES = ("hybrid", "remote", "local")
GH_SECONDS = 60
_FIELDS = (
    "number,title,body,url,state,isDraft,author,baseRefName,headRefName,headRefOid,"
    "additions,deletions,changedFiles,files,reviews"
)


def _view(inquiry: Inquiry, number: int | None) -> Facts:
    inquiry.invocation.require_network()
    argv = ["gh", "pr", "view", *([str(number)] if number else []), "--json", _FIELDS]
    try:
        done = processes.run(
            argv, cwd=inquiry.repo.root, env=inquiry.context.env, timeout=GH_SECONDS
        )
        if not done.returncode:
            inquiry.sources.append("gh pr view")
            return dict(json.loads(done.stdout))
        problem = done.stderr.decode("utf-8", "replace").strip()
    except FileNotFoundError:
        problem = "GitHub's `gh` is not installed."
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        problem = str(error)
    message = f"`gh pr view` failed: {inquiry.context.redact(problem)[:300]}"
    raise HandrailError("gh_failed", message, "Check `gh auth status`, or use --mode local.")


def _remote(inquiry: Inquiry, number: int | None) -> Facts:
    pull = _view(inquiry, number)
    listed = inquiry.cut("files", pull["files"])
    files = [
        {"path": f["path"], "added": f["additions"], "deleted": f["deletions"]} for f in listed
    ]
    total = pull["changedFiles"]  # gh lists only the first hundred.
    inquiry.bounds["files"] = Bound(inquiry.limit, len(files), total, len(files) < total)
    title = inquiry.context.redact(pull["title"])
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
        "description": inquiry.clip("description", pull["body"]),
        "stats": {"files": total, "added": pull["additions"], "deleted": pull["deletions"]},
        "files": files,
        "reviews": [
            {
                "author": review["author"]["login"],
                "state": review["state"].lower(),
                "body": inquiry.clip(f"review {position}", review["body"]),
            }
            for position, review in enumerate(inquiry.cut("reviews", pull["reviews"][::-1]), 1)
        ],
    }


def _local(inquiry: Inquiry) -> Facts:
    files = files_in_scope(inquiry, "branch", ".")
    branch = inquiry.git("branch", "--show-current").strip() or None
    return {
        "summary": f"The local branch {branch or 'HEAD'} changes {counted(len(files), 'file')}.",
        "source": "local",
        "base": inquiry.base,
        "branch": branch,
        "head": inquiry.commit_id("HEAD"),
        "stats": gitdata.totals(files),
        "files": inquiry.cut("files", files),
        "commits": gitdata.branch_commits(inquiry),
    }


def pr_materialize(inquiry: Inquiry, pr: int | None, mode: str) -> Facts:
    if mode != "local":
        try:
            return _remote(inquiry, pr)
        except HandrailError as error:
            if mode == "remote":
                raise
            inquiry.warnings.append(error.message)
    if pr:
        inquiry.warnings.append(f"This is the local branch, which may not be pull request {pr}.")
    return _local(inquiry)


def pr_expand(inquiry: Inquiry, pr: int | None, mode: str) -> Facts:
    pull = pr_materialize(inquiry, pr, mode)
    return {"summary": pull.pop("summary"), "materialized": pull, "repo": repo_state(inquiry)}
