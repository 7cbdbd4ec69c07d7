"""Records which lines of a few files a Python process runs.

Handrail puts this folder on `PYTHONPATH` for one run of a project's tests, so this module is
loaded by the project's own interpreter and by any subprocess of it. It cannot import Handrail, and
must work on older versions of Python.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
from types import FrameType
from typing import Any

CO_OPTIMIZED = 1
"""This flag is set on a function's code, and not on that of a module or a class body."""


def start(folder: str) -> None:
    """Trace the files that `folder/files.json` lists, and write the result there at exit."""
    with open(os.path.join(folder, "files.json"), encoding="utf-8") as listing:
        wanted = set(json.load(listing))
    real_paths: dict[str, str] = {}
    lines: set[tuple[str, int, bool]] = set()

    def on_line(frame: FrameType, event: str, _argument: object) -> Any:
        code = frame.f_code
        if event == "line":
            in_function = bool(code.co_flags & CO_OPTIMIZED)
            lines.add((real_paths[code.co_filename], frame.f_lineno, in_function))
        return on_line

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        name = frame.f_code.co_filename
        if name not in real_paths:
            real_paths[name] = os.path.realpath(name)
        return on_line if real_paths[name] in wanted else None

    def save() -> None:
        # A debugger or coverage.py replaces the trace function, which leaves the record incomplete.
        result = {"complete": sys.gettrace() is on_call, "lines": list(lines)}
        sys.settrace(None)
        with open(os.path.join(folder, f"{os.getpid()}.lines"), "w", encoding="utf-8") as file:
            json.dump(result, file)

    atexit.register(save)
    threading.settrace(on_call)
    sys.settrace(on_call)


if os.path.isdir(os.environ.get("HANDRAIL_TRACE_FOLDER", "")):
    start(os.environ["HANDRAIL_TRACE_FOLDER"])
