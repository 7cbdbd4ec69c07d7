"""Answers one hook call. Both the engine and the path without an engine call `answer`."""

from __future__ import annotations

import faulthandler
import gc
import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

from handrail import _deadlines, _git_process, limits
from handrail._caching import lazy_pattern
from handrail._context import Context
from handrail._deadlines import Step, Work, perform
from handrail._decisions import Decision, with_texts
from handrail._dispatch import STEP_SECONDS, collect, conclude, fault_finding, judge
from handrail._duplicates import IN_MEMORY, WAIT_SECONDS, HookCall, RecentEvents, RecentEventsOnDisk
from handrail._errors import HandrailError, bad_payload
from handrail._events import Event, EventKind
from handrail._loading import load_plugins
from handrail._plugins import Plugins
from handrail.hosts import SELF_TEST, VIA, Adapter, Reply, Request
from handrail.state import digest

# Some hosts let a call through when its hook times out, so late steps must not add up to that.
REQUEST_SECONDS = 25
FROZEN_SECONDS = 8
_ESCAPED_SURROGATE = lazy_pattern(rb"\\u[dD]")
# Lone surrogates, except those with which Python represents a file name that is not UTF-8.
_HALF_CHARACTER = lazy_pattern(r"[\ud800-\udc7f\udd00-\udfff]")


def respond(plugins: Plugins, request: Request, recent: RecentEvents = IN_MEMORY) -> Reply:
    """Run `answer` to its end and return the reply."""
    return perform(answer(plugins, request, recent), seconds=REQUEST_SECONDS)


def encode(reply: Reply) -> bytes:
    """Return the reply in the wire format that the client reads."""
    parts = (str(reply.exit_code), reply.stdout, reply.stderr)
    return "".join(part.replace("\0", "") + "\0" for part in parts).encode(errors="replace")


def answer(plugins: Plugins, request: Request, recent: RecentEvents = IN_MEMORY) -> Work[Reply]:
    """Turn a host's request into the reply for that host.

    Raises `HandrailError` if no adapter can answer. The client then writes a denial by itself.
    """
    faults = [plugin.error for plugin in plugins.found.values() if plugin.error]
    hosts = yield from collect(plugins, "handrail_hosts", faults)
    plugin, host = next((each for each in hosts if each[1].name == request.host), ("", None))
    if host is None:
        missing = f"No working plugin adapts the host '{request.host}'."
        raise HandrailError("no_adapter", " ".join([missing, *map(str, faults)]))
    registered_host, dry_run = host, SELF_TEST in request.env
    try:
        payload = yield Step("core", partial(_decode, request.payload), STEP_SECONDS)
        plugin, host = yield Step(plugin, partial(_sender, hosts, payload, request), STEP_SECONDS)
        event, key = yield Step(plugin, partial(_parse, host, payload, request), STEP_SECONDS)
    except HandrailError as error:
        event = _unread_event(host, registered_host, request)
        context = Context(plugins, event, request.env, dry_run=dry_run)
        decision = yield from conclude(context, [(yield from fault_finding(error, context))])
        return (yield from _render(plugin, host, event, decision))
    hook = f"{request.host} {request.event} {request.env.get(VIA, 'user')}"
    hook_call = HookCall(RecentEvents() if dry_run else recent, key, hook)
    try:
        if (yield Step("core", hook_call.is_answered, 2 * WAIT_SECONDS)):
            return hook_call.stop or (yield from _render(plugin, host, event, Decision()))
        decision = yield from judge(Context(plugins, event, request.env, dry_run=dry_run))
        reply = yield from _render(plugin, host, event, decision)
    except Exception:
        hook_call.give_up()
        raise
    # Hosts differ in which hook's reply wins, so every hook repeats a stop. Any other message
    # is given only by the first hook.
    can_stop = event.kind in (EventKind.BEFORE_TOOL, EventKind.PROMPT)
    hook_call.share(reply if can_stop and decision.verdict.stops else None)
    return reply


