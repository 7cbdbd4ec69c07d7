"""The lock file of the packs that were copied from git."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from handrail import HandrailError
from handrail.state import write_atomic
from handrail_kit.services.rules import VENDORED_PACKS

PROJECT_LOCK = f"{VENDORED_PACKS}/lock.json"
USER_LOCK = "packs/lock.json"
NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"


class Pin(NamedTuple):
    """Where a pack was copied from, and the hash of the copy."""

    url: str
    ref: str
    path: str
    commit: str
    sha256: str


def vendored_file(lock: Path, name: str) -> Path:
    return lock.with_name(f"{name}.toml")


def read_lock(lock: Path) -> dict[str, Pin]:
    if not os.path.isfile(lock):
        return {}
    try:
        stored = json.loads(lock.read_bytes())
        if stored["version"] != 1:
            raise ValueError("a newer Handrail wrote it")
        pins = {name: Pin(**pin) for name, pin in stored["packs"].items()}
        for name, pin in pins.items():
            if not (re.fullmatch(NAME, name) and all(v and isinstance(v, str) for v in pin)):
                raise ValueError(f"the entry '{name}' is malformed")
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        message = f"The lock file {lock} is not valid: {error}."
        raise HandrailError("bad_lock", message, "Restore it from git.") from error
    return pins


def write_lock(lock: Path, pins: dict[str, Pin]) -> None:
    packs = {name: pins[name]._asdict() for name in sorted(pins)}
    write_atomic(lock, json.dumps({"version": 1, "packs": packs}, indent=2) + "\n")
