"""`handrail tracker sync`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import click

from handrail import Context, HandrailError, Registry
from handrail.cli import Invocation, Result, table
from handrail.state import locked, state_dir
from handrail_kit.services.tickets import Tickets
from handrail_tracker.github import GitHubIssues
from handrail_tracker.linear import Linear
from handrail_tracker.model import DesiredIssue, Tracker
from handrail_tracker.settings import TrackerSettings

Row = dict[str, Any]
PROVIDERS: dict[str, type[Tracker]] = {"github": GitHubIssues, "linear": Linear}


def _settings(context: Context) -> TrackerSettings:
    settings = context.settings(TrackerSettings)
    if settings.target and ("/" in settings.target) == (settings.provider == "github"):
        return settings
    if context.policy.problems:
        raise context.policy.problems[0]
    if any(
        each.key == "tracker.target" and not each.granted
        for each in context.policy.listed_loosenings(context)
    ):
        message = "The project's [tracker] settings are new or changed, and wait for trust."
        raise HandrailError("not_configured", message, "Run `handrail trust` in a terminal.")
    message = "No `target` is in force: GitHub needs OWNER/REPO, and Linear a team's key."
    hint = "Set it under [tracker] in handrail.toml, then run `handrail trust`."
    raise HandrailError("not_configured", message, hint)


def _wanted(
    context: Context, settings: TrackerSettings, only: tuple[str, ...]
) -> Iterator[DesiredIssue]:
    tickets = {each.id: each for each in context.require(Tickets).all()}
    if unknown := set(only) - {name for each in tickets.values() for name in (each.id, each.slug)}:
        hint = "`handrail ticket list --all` lists them."
        raise HandrailError("unknown_ticket", f"There is no ticket {min(unknown)}.", hint)
    for ticket in tickets.values():
        if ticket.type == "epic" or (only and {ticket.id, ticket.slug}.isdisjoint(only)):
            continue
        if ticket.problem:
            raise HandrailError("broken_ticket", ticket.problem, "Repair it, or name the others.")
        parent = tickets.get(ticket.parent or "")
        epic = parent.slug if parent and parent.type == "epic" else ticket.epic
        text = ticket.body if settings.body == "full" else ticket.goal
        yield DesiredIssue.of(context, ticket, text, epic)


def _bring_up_to_date(
    context: Context, tracker: Tracker, wanted: DesiredIssue, apply: bool
) -> Row | None:
    row: Row = {"ticket": wanted.ticket, "title": wanted.title, "url": wanted.link, "changes": []}
    if wanted.link and not tracker.owns(wanted.link):
        return row | {"action": "skip", "changes": ["it is linked to an issue elsewhere"]}
    try:
        issue = tracker.find(wanted)
    except HandrailError as error:
        if not wanted.link or error.code != "not_found":
            raise
        # The other tickets are still synced.
        return row | {"action": "lost", "changes": [error.message]}
    if issue and (issue.changes or not wanted.link):
        action = "update" if wanted.link else "link"
        row |= {"action": action, "url": issue.url, "changes": list(issue.changes)}
        if apply and issue.changes:
            tracker.update(issue)
    elif issue or wanted.finished:
        return None
    else:
        url = tracker.create(wanted) if apply else None
        row |= {"action": "create", "url": url, "body": wanted.body}
    if apply and not wanted.link:
        context.require(Tickets).link_issue(wanted.ticket, row["url"])
    return row


@click.command()
@click.argument("tickets", nargs=-1)
@click.option("--yes", is_flag=True, help="Make the changes. Without it they are only listed.")
@click.pass_obj
def sync(invocation: Invocation, tickets: tuple[str, ...], yes: bool) -> Result:
    """Give each open ticket an issue, keep it up to date, and close it when the ticket ends."""
    invocation.require_network()
    context = invocation.context
    settings = _settings(context)
    if not Registry(context).can_redact:
        raise HandrailError("no_redactor", "Secrets could not be masked.", "Install `secrets`.")
    # One lock for all projects: two worktrees can hold the same ticket.
    with locked(state_dir() / "tracker") if yes else nullcontext():
        wanted = list(_wanted(context, settings, tickets))
        tracker = PROVIDERS[settings.provider](context, settings, wanted)
        rows = [row for each in wanted if (row := _bring_up_to_date(context, tracker, each, yes))]
    text = table(
        (r["action"], r["ticket"], r["title"], r["url"] or "", ", ".join(r["changes"]))
        for r in rows
    )
    pending = not yes and any(row["action"] not in ("skip", "lost") for row in rows)
    text += f"\nThis is a preview. --yes sends it to {settings.target}." if pending else ""
    lost = any(row["action"] == "lost" for row in rows)
    if lost:
        text += "\nRepair each lost link with `handrail ticket set ID --external-issue URL`."
    data = {"applied": yes, "actions": rows}
    return Result(data, text or f"{settings.target} is up to date.", failed=lost)
