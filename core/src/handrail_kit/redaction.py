"""Keeps secrets out of what a command shows of a file."""

from pathlib import Path

from handrail import Context, Event, EventKind, Read, ToolCall, decide

__all__ = ["reason_to_withhold", "redact_lines"]


def redact_lines(context: Context, text: str, margin: int = 0) -> str:
    """Return `text` with secrets masked and every line in its place.

    The first `margin` characters of each line are left alone. A diff has a margin of 1.
    """
    lines = text.split("\n")
    bodies = [line[margin:] for line in lines]
    masked = context.redact("\n".join(bodies)).split("\n")
    if len(masked) != len(lines):  # A secret spans lines, and each line looks harmless alone.
        kept = set(masked)
        alone = (body if body in kept else context.redact(body) for body in bodies)
        masked = [body if body in kept else "[redacted]" for body in alone]
    return "\n".join(line[:margin] + body for line, body in zip(lines, masked, strict=True))


def reason_to_withhold(context: Context, *paths: Path) -> str:
    """Return why an agent may not read these files, or "" if it may. Ask before showing content."""
    tool = ToolCall(name="Read", kind="read", effects=tuple(Read(path=path) for path in paths))
    decision = decide(context.derive(Event(kind=EventKind.BEFORE_TOOL, cwd=context.cwd, tool=tool)))
    return decision.reason if decision.verdict.stops else ""
