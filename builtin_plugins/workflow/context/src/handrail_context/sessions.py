"""`handrail session`: lists, shows and removes the state that plugins keep for each session."""

from __future__ import annotations

import json
import shutil
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from handrail import Context, Event, EventKind, HandrailError, with_texts
from handrail.cli import Invocation, Result, counted, printable, table
from handrail.state import Store, state_dir
from handrail_context import delivery

DAY = 86_400
_session_argument = click.argument("session_id", required=False)


def for_terminal(text: str) -> str:
    return "\n".join(printable(line.expandtabs()) for line in text.split("\n"))


def context_of(context: Context, session_id: str, *, dry_run: bool = True) -> Context:
    event = Event(kind=EventKind.OTHER, cwd=context.cwd, session_id=session_id)
    return context.derive(event, dry_run=dry_run)


def _folders() -> list[tuple[float, Path]]:
    """Each session's folder with the time of its last change, newest first."""
    folders = (path for path in (state_dir() / "sessions").glob("*") if path.is_dir())
    return sorted(((folder.stat().st_mtime, folder) for folder in folders), reverse=True)


def _describe(changed: float, folder: Path) -> dict[str, Any]:
    kept = {}
    with suppress(HandrailError):
        kept = Store(f"sessions/{folder.name}/context").read()
    when = datetime.fromtimestamp(changed, UTC).isoformat(timespec="seconds")
    return {"changed": when} | {key: kept.get(key, "") for key in ("session", "host", "project")}


def latest(context: Context) -> str | None:
    described = (_describe(*each) for each in _folders())
    return next((s["session"] for s in described if s["project"] == str(context.root)), None)


def _chosen(context: Context, session_id: str | None) -> tuple[Context, Path]:
    session_id = session_id or latest(context) or ""
    chosen = context_of(context, session_id)
    folder = chosen.session_store("context").path.parent
    if not session_id or not folder.is_dir():
        which = f"the session '{session_id}'" if session_id else "any session in this project"
        hint = "`handrail session list` lists them."
        raise HandrailError("unknown_session", f"Nothing is stored for {which}.", hint)
    return chosen, folder


def briefing(context: Context) -> Result:
    checks = delivery.brief_checks(context, delivery.read_ledger(context))
    text = delivery.brief(context, checks)
    data = {"session": context.event.session_id, "summary": checks, "text": text}
    return Result(data, for_terminal(text) or "No ticket, scope or lock is in force.")


@click.group()
def session() -> None:
    """What Handrail remembers of agents' sessions. The default is this project's latest."""


@session.command("list")
def list_sessions() -> Result:
    """List the sessions of all projects, newest first."""
    found = [_describe(*each) for each in _folders()]
    rows = ([value or "-" for value in each.values()] for each in found)
    return Result({"sessions": found}, table(rows) or "No session is kept.")


@session.command()
@_session_argument
@click.pass_obj
def show(invocation: Invocation, session_id: str | None) -> Result:
    """Show what each plugin keeps for a session."""
    context, folder = _chosen(invocation.context, session_id)
    state = {}
    for file in sorted(folder.glob("*.json")):
        try:
            state[file.stem] = with_texts(json.loads(file.read_bytes())["data"], context.redact)
        except (ValueError, KeyError, TypeError):
            state[file.stem] = "unreadable"
    data = {"session": context.event.session_id, "state": state}
    return Result(data, json.dumps(data, indent=2))


@session.command("render-compaction")
@_session_argument
@click.pass_obj
def render_compaction(invocation: Invocation, session_id: str | None) -> Result:
    """Print the brief that an agent needs after its conversation is compacted."""
    return briefing(_chosen(invocation.context, session_id)[0])


@session.command()
@click.option(
    "--older-than-days",
    type=click.IntRange(0),
    default=30,
    help="Only sessions idle for this long.",
)
@click.option("--dry-run", is_flag=True, help="Only list them.")
def cleanup(older_than_days: int, dry_run: bool) -> Result:
    """Forget old sessions. The audit log and checkpoints stay."""
    old = [each for each in _folders() if each[0] < time.time() - older_than_days * DAY]
    described = [_describe(*each) for each in old]
    if not dry_run:
        for _, folder in old:
            shutil.rmtree(folder)
    message = f"{'Would remove' if dry_run else 'Removed'} {counted(len(old), 'session')}."
    return Result({"sessions": described, "removed": not dry_run}, message)
