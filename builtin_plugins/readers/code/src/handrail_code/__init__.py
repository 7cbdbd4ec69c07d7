"""Turns code in other languages than bash into effects, by the calls that the code makes."""

from handrail import Context, Effect, Script, hookimpl, lazy
from handrail_kit.pending_files import PendingFiles

_WALKED = ("python", "javascript", "ruby", "perl", "php")
_READERS = {
    **dict.fromkeys(_WALKED, lazy("handrail_code.languages:read")),
    "powershell": lazy("handrail_code.powershell:read"),
    "cmd": lazy("handrail_code.batch:read"),
    "awk": lazy("handrail_code.awk:read"),
    "applescript": lazy("handrail_code.applescript:read"),
}

requires = ("shell",)
observes = True


@hookimpl
def handrail_effects(effect: Effect, context: Context) -> list[Effect] | None:
    context.once(PendingFiles).note(effect)
    if isinstance(effect, Script) and effect.language in _READERS:
        return list(_READERS[effect.language](effect, context))
    return None
