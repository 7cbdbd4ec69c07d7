"""Judges a command without running or logging it."""

from __future__ import annotations

import secrets
import shlex

from flask import Blueprint, current_app, redirect, request, url_for
from werkzeug import Response

from handrail import Context, Effect, Event, FileEffect, Opaque, Run, Script, Send, decide
from handrail_dashboard.rendering import current_context, render

MOST_EFFECTS_SHOWN = 200

blueprint = Blueprint("tester", __name__)


def _commands() -> dict[str, str]:
    """The commands that were tested. They may hold secrets, so they stay out of the address."""
    commands: dict[str, str] = current_app.extensions.setdefault("tested_commands", {})
    return commands


@blueprint.post("/tester")
def submit() -> Response:
    """Redirect to the result, so that going back or reloading never resubmits the form."""
    key = secrets.token_hex(4)
    _commands()[key] = request.form.get("command", "").replace("\r\n", "\n")
    return redirect(url_for(".index", test=key), 303)


@blueprint.get("/tester")
def index() -> bytes:
    command = _commands().get(request.args.get("test", ""), "")
    if not command.strip():
        return render("tester.html", command="")
    context = current_context().derive(Event.for_command(command, current_context().cwd))
    decision = decide(context)
    # The first effect is the command line itself.
    effects = context.effects[1:MOST_EFFECTS_SHOWN]
    facts = [(type(effect).__name__.lower(), _subject(effect, context)) for effect in effects]
    facts += [("looked at", note) for note in dict.fromkeys(context.looked_at)]
    redacted = [(name, context.redact(text)) for name, text in facts]
    return render("tester.html", command=command, decision=decision, facts=redacted)


def _subject(effect: Effect, context: Context) -> str:
    match effect:
        case Run():
            return shlex.join([effect.program, *effect.args])
        case FileEffect():
            return context.name(effect.path) if effect.path else effect.spelled
        case Send():
            return f"{effect.method} {effect.destination}"
        case Script():
            return effect.source
        case Opaque():
            return f"{effect.text} ({effect.reason})"
    return ""
