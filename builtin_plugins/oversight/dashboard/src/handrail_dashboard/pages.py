"""The pages. Everything that they show comes from other plugins' services."""

from __future__ import annotations

import shlex
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

import flask
from flask import Blueprint, g, request

from handrail import Event, Registry, Verdict, as_text, decide, with_texts
from handrail.cli import plain
from handrail.settings import project_policy_file, user_policy_file
from handrail.state import digest, private_dir, state_dir, write_atomic
from handrail_kit.services.audit_log import AuditLog, LogQuery
from handrail_kit.services.policy_report import PolicyReport

DAYS = 30
PAGE = 100
STOPS = (Verdict.ASK, Verdict.DENY)
_FILTERS = ("grep", "verdict", "host", "rule", "before")

pages = Blueprint("pages", __name__)


def _render(template: str, **values: Any) -> bytes:
    """A logged command may hold bytes that are not text."""
    return flask.render_template(template, **values).encode("utf-8", "backslashreplace")


def _call(*argv: str) -> Any:
    return g.context.call(*argv)


@pages.get("/")
def overview() -> bytes:
    audit_log = g.context.service(AuditLog)
    activity = _recent_activity(audit_log) if audit_log else {}
    return _render("overview.html", checks=Registry(g.context).health("status"), **activity)


def _recent_activity(audit_log: AuditLog) -> dict[str, Any]:
    now = datetime.now(UTC)
    since = now - timedelta(DAYS - 1)
    counted = {each.day: each.counts for each in audit_log.activity(since)}
    dates = [now.date() - timedelta(ago) for ago in reversed(range(DAYS))]
    days = [{"day": day, **counted.get(day, dict.fromkeys(Verdict, 0))} for day in dates]
    stops = list(islice(audit_log.entries(LogQuery(verdicts=STOPS, since=since)), 5000))
    rules = Counter(rule for stop in stops for rule in stop.rules)
    return {"days": days, "stops": stops[:6], "rules": rules.most_common(6)}


@pages.get("/activity")
def activity() -> bytes:
    audit_log = g.context.require(AuditLog)
    given = {name: request.args[name] for name in _FILTERS if request.args.get(name)}
    show = request.args.get("show", "stops")
    verdicts = [verdict for verdict in Verdict if verdict == given.get("verdict")]
    if verdicts and not verdicts[0].stops:
        show = "all"
    query = LogQuery(
        verdicts=verdicts or (STOPS if show == "stops" else ()),
        host=given.get("host", ""),
        rule=given.get("rule", ""),
        search=given.get("grep", ""),
        before_hash=given.get("before", ""),
        skip_repeats=True,
    )
    older, signs = None, {}
    if show == "suspect":
        alarms = audit_log.likely_false_alarms(query)[:PAGE]
        entries = [alarm.entry for alarm in alarms]
        signs = {alarm.entry.id: alarm.signs for alarm in alarms}
    else:
        entries = list(islice(audit_log.entries(query), PAGE))
        older = given | {"before": entries[-1].hash} if len(entries) == PAGE else None
    values = {"entries": entries, "signs": signs, "given": given, "show": show, "older": older}
    return _render("activity.html", **values)


@pages.route("/tester", methods=["GET", "POST"])
def tester() -> bytes:
    command = request.form.get("command", "").replace("\r\n", "\n")
    if not command.strip():
        return _render("tester.html", command=command)
    context = g.context.derive(Event.for_command(command, g.context.cwd))
    decision = decide(context)
    effects = [{"effect": type(each).__name__.lower(), **plain(each)} for each in context.effects]
    details = with_texts({"effects": effects, "looked_at": context.looked_at}, context.redact)
    result = {"verdict": decision.verdict, "reason": decision.reason, "level": context.level}
    return _render("tester.html", command=command, result=result | details)


@pages.get("/checkpoints")
def checkpoints() -> bytes:
    listed = _call("checkpoints", "--limit=50")["checkpoints"]
    telling = [each for each in listed if each["lost"]] or listed
    chosen = request.args.get("id") or (telling and telling[0]["id"])
    shown = _call("checkpoints", "--", chosen) if chosen else None
    return _render("checkpoints.html", listed=listed, shown=shown)


@pages.route("/policy", methods=["GET", "POST"])
def policy() -> bytes:
    report = g.context.require(PolicyReport)
    for_user = request.args.get("scope") == "user"
    file = user_policy_file() if for_user else project_policy_file(g.context)
    current = {
        "values": report.settings(),
        "loosenings": report.loosenings(),
        "problems": [g.context.redact(error.message) for error in g.context.policy.problems],
    }
    values = {"current": current, "scope": "user" if for_user else "project", "file": file}
    if request.method == "GET":
        # A link to a file that is not a policy could lead to a secret.
        readable = file.is_file() and not (file.is_symlink() and current["problems"])
        text = as_text(file.read_bytes()) if readable else "version = 1\n"
        return _render("policy.html", text=text, **values)
    text = request.form["text"].replace("\r\n", "\n")
    # The draft is named by its content and is out of agents' reach, so it cannot change unseen.
    draft = private_dir(state_dir() / "proposals") / f"{digest(text, 8)}.toml"
    write_atomic(draft, text, 0o600)
    since = datetime.now(UTC) - timedelta(DAYS)
    result = report.check_proposal(draft, for_user=for_user, since=since)
    problems = [problem.replace(str(draft), "The draft") for problem in result.problems]
    if problems:
        draft.unlink(missing_ok=True)
    options = ["--user"] if for_user else []
    apply = shlex.join(["handrail", "policy", "apply", str(draft), *options])
    return _render(
        "policy.html", text=text, result=result, problems=problems, apply=apply, **values
    )
