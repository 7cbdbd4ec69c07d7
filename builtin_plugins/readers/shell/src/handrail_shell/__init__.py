"""Turns shell commands into effects."""

from handrail import Context, Effect, Script, hookimpl, lazy

_effects_of = lazy("handrail_shell.interpreter:effects_of")


@hookimpl
def handrail_effects(effect: Effect, context: Context) -> list[Effect] | None:
    if isinstance(effect, Script) and effect.language == "bash":
        return list(_effects_of(effect, context))
    return None
