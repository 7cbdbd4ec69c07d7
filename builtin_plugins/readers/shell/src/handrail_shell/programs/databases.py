"""The reader for database clients. It finds their SQL, which the sql plugin then judges."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from itertools import islice

from handrail import as_utf8
from handrail_shell.call import Call

_DUMP_BYTES = 16 << 20


def client(call: Call) -> None:
    texts: list[str | None] = [*call.values_with_role("sql")]
    if (first := call.entry.sql_operands) is not None:
        texts += call.operands[first:]
    files = call.values_with_role("sql_file")
    if call.io.stdin and not texts:
        files.append("-")
    for text in texts:
        files += re.findall(r"(?m)^[ \t]*(?:\\i|\.read|source)\s+([^\s;]+)", text or "")
    for stream in map(call.input, dict.fromkeys(files)):
        texts.append(call.disk.text(stream))
        unread = stream.file if texts[-1] is None else None
        if unread and (outline := call.shell.context.observe(_outline, unread)):
            texts.append(outline)
    for text in texts:
        if text is None:
            call.opaque("the SQL to run cannot be read")
        else:
            call.script("sql", text)


def _outline(path: str) -> str:
    """The statements of a very large file that start a line and could destroy something."""
    statement = rb"\n[ \t]*((?i:drop|truncate|delete|update|alter|create)[ \r\n][^;]{1,2000};)"
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                data = file.read(_DUMP_BYTES)
            found = islice(re.finditer(statement, b"\n" + (as_utf8(data) or data)), 500)
            return b"\n".join(each[1] for each in found).decode(errors="replace")
    return ""
