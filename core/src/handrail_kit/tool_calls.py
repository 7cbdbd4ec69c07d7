"""Questions about a tool call as a whole."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from handrail import Context, Delete, Effect, Finding, Opaque, Run, Script, Write

__all__ = ["is_read_only", "runs_with_known_scripts", "with_location"]


def is_read_only(context: Context) -> bool:
    """Return whether the tool call is known to change no file on this machine."""
    tool = context.event.tool
    if tool is None:
        return True
    is_unread_script = tool.kind == "shell" and len(context.effects) < 2
    if tool.kind in ("mcp", "other") or is_unread_script:
        return False
    for effect in context.effects:
        if isinstance(effect, Write | Delete | Opaque):
            return False
        if isinstance(effect, Run) and not effect.described:
            return False
    return True


def runs_with_known_scripts(context: Context) -> set[Run]:
    """Return the runs, such as `npm run reset`, whose script was read and holds no unknown part.

    A rule that goes by a script's name should leave these to be judged by their effects. Call it
    through `context.once`.
    """
    scripts = [script for script in context.effects_of(Script) if script.location]
    read = {script.origin for script in scripts if script.origin}
    for effect in context.effects:
        is_unread = isinstance(effect, Run) and not effect.described and effect not in read
        facts = effect.facts if isinstance(effect, Run) and is_unread else {}
        if isinstance(effect, Opaque) or {"unlisted", "language", "tasks"} & facts.keys():
            cause = effect.origin
            while cause:
                read.discard(cause)
                cause = cause.origin
    return read


def with_location(findings: Iterable[Finding], effect: Effect) -> Iterator[Finding]:
    """Add to each finding the file and line of its effect, if that comes from a script."""
    for finding in findings:
        details = (*finding.details, f"From {effect.location}")
        yield replace(finding, details=details) if effect.location else finding