def _sender(
    hosts: list[tuple[str, Adapter]], payload: dict[str, Any], request: Request
) -> tuple[str, Adapter]:
    """Return the host that fired the hook. Some hosts also run the hooks of another host."""
    for plugin, host in hosts:
        if request.host in host.borrows and host.is_sender(payload, request):
            return plugin, host
    return next(each for each in hosts if each[1].name == request.host)


def _parse(host: Adapter, payload: dict[str, Any], request: Request) -> tuple[Event, str]:
    """Return the event, and a key that is the same for all the hooks that the event fires."""
    event = host.parse(payload, request)
    return event, f"{host.name} {event.kind} {digest(host.fingerprint(payload, request), 32)}"


def _render(plugin: str, host: Adapter, event: Event, decision: Decision) -> Work[Reply]:
    reply: Reply = yield Step(plugin, partial(host.render, event, decision), STEP_SECONDS)
    return reply


def _decode(data: bytes) -> dict[str, Any]:
    if len(data) > limits.PAYLOAD_BYTES:
        raise limits.over_limit("The payload", "16 MiB")
    try:
        payload = json.loads(data.decode().lstrip("\ufeff"))
    except RecursionError:
        raise limits.too_deep("payload") from None
    except ValueError as error:
        raise bad_payload(f"it is not whole JSON ({error})") from error
    if not isinstance(payload, dict):
        raise bad_payload("it is not a JSON object")
    limits.check_nesting(payload)
    if _ESCAPED_SURROGATE.search(data):  # The tool will get a lone surrogate as U+FFFD.
        return dict(with_texts(payload, partial(_HALF_CHARACTER.sub, "\ufffd")))
    return payload


def _unread_event(host: Adapter, registered_host: Adapter, request: Request) -> Event:
    """Return a stand-in for an event whose payload cannot be read.

    The hook's command line names the event that it was registered for. Without that name, the event
    counts as a tool call, so that the call is denied.
    """
    before_tool = next(
        name for name, kind in registered_host.events.items() if kind is EventKind.BEFORE_TOOL
    )
    name = request.event or before_tool
    kind = registered_host.events.get(name, EventKind.OTHER)
    return Event(kind=kind, name=name, host=host.name, cwd=request.cwd)


def _name_running_plugin(plugin: str) -> None:
    """If this process dies without a reply, the client shows the last line of standard error."""
    os.write(2, f"\nthe plugin '{plugin}' crashed or held the interpreter".encode())


def main() -> None:
    """Answer one call without an engine. The client runs this in a child process."""
    gc.disable()  # The process ends after one reply, so collecting garbage would waste time.
    host, event = sys.argv[1:3]
    # Only the reply may reach standard output, whatever a plugin or its children print.
    reply_channel = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    # No Python thread can interrupt a runaway regular expression, but this timer can. Each
    # heartbeat restarts the timer.
    heartbeat = partial(faulthandler.dump_traceback_later, FROZEN_SECONDS, file=1, exit=True)
    _deadlines.before_step = _name_running_plugin
    payload = sys.stdin.buffer.read(limits.PAYLOAD_BYTES + 1)
    try:
        cwd = Path.cwd()
    except FileNotFoundError:
        cwd = Path(os.sep)
    try:
        request = Request(host, event, payload, cwd, os.environ)
        plugins = load_plugins()
        heartbeat()
        reply = perform(answer(plugins, request, RecentEventsOnDisk()), heartbeat, REQUEST_SECONDS)
    except HandrailError as error:
        os.write(2, f"\n{error}".encode(errors="replace"))
        os._exit(1)
    with reply_channel:
        reply_channel.write(encode(reply))
    _git_process.kill_all()
    os._exit(0)  # A plugin's leftover threads must not hold up the reply.


if __name__ == "__main__":
    main()
