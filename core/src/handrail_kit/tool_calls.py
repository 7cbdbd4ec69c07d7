"""Questions about a tool call as a whole."""

from handrail import Context, Delete, Opaque, Run, Write

__all__ = ["is_read_only"]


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
