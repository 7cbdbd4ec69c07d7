"""The policy in force, and an editor whose drafts become proposals."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from flask import Blueprint, current_app, redirect, request, url_for
from werkzeug import Response

from handrail import as_text
from handrail.settings import project_policy_file, user_policy_file
from handrail_dashboard.proposals import BackgroundCheck, Proposals
from handrail_dashboard.rendering import current_context, render
from handrail_kit.services.policy_report import PolicyReport

WAIT_SECONDS = 1.5

blueprint = Blueprint("policy", __name__)


def _for_user() -> bool:
    return request.args.get("scope") == "user"


def _editor_values() -> dict[str, Any]:
    file = user_policy_file() if _for_user() else project_policy_file(current_context())
    return {"scope": "user" if _for_user() else "project", "file": file}


@blueprint.get("/policy")
def index() -> bytes:
    context = current_context()
    report, values = context.require(PolicyReport), _editor_values()
    problems = [context.redact(error.message) for error in context.policy.problems]
    file = values["file"]
    # A link to a file that is not a valid policy could lead to a secret.
    readable = file.is_file() and not (file.is_symlink() and problems)
    return render(
        "policy.html",
        text=as_text(file.read_bytes()) if readable else "version = 1\n",
        problems=problems,
        settings=report.settings(),
        loosenings=report.loosenings(),
        saved=Proposals(context, _for_user()).newest(),
        **values,
    )


@blueprint.post("/policy")
def submit() -> Response:
    """Redirect to the result, so that going back or reloading never resubmits the form."""
    text = request.form["text"].replace("\r\n", "\n")
    name = Proposals(current_context(), _for_user()).save(text)
    response = redirect(url_for(".proposal", name=name, scope=_editor_values()["scope"]), 303)
    # Going back must show the new proposal, and Chromium reloads a page only if a cookie changed.
    response.set_cookie("handrail-saved", name, max_age=60, httponly=True, samesite="Strict")
    return response


@blueprint.get("/policy/proposals/<name>")
def proposal(name: str) -> tuple[bytes, dict[str, str]]:
    file = Proposals(current_context(), _for_user()).path(name)
    check = _check(file)
    if check.error:
        raise check.error
    result = check.result  # Read once, because the thread may set it at any moment.
    options = ["--user"] if _for_user() else []
    page = render(
        "proposal.html",
        check=check,
        result=result,
        draft=str(file),
        text=as_text(file.read_bytes()),
        apply=shlex.join(["handrail", "policy", "apply", str(file), *options]),
        **_editor_values(),
    )
    return page, {} if result else {"Refresh": "1"}


def _check(file: Path) -> BackgroundCheck:
    """Start a check or join the running one. A result is shown once, so it is never stale."""
    running: dict[Path, BackgroundCheck] = current_app.extensions.setdefault("policy_checks", {})
    if (check := running.get(file)) is None:
        check = BackgroundCheck(current_context().derive(), file, _for_user())
        check.start()
        running[file] = check
    check.join(WAIT_SECONDS)
    if not check.is_alive():
        running.pop(file, None)
    return check
