"""Answers one hook call. The engine and the no-engine path both come through `respond`."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from handrail import _limits
from handrail._context import Context
from handrail._dispatch import STEP_SECONDS, conclude, fault_finding, judge, offers
from handrail._errors import HandrailError, bad_payload
from handrail._events import Event, EventKind
from handrail._plugins import Plugins
from handrail._watch import Step, Work, perform
from handrail.hosts import Host, Reply, Request

SELF_TEST = "HANDRAIL_SELF_TEST"
"""Set by `install` and `doctor`, whose made-up calls must stay out of the log."""


def respond(
    plugins: Plugins, request: Request, pulse: Callable[[], object] = lambda: None
) -> Reply:
    """Raises `HandrailError` if the adapter cannot answer; the client then speaks for it."""
    return perform(_respond(plugins, request), pulse)


def encode(reply: Reply) -> bytes:
    """The reply as the client reads it."""
    parts = (str(reply.exit_code), reply.stdout, reply.stderr)
    return "".join(part.replace("\0", "") + "\0" for part in parts).encode(errors="replace")


def _respond(plugins: Plugins, request: Request) -> Work[Reply]:
    faults = [plugin.error for plugin in plugins.found.values() if plugin.error]
    hosts = yield from offers(plugins, "handrail_hosts", faults)
    plugin, host = next((each for each in hosts if each[1].name == request.host), ("", None))
    if host is None:
        missing = f"No working plugin adapts the host '{request.host}'."
        raise HandrailError("no_adapter", " ".join([missing, *map(str, faults)]))
    dry_run = SELF_TEST in request.env
    try:
        event = yield Step(plugin, partial(_parse, host, request), STEP_SECONDS)
    except HandrailError as error:
        event = _unread_event(host, request)
        context = Context(plugins, event, request.env, dry_run=dry_run)
        decision = yield from conclude(context, [fault_finding(error, event.kind)])
    else:
        decision = yield from judge(Context(plugins, event, request.env, dry_run=dry_run))
    reply: Reply = yield Step(plugin, partial(host.render, event, decision), STEP_SECONDS)
    return reply


def _parse(host: Host, request: Request) -> Event:
    return host.parse(_decode(request.payload), request)


def _decode(data: bytes) -> dict[str, Any]:
    if len(data) > _limits.PAYLOAD_BYTES:
        raise _limits.over_limit("The payload", "16 MiB")
    try:
        payload = json.loads(data.decode().lstrip("\ufeff"))
    except RecursionError:
        raise _limits.over_limit("The payload's nesting", f"{_limits.NESTING} levels") from None
    except ValueError as error:
        raise bad_payload(f"it is not whole JSON ({error})") from error
    if not isinstance(payload, dict):
        raise bad_payload("it is not a JSON object")
    _limits.check_nesting(payload)
    return payload


def _unread_event(host: Host, request: Request) -> Event:
    """All that is known is what the hook was registered for; without that, assume a tool call."""
    before_tool = next(name for name, kind in host.events.items() if kind is EventKind.BEFORE_TOOL)
    name = request.event or before_tool
    kind = host.events.get(name, EventKind.OTHER)
    return Event(kind=kind, name=name, host=host.name, cwd=request.cwd)


def main() -> None:
    host, event = sys.argv[1:3]
    # Only the reply may reach standard output, whatever a plugin or its children print.
    reply_channel = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    payload = sys.stdin.buffer.read(_limits.PAYLOAD_BYTES + 1)
    try:
        cwd = Path.cwd()
    except FileNotFoundError:
        cwd = Path(os.sep)
    try:
        reply = respond(Plugins(), Request(host, event, payload, cwd, os.environ))
    except HandrailError as error:
        os.write(2, f"\n{error}".encode(errors="replace"))
        os._exit(1)
    with reply_channel:
        reply_channel.write(encode(reply))
    os._exit(0)  # A plugin's leftover threads must not hold up the reply.


if __name__ == "__main__":
    main()
