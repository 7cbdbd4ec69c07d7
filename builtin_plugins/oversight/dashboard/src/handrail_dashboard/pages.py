"""The pages. Everything that they show comes from other plugins' commands."""

from __future__ import annotations

import shlex
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import flask
from flask import Blueprint, g, request

from handrail import as_text
from handrail.state import digest, private_dir, state_dir, write_atomic

DAYS = 30
PAGE = 100
VERDICTS = ("pass", "warn", "ask", "deny")
_FILTERS = ("grep", "verdict", "host", "rule", "until")

pages = Blueprint("pages", __name__)


def _render(template: str, **values: Any) -> bytes:
    """A logged command may hold bytes that are not text."""
    return flask.render_template(template, **values).encode("utf-8", "backslashreplace")


def _call(*argv: str) -> Any:
    return g.context.call(*argv)


@pages.get("/")
def overview() -> bytes:
    checks = _call("status")["checks"]
    activity = _recent_activity() if g.context.has_command("log") else {}
    return _render("overview.html", checks=checks, **activity)


def _recent_activity() -> dict[str, Any]:
    counted = {
        day["day"]: day for day in _call("log", "--activity", f"--since={DAYS - 1}d")["days"]
    }
    dates = [str(datetime.now(UTC).date() - timedelta(ago)) for ago in reversed(range(DAYS))]
    days = [counted.get(date) or {"day": date, **dict.fromkeys(VERDICTS, 0)} for date in dates]
    stops = _call("log", "--stops", "--event=before_tool", f"--since={dates[0]}T00Z", "-n5000")
    rules = Counter(rule for stop in stops["entries"] for rule in stop["rules"])
    return {"days": days, "stops": stops["entries"][::-1][:6], "rules": rules.most_common(6)}


@pages.get("/activity")
def activity() -> bytes:
    given = {name: request.args[name] for name in _FILTERS if request.args.get(name)}
    show = request.args.get("show", "stops")
    show = "all" if given.get("verdict") in ("pass", "warn") else show
    options = [f"--{name}={value}" for name, value in given.items()]
    if show in ("stops", "suspect"):
        options.append(f"--{show}")
    elif given.get("verdict") != "warn":  # Many warnings come after a tool.
        options.append("--event=before_tool")
    entries = _call("log", f"-n{PAGE}", *options)["entries"]
    paged = show != "suspect"
    older = given | {"until": entries[0]["time"]} if paged and len(entries) == PAGE else None
    entries = entries[::-1] if paged else entries
    return _render("activity.html", entries=entries, given=given, show=show, older=older)


@pages.route("/tester", methods=["GET", "POST"])
def tester() -> bytes:
    command = request.form.get("command", "").replace("\r\n", "\n")
    # With the space, a lone `-` does not mean standard input.
    result = _call("explain", "--", f" {command}") if command.strip() else None
    return _render("tester.html", command=command, result=result)


@pages.get("/checkpoints")
def checkpoints() -> bytes:
    listed = _call("checkpoints", "--limit=50")["checkpoints"]
    telling = [each for each in listed if each["lost"]] or listed
    chosen = request.args.get("id") or (telling and telling[0]["id"])
    shown = _call("checkpoints", "--", chosen) if chosen else None
    return _render("checkpoints.html", listed=listed, shown=shown)


@pages.route("/policy", methods=["GET", "POST"])
def policy() -> bytes:
    current = _call("policy", "show")
    scope = "user" if request.args.get("scope") == "user" else "project"
    file, options = Path(current[f"{scope}_file"]), ["--user"] * (scope == "user")
    values = {"current": current, "scope": scope, "file": file}
    if request.method == "GET":
        # A link to something that is no policy could lead to a secret.
        readable = file.is_file() and not (file.is_symlink() and current["problems"])
        text = as_text(file.read_bytes()) if readable else "version = 1\n"
        return _render("policy.html", text=text, **values)
    text = request.form["text"].replace("\r\n", "\n")
    # Named by content and out of an agent's reach: what is applied is what was checked.
    draft = private_dir(state_dir() / "proposals") / f"{digest(text, 8)}.toml"
    write_atomic(draft, text, 0o600)
    result = _call("policy", "check", str(draft), *options)
    problems = [problem.replace(str(draft), "The draft") for problem in result["problems"]]
    if problems:
        draft.unlink(missing_ok=True)
    apply = shlex.join(["handrail", "policy", "apply", str(draft), *options])
    return _render(
        "policy.html", text=text, result=result, problems=problems, apply=apply, **values
    )
