"""Delivers a message to the desktop and to the user's Apprise URLs."""

from __future__ import annotations

import html
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from handrail import Context
from handrail_notifications.settings import Notifications

DESKTOP_SECONDS = 10
_DESKTOP_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY")
# The texts are passed as arguments, so nothing in them can become AppleScript.
_APPLESCRIPT = """on run argv
display notification (item 2 of argv) with title (item 1 of argv)
end run"""


class Destination(NamedTuple):
    name: str
    """A name that holds no token."""
    send: Callable[[str, str], bool]
    """Takes a title and a body, and returns whether the message was accepted."""


def has_destination(context: Context) -> bool:
    return bool(context.settings(Notifications).urls or _desktop_program(context))


def destinations(context: Context) -> list[Destination]:
    found = []
    if program := _desktop_program(context):
        found.append(Destination("the desktop", partial(_show_on_desktop, program, context)))
    for number, secret in enumerate(context.settings(Notifications).urls, 1):
        url = secret.get_secret_value().strip()
        scheme, separator, _ = url.partition("://")
        name = f"URL {number} ({scheme})" if separator else f"URL {number}"
        found.append(Destination(name, partial(_send_with_apprise, url)))
    return found


def _desktop_program(context: Context) -> str | None:
    if not context.settings(Notifications).desktop:
        return None
    if sys.platform == "darwin":
        return "/usr/bin/osascript"
    if not any(map(context.env.get, _DESKTOP_VARIABLES)):
        return None
    folders = [Path(each) for each in context.env.get("PATH", os.defpath).split(os.pathsep)]
    # A program that lies in a repository is data, and must not be run.
    trusted = (f for f in folders if f.is_absolute() and not context.repository_at(f))
    return shutil.which("notify-send", path=os.pathsep.join(map(str, trusted)))


def _show_on_desktop(program: str, context: Context, title: str, body: str) -> bool:
    import subprocess

    if sys.platform == "darwin":
        argv = [program, "-e", _APPLESCRIPT, title, body]
    else:  # Notification servers read the body as markup, and notify-send expands backslashes.
        text = html.escape(body, quote=False).replace("\\", "\\\\")
        argv = [program, "--app-name=Handrail", "--", title, text]
    try:
        done = subprocess.run(argv, env=context.env, capture_output=True, timeout=DESKTOP_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


def _send_with_apprise(url: str, title: str, body: str) -> bool:
    import apprise

    services = apprise.Apprise()
    if not services.add(url):
        return False
    return bool(services.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT))
