"""Recognises a download whose address the project has chosen, such as its linter's installer."""

from __future__ import annotations

import re

from handrail import Context, Run, Send, read_text
from handrail_kit.committed_scripts import committed_sources, typed_run

_HTTPS_SITE = r"https://[\w.-]+(?=/|$)"
_UNVERIFIED = ("-k", "--insecure", "--no-check-certificate", "--verify")
_AS_ROOT = frozenset(("sudo", "doas", "su"))
_SHORTEST_VALUE = 4
"""A shorter value, as in `CI=1`, is found in many an address by chance."""


def is_committed_download(run: Run, downloaders: list[Run], context: Context) -> bool:
    """Whether all that `run` gets from the network is from a site that committed scripts spell."""
    sends = [send for send in context.effects_of(Send) if send.origin in downloaders]
    if not sends or {send.origin for send in sends} != set(downloaders):
        return False
    if _AS_ROOT & {*run.wrappers, run.program} or any(r.has(*_UNVERIFIED) for r in downloaders):
        return False
    sources = committed_sources(context, run)
    text = "\n".join(read_text(context.root / name) or "" for name in sources)
    given = _given_values(typed_run(context, run))
    return all(
        _spells_site(text, send.destination) and not any(v in send.destination for v in given)
        for send in sends
    )


def _spells_site(text: str, address: str) -> bool:
    site = re.match(_HTTPS_SITE, address)
    return bool(site and re.search(rf"{re.escape(site[0])}(?![\w.$-])", text))


def _given_values(typed: Run | None) -> list[str]:
    """What the agent passes to a task and could be a part of an address. A task's name is not."""
    if typed is None:
        return []
    words = [word.split("=", 1)[-1] for word in typed.args if "=" in word or "/" in word]
    return [value for value in (*words, *typed.env.values()) if len(value) >= _SHORTEST_VALUE]
