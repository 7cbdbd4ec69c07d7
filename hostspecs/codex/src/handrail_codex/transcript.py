"""Reads a call's directory and exit code from Codex's transcript, as its payloads lack both."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

TAIL_BYTES = 256 * 1024


def _records(transcript: str | None, call_id: str) -> Iterator[Any]:
    """The latest records that mention the call, newest first."""
    if not (transcript and call_id and os.path.isfile(transcript)):
        return
    with suppress(OSError), open(transcript, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
        tail, quoted = file.read(), json.dumps(call_id).encode()
        end = len(tail)
        while (found := tail.rfind(quoted, 0, end)) >= 0:
            end = tail.rfind(b"\n", 0, found) + 1
            with suppress(ValueError, KeyError, TypeError):
                yield json.loads(tail[end:].partition(b"\n")[0])["payload"]


def workdir(transcript: str | None, call_id: str, command: str) -> str | None:
    """The call's directory, relative to the session's; None if the transcript does not say."""
    for record in _records(transcript, call_id):
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            arguments = json.loads(record["arguments"])
            if record["call_id"] == call_id and command in (
                arguments.get("cmd"),
                arguments.get("command"),
            ):
                return str(arguments.get("workdir") or ".")
    return None


def exit_code(transcript: str | None, call_id: str) -> int | None:
    for record in _records(transcript, call_id):
        with suppress(ValueError, KeyError, TypeError):
            if record["item"]["id"] == call_id:
                return int(record["item"]["exit_code"])
    return None
